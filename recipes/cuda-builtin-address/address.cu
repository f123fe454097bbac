// CUDA forbids taking the address of any built-in variable.
#include "builtins.h"

__attribute__((global)) void publish(const int **slot) { *slot = &warpSize; }
