define <2 x i8> @f(<2 x i8> %a, <2 x i8> %b) {
  %r = call <2 x i8> @llvm.smul.fix.v2i8(<2 x i8> %a, <2 x i8> %b, i32 2)
  ret <2 x i8> %r
}
declare <2 x i8> @llvm.smul.fix.v2i8(<2 x i8>, <2 x i8>, i32)
