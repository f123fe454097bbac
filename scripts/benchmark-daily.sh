#!/usr/bin/env bash
# usage: benchmark-daily.sh FOLDER [exact|corpus|saves|lit|reduce]...
# Measures a maintainer's daily commands, each beside its bare work; docs/performance.md says what each part runs.
# Needs jq and `cargo build --release`.
set -euo pipefail
scripts=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=scripts/llvm-repository.sh
source "$scripts/llvm-repository.sh"

mkdir -p "$1"
cd "$1"
shift
(($#)) || set -- exact corpus saves lit reduce
corpus=$project/recipes/build/corpus
lowering=llvm/lib/Target/NVPTX/NVPTXISelLowering.cpp
old=$("$WARPWATCH" build "$release" --tool llc)

# usage: ratio LABEL NAME BASELINE
ratio() {
  awk -v label="$1" '{ side = FILENAME == ARGV[1]; runs[side]++; cpu[side] += $1 + $2; wall[side] += $3 }
    END {
      printf "%s: %.1f CPU-s against %.1f, or %.2f; by the clock %.2f\n",
        label, cpu[1] / runs[1], cpu[0] / runs[0], cpu[1] / runs[1] / (cpu[0] / runs[0]), wall[1] / runs[1] / (wall[0] / runs[0])
    }' "$2.times" "$3.times"
}

# usage: sdk NAME, which a case that names it has fetched
sdk() {
  mkdir -p "needs-$1"
  printf '%s\n' 'version = 1' 'summary = "An SDK"' '[target.amdgcn]' 'arch = "gfx906"' '[[case]]' 'name = "sdk"' \
    "run = [\"clang -E -xc /dev/null -I\${sdk-$1}\"]" 'good = { result = "success" }' 'bad = { result = "crash" }' >"needs-$1/recipe.toml"
  "$WARPWATCH" --json check "./needs-$1" -t "$release" | jq --raw-output '.results[0].command | capture(" -I(?<path>.*)").path'
}

cccl_ir() {
  local cuda cccl
  cuda=$(sdk cuda) cccl=$(sdk cccl)
  mkdir -p cccl
  for name in cub-block cub-warp cub-device half-and-random cmath complex; do
    [[ -f cccl/$name.ll ]] || "$old/clang" -std=c++17 -O2 -w --cuda-device-only --cuda-gpu-arch=sm_80 --cuda-path="$cuda" \
      -isystem "$cccl/include" -S -emit-llvm "$corpus/cccl/$name.cu" -o "cccl/$name.ll"
  done
}

# usage: functions LLC
# Each function of the IR from CCCL with its PTX on one line, as awk cuts it.
functions() {
  for file in cccl/*.ll; do
    "$1" -mcpu=sm_80 "$file" -o - | awk -v file="$file" '
      /-- Begin function/ { name = $NF; code = "" }
      { code = code " " $0 }
      /-- End function/ { print file, name, code }'
  done
}

# usage: listed LABEL SED_SCRIPT
listed() {
  edit_copy $lowering "$2"
  take_diff one-line.diff
  "$WARPWATCH" --json diff cccl --good "$release" --patch one-line.diff -- -mcpu=sm_80 >diff.json
  functions "$("$WARPWATCH" build "$release" --patch one-line.diff --tool llc --target nvptx64)/llc" | sort | comm -13 before.txt - >changed.txt
  cut -d' ' -f2 changed.txt | c++filt | sort >changed-names.txt
  jq --raw-output '.kernels[] | select(.changed) | .name' diff.json | c++filt | sort | diff changed-names.txt - || fail "diff lists other functions"
  echo "$1: diff lists the $(wc -l <changed.txt) of $(wc -l <before.txt) functions whose PTX changed"
}

exact() {
  cccl_ir
  functions "$old/llc" | sort >before.txt
  listed "one line of the lowering" 's/^    return PerformSHLCombine(N, DCI, OptLevel);$/    return SDValue();/'
  [[ -s changed.txt ]] || fail "that line changes no function"
  listed "a comment" '1a // A comment.'
}

# rocPRIM's reductions and scans, for seven types and seven GPUs.
rocprim_ir() {
  local hip source=$corpus/hip/rocprim-device.hip
  hip=$(sdk hip)
  mkdir -p rocprim
  for type in char short int unsigned long float double; do sed "s/float/$type/g" "$source"; done >types.hip
  for arch in gfx803 gfx900 gfx906 gfx908 gfx90a gfx942 gfx950; do
    [[ -f rocprim/$arch.ll ]] || "$old/clang" -std=c++17 -O2 -w --cuda-device-only --offload-arch=$arch --rocm-path="$hip" -nogpulib \
      --hip-version=5.2.21153 -isystem "$hip/include" -include "$corpus/hip/prelude.h" -S -emit-llvm types.hip -o rocprim/$arch.ll
  done
}

corpus() {
  local new
  new=$("$WARPWATCH" build 23 --tool llc)
  rocprim_ir
  rm -rf tenfold
  for copy in {0..9}; do
    mkdir -p "tenfold/$copy"
    for file in rocprim/*.ll; do { cat "$file" && echo "; $copy"; } >"tenfold/$copy/${file##*/}"; done
  done
  for _ in 1 2; do
    spend diff "$WARPWATCH" --json diff rocprim --good "$release" --bad 23 --out page
    printf '%s\0' {"$old","$new"}/llc | xargs -0 -I{} find rocprim -name '*.ll' -printf '{}\0%p\0' |
      spend compiles xargs -0 -n2 -P"$(nproc)" sh -c 'exec "$@" -o /dev/null' -
  done
  spend tenfold "$WARPWATCH" --json diff tenfold --good "$release" --bad 23 --out page
  jq --exit-status --slurp '(.[0].kernels | length * 10) == (.[1].kernels | length) and .[0].skipped == []' diff.out tenfold.out >/dev/null ||
    fail "diff left something out"
  ! grep 'error' compiles.log || fail "a bare compile failed"
  ratio "diff of $(jq '.kernels | length' diff.out) kernels, beside its compiles" diff compiles
  ratio "ten times as many" tenfold diff
}

# usage: bare_compile_and_link FILE PROGRAM
# The two commands that warpwatch's Ninja has just run, and the same with no precompiled header.
bare_compile_and_link() {
  local build kind ninja=$WARPWATCH_HOME/tools/ninja/bin/ninja
  build=$(grep --files-with-matches --fixed-strings "$mark" "$WARPWATCH_HOME"/workspaces/*/src/"$1" | sed 's|/src/.*|/build|')
  "$(command -v ninja || echo "$ninja")" -C "$build" -f warpwatch/lean.ninja -t commands "$2" |
    grep -e " -o [^ ]*/${1##*/}.o " -e " -o bin/$2" >precompiled.sh
  sed -e 's/.* plainly; \(.*\); }$/\1/; s| -o \([^ ]*\)| -o \1.plain|; s|^rm -f [^ ]*|:|' precompiled.sh >plain.sh
  for kind in precompiled plain; do
    PATH=$old:$PATH CCACHE_DISABLE=1 spend "$kind-$2" env --chdir="$build" sh -ec "$(cat $kind.sh)"
    [[ ! -s $kind-$2.log ]] || fail "$kind.sh: $(cat "$kind-$2.log")"
  done
}

# usage: saved FILE PROGRAM CHECK_ARGUMENTS...
saved() {
  for round in 0 1 2 3; do
    mark="// $(date +%s%N)"
    echo "$mark" >>"checkout/$1"
    spend "saved-$2" "$WARPWATCH" check --repo checkout -t worktree "${@:3}"
    grep --quiet --word-regexp 'good\|bad' "saved-$2.out" || fail "there is no verdict: $(cat "saved-$2.log")"
    # The first makes the precompiled header.
    if ((round)); then bare_compile_and_link "$1" "$2"; else rm "saved-$2.times"; fi
  done
  ratio "from saving ${1##*/} to a verdict, beside a plain compile and the link" "saved-$2" "plain-$2"
  ratio "the same, beside the compile with warpwatch's precompiled header and the link" "saved-$2" "precompiled-$2"
  git -C checkout checkout --quiet -- "$1"
}

saves() {
  start_repository "$PWD/llvm.git"
  [[ -d checkout ]] || git clone --quiet --shared llvm.git checkout
  git -C checkout reset --quiet --hard
  saved $lowering llc "$project/tests/reports/nvptx-stacksave-cannot-select/input.ll" --bad-if crash -- -mtriple=nvptx64 -mcpu=sm_70
  saved clang/lib/Sema/SemaCUDA.cpp clang cuda-local-statics/dynamic-shared --target nvptx64
}

lit() {
  local python
  python=$(command -v python3 || echo "$WARPWATCH_HOME/tools/python/bin/python3")
  rm -rf tests bare
  mkdir bare
  cp -r "$source_tree/llvm/test/CodeGen/NVPTX" tests
  cp -r tests bare
  printf '%s\n' 'import lit.formats' 'config.name = "bare"' 'config.test_format = lit.formats.ShTest()' 'config.suffixes = [".ll"]' \
    'config.targets = ["NVPTX"]' 'config.target_triple = "x86_64-unknown-linux-gnu"' "config.environment['PATH'] = '$old:/usr/bin:/bin'" >bare/lit.cfg.py
  "$WARPWATCH" check tests/APIntParam.ll -t "$release" >/dev/null
  spend check "$WARPWATCH" --json check tests -t "$release"
  PYTHONPATH=$WARPWATCH_HOME/tools/llvm-utilities-$release/utils/lit spend lit "$python" -c 'import lit.main; lit.main.main()' -j"$(nproc)" bare
  ratio "$(jq '[.results[] | select(.verdict == "good")] | length' check.out) passing lit tests, beside lit's $(grep -c '^PASS' lit.out)" check lit
}

# Real code around a crash.
reduce() {
  cccl_ir
  "$old/llvm-link" -S cccl/cub-block.ll "$project/tests/reports/nvptx-infer-addrspace-constant-select/input.ll" -o crash.ll 2>/dev/null
  # shellcheck disable=SC2016
  printf '#!/bin/sh\nLLVM_DISABLE_SYMBOLIZATION=1 %q -mcpu=sm_80 "$1" -o /dev/null 2>&1 | grep -q "Stack dump"\n' "$old/llc" >crashes
  chmod +x crashes
  for _ in 1 2; do
    rm -f reduced.ll
    spend reduce "$WARPWATCH" reduce crash.ll -t "$release" --out reduced.ll --bad-if crash -- -mcpu=sm_80
    LD_LIBRARY_PATH=$old/../lib spend llvm-reduce "$WARPWATCH_HOME/tools/llvm-utilities-$release/bin/llvm-reduce" --test ./crashes crash.ll -o by-hand.ll
  done
  ratio "reduce from $(wc -l <crash.ll) lines to $(wc -l <reduced.ll), beside llvm-reduce to $(wc -l <by-hand.ll)" reduce llvm-reduce
}

rm -f ./*.times
for part; do
  case $part in
  exact | corpus | saves | lit | reduce) "$part" ;;
  *) fail "there is no part named $part" ;;
  esac
done
