// CUB's block-wide algorithms, with their TempStorage in a shared union.
#include <cub/block/block_histogram.cuh>
#include <cub/block/block_load.cuh>
#include <cub/block/block_merge_sort.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_store.cuh>

using Load = cub::BlockLoad<int, 64, 2, cub::BLOCK_LOAD_TRANSPOSE>;
using Store = cub::BlockStore<int, 64, 2, cub::BLOCK_STORE_WARP_TRANSPOSE>;
using Radix = cub::BlockRadixSort<int, 64, 2>;
using Merge = cub::BlockMergeSort<int, 64, 2>;
using Scan = cub::BlockScan<int, 64>;
using Reduce = cub::BlockReduce<double, 64>;
using Histogram = cub::BlockHistogram<int, 64, 2, 16>;

__global__ void block(int *data, double *sum, unsigned *bins) {
  __shared__ union {
    Load::TempStorage load;
    Store::TempStorage store;
    Radix::TempStorage radix;
    Merge::TempStorage merge;
    Scan::TempStorage scan;
  } storage;
  __shared__ Reduce::TempStorage reduce;
  int items[2];
  Load(storage.load).Load(data, items);
  __syncthreads();
  Radix(storage.radix).Sort(items);
  __syncthreads();
  Merge(storage.merge).Sort(items, [](int a, int b) { return a > b; });
  __syncthreads();
  Scan(storage.scan).ExclusiveSum(items, items);
  __syncthreads();
  Store(storage.store).Store(data, items);
  *sum = Reduce(reduce).Sum(double(items[0]));
  // With no argument, CUB declares the shared storage itself.
  Histogram().Histogram(items, bins);
}
