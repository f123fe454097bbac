// Every function of C99's math.h, in each precision, by its own name and as a builtin.
#define CALLS(Result, name, parameters, arguments)                                 \
  Result name parameters;                                                          \
  Result plain_##name parameters { return name arguments; }                        \
  Result builtin_##name parameters { return __builtin_##name arguments; }

#define EACH(SHAPE, name) SHAPE(float, name##f) SHAPE(double, name) SHAPE(long double, name##l)

#define ONE(T, name) CALLS(T, name, (T x), (x))
#define TWO(T, name) CALLS(T, name, (T x, T y), (x, y))
#define THREE(T, name) CALLS(T, name, (T x, T y, T z), (x, y, z))
#define TO_INT(T, name) CALLS(int, name, (T x), (x))
#define TO_LONG(T, name) CALLS(long, name, (T x), (x))
#define TO_LONG_LONG(T, name) CALLS(long long, name, (T x), (x))
#define BY_INT(T, name) CALLS(T, name, (T x, int n), (x, n))
#define BY_LONG(T, name) CALLS(T, name, (T x, long n), (x, n))
#define TOWARD(T, name) CALLS(T, name, (T x, long double y), (x, y))
#define AND_EXPONENT(T, name) CALLS(T, name, (T x, int *n), (x, n))
#define AND_WHOLE(T, name) CALLS(T, name, (T x, T *whole), (x, whole))
#define AND_QUOTIENT(T, name) CALLS(T, name, (T x, T y, int *n), (x, y, n))
#define FROM_TEXT(T, name) CALLS(T, name, (const char *text), (text))

EACH(ONE, acos) EACH(ONE, asin) EACH(ONE, atan) EACH(ONE, cos) EACH(ONE, sin)
EACH(ONE, tan) EACH(ONE, acosh) EACH(ONE, asinh) EACH(ONE, atanh) EACH(ONE, cosh)
EACH(ONE, sinh) EACH(ONE, tanh) EACH(ONE, exp) EACH(ONE, exp2) EACH(ONE, expm1)
EACH(ONE, log) EACH(ONE, log10) EACH(ONE, log1p) EACH(ONE, log2) EACH(ONE, logb)
EACH(ONE, cbrt) EACH(ONE, fabs) EACH(ONE, sqrt) EACH(ONE, erf) EACH(ONE, erfc)
EACH(ONE, lgamma) EACH(ONE, tgamma) EACH(ONE, ceil) EACH(ONE, floor) EACH(ONE, nearbyint)
EACH(ONE, rint) EACH(ONE, round) EACH(ONE, trunc)
EACH(TWO, atan2) EACH(TWO, pow) EACH(TWO, hypot) EACH(TWO, fmod) EACH(TWO, remainder)
EACH(TWO, copysign) EACH(TWO, fdim) EACH(TWO, fmax) EACH(TWO, fmin) EACH(TWO, nextafter)
EACH(THREE, fma) EACH(TO_INT, ilogb) EACH(TO_LONG, lrint) EACH(TO_LONG, lround)
EACH(TO_LONG_LONG, llrint) EACH(TO_LONG_LONG, llround) EACH(BY_INT, ldexp) EACH(BY_INT, scalbn)
EACH(BY_LONG, scalbln) EACH(TOWARD, nexttoward) EACH(AND_EXPONENT, frexp) EACH(AND_WHOLE, modf)
EACH(AND_QUOTIENT, remquo) EACH(FROM_TEXT, nan)

// Extensions, which not every release has a builtin for.
#if __has_builtin(__builtin_exp10)
EACH(ONE, exp10)
#endif
#if __has_builtin(__builtin_roundeven)
EACH(ONE, roundeven)
#endif
#if __has_builtin(__builtin_sincos)
#define AND_BOTH(T, name) CALLS(void, name, (T x, T *s, T *c), (x, s, c))
EACH(AND_BOTH, sincos)
#endif
