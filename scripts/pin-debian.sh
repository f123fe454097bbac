#!/usr/bin/env bash
# Prints recipes/build/debian-pins.txt. Run it on Debian 12 for x86-64, after `apt-get update`.
set -euo pipefail

suite=()

pin() {
  local release=$1 part=$2 package
  shift 2
  for package; do
    apt-cache "${suite[@]}" show --no-all-versions "$package" |
      awk -v head="$release $part" '/^Filename:/ { file = $2 } /^SHA256:/ { sum = $2 } END { print head, sum, file }'
  done
}

echo "# Made by scripts/pin-debian.sh. Columns: release, part, SHA-256, path in a Debian archive."
echo "# The first row has the time of a snapshot of that archive, which keeps the files that it has since dropped."
echo "all snapshot - $(date --utc +%Y%m%dT000000Z)"
pin all relocator patchelf
pin all libraries libbsd0 libedit2 libffi8 libicu72 liblzma5 libmd0 libtinfo6 libxml2 libz3-4 libzstd1 zlib1g
# A base was configured with these, so lld's source asks for their headers.
pin all base libzstd-dev zlib1g-dev
for release in 13.0.1 14.0.6 15.0.6 16.0.6 19.1.7 22.1.8; do
  n=${release%%.*}
  pin "$release" compiler "clang-$n" "libclang-common-$n-dev" "libclang-cpp$n" "libllvm$n" "lld-$n" "llvm-$n" "llvm-$n-tools"
  if ((n >= 19)); then
    pin "$release" compiler "clang-tools-$n"
    pin "$release" base "libclang-$n-dev" "llvm-$n-dev" "liblld-$n-dev" "liblld-$n"
  fi
done

# Only the unstable suite has 23. Its programs need that suite's C library, which they take with them.
state=$(mktemp -d)
trap 'rm -rf "$state"' EXIT
chmod 755 "$state"
mkdir -p "$state/lists/partial"
# shellcheck disable=SC2016
archive=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sort -u | sed -n 1p)
echo "deb $archive sid main" >"$state/sources.list"
suite=(-o "Dir::Etc::SourceList=$state/sources.list" -o Dir::Etc::SourceParts=- -o "Dir::State::Lists=$state/lists"
  -o Dir::State::Status=/dev/null -o "Dir::Cache=$state")
apt-get "${suite[@]}" -qq update >&2
release=$(apt-cache "${suite[@]}" show --no-all-versions llvm-23 | sed -n 's/^Version: 1:\([0-9.]*\).*/\1/p')
pin "$release" libraries libbsd0 libc6 libedit2 libffi8 libgcc-s1 libmd0 libstdc++6 libtinfo6 libxml2-16 libz3-4 libzstd1 zlib1g
pin "$release" compiler clang-23 clang-tools-23 libclang-common-23-dev libclang-cpp23 libllvm23 lld-23 llvm-23 llvm-23-tools

# Debian's copies of upstream's source archives never change.
echo "19.1.7 source ae498f3bc58ae2d9f64ef5f0c035c4240152bf015a5b7738b15c22e93bdc97ce pool/main/l/llvm-toolchain-19/llvm-toolchain-19_19.1.7.orig.tar.xz"
echo "21.1.8 source d983d6b6ffce1d413a1910a9fd00f794bb99a5ae4c4e7d23d18a99254640f4eb pool/main/l/llvm-toolchain-21/llvm-toolchain-21_21.1.8.orig.tar.xz"
echo "22.1.8 source b49b9277aef97616320b2da259e1f8174c65b0ce2fbe2e8629644a97693402fe pool/main/l/llvm-toolchain-22/llvm-toolchain-22_22.1.8.orig.tar.xz"
echo "23.1.1 source 0a5838b993f406534db7e6dc7df66e295354a1e9a23bb21e5739cf5df5bc7689 pool/main/l/llvm-toolchain-23/llvm-toolchain-23_23.1.1.orig.tar.xz"
