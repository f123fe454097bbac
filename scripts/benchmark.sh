#!/usr/bin/env bash
# usage: benchmark.sh FOLDER [PART]...
# Measures the figures of docs/performance.md, in stores of its own under FOLDER. The parts, in
# order, are cold, baseline, near, upstream, agreement and far. Needs jq and a release build.
set -euo pipefail

scripts=$(cd "$(dirname "$0")" && pwd)
mkdir -p "${1:?name a folder for the stores}"
cd "$1"
shift
export WARPWATCH_HOME=$PWD/store WARPWATCH_CONFIG=$PWD/warpwatch.toml WARPWATCH_ORIGINS=debian
printf 'version = 1\njobs = 2\n' >warpwatch.toml
# shellcheck source=scripts/llvm-repository.sh
source "$scripts/llvm-repository.sh"

# usage: measure LABEL BUILD_ARGUMENTS...
measure() {
  "$scripts/measure.sh" "$1" "$WARPWATCH" build "${@:2}"
}

cold() {
  rm -rf store
  measure "cold clang" "$release" --profile full
}

baseline() {
  local tools=("$WARPWATCH_HOME"/tools/*/bin)
  PATH=$WARPWATCH_HOME/releases/debian-$release/bin:$(IFS=: && echo "${tools[*]}"):$PATH \
    "$scripts/baseline.sh" "$source_tree" baseline
}

near() {
  start_repository "$PWD/llvm.git"
  echo "git data: $(du -sh llvm.git | cut -f1)"
  touch_file clang/lib/Sema/SemaCUDA.cpp
  in_repository diff release main >fetch.diff
  "$WARPWATCH" build "$release" --patch fetch.diff --profile overlay >/dev/null
  rm -rf store/workspaces/overlay-*
  touch_file clang/lib/Sema/SemaCUDA.cpp
  in_repository diff release main >one-file.diff
  CCACHE_RECACHE=1 measure "patched release" "$release" --patch one-file.diff --profile overlay
  for profile in overlay full; do
    "$WARPWATCH" build main --repo llvm.git --profile "$profile" >/dev/null
    touch_file clang/lib/Sema/SemaCUDA.cpp
    measure "next commit, $profile" main --repo llvm.git --profile "$profile"
    touch_file clang/docs/ReleaseNotes.rst
    touch_file clang/test/SemaCUDA/bad-attributes.cu
    touch_file mlir/lib/IR/Block.cpp
    measure "docs, tests and another project, $profile" main --repo llvm.git --profile "$profile"
  done
}

# Prints each case's verdict, signature and output, less what names the compiler or its folder.
recipe_output() {
  { "$WARPWATCH" check --json "$@" || (($? == 1)); } >check.json
  jq --raw-output '.results[] | [.case, .target, .verdict, .signature] | @tsv' check.json
  jq --raw-output '.results[] | select(.signature == null and .verdict != "untestable") | .command' check.json |
    (cd "$(mktemp -d -p .)" && bash 2>&1) | grep -v 'clang version'
}

verdicts() {
  jq --raw-output '.results[] | [.case, .target, .verdict] | @tsv' check.json
}

upstream() {
  recipe_output -t "$release" >/dev/null
  verdicts >release.tsv
  recipe_output -t "$release" --profile full >/dev/null
  verdicts | diff release.tsv - || fail "a full build differs from the release"
  echo "a full build gives the release's $(wc -l <release.tsv) verdicts"

  rm -rf lit
  cp -r "$project/patches/cuda-builtin-address" lit
  # A test of LLVM's own brings llc and opt, which some of Clang's tests run.
  sed -i 's|^tests = .*|tests = ["clang/test/SemaCUDA", "clang/test/CodeGenCUDA", "llvm/test/CodeGen/NVPTX/APIntParam.ll"]|; /^more-tests/,$d' lit/patch.toml
  "$WARPWATCH" patch verify ./lit --profile full --json | jq --compact-output '.patches[0].tests' | tee tests.json
  jq --exit-status '.passed_before > 0 and .passed_before <= .passed_after and .failing + .lost == []' tests.json >/dev/null ||
    fail "a full build fails upstream's tests"
}

# Each change shows in the recipes' output, and reaches both private and installed files.
change_cpp() {
  plant_regression
  touch_file lld/ELF/OutputSections.cpp
  local folder=llvm/lib/Target/NVPTX
  in_repository show "main:$folder/NVPTXAtomicLower.cpp" | stage "$folder/NVPTXMoved.cpp"
  echo "0 $(in_repository rev-parse main)"$'\t'"$folder/NVPTXAtomicLower.cpp" | in_repository update-index --index-info
  change "Move a file" "$folder/CMakeLists.txt" 's/NVPTXAtomicLower/NVPTXMoved/'
}

change_header() {
  echo 'struct Padding { char Bytes[64]; };' | stage clang/include/clang/Sema/Padding.h
  change "Raise the PTX version, and move the members of a class" \
    llvm/lib/Target/NVPTX/NVPTXSubtarget.h 's/return PTXVersion;/return PTXVersion + 1;/' \
    clang/include/clang/Sema/SemaCUDA.h 's/^#include <string>$/#include "Padding.h"\n&/; s/^class SemaCUDA : .*/&\n  Padding Unused;/'
}

change_td() {
  change "Mark each return, and renumber the diagnostics" \
    llvm/lib/Target/NVPTX/NVPTXInstrInfo.td 's/(ins), "ret", /(ins), "ret.uni", /' \
    clang/include/clang/Basic/DiagnosticSemaKinds.td 's/^def err_shared_var_init .*/def err_added : Error<"added">;\n&/'
}

change_back() {
  in_repository read-tree release
  in_repository update-ref refs/heads/main release
  touch_file clang/lib/Sema/SemaCUDA.cpp
}

agreement() {
  start_repository "$PWD/llvm.git"
  recipe_output -t "$release" --profile full >clean.txt
  cp clean.txt full.txt
  for kind in cpp header td back; do
    mv full.txt before.txt
    "change_$kind"
    for profile in overlay full; do
      recipe_output --repo llvm.git -t main --profile "$profile" >"$profile.txt"
    done
    ! cmp --quiet before.txt full.txt || fail "the $kind change does not show in the recipes"
    diff overlay.txt full.txt || fail "an overlay and a full build differ after the $kind change"
    echo "$kind change: an overlay and a full build agree on $(wc -l <full.txt) lines of output"
  done
  diff clean.txt full.txt || fail "with the changes taken back, the output is not that of the clean build"
}

far() {
  start_repository "$PWD/llvm.git"
  local llc=(--profile full --tool llc --target nvptx64)
  export WARPWATCH_HOME=$PWD/far-store
  rm -rf far-store
  measure "cold llc 19.1.7" 19.1.7 "${llc[@]}"
  measure "llc, 19.1.7 to $release" main --repo llvm.git "${llc[@]}"
  touch_file llvm/include/llvm/IR/Function.h
  measure "llc, a core header" main --repo llvm.git "${llc[@]}"
}

(($#)) || set -- cold baseline near upstream agreement far
for part; do
  case $part in
  cold | baseline | near | upstream | agreement | far) ("$part") ;;
  *) fail "there is no part $part" ;;
  esac
done
