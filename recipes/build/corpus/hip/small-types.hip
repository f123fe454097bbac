// Half precision and complex numbers.
#include <hip/hip_runtime.h>

#include <complex>
#include <hip/hip_bfloat16.h>
#include <hip/hip_complex.h>
#include <hip/hip_fp16.h>

__global__ void halves(__half *h, __half2 *pair, hip_bfloat16 *b) {
  __shared__ __half tile[64];
  __shared__ hip_bfloat16 wide[64];
  tile[threadIdx.x] = hexp(*h) + hlog(*h) * hsin(*h);
  wide[threadIdx.x] = *b * *b;
  __syncthreads();
  *pair = __hfma2(h2cos(*pair), h2sqrt(*pair), __half2half2(tile[0]));
  *b = wide[1];
}

__global__ void complexes(hipDoubleComplex *z, std::complex<float> *w) {
  static const std::complex<float> unit(0, 1);
  __shared__ hipDoubleComplex tile[64];
  tile[threadIdx.x] = hipCdiv(hipCmul(z[0], z[1]), hipConj(z[2]));
  __syncthreads();
  z[0] = make_hipDoubleComplex(hipCabs(tile[0]), 0);
  w[0] = std::complex<float>(w[1].real() * unit.imag(), w[2].imag());
}
