#!/usr/bin/env bash
# usage: real-code.sh FOLDER STOCK_CLANG PATCHED_CLANG LLVM_SOURCE [PART]...
# Compiles real GPU code with a patched Clang, and exits 1 if a file fails that the stock one compiles,
# or if nothing in a part compiles. The parts, all by default:
#   cccl  Thrust, CUB and libcu++, down to PTX that ptxas accepts
#   hip   HIP's headers and rocPRIM
#   libc  the files of libc/src/math that each GPU's build selects, from LLVM_SOURCE
# FOLDER keeps the SDKs, which pip and Debian 12's apt fetch, and the messages of each failure in logs/.
# ONLY is a pattern that a file's path must match, and CXXFLAGS is added to every compile.
set -euo pipefail

cuda_packages=(nvidia-cuda-cccl==13.3.5.0.6 nvidia-cuda-crt==13.5.79 nvidia-cuda-nvcc==13.5.37
  nvidia-cuda-runtime==13.5.76 nvidia-curand==10.4.5.76 nvidia-nvvm==13.5.79)
hip_packages=(libamdhip64-dev=5.2.3-8 librocprim-dev=5.3.3-4)

refuse() {
  echo "$1" >&2
  exit 2
}

(($# >= 4)) || refuse "$(sed -n '2s/^# //p' "$0")"
folder=$(realpath -m "$1")
stock=$2
patched=$3
libc=$4/libc
shift 4
(($#)) || set -- cccl hip libc
for clang in "$stock" "$patched"; do
  command -v "$clang" >/dev/null || refuse "cannot run $clang"
done
for part; do
  [[ $part =~ ^(cccl|hip|libc)$ ]] || refuse "no part is called $part: choose cccl, hip or libc"
  [[ $part != libc || -d $libc/src/math ]] || refuse "$libc/src/math is missing"
done

inputs=$(dirname "$0")/real-code
cuda=$folder/cuda/nvidia/cu13
hip=$folder/hip/usr
read -ra extra_flags <<<"${CXXFLAGS:-}"
export LLVM_DISABLE_SYMBOLIZATION=1
mkdir -p "$folder/logs"
# An SDK is unpacked here and then renamed, so that an interrupted fetch leaves nothing behind.
scratch=$(mktemp -d "$folder/scratch.XXXXXX")
trap 'rm -rf "$scratch"' EXIT

fetch_cuda() {
  [[ ! -d $folder/cuda ]] || return 0
  python3 -m pip install --quiet --no-deps --target "$scratch/cuda" "${cuda_packages[@]}"
  mv "$scratch/cuda" "$folder"
}

fetch_hip() {
  [[ ! -d $folder/hip ]] || return 0
  (cd "$scratch" && apt-get -qq download "${hip_packages[@]}")
  for package in "$scratch"/*.deb; do dpkg-deb -x "$package" "$scratch/hip"; done
  mv "$scratch/hip" "$folder"
}

# compile KIND CLANG FILE
compile() {
  local clang=("$2" -std=c++17 -O2 -w -fno-crash-diagnostics -o "$scratch/out")
  local libc_flags=(-flto -c -fno-builtin -fno-math-errno -fno-exceptions -nogpulib -nostdlibinc -I"$libc" -I"$libc/include"
    -DLIBC_NAMESPACE=__llvm_libc -DLIBC_COPT_PUBLIC_PACKAGING -DLIBC_FULL_BUILD -DLIBC_TARGET_OS_IS_GPU -DLIBC_MATH="${libc_math:-0}")
  case $1 in
    cccl) clang+=(-x cuda --cuda-device-only --cuda-gpu-arch=sm_80 --cuda-path="$cuda" -isystem "$cuda/include/cccl" -S) ;;
    hip) clang+=(-x hip --cuda-device-only --offload-arch=gfx906 --rocm-path="$hip" -nogpulib -isystem "$hip/include"
      -include "$inputs/hip/prelude.h" -S) ;;
    libc-amdgpu) clang+=(--target=amdgcn-amd-amdhsa -mcpu=gfx906 "${libc_flags[@]}") ;;
    libc-nvptx) clang+=(--target=nvptx64-nvidia-cuda -march=sm_70 --cuda-feature=+ptx63 "${libc_flags[@]}") ;;
  esac
  "${clang[@]}" "${extra_flags[@]}" "$3" || return
  # A call to a function that nothing defines is only an error here.
  [[ $1 != cccl ]] || "$cuda/bin/ptxas" -O0 -arch sm_80 "$scratch/out" -o "$scratch/out.cubin"
}

status=0

# compare KIND FILE...
compare() {
  local kind=$1 file log compiled=0 neither=0 broken=0
  shift
  for file; do
    [[ $file =~ ${ONLY:-.} ]] || continue
    log=$folder/logs/$kind-${file##*/}.log
    if compile "$kind" "$patched" "$file" >"$log" 2>&1; then
      rm "$log"
      compiled=$((compiled + 1))
    elif compile "$kind" "$stock" "$file" >/dev/null 2>&1; then
      echo "$kind: $file fails only with the patch; see $log"
      broken=$((broken + 1))
    else
      neither=$((neither + 1))
    fi
  done
  echo "$kind: $compiled compile, $neither fail with and without the patch, $broken fail only with it"
  ((compiled > 0 && broken == 0)) || status=1
}

# Each entry point of the GPU comes from its own folder if that has a rule for it, or else from generic/.
libc_files() {
  local list=$libc/config/gpu/$1/entrypoints.txt name
  [[ -f $list ]] || list=$libc/config/gpu/entrypoints.txt
  sed -n 's/^ *libc\.src\.math\.//p' "$list" | sort -u | while read -r name; do
    if grep -qsx " *$name" "$libc/src/math/$1/CMakeLists.txt"; then
      echo "$libc/src/math/$1/$name.cpp"
    else
      echo "$libc/src/math/generic/$name.cpp"
    fi
  done
}

for part; do
  case $part in
    cccl)
      fetch_cuda
      compare cccl "$inputs"/cccl/*.cu
      ;;
    hip)
      fetch_hip
      compare hip "$inputs"/hip/*.hip
      ;;
    libc)
      libc_math=$(sed -n 's/.*"value": "\(.*LIBC_MATH_.*\)".*/\1/p' "$libc/config/gpu/config.json")
      for gpu in amdgpu nvptx; do
        mapfile -t files < <(libc_files "$gpu")
        compare "libc-$gpu" "${files[@]}"
      done
      ;;
  esac
done
exit "$status"
