// The temporary is a constant, though its empty destructor keeps its type from being literal.
#include "gpu.h"

struct Limit {
  __host__ __device__ ~Limit() {}
  int value;
};

extern "C" __global__ void count(int *out) {
  static const Limit &limit = Limit{815};
  *out = limit.value;
}
