// CUB's device-wide algorithms, whose kernels and dispatch are the library's own.
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>

void run(void *temporary, size_t bytes, float *in, float *out, int n) {
  cub::DeviceReduce::Sum(temporary, bytes, in, out, n);
  cub::DeviceScan::InclusiveSum(temporary, bytes, in, out, n);
}
