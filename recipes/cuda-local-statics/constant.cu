// A constant initializer needs no code, and nor does a constexpr destructor.
#include "gpu.h"

struct Limit {
  int value;
#if __cplusplus > 201703L
  constexpr ~Limit() {}
#endif
};

extern "C" __global__ void count(int *out, const Limit **where) {
  static int next = 4711;
  static constexpr Limit limit{815};
  *out = next++;
  *where = &limit;
}
