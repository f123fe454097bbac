// nvcc has the built-in variables without a header.
#ifndef __NVCC__
#include <__clang_cuda_builtin_vars.h>
#endif
