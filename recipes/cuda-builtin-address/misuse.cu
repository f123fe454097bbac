// Each marked line must be rejected. The reason is "private" in C++98 and "deleted" later.
#include <__clang_cuda_builtin_vars.h>

__attribute__((global)) void misuse(const void **slot) {
#ifdef ASSIGN_COMPONENT
  threadIdx.x = 1; // expected-error {{no setter}}
  blockIdx.y = 1;  // expected-error {{no setter}}
  blockDim.z = 1;  // expected-error {{no setter}}
  gridDim.x = 1;   // expected-error {{no setter}}
  warpSize = 1;    // expected-error {{cannot assign}}
#endif
#ifdef ASSIGN
  threadIdx = threadIdx; // expected-error-re {{{{deleted|private}}}}
  blockIdx = blockIdx;   // expected-error-re {{{{deleted|private}}}}
  blockDim = blockDim;   // expected-error-re {{{{deleted|private}}}}
  gridDim = gridDim;     // expected-error-re {{{{deleted|private}}}}
#endif
#ifdef CONSTRUCT
  __cuda_builtin_threadIdx_t made1; // expected-error-re {{{{deleted|private}}}}
  __cuda_builtin_blockIdx_t made2;  // expected-error-re {{{{deleted|private}}}}
  __cuda_builtin_blockDim_t made3;  // expected-error-re {{{{deleted|private}}}}
  __cuda_builtin_gridDim_t made4;   // expected-error-re {{{{deleted|private}}}}
#endif
#ifdef COPY
  __cuda_builtin_threadIdx_t copy1(threadIdx); // expected-error-re {{{{deleted|private}}}}
  __cuda_builtin_blockIdx_t copy2(blockIdx);   // expected-error-re {{{{deleted|private}}}}
  __cuda_builtin_blockDim_t copy3(blockDim);   // expected-error-re {{{{deleted|private}}}}
  __cuda_builtin_gridDim_t copy4(gridDim);     // expected-error-re {{{{deleted|private}}}}
#endif
#ifdef ADDRESS
  slot[0] = &threadIdx; // expected-error-re {{{{deleted|private}}}}
  slot[1] = &blockIdx;  // expected-error-re {{{{deleted|private}}}}
  slot[2] = &blockDim;  // expected-error-re {{{{deleted|private}}}}
  slot[3] = &gridDim;   // expected-error-re {{{{deleted|private}}}}
#endif
}
