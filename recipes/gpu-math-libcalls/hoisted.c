// Hoisting the call out of the loop drops its debug location.
__attribute__((visibility("protected"))) void fill(double *out, const int *wanted, double x, int n) {
  for (int i = 0; i < n; ++i)
    if (wanted[i])
      out[i] = __builtin_sin(x);
}
