define half @f(half %a, i32 %b) {
  %r = call half @llvm.ldexp.f16.i32(half %a, i32 %b)
  ret half %r
}
declare half @llvm.ldexp.f16.i32(half, i32)
