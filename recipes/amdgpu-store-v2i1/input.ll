define amdgpu_kernel void @f(ptr addrspace(1) %out, ptr addrspace(1) %pa) {
  %a = load <2 x i16>, ptr addrspace(1) %pa
  %r = trunc <2 x i16> %a to <2 x i1>
  store <2 x i1> %r, ptr addrspace(1) %out
  ret void
}
