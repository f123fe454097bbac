// A GPU runs no dynamic initializer, so each of these must be an error.
#include "gpu.h"

__host__ __device__ int seed();

struct Ticket {
  __host__ __device__ Ticket() : number(seed()) {}
  int number;
};

#if defined(IN_DEVICE_FUNCTION)
__device__ int draw() {
  static Ticket ticket;
  return ticket.number;
}
#elif defined(IN_HOST_DEVICE_FUNCTION)
inline __host__ __device__ int draw() {
  static Ticket ticket;
  return ticket.number;
}
#elif defined(SCALAR)
__device__ int device_seed();
__device__ int draw() {
  static int number = device_seed();
  return number;
}
#elif defined(SHARED)
__device__ int draw() {
  __shared__ Ticket ticket;
  return ticket.number;
}
#elif defined(DESTRUCTOR)
struct Stub {
  __host__ __device__ ~Stub() { seed(); }
  int number;
};
__device__ int draw() {
  static Stub stub;
  return stub.number;
}
#endif

extern "C" __global__ void count(int *out) { *out = draw(); }
