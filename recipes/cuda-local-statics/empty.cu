// An empty constructor has nothing to run, so there is nothing to guard.
#include "gpu.h"

struct Tally {
#ifdef DEVICE_ONLY
  __device__ Tally() {}
#else
  __host__ __device__ Tally() {}
#endif
  int hits;
};

extern "C" __global__ void count(int *out) {
  static Tally tally;
  *out = ++tally.hits;
}
