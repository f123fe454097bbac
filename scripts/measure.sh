#!/usr/bin/env bash
# usage: measure.sh LABEL COMMAND...
# Runs the command, then prints its CPU time, its wall time, the peak memory of all its processes
# together (sampled twice a second) and the peak size of WARPWATCH_HOME (sampled twice a minute).
set -euo pipefail

label=$1
shift
peaks=$(mktemp)
trap 'rm -f "$peaks" "$peaks.time"' EXIT

store_size() { echo "disk $(du -sk "$WARPWATCH_HOME" 2>/dev/null | cut -f1)"; }

# The inner shell expands these, and leads the process group of groups that `ps -s` lists.
# shellcheck disable=SC2016
setsid bash -c 'TIMEFORMAT="%U %S %R"; { time "$@" >&3 2>&3; } 3>&2 2>"$0"' "$peaks.time" "$@" &
leader=$!
for ((tick = 1; ; tick++)); do
  sleep 0.5
  kill -0 "$leader" 2>/dev/null || break
  { ps -o rss= -s "$leader" || true; } | awk '{ sum += $1 } END { print "memory", sum + 0 }' >>"$peaks"
  if ((tick % 60 == 0)); then store_size >>"$peaks" & fi
done
wait "$leader"
store_size >>"$peaks"

read -r user system wall <"$peaks.time"
awk -v label="$label" -v user="$user" -v kernel="$system" -v wall="$wall" '
  $2 > peak[$1] { peak[$1] = $2 }
  END {
    printf "%s: %.1f CPU-s, %.1f s wall, %.2f GB of memory, %.2f GB of store\n",
      label, user + kernel, wall, peak["memory"] * 1024 / 1e9, peak["disk"] * 1024 / 1e9
  }' "$peaks"
