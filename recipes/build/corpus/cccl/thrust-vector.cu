// Thrust's containers and parallel algorithms.
#include <thrust/device_vector.h>
#include <thrust/sequence.h>
#include <thrust/transform_reduce.h>

struct Gaussian {
  __host__ __device__ float operator()(float x) const { return expf(-x * x); }
};

float integrate(int n) {
  thrust::device_vector<float> points(n);
  thrust::sequence(points.begin(), points.end());
  return thrust::transform_reduce(points.begin(), points.end(), Gaussian(), 0.0f, cuda::std::plus<float>());
}
