// Each back end only approximates one of these, so without fast-math it must stay a call.
float fmodf(float, float), powf(float, float);

#ifdef __AMDGPU__
float inexact(float x, float y) { return powf(x, y); }
#else
float inexact(float x, float y) { return fmodf(x, y); }
#endif
