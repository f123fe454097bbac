// The optimizer removes each of these calls, some only after inlining.
double log(double), pow(double, double), fmod(double, double);
float cosf(float), exp2f(float), powf(float, float);

static float power(float x, float y) { return powf(x, y); }
static float half_angle(float x) { return cosf(x / 2); }

double folded(double x, float y) {
  return pow(x, 2) / log(10) + power(y, 2) + half_angle(3) + exp2f(5) + fmod(9, 4);
}
