define i32 @f(float %a) {
  %r = call i32 @llvm.lrint.i32.f32(float %a)
  ret i32 %r
}
declare i32 @llvm.lrint.i32.f32(float)
