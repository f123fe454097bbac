#!/usr/bin/env bash
# usage: benchmark-search.sh FOLDER [planning|regressions]...
# Measures the search; docs/performance.md says what each part runs. Needs jq and `cargo build --release`.
set -euo pipefail
scripts=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=scripts/llvm-repository.sh
source "$scripts/llvm-repository.sh"

mkdir -p "$1"
cd "$1"
shift
(($#)) || set -- planning regressions

planning() {
  local n folders=(clang/lib/Sema clang/lib/CodeGen llvm/lib/Target/NVPTX llvm/lib/Transforms/Scalar mlir/lib)
  repository=$PWD/long.git
  rm -rf "$repository"
  in_repository init --quiet --bare --initial-branch=main
  for ((n = 0; n <= 100000; n++)); do
    begin_commit main "Commit $n"
    printf 'M 644 inline %s\ndata <<END\n%s\nEND\n' "${folders[n % 5]}/$((n % 31))/File$((n % 13)).cpp" "$n" \
      "llvm/test/$((n % 29))/$((n % 23))/test$((n % 19)).ll" "$n"
  done | in_repository fast-import --quiet
  : >empty.cu
  for n in 10000 30000 100000; do
    printf '#!/bin/sh\n! grep -qx "%s" bad\n' "\$WARPWATCH_COMMIT" >judge
    chmod +x judge
    in_repository rev-list --max-count=$((n / 3)) main >bad
    set -- "$WARPWATCH" bisect empty.cu --repo "$repository" --good "main~$n" --script ./judge --no-build
    "$@" >/dev/null 2>&1
    "$scripts/measure.sh" "$n commits, with their paths cached" sh -c '"$@" >/dev/null 2>&1' - "$@"
  done
}

# usage: grow BRANCH
# 240 commits on the release, a third of them in the compiler. No two branches have a changed file in common,
# so that one search leaves nothing in the caches for another.
grow() {
  local n mark="$1 $EPOCHREALTIME" sema=clang/lib/Sema nvptx=llvm/lib/Target/NVPTX
  local compiler=("$sema"/{SemaCUDA,SemaConsumer,SemaFixItUtils,Scope,ScopeInfo,DelayedDiagnostic}.cpp
    "$nvptx"/NVPTX{AssignValidGlobalNames,AllocaHoisting,AtomicLower,ImageOptimizer,LowerAlloca}.cpp
    llvm/lib/Transforms/Utils/{LowerAtomic,LowerInvoke,Mem2Reg,InstructionNamer,CountVisits}.cpp)
  local others=(clang/docs/ReleaseNotes.rst clang/test/Sema/arg-scope.c mlir/lib/IR/Block.cpp libcxx/src/any.cpp)
  rm -rf work
  for ((n = 1; n <= 240; n++)); do
    # A subshell would seed it afresh.
    ((n > 1)) || RANDOM=1
    begin_commit "$1" "Change $n (#$n)"
    ((n > 1)) || echo "from $(in_repository rev-parse release)"
    case $n in
    71)
      edit $sema/SemaCUDA.cpp "20i // $mark"
      edit $sema/SemaCUDA.cpp "$unchecked_shared"
      edit $sema/Scope.cpp "20i // $mark"
      ;;
    173)
      edit $nvptx/NVPTXAllocaHoisting.cpp "12i // $mark"
      edit $nvptx/NVPTXAssignValidGlobalNames.cpp "20i // $mark"
      edit $nvptx/NVPTXAssignValidGlobalNames.cpp 's/if (F.hasLocalLinkage())/if (F.hasPrivateLinkage())/'
      ;;
    *)
      if ((RANDOM % 3)); then set -- "$1" "${others[RANDOM % ${#others[@]}]}"; else set -- "$1" "${compiler[RANDOM % ${#compiler[@]}]}"; fi
      edit "$2" "\$a // $mark $n"
      ;;
    esac
  done | in_repository fast-import --quiet --force
}

built() { find "$WARPWATCH_HOME/toolchains" -mindepth 1 -maxdepth 1 -newer started | wc -l; }

# usage: timed LABEL COMMAND...
timed() {
  touch started
  "$scripts/measure.sh" "$1" sh -c '"$@" >output 2>>log' - "${@:2}" || fail "$1; see $PWD/output and $PWD/log"
  echo "  $(built) compilers built"
}

# usage: regression LABEL COMMIT_NUMBER CASE...
regression() {
  local label=$1 number=$2
  shift 2
  local search=(--json --repo "$repository" --good release --bad ours --state "$label.state" "$@")
  rm -f "$label.state"
  timed "$label, warpwatch bisect" "$WARPWATCH" bisect "${search[@]}"
  jq --exit-status ".pull_request == $number" output >/dev/null || fail "warpwatch did not name commit $number"
  echo "  $(jq --raw-output '"\(.probes | length) probes with the ends, \(.hints | length) trial reverts"' output)"

  in_repository bisect start --no-checkout theirs release >/dev/null
  # shellcheck disable=SC2016
  timed "$label, git bisect run" git -C "$repository" bisect run \
    sh -c 'exec "$0" check --repo . -t "git:$(git rev-parse BISECT_HEAD)" "$@"' "$WARPWATCH" "$@"
  [[ $(in_repository log -1 --format=%s refs/bisect/bad) == *"(#$number)" ]] || fail "git did not name commit $number"
  in_repository bisect reset >/dev/null

  timed "$label, patch generate" "$WARPWATCH" patch generate --out patches "${search[@]}"
  cp output "$label.json"
  jq --raw-output '.patches[] | "  \(.name): \(.state), \(.tests.passed_after) of \(.tests.ran) tests pass"' output
  # One hunk of the compiler, and the test with any inputs.
  [[ $(grep --count '^@@ -[1-9]' "$(jq --raw-output '.patches[0].path' output)") == 1 ]] || fail "no one-hunk patch"
}

regressions() {
  start_repository "$PWD/llvm.git"
  grow ours
  grow theirs
  # Both tools use one builder, so its one-off work on these folders is done before either is timed.
  grow warm
  printf '%s\n' 'define internal void @a.b() {' '  ret void' '}' >name.ll
  "$WARPWATCH" build warm --repo "$repository" --tool clang --tool llc --target nvptx64 >/dev/null 2>>log
  regression front-end 71 cuda-local-statics/dynamic-shared --target nvptx64
  regression back-end 173 "$PWD/name.ll" --bad-if match --matching 'func a[.]b' -- -mtriple=nvptx64 -mcpu=sm_70
}

for part; do
  case $part in
  planning | regressions) "$part" ;;
  *) fail "there is no part named $part" ;;
  esac
done
