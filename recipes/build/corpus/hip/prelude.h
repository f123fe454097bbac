// What HIP 5.2 expects of the compiler, and newer releases of Clang no longer supply.
#ifndef __AMDGCN_WAVEFRONT_SIZE
#define __AMDGCN_WAVEFRONT_SIZE 64
#endif
#define __llvm_amdgcn_rcp_f16(x) __builtin_amdgcn_rcph(x)
#define __llvm_amdgcn_rcp_2f16(x) __half2(hrcp((x).x), hrcp((x).y))
