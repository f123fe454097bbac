// No kernel uses this function, so its dynamic initializer is the host's business.
#include "gpu.h"

struct Ticket {
  __host__ __device__ Ticket();
  int number;
};

inline __host__ __device__ int draw() {
  static Ticket ticket;
  return ticket.number;
}

int draw_on_host() { return draw(); }

extern "C" __global__ void count(int *out) { *out = 1; }
