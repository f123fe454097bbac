// What HIP 5.2 expects of the compiler, and newer releases of Clang no longer supply.
#ifndef __AMDGCN_WAVEFRONT_SIZE
#define __AMDGCN_WAVEFRONT_SIZE 64
#endif
#define __llvm_amdgcn_rcp_f16(x) __builtin_amdgcn_rcph(x)
#define __llvm_amdgcn_rcp_2f16(x) __half2(hrcp((x).x), hrcp((x).y))

#if __clang_major__ >= 23
typedef _Float16 Halves __attribute__((ext_vector_type(2)));
#define DEVICE_LIBRARY extern "C" __attribute__((device))
#define OF_HALVES(name)                                                        \
  DEVICE_LIBRARY _Float16 __ocml_##name##_f16(_Float16);                       \
  DEVICE_LIBRARY Halves __ocml_##name##_2f16(Halves);
#define ROUNDING(name) OF_HALVES(name) DEVICE_LIBRARY double __ocml_##name##_f64(double);
ROUNDING(ceil) ROUNDING(floor) ROUNDING(rint) ROUNDING(trunc)
OF_HALVES(cos) OF_HALVES(sin) OF_HALVES(fabs) OF_HALVES(sqrt) OF_HALVES(rsqrt)
OF_HALVES(exp) OF_HALVES(exp2) OF_HALVES(exp10) OF_HALVES(log) OF_HALVES(log2) OF_HALVES(log10)
typedef short Shorts __attribute__((ext_vector_type(2)));
DEVICE_LIBRARY int __ocml_isinf_f16(_Float16), __ocml_isnan_f16(_Float16);
DEVICE_LIBRARY Shorts __ocml_isinf_2f16(Halves), __ocml_isnan_2f16(Halves);
DEVICE_LIBRARY _Float16 __ocml_fma_f16(_Float16, _Float16, _Float16);
DEVICE_LIBRARY Halves __ocml_fma_2f16(Halves, Halves, Halves);
DEVICE_LIBRARY float __ockl_fdot2(Halves, Halves, float, bool);
#endif
