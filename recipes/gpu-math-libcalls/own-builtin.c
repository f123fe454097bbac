// A math library that expects an instruction where there is none.
double sin(double x) { return __builtin_sin(x); }
