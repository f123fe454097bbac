// The three complex types that device code uses.
#include <complex>
#include <cuda/std/complex>
#include <thrust/complex.h>

template <class Z> __global__ void mix(Z *z) {
  static const Z unit(0, 1);
  Z a = z[0] * unit, b = z[1] / z[2];
  z[0] = exp(a) + log(b) + sqrt(a) + pow(a, b);
  z[1] = sin(a) + tanh(b) + acos(a);
  z[2] = Z(abs(a), arg(b)) + conj(a) * norm(b);
}

template __global__ void mix(cuda::std::complex<float> *);
template __global__ void mix(cuda::std::complex<double> *);

__global__ void with_thrust(thrust::complex<float> *z) {
  __shared__ thrust::complex<float> tile[32];
  tile[threadIdx.x] = thrust::exp(z[0]) + thrust::log(z[1]) + thrust::pow(z[0], z[1]);
  __syncthreads();
  z[threadIdx.x] = thrust::sqrt(tile[0]) / thrust::cosh(tile[1]) + thrust::polar(1.0f, z[2].real());
}

__global__ void with_std(std::complex<double> *z) { z[0] = std::complex<double>(z[1].imag(), z[2].real()); }
