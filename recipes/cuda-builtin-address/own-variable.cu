// With no built-in in sight, warpSize is a name like any other. HIP's headers define their own.
__attribute__((device)) const int warpSize = 64;

namespace mine {
__attribute__((device)) int warpSize;
}

extern "C" __attribute__((global)) void publish(const int **slot, int warpSize) {
  slot[0] = &::warpSize;
  slot[1] = &mine::warpSize;
  slot[2] = &warpSize;
}
