#!/usr/bin/env bash
# usage: benchmark-watch.sh FOLDER [released|current|ratio]...
# Measures `watch` from an empty store, with this program and with the one in WARPWATCH_RELEASED.
# Each log has the CPU time so far before every line. Needs `cargo build --release`.
set -euo pipefail
scripts=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=scripts/llvm-repository.sh
source "$scripts/llvm-repository.sh"

mkdir -p "$1"
cd "$1"
shift
(($#)) || set -- released current ratio

# usage: watched NAME PROGRAM
watched() {
  rm -rf "$1-store" "$1.times"
  WARPWATCH_HOME=$PWD/$1-store spend "$1" "$scripts/profile.sh" "$2" watch
  (($(grep -c -w verified "$1.out") >= 3)) || fail "not every patch was verified; see $PWD/$1.log"
  echo "$1: $(cpu "$1") CPU-s, and a store of $(du -sh "$1-store" | cut -f1)"
}

# The CPU time that a log gives to real code.
corpus() {
  awk '{ if (within) sum += $1 - last; last = $1; within = /compiling [0-9]+ files of|the SDK/ || (within && / done, /) } END { print sum + 0 }' "$1.log"
}

for part; do
  case $part in
  released) watched released "${WARPWATCH_RELEASED:?name the program of commit 8c61216}" ;;
  current) watched current "$WARPWATCH" ;;
  ratio) echo "without $(corpus current) CPU-s of real code: $(over "($(cpu current) - $(corpus current))" "$(cpu released)")" ;;
  *) fail "there is no part named $part" ;;
  esac
done
