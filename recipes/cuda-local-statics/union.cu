// A null pointer to member is -1, so this initializer may be run or rejected, but not dropped.
#include "gpu.h"

struct Field {
  int Field::*which;
};

union Either {
  __host__ __device__ Either() : field() {}
  long long number;
  Field field;
};

extern "C" __global__ void count(int *out) {
  static Either either;
  *out = either.field.which == nullptr;
}
