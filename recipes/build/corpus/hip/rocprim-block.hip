// rocPRIM's block-wide and warp-wide algorithms, with their storage in shared memory.
#include <hip/hip_runtime.h>

#include <rocprim/block/block_load.hpp>
#include <rocprim/block/block_radix_sort.hpp>
#include <rocprim/block/block_reduce.hpp>
#include <rocprim/block/block_scan.hpp>
#include <rocprim/warp/warp_reduce.hpp>

using Load = rocprim::block_load<int, 128, 2, rocprim::block_load_method::block_load_transpose>;
using Sort = rocprim::block_radix_sort<int, 128, 2>;
using Scan = rocprim::block_scan<int, 128>;
using Reduce = rocprim::block_reduce<double, 128>;
using WarpReduce = rocprim::warp_reduce<int, 24>;

__global__ void block(int *data, double *sum) {
  __shared__ union {
    Load::storage_type load;
    Sort::storage_type sort;
    Scan::storage_type scan;
  } storage;
  __shared__ WarpReduce::storage_type warps[6];
  int items[2];
  Load().load(data, items, storage.load);
  __syncthreads();
  Sort().sort(items, storage.sort);
  __syncthreads();
  Scan().inclusive_scan(items, items, storage.scan);
  WarpReduce().reduce(items[0], data[threadIdx.x], warps[threadIdx.x / 24]);
  // With no storage, rocPRIM declares its own.
  Reduce().reduce(double(items[1]), *sum);
}
