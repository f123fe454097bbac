// The SDK's small floating-point types, and cuRAND's device functions.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <curand_kernel.h>

__global__ void noise(__half *h, __nv_bfloat16 *b, double *d) {
  __shared__ __half tile[32];
  __shared__ __nv_bfloat162 pairs[32];
  __shared__ curandStatePhilox4_32_10_t states[32];
  curand_init(1, threadIdx.x, 0, &states[threadIdx.x]);
  tile[threadIdx.x] = hexp(__float2half(curand_normal(&states[threadIdx.x])));
  pairs[threadIdx.x] = __bfloat162bfloat162(hlog(*b));
  __syncthreads();
  *h = hsin(tile[0]) * hsqrt(tile[1]);
  *b = __low2bfloat16(h2cos(pairs[0]));
  *d = curand_log_normal_double(&states[threadIdx.x], 0, 1) + curand_poisson(&states[threadIdx.x], *d);
}
