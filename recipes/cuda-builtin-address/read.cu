// Every component of every built-in variable can be read.
#include "builtins.h"

#define VOLUME(v) (v.x * v.y * v.z)

__attribute__((global)) void volumes(unsigned *out) {
  out[0] = VOLUME(threadIdx);
  out[1] = VOLUME(blockIdx);
  out[2] = VOLUME(blockDim);
  out[3] = VOLUME(gridDim);
  out[4] = warpSize;
}
