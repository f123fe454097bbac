// Invalid, but a check that follows the constructors must still end.
#include "gpu.h"

struct Loop {
  __host__ __device__ Loop() : Loop() {}
};

extern "C" __global__ void count() { static Loop loop; }
