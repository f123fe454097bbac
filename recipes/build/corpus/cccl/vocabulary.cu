// libcu++'s value types, as constant local statics and in shared memory.
#include <cuda/std/array>
#include <cuda/std/bitset>
#include <cuda/std/chrono>
#include <cuda/std/mdspan>
#include <cuda/std/optional>
#include <cuda/std/span>
#include <cuda/std/tuple>
#include <cuda/std/variant>

namespace cs = cuda::std;

__host__ __device__ int look_up(int i) {
  static constexpr cs::array<int, 4> primes{2, 3, 5, 7};
  static const cs::tuple<int, float> pair{1, 2.0f};
  static const cs::bitset<8> mask(0x5a);
  return primes[i % 4] + cs::get<0>(pair) + mask[i % 8];
}

__global__ void use(int *out, cs::variant<int, float> choice) {
  static cs::optional<int> cached;
  static cs::chrono::nanoseconds waited{0};
  __shared__ cs::array<int, 16> tile;
  if (!cached)
    cached = look_up(threadIdx.x);
  cs::mdspan<int, cs::extents<int, 4, 4>> grid(tile.data());
  grid(threadIdx.y, threadIdx.x) = cs::visit([](auto v) { return int(v); }, choice);
  __syncthreads();
  waited += cs::chrono::system_clock::now().time_since_epoch();
  *out = cs::span<int>(tile).back() + *cached + waited.count();
}
