// The built-in variables, passed by value and by reference to library code.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cuda/cmath>
#include <cuda/std/functional>
#include <cuda/std/tuple>
#include <thrust/extrema.h>

namespace cg = cooperative_groups;

__global__ void lanes(int *out, int n) {
  dim3 block = blockDim;
  uint3 thread = threadIdx;
  auto warp = cg::tiled_partition<32>(cg::this_thread_block());
  out[0] = thrust::min(n, warpSize) + thrust::max(warpSize, 1);
  out[1] = cuda::std::cref(warpSize).get() + cuda::std::get<0>(cuda::std::tie(warpSize));
  out[2] = cuda::ceil_div(int(block.x), warpSize) + thread.y + cg::this_grid().thread_rank();
  out[3] = cg::reduce(warp, n, cg::plus<int>()) + __shfl_down_sync(~0u, n, 1);
  out[4] = cg::coalesced_threads().size();
}
