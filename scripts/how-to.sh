#!/usr/bin/env bash
# usage: how-to.sh FOLDER
# Runs the commands of docs/how-to.md as they are printed, with the FOLDER as the home folder. Its clone has the release,
# and a pull request that changes AMDGPU's scheduler. Needs `cargo build --release`.
set -euo pipefail
# shellcheck source=scripts/llvm-repository.sh
source "$(dirname "$0")/llvm-repository.sh"

mkdir -p "$1"
cd "$1"
export HOME=$PWD
rm -rf llvm-project work
start_repository "$PWD/llvm.git"
change "Use AMDGPU's own trackers" llvm/lib/Target/AMDGPU/GCNSchedStrategy.cpp '/"amdgpu-use-amdgpu-trackers"/,/init/s/false/true/'
in_repository update-ref refs/pull/12345/head main
in_repository update-ref refs/heads/main release
git clone --quiet --shared --config user.name=warpwatch --config user.email=warpwatch@example.invalid llvm.git llvm-project
mkdir work
cd work

# usage: report TITLE FILE COMMAND
report() {
  printf '%s\n' "# $1" '```' "$(cat "$project/tests/reports/$2")" '```' "\`$3\`"
}
report "llc crashes" nvptx-infer-addrspace-constant-select/input.ll "llc -mtriple=nvptx64-nvidia-cuda -mcpu=sm_70 input.ll" >issue.md
report "The range of s_setreg" amdgpu-setreg-immediate-range/input.c \
  "clang-22 --target=amdgcn-amd-amdhsa -mcpu=gfx906 -nogpulib -S -emit-llvm input.c" >no-error.md

# A bad loose file is a finding.
warpwatch() {
  echo "\$ warpwatch $*"
  "$WARPWATCH" "$@" || [[ $? = 1 && $1 = check ]]
}
# shellcheck disable=SC2016
sed -n '/^```sh$/,/^```$/{/^```/!p}' "$project/docs/how-to.md" >commands.sh
# shellcheck source=/dev/null
source commands.sh
git -C ~/llvm-project show --stat lround
