// HIP's own built-in variables, vector types, atomics, groups and device-side library.
#include <hip/hip_runtime.h>

#include <hip/hip_cooperative_groups.h>

__host__ __device__ int prime(int i) {
  static const int primes[] = {2, 3, 5, 7};
  return primes[i % 4];
}

__global__ void runtime(float4 *out, int *count) {
  static int calls;
  static const dim3 tile_shape(8, 8);
  __shared__ float4 tile[64];
  __shared__ int2 corner;
  HIP_DYNAMIC_SHARED(int, spill)
  auto block = cooperative_groups::this_thread_block();
  const int &lanes = warpSize;
  tile[block.thread_rank()] = out[blockIdx.x * blockDim.x + threadIdx.x] * 2.0f;
  corner = make_int2(gridDim.x, tile_shape.y);
  block.sync();
  spill[0] = __shfl_down(prime(corner.x), 1, lanes) + __popcll(__ballot(*count));
  atomicMax(count, atomicAdd(&calls, spill[0]));
  assert(*count >= 0);
  printf("%d\n", *count);
  out[0] = tile[1];
}

void launch(float4 *out, int *count) { hipLaunchKernelGGL(runtime, dim3(1), dim3(64), 4, 0, out, count); }
