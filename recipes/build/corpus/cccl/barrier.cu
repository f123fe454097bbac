// Barriers, latches, semaphores and pipelines in shared memory.
// They are arrays, because Clang rejects a single __shared__ one.
#include <cooperative_groups.h>
#include <cuda/barrier>
#include <cuda/latch>
#include <cuda/pipeline>
#include <cuda/semaphore>

namespace cg = cooperative_groups;
using Barrier = cuda::barrier<cuda::thread_scope_block>;

__global__ void barriers(const int *in, int *out) {
  __shared__ Barrier stages[4];
  __shared__ int tile[4][32];
  if (threadIdx.x < 4)
    init(&stages[threadIdx.x], blockDim.x);
  __syncthreads();
  for (int i = 0; i < 4; ++i) {
    cuda::memcpy_async(cg::this_thread_block(), tile[i], in + 32 * i, sizeof tile[i], stages[i]);
    stages[i].wait(stages[i].arrive());
  }
  stages[0].arrive_and_wait();
  out[threadIdx.x] = tile[blockIdx.x % 4][threadIdx.x % warpSize];
}

__global__ void pipeline(const float *in, float *out) {
  __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> state[1];
  extern __shared__ float staged[];
  auto block = cg::this_thread_block();
  auto pipe = cuda::make_pipeline(block, state);
  pipe.producer_acquire();
  cuda::memcpy_async(block, staged, in, sizeof(float) * block.size(), pipe);
  pipe.producer_commit();
  pipe.consumer_wait();
  out[block.thread_rank()] = staged[0];
  pipe.consumer_release();
}

__global__ void locked(cuda::latch<cuda::thread_scope_device> *done, int *count) {
  static cuda::binary_semaphore<cuda::thread_scope_device> lock(1);
  lock.acquire();
  ++*count;
  lock.release();
  done->arrive_and_wait();
}
