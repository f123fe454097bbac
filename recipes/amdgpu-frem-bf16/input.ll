define bfloat @f(bfloat %a, bfloat %b) {
  %r = frem bfloat %a, %b
  ret bfloat %r
}
