#!/usr/bin/env bash
# usage: profile.sh COMMAND...
# Puts before each line of the command's standard error the CPU seconds that it and its finished children have used.
set -euo pipefail

ticks=$(getconf CLK_TCK)
exec "$@" 2> >(while IFS= read -r line; do
  # The last lines may come after the command has gone.
  if read -ra stat 2>/dev/null <"/proc/$$/stat"; then seconds=$(((stat[13] + stat[14] + stat[15] + stat[16]) / ticks)); fi
  echo "${seconds:-0} $line"
done >&2)
