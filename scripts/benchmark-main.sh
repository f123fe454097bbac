#!/usr/bin/env bash
# usage: benchmark-main.sh FOLDER [revert|backport|setreg|ptx|cold|based|prefix|day|baseline|priced|folder]...
# Measures the search of the code, and bases; docs/performance.md says what each part runs. `day` needs `cold` before it, and
# `priced` needs `day` and `baseline`. The store must have no build of 21.1.8. Needs jq, micromamba and `cargo build --release`.
set -euo pipefail
scripts=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=scripts/llvm-repository.sh
source "$scripts/llvm-repository.sh"

mkdir -p "$1"
cd "$1"
shift
(($#)) || set -- revert backport setreg ptx cold based prefix day baseline priced folder

# Debian has no base of this release.
release=21.1.8
source_tree=$WARPWATCH_HOME/sources/$release/tree
repository=$PWD/day.git
llc=(--tool llc --target nvptx64)
nvptx=(-mtriple=nvptx64 -mcpu=sm_70)

# usage: afresh NAME COMMAND...
afresh() {
  rm -f "$1.times"
  spend "$@"
}

# With the compiler and the tools that warpwatch has fetched.
by_hand() {
  local tools=("$WARPWATCH_HOME"/tools/*/bin)
  PATH=$("$WARPWATCH" build 22.1.8 --tool clang --tool ld.lld):$(IFS=: && echo "${tools[*]}"):$PATH "$@"
}

conda_prefix() {
  [[ -d conda ]] || micromamba create --yes --quiet --prefix "$PWD/conda" --channel conda-forge "llvmdev=$release" >/dev/null
}

# usage: located NAME GOOD REPORT ARGUMENTS...
located() {
  CCACHE_RECACHE=1 afresh "$1" "$scripts/profile.sh" "$WARPWATCH" --json locate "$project/tests/reports/$3"/input.* \
    --bad 22.1.8 --good "$2" --out "$1" "${@:4}"
  echo "$3, from $2: $(sed -En 's/^([0-9]+) warpwatch: (located.*)/\2, at \1 CPU-s/p' "$1.log"), of $(cpu "$1") in all"
  jq --raw-output '"  pass \(.pass); \(.patches[0] | "\(.name) is \(.state), \(.tests.passed_after) of \(.tests.ran) tests pass"); \(
    [.diff // "" | splits("\n") | select(test("^[-+]([^-+]|$)"))] | length) lines of source"' "$1.out"
  jq --exit-status '.patches[0].state == "verified"' "$1.out" >/dev/null || fail "no verified patch; see $PWD/$1.log"
}

revert() {
  located revert 21.1.8 nvptx-infer-addrspace-constant-select --bad-if crash -- "${nvptx[@]}"
}

backport() {
  located backport 23.1.1 nvptx-infer-addrspace-constant-select --bad-if crash -- "${nvptx[@]}"
}

setreg() {
  located setreg 23.1.1 amdgpu-setreg-immediate-range --bad-if success -- --target=amdgcn-amd-amdhsa -mcpu=gfx906 -nogpulib -S -emit-llvm
}

ptx() {
  located ptx 23.1.1 cuda-default-ptx-too-old --bad-if crash --matching 'PTX version 4\.2 does not support' -- \
    -x cuda --cuda-device-only -nocudainc -nocudalib --cuda-gpu-arch=sm_70 -S
}

cold() {
  afresh cold "$WARPWATCH" --json build "$release" --profile full "${llc[@]}"
  { jq --exit-status .bin cold.out >/dev/null && grep --quiet 'from source' cold.log; } || fail "nothing was built; see $PWD/cold.log"
  echo "cold llc: $(cpu cold) CPU-s"
}

# usage: openings FILE...
# The file and line of each brace that opens a function.
openings() {
  awk 'FNR == 1 || /[;}]$/ { open = 0 }
    /^(  )?(static|bool|void|unsigned|SDValue|Value) .*\(/ { open = 1 }
    open && /\{$/ { if (/\)( const)? \{$/) print FILENAME, FNR; open = 0 }' "$@"
}

# usage: edit_a_function PATH
edit_a_function() {
  local lines
  mapfile -t lines < <(if [[ -f work/$1 ]]; then openings "work/$1"; else openings "$source_tree/$1"; fi | awk '{ print $NF }')
  edit "$1" "${lines[RANDOM % ${#lines[@]}]}a\\  (void)$((++edits));"
}

# 100 commits that end at the release, so that a prefix of it is a base at the bad end. They are made last to first.
# Each changes one to four functions, and every fifth one of a core header too. Commits 37 and 62 also switch something on.
grow() {
  local n count edits=0 sources parent=() commit
  local headers=(IR/{Function,Instructions,Value,Type,Constants,DataLayout,Module}.h ADT/{APInt,DenseMap}.h Support/KnownBits.h
    CodeGen/{MachineInstr,MachineFunction,SelectionDAGNodes,TargetLowering}.h Analysis/ScalarEvolution.h MC/MCInst.h)
  start_repository "$repository"
  mapfile -t sources < <(cd "$source_tree" && shopt -s globstar &&
    openings llvm/lib/{Analysis,CodeGen,IR,MC,Transforms,Target/NVPTX}/**/*.cpp | cut -d' ' -f1)
  rm -rf work
  for ((n = 100; n > 0; n--)); do
    ((n < 100)) || RANDOM=1
    begin_commit backwards "Before $n"
    ((n < 100)) || echo "from $(in_repository rev-parse release)"
    for ((count = RANDOM % 4; count >= 0; count--)); do
      edit_a_function "${sources[(RANDOM << 15 | RANDOM) % ${#sources[@]}]}"
    done
    ((n % 5 != 3)) || edit_a_function "llvm/include/llvm/${headers[RANDOM % ${#headers[@]}]}"
    ((n != 37)) || edit llvm/lib/CodeGen/SelectionDAG/DAGCombiner.cpp 's/^    if (SDValue Op = BuildSDIV(N))$/    if (SDValue Op = SDValue())/'
    ((n != 62)) || edit llvm/lib/Transforms/Vectorize/LoadStoreVectorizer.cpp 's/^bool Vectorizer::run() {$/&\n  return false;/'
  done | in_repository fast-import --quiet --force
  for ((n = 0; n <= 100; n++)); do
    commit=$(in_repository commit-tree "${parent[@]}" -m "Change $n (#$n)" "backwards~$n^{tree}")
    parent=(-p "$commit")
  done
  in_repository update-ref refs/heads/day "$commit"
}

the_day() {
  in_repository rev-parse --quiet --verify refs/heads/day >/dev/null 2>&1 || grow
  printf '%s\n' 'define i32 @f(i32 %a) {' '  %q = sdiv i32 %a, 7' '  ret i32 %q' '}' >37.ll
  printf '%s\n' 'define i32 @f(ptr %p) {' '  %q = getelementptr i32, ptr %p, i64 1' '  %a = load i32, ptr %p, align 8' \
    '  %b = load i32, ptr %q' '  %s = add i32 %a, %b' '  ret i32 %s' '}' >62.ll
}

# usage: searched NAME COMMIT_NUMBER PROOF ARGUMENTS...
searched() {
  local wrong=([37]='mul\.(hi|wide)' [62]='ld\.v2')
  afresh "$1" "$WARPWATCH" --json bisect "$2.ll" --repo "$repository" --good day~100 --bad day --proof "$3" "${@:4}" \
    --bad-if match --matching "${wrong[$2]}" -- "${nvptx[@]}"
  jq --exit-status ".pull_request == $2 and .proof == \"$3\"" "$1.out" >/dev/null || fail "no $3 proof of commit $2; see $PWD/$1.log"
  jq --exit-status '.compiles > 0' "$1.out" >/dev/null || fail "the store had this search's compilers"
  echo "commit $2, $1: $(jq .compiles "$1.out") compiles and $(cpu "$1") CPU-s"
}

day() {
  the_day
  searched to-a-revert 37 revert
  echo "  with the bad end's build, $(over "$(cpu cold to-a-revert)" "$(cpu cold)") cold builds"
  searched to-a-pair 37 pair
  echo "  with both, $(over "$(cpu cold to-a-revert to-a-pair)" "$(cpu cold)") cold builds"
}

based() {
  the_day
  conda_prefix
  searched with-a-new-base 37 revert --base "conda@$release"
  searched with-a-base 62 revert --base "conda@$release"
}

# usage: compiles_of_halving COMMIT_NUMBER
# What Ninja would compile for `git bisect run`, less what ccache has seen. It follows each `#include "llvm/..."`.
compiles_of_halving() {
  {
    grep -o '[^ ]*$' baseline/compiles | sed "s|^$source_tree/|source |"
    (cd "$source_tree" && grep -r --include='*.cpp' --include='*.h' '^#include "llvm/' llvm/lib llvm/include llvm/tools/llc) |
      sed -E 's|^([^:]*):#include "([^"]*)".*|includes \1 llvm/include/\2|'
    in_repository log --format='commit %s' --name-only day~100..day
  } | awk -v culprit="$1" '
    function mark(file, n, list, at) {
      if ((file, commit) in reached) return
      reached[file, commit]
      n = split(readers[file], list, " ")
      for (at = 1; at <= n; at++) mark(list[at])
    }
    function differs(file, from, to, n) {
      for (n = from + 1; n <= to; n++) if ((file, n) in reached) return 1
      return 0
    }
    $1 == "source" { sources[$2]; next }
    $1 == "includes" { readers[$3] = readers[$3] " " $2; next }
    $1 == "commit" { commit = $3; next }
    NF { mark($1) }
    END {
      for (bad = 100; bad - good > 1; ) {
        probe = int((good + bad) / 2)
        for (file in sources) count += (!good || differs(file, good, probe)) && (bad == 100 || differs(file, probe, bad))
        if (probe < culprit) good = probe; else bad = probe
      }
      print count
    }'
}

baseline() {
  conda_prefix
  mkdir -p tblgen
  ln -sf "$PWD/conda/bin/llvm-tblgen" tblgen
  # shellcheck disable=SC2016
  by_hand sh -c 'PATH=$PWD/tblgen:$PATH exec "$@"' - "$scripts/baseline.sh" "$source_tree" baseline llc | tee baseline.txt
}

priced() {
  local whole each count
  the_day
  read -r whole each < <(sed -E 's/.*: ([0-9]+) .*\(([0-9.]+) a file.*/\1 \2/' baseline.txt)
  count=$(compiles_of_halving 37)
  echo "cold llc is $(over "$(cpu cold)" "$whole") of that"
  echo "git bisect run: $count compiles, or $(over "$count * $each" "$(cpu cold to-a-revert)") times the way to a revert"
}

# usage: agrees BASE RELEASE
# A source, a header and a table are changed. Both compilers are given the NVPTX tests whose names start with a to d.
agrees() {
  local folder=llvm/lib/Target/NVPTX source_tree=$WARPWATCH_HOME/sources/$2/tree
  edit_copy llvm/lib/CodeGen/SelectionDAG/DAGCombiner.cpp 's/^    if (SDValue Op = BuildUDIV(N))$/    if (SDValue Op = SDValue())/'
  edit_copy $folder/NVPTXSubtarget.h 's/return PTXVersion;/return PTXVersion + 1;/'
  edit_copy $folder/NVPTXInstrInfo.td 's/(ins), "ret", /(ins), "ret.uni", /'
  take_diff agree.diff
  afresh overlay "$WARPWATCH" build "$2" --patch agree.diff --base "$1@$2" --profile overlay "${llc[@]}"
  afresh full "$WARPWATCH" build "$2" --patch agree.diff --profile full "${llc[@]}"
  for kind in overlay full; do
    [[ -s $kind.out ]] || fail "$(cat $kind.log)"
    for test in "$source_tree"/llvm/test/CodeGen/NVPTX/[a-d]*.ll; do
      LLVM_DISABLE_SYMBOLIZATION=1 "$(cat $kind.out)/llc" "${nvptx[@]}" <"$test" 2>/dev/null || echo "$test fails"
    done >$kind.ptx 2>/dev/null
    echo 'define i32 @f(i32 %a) { %q = udiv i32 %a, 7 ret i32 %q }' | "$(cat $kind.out)/llc" "${nvptx[@]}" -mattr=+ptx70 >shows.ptx
    (($(grep -c -e 'div\.u32' -e '^\.version 7\.1' -e 'ret\.uni' shows.ptx) == 3)) || fail "an edit does not show in the $kind build"
  done
  cmp overlay.ptx full.ptx || fail "an overlay on $1 and a full build differ"
  echo "$1 at $2: an overlay of $(cpu overlay) CPU-s and a full build agree on the PTX of $(grep -c '^\.version' full.ptx) tests"
}

prefix() {
  conda_prefix
  agrees conda "$release"
}

folder() {
  "$WARPWATCH" build 23.1.1 --profile full "${llc[@]}" >/dev/null
  [[ -d by-hand ]] || by_hand cmake -G Ninja -S "$WARPWATCH_HOME/sources/23.1.1/tree/llvm" -B by-hand -DLLVM_TARGETS_TO_BUILD=NVPTX \
    -DCMAKE_BUILD_TYPE=Release -DCMAKE_{C,CXX}_FLAGS_RELEASE='-O0 -DNDEBUG -w' \
    -DCMAKE_C_COMPILER=clang -DCMAKE_CXX_COMPILER=clang++ -DLLVM_USE_LINKER=lld >by-hand.log
  by_hand cmake --build by-hand --parallel "$(nproc)" --target llc >>by-hand.log
  agrees by-hand 23.1.1
}

for part; do
  case $part in
  revert | backport | setreg | ptx | cold | day | based | baseline | priced | prefix | folder) "$part" ;;
  *) fail "there is no part named $part" ;;
  esac
done
