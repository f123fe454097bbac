// Atomics in each kind of storage.
#include <cuda/atomic>
#include <cuda/std/atomic>

__device__ cuda::atomic<unsigned long long, cuda::thread_scope_device> total{0};

template <class T> __device__ T ticket() {
  static cuda::std::atomic<T> next{1};
  return next.fetch_add(1, cuda::std::memory_order_relaxed);
}

__global__ void count(int *plain, float *sum) {
  __shared__ cuda::std::atomic<int> arrived;
  __shared__ cuda::atomic<unsigned, cuda::thread_scope_block> bins[8];
  static cuda::std::atomic_flag first;
  if (!first.test_and_set())
    arrived.store(0);
  __syncthreads();
  bins[threadIdx.x % 8].fetch_max(ticket<unsigned>());
  int expected = 0;
  arrived.compare_exchange_strong(expected, ticket<int>());
  cuda::atomic_ref<int, cuda::thread_scope_system>(*plain).fetch_or(arrived.load());
  cuda::atomic_ref<float>(*sum) += 1.0f;
  total += bins[0].exchange(0);
}
