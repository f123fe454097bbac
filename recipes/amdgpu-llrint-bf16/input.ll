define i32 @f(bfloat %a) {
  %r = call i32 @llvm.llrint.i32.bf16(bfloat %a)
  ret i32 %r
}
declare i32 @llvm.llrint.i32.bf16(bfloat)
