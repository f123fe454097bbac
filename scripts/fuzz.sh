#!/usr/bin/env bash
# usage: fuzz.sh FOLDER SECONDS [recipe|comment|report|output|assembly|archive]...
# Fuzzes the parsers with libFuzzer: Debian's libfuzzer-14-dev, or the archive that LIBFUZZER names.
# Each parser's corpus, and any input that fails, stay in the folder.
set -euo pipefail

# Cargo calls this script in place of rustc, for this crate alone, so the dependencies are not built again.
if [[ ${RUSTC_WORKSPACE_WRAPPER:-} ]]; then
  exec "$@" --cfg fuzzing -Cdebug-assertions -Cpasses=sancov-module \
    -Cllvm-args=-sanitizer-coverage-{level=4,inline-8bit-counters,pc-table,trace-compares} \
    -Clink-arg={"${LIBFUZZER:-/usr/lib/llvm-14/lib/libFuzzer.a}",-lstdc++,-lc}
fi

project=$(cd "$(dirname "$0")/.." && pwd)
folder=$1 seconds=$2
shift 2
(($#)) || set -- recipe comment report output assembly archive
program=$(cd "$project" && RUSTC_WORKSPACE_WRAPPER=$project/scripts/fuzz.sh cargo test --release --lib --no-run --message-format=json-render-diagnostics |
  jq --raw-output '.executable // empty')

for parser; do
  mkdir -p "$folder/$parser/corpus"
  case $parser in
    recipe) cp --backup=numbered "$project"/recipes/*/recipe.toml "$folder/$parser/corpus" ;;
    archive)
      tar --create --file "$folder/$parser/corpus/a.tar" --directory "$project" recipes/build/reach.toml
      gzip --keep --force "$folder/$parser/corpus/a.tar"
      git -C "$project" archive --output "$(realpath "$folder")/$parser/corpus/a.zip" HEAD recipes/build/reach.toml
      ;;
    *) cp "$project"/docs/{bot,how-to}.md "$folder/$parser/corpus" ;;
  esac
  (cd "$folder/$parser" && FUZZ_PARSER=$parser FUZZ_FLAGS="-max_total_time=$seconds -timeout=10 -max_len=4096 corpus" \
    "$program" --exact parsers::fuzzed::run --nocapture)
done
