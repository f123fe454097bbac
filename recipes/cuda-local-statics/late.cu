// These constructors are empty, but have no body yet where the variable is declared.
#include "gpu.h"

template <class T> struct Cell {
  __host__ __device__ Cell() {}
  T value;
};

struct Tally {
  __host__ __device__ Tally();
  int hits;
};

template <class T> __device__ T both() {
  __shared__ Cell<T> per_block;
  static Cell<T> per_device;
  return per_block.value + per_device.value;
}

extern "C" __global__ void count(int *out) {
  static Cell<char> cell;
  static Tally tally;
  *out = both<int>() + cell.value + tally.hits;
}

__host__ __device__ Tally::Tally() {}
