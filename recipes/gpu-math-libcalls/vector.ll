; What another front end might hand to the link.
declare <2 x double> @llvm.sin.v2f64(<2 x double>)

define <2 x double> @waves(<2 x double> %x) {
  %r = call <2 x double> @llvm.sin.v2f64(<2 x double> %x)
  ret <2 x double> %r
}
