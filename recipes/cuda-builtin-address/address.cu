// CUDA forbids taking the address of any built-in variable.
#include <__clang_cuda_builtin_vars.h>

__attribute__((global)) void publish(const int **slot) { *slot = &warpSize; }
