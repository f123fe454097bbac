// A function may call its own builtin, as long as some path returns.
double cbrt(double x) {
  if (x > 8)
    return 2 * __builtin_cbrt(x / 8);
  return 1 + x / 8;
}
