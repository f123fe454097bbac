// rocPRIM's device-wide algorithms, whose kernels are the library's own.
#include <hip/hip_runtime.h>

#include <iostream>
#include <rocprim/device/device_reduce.hpp>
#include <rocprim/device/device_scan.hpp>

void run(void *temporary, size_t bytes, float *in, float *out, size_t n) {
  (void)rocprim::reduce(temporary, bytes, in, out, n);
  (void)rocprim::inclusive_scan(temporary, bytes, in, out, n);
}
