// The file that declares a variable does not make it a built-in one.
#include "my__clang_cuda_builtin_vars.h"

extern "C" __attribute__((global)) void publish(int **slot) { *slot = &launches; }
