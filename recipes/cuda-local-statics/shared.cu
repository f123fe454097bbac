// Clang accepts each of these __shared__ variables. An array of cuda::barrier is like that of Gate.
#include "gpu.h"

struct Point {
  float x, y;
};

struct Corner : Point {
  __host__ __device__ Corner() : Point() {}
};

struct Slot {
  __host__ __device__ Slot() {}
  __host__ __device__ ~Slot();
  int number;
};

union Word {
  __host__ __device__ Word() : bits(0) {}
  unsigned bits;
};

struct Gate {
  __host__ __device__ ~Gate() { open = 0; }
  int open;
};

extern "C" __global__ void count(int *out) {
  __shared__ Corner corners[8];
  __shared__ Slot slots[8];
  __shared__ Word word;
  __shared__ Gate gates[2];
  *out = corners[1].x + slots[2].number + word.bits + gates[1].open;
}

__host__ __device__ Slot::~Slot() {}
