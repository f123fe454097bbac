// warpSize stays the constant 32, and a const reference binds to it.
#include "builtins.h"

static_assert(warpSize == 32, "a warp has 32 lanes");

template <int Lanes> struct Tile { int lane[Lanes]; };

__attribute__((device)) int twice(const int &n) { return 2 * n; }

extern "C" __attribute__((global)) void lanes(Tile<warpSize> *tile) {
  const int &bound = warpSize;
  tile->lane[0] = warpSize;
  tile->lane[1] = twice(warpSize) + bound;
}
