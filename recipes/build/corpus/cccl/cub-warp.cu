// CUB's warp-wide algorithms, with arrays of TempStorage and an item that has constructors.
#include <cub/warp/warp_exchange.cuh>
#include <cub/warp/warp_merge_sort.cuh>
#include <cub/warp/warp_reduce.cuh>
#include <cub/warp/warp_scan.cuh>

struct Range {
  float low = 0, high = 0;
};

__global__ void warp(Range *ranges, int *data) {
  using Reduce = cub::WarpReduce<Range, 24>;
  using Scan = cub::WarpScan<int>;
  using Sort = cub::WarpMergeSort<int, 2>;
  using Exchange = cub::WarpExchange<int, 2>;
  __shared__ Reduce::TempStorage reduce[4];
  __shared__ Scan::TempStorage scan[4];
  __shared__ Sort::TempStorage sort[4];
  __shared__ Exchange::TempStorage exchange[4];
  int id = threadIdx.x / warpSize;
  int items[2] = {data[threadIdx.x], data[threadIdx.x + 128]};
  ranges[id] = Reduce(reduce[id]).Reduce(ranges[threadIdx.x], [](Range a, Range b) {
    return Range{fminf(a.low, b.low), fmaxf(a.high, b.high)};
  });
  Scan(scan[id]).InclusiveSum(items[0], items[0]);
  Sort(sort[id]).Sort(items, [](int a, int b) { return a < b; });
  Exchange(exchange[id]).BlockedToStriped(items, items);
  data[threadIdx.x] = items[0] + items[1];
}
