#!/usr/bin/env bash
# usage: benchmark.sh FOLDER [PART]...
# Measures the figures of docs/performance.md, in stores of its own under FOLDER. The parts, in
# order, are cold, baseline, near, agreement and far. Needs jq and `cargo build --release`.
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

agreement() {
  start_repository "$PWD/llvm.git"
  recipe_output -t "$release" >release.txt
  recipe_output -t "$release" --profile full >full.txt
  diff <(grep $'^[a-z].*\t' release.txt | cut -f1-3) <(grep $'^[a-z].*\t' full.txt | cut -f1-3) || fail "a full build differs from the release"
  echo "a full build gives the release's $(jq '.results | length' check.json) verdicts"

  rm -rf lit
  cp -r "$project/patches/cuda-builtin-address" lit
  # A test of LLVM's own brings llc and opt, which some of Clang's tests run.
  sed -i 's|^tests = .*|tests = ["clang/test/SemaCUDA", "clang/test/CodeGenCUDA", "llvm/test/CodeGen/NVPTX/APIntParam.ll"]|' lit/patch.toml
  for profile in overlay full; do
    echo "upstream's tests, $profile: $("$WARPWATCH" patch verify ./lit --profile "$profile" --json | jq -c '.patches[0].tests')"
  done

  for kind in cpp header td; do
    mv full.txt before.txt
    case $kind in
    cpp) plant_regression ;;
    header) change "Raise the PTX version" llvm/lib/Target/NVPTX/NVPTXSubtarget.h 's/return PTXVersion;/return PTXVersion + 1;/' ;;
    td) change "Mark each return" llvm/lib/Target/NVPTX/NVPTXInstrInfo.td 's/(ins), "ret", /(ins), "ret.uni", /' ;;
    esac
    for profile in overlay full; do
      recipe_output --repo llvm.git -t main --profile "$profile" >"$profile.txt"
    done
    ! cmp --quiet before.txt full.txt || fail "the $kind change does not show in the recipes"
    diff overlay.txt full.txt || fail "an overlay and a full build differ after the $kind change"
    echo "$kind change: an overlay and a full build agree on $(wc -l <full.txt) lines of output"
  done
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

(($#)) || set -- cold baseline near agreement far
for part; do
  case $part in
  cold | baseline | near | agreement | far) ("$part") ;;
  *) fail "there is no part $part" ;;
  esac
done
