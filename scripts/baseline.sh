#!/usr/bin/env bash
# usage: baseline.sh SOURCE BUILD_FOLDER [llc]
# Estimates what a cold clang, or llc for NVPTX, costs by hand, from a random SAMPLE of its files.
# It takes clang, lld, TableGen, CMake, Ninja and ccache from PATH. Building TableGen and linking are not counted.
set -euo pipefail

sample=${SAMPLE:-150}
source=$1 program=${3:-clang}
options=(-DLLVM_TARGETS_TO_BUILD=NVPTX)
if [[ $program == clang ]]; then
  options=(-DLLVM_ENABLE_PROJECTS=clang '-DLLVM_TARGETS_TO_BUILD=NVPTX;AMDGPU' -DCLANG_TABLEGEN="$(command -v clang-tblgen)")
fi
rm -rf "$2"
mkdir -p "$2"
cd "$2"
export CCACHE_DIR=$PWD/ccache

cpu_seconds() {
  local TIMEFORMAT='%U %S'
  { time bash -c "$1" >>log 2>&1; } 2>&1 | awk '{ print $1 + $2 }'
}
export -f cpu_seconds

tblgen=$(command -v llvm-tblgen)
set_up=$(cpu_seconds "$(printf '%q ' cmake -G Ninja -S "$source/llvm" -B . "${options[@]}" \
  -DCMAKE_BUILD_TYPE=Release -DCMAKE_{C,CXX}_FLAGS_RELEASE='-O0 -DNDEBUG' \
  -DCMAKE_C_COMPILER=clang -DCMAKE_CXX_COMPILER=clang++ -DCMAKE_{C,CXX}_COMPILER_LAUNCHER=ccache -DLLVM_USE_LINKER=lld \
  -DLLVM_{,HEADERS_}TABLEGEN="$tblgen") &&
  ninja -j2 cmake_object_order_depends_target_$program")

ninja -t commands "$program" | grep -e ' -c ' >compiles
# The seed is the list itself, so every run draws the same files.
shuf -n "$sample" --random-source=<(gzip -n <compiles) compiles |
  xargs -d '\n' -n 1 -P 2 bash -o pipefail -c "cpu_seconds \"\$0\"" >sampled
awk -v files="$(wc -l <compiles)" -v set_up="$set_up" '
  { sum += $1; squares += $1 * $1 }
  END {
    mean = sum / NR
    error = 1.96 * sqrt((squares / NR - mean * mean) / (NR - 1))
    printf "baseline, estimated from %d of %d files: %.0f +/- %.0f CPU-s (%.2f a file, and %.0f for CMake and TableGen)\n",
      NR, files, set_up + mean * files, error * files, mean, set_up
  }' sampled
[[ $program == clang ]] || exit 0
one_file=$(CCACHE_DISABLE=1 cpu_seconds "$(grep '/SemaCUDA\.cpp$' compiles)")
echo "baseline, SemaCUDA.cpp without ccache: $one_file CPU-s"
