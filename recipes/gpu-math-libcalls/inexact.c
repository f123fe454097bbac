// The back ends only approximate this, so without fast-math it must stay a call.
float fmodf(float, float);

float inexact(float x, float y) { return fmodf(x, y); }
