// Even when optimizing for size, a small constant power is a few multiplications.
double fifth_power(double x) { return __builtin_powi(x, 5); }
