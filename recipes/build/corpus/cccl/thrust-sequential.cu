// Thrust called from a kernel: algorithms, iterators and random numbers.
#include <thrust/binary_search.h>
#include <thrust/execution_policy.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/zip_iterator.h>
#include <thrust/random.h>
#include <thrust/sort.h>
#include <thrust/unique.h>

__global__ void sample(float *values, int *keys, int n) {
  thrust::default_random_engine engine(blockIdx.x);
  engine.discard(threadIdx.x);
  thrust::normal_distribution<float> normal;
  thrust::uniform_int_distribution<int> uniform(0, n);
  for (int i = 0; i < n; ++i) {
    values[i] = normal(engine);
    keys[i] = uniform(engine);
  }
  thrust::sort(thrust::seq, keys, keys + n, [](int a, int b) { return a % 7 < b % 7; });
  n = thrust::unique(thrust::seq, keys, keys + n) - keys;
  auto pairs = thrust::make_zip_iterator(values, thrust::counting_iterator<int>(0));
  keys[0] = thrust::binary_search(thrust::seq, keys, keys + n, 3) + cuda::std::get<1>(pairs[n]);
}
