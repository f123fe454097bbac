// A kernel that needs the math library.
double sin(double);

#ifdef __AMDGPU__
__attribute__((amdgpu_kernel))
#else
__attribute__((nvptx_kernel))
#endif
__attribute__((visibility("protected"))) void wave(double *x) { *x = sin(*x); }
