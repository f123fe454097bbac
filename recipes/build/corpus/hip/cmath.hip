// The math functions, through Clang's wrapper headers.
#include <cmath>
#include <hip/hip_runtime.h>

#define ONE(f) *x++ = std::f(a);
#define TWO(f) *x++ = std::f(a, b);

template <class T> __global__ void all(T *x, T a, T b, int n) {
  ONE(sin) ONE(cos) ONE(tan) ONE(asin) ONE(acos) ONE(atan) ONE(sinh) ONE(cosh) ONE(tanh)
  ONE(asinh) ONE(acosh) ONE(atanh) ONE(exp) ONE(exp2) ONE(expm1) ONE(log) ONE(log2) ONE(log10)
  ONE(log1p) ONE(logb) ONE(ilogb) ONE(sqrt) ONE(cbrt) ONE(erf) ONE(erfc) ONE(lgamma) ONE(tgamma)
  ONE(ceil) ONE(floor) ONE(round) ONE(trunc) ONE(rint) ONE(nearbyint) ONE(lrint) ONE(lround) ONE(fabs)
  TWO(pow) TWO(atan2) TWO(hypot) TWO(fmod) TWO(remainder) TWO(fmin) TWO(fmax) TWO(fdim)
  TWO(copysign) TWO(nextafter)
  *x++ = std::pow(a, n) + std::ldexp(a, n) + std::frexp(b, &n) + std::fma(a, b, a);
  *x++ = __sinf(a) + __cosf(a) + __expf(a) + __logf(a) + __powf(a, b) + __fdividef(a, b);
}

template __global__ void all(float *, float, float, int);
template __global__ void all(double *, double, double, int);
