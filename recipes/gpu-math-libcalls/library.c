// A math library of one function, whose constant shows in any output that it was linked into.
double sin(double x) { return x * 1234.5; }
