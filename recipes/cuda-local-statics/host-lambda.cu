// A lambda is host-device, but this one is host code. Its constructor needs a type that comes later.
#include "gpu.h"

struct Details;

template <class T> struct Handle {
  Handle() : size(sizeof(T)) {}
  int size;
};

int measure() {
  return [] {
    static Handle<Details> handle;
    return handle.size;
  }();
}

struct Details {
  int number;
};

extern "C" __global__ void count(int *out) { *out = 1; }
