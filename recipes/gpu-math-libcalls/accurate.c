// AMDGPU expands these inline, so they need no library.
float expf(float), exp2f(float), logf(float), log2f(float), log10f(float), fmodf(float, float);

float accurate(float x, float y) { return fmodf(log10f(log2f(logf(exp2f(expf(x))))), y); }
