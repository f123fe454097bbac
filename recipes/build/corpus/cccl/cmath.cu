// The math functions, through Clang's wrapper headers and through libcu++.
#include <cmath>
#include <cuda/std/cmath>

#define ONE(f) *x++ = std::f(a), *x++ = cuda::std::f(b);
#define TWO(f) *x++ = std::f(a, b), *x++ = cuda::std::f(b, a);

template <class T> __global__ void all(T *x, T a, T b, int n) {
  ONE(sin) ONE(cos) ONE(tan) ONE(asin) ONE(acos) ONE(atan) ONE(sinh) ONE(cosh) ONE(tanh)
  ONE(asinh) ONE(acosh) ONE(atanh) ONE(exp) ONE(exp2) ONE(expm1) ONE(log) ONE(log2) ONE(log10)
  ONE(log1p) ONE(logb) ONE(ilogb) ONE(sqrt) ONE(cbrt) ONE(erf) ONE(erfc) ONE(lgamma) ONE(tgamma)
  ONE(ceil) ONE(floor) ONE(round) ONE(trunc) ONE(rint) ONE(nearbyint) ONE(lrint) ONE(lround) ONE(fabs)
  TWO(pow) TWO(atan2) TWO(hypot) TWO(fmod) TWO(remainder) TWO(fmin) TWO(fmax) TWO(fdim)
  TWO(copysign) TWO(nextafter)
  *x++ = std::pow(a, n) + cuda::std::pow(a, T(2)) + cuda::std::log(T(2));
  *x++ = cuda::std::ldexp(a, n) + cuda::std::frexp(b, &n) + cuda::std::fma(a, b, a);
}

template __global__ void all(float *, float, float, int);
template __global__ void all(double *, double, double, int);
