// The hardware does these exactly, so they must stay instructions.
double fabs(double), floor(double), fma(double, double, double);

double exact(double x, double y, double z) { return fabs(floor(fma(x, y, z))); }
