# shellcheck shell=bash
# Sourced by the scripts that need a git history on top of the real source of LLVM.

release=22.1.8
project=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
WARPWATCH=${WARPWATCH:-$project/target/release/warpwatch}
export WARPWATCH_HOME=${WARPWATCH_HOME:-${XDG_CACHE_HOME:-$HOME/.cache}/warpwatch}
source_tree=$WARPWATCH_HOME/sources/$release/tree

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

# usage: spend NAME COMMAND...
# Adds the command's CPU time and wall time to NAME.times. A finding is no failure.
spend() {
  local TIMEFORMAT="%U %S %R"
  { time "${@:2}" >"$1.out" 2>"$1.log" || (($? == 1)); } 2>>"$1.times"
}

cpu() { awk '{ sum += $1 + $2 } END { printf "%.0f", sum }' "${@/%/.times}"; }
over() { awk "BEGIN { printf \"%.2f\", $1 / $2 }"; }

# usage: edit_copy FILE SED_SCRIPT, in a copy of the file under b/
edit_copy() {
  [[ -f a/$1 ]] || install -D -m 644 "$source_tree/$1" "a/$1"
  [[ -f b/$1 ]] || install -D -m 644 "$source_tree/$1" "b/$1"
  sed -e "$2" "b/$1" >edited
  ! cmp --quiet edited "b/$1" || fail "'$2' changes nothing in $1"
  mv edited "b/$1"
}

# usage: take_diff FILE
take_diff() {
  diff -ru a b >"$1" || true
  rm -r a b
}

in_repository() {
  GIT_CONFIG_GLOBAL=/dev/null git --git-dir="$repository" -c user.name=warpwatch -c user.email=warpwatch@example.invalid "$@"
}

# Makes a bare repository whose first commit is the release, or takes one back to that commit.
start_repository() {
  repository=$1
  [[ -d $source_tree ]] || "$WARPWATCH" build "$release" --profile overlay >/dev/null
  if ! in_repository rev-parse --quiet --verify refs/heads/release >/dev/null 2>&1; then
    in_repository init --quiet --bare --initial-branch=main
    # The threshold streams every file into one pack.
    in_repository -C "$source_tree" --work-tree=. -c core.bigFileThreshold=1 -c core.compression=1 -c core.safecrlf=false add --force .
    in_repository update-ref refs/heads/release "$(in_repository commit-tree -m "LLVM $release" "$(in_repository write-tree)")"
  fi
  in_repository update-ref refs/heads/main release
  in_repository read-tree release
}

# usage: begin_commit BRANCH MESSAGE, for git fast-import
begin_commit() {
  printf 'commit refs/heads/%s\ncommitter warpwatch <warpwatch@example.invalid> %s +0000\ndata <<END\n%s\nEND\n' \
    "$1" "$EPOCHSECONDS" "$2"
}

# usage: edit PATH SED_SCRIPT, in the commit that has begun
edit() {
  [[ -f work/$1 ]] || install -D -m 644 "$source_tree/$1" "work/$1"
  sed -i -e "$2" "work/$1"
  printf 'M 644 inline %s\ndata %s\n' "$1" "$(stat --format=%s "work/$1")"
  cat "work/$1"
}

# usage: change MESSAGE [PATH SED_SCRIPT]...
change() {
  local message=$1 blob
  shift
  while (($#)); do
    blob=$(in_repository show "main:$1" | sed -e "$2" | in_repository hash-object -w --stdin)
    [[ $blob != "$(in_repository rev-parse "main:$1")" ]] || fail "'$2' changes nothing in $1"
    in_repository update-index --cacheinfo "100644,$blob,$1"
    shift 2
  done
  in_repository update-ref refs/heads/main "$(in_repository commit-tree -p main -m "$message" "$(in_repository write-tree)")"
}

# usage: stage PATH <CONTENT
# Adds a file to the next change.
stage() {
  in_repository update-index --add --cacheinfo "100644,$(in_repository hash-object -w --stdin),$1"
}

# A harmless edit that no earlier run has made, so that nothing in the store can stand in for it.
touch_file() {
  change "Comment on $1" "$1" "\$a // $(date +%s%N)"
}

# In SemaCUDA.cpp, this turns cuda-local-statics/dynamic-shared from good to bad.
unchecked_shared='s/^  bool IsSharedVar = VD->hasAttr<CUDASharedAttr>();$/&\n  if (IsSharedVar \&\& VD->isStaticLocal())\n    return;/'

plant_regression() {
  change "Leave local __shared__ variables unchecked" clang/lib/Sema/SemaCUDA.cpp "$unchecked_shared"
}

fix_regression() {
  change "Revert the planted commit" clang/lib/Sema/SemaCUDA.cpp '/IsSharedVar && VD->isStaticLocal/,+1d'
}
