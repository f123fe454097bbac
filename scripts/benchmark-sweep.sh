#!/usr/bin/env bash
# usage: benchmark-sweep.sh FOLDER [whole|planted|refill|harmful|repairs]...
# Measures `sweep` and `patch repair`; docs/performance.md says what each part runs. Needs jq and `cargo build --release`.
# PLANTS narrows the planted mistakes to some numbers. `repairs` reads lines of FILE CONDITION FLAGS from standard input.
set -euo pipefail
scripts=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=scripts/llvm-repository.sh
source "$scripts/llvm-repository.sh"

mkdir -p "$1"
cd "$1"
shift
(($#)) || set -- whole planted refill harmful
nvptx=llvm/lib/Target/NVPTX

whole() {
  # shellcheck disable=SC2016
  "$scripts/measure.sh" "sweep" sh -c '"$@" >whole.json; [ $? = 1 ]' - "$WARPWATCH" --json sweep -t "$release"
  jq --compact-output '{cells, failing, executed, clusters: (.clusters | group_by(.kind) | map({(.[0].kind): length}) | add)}' whole.json
}

# The GPU that has the code, its file, the start of its function, an expression there, and a wrong one.
mistakes=(
  'sm_90|ISelLowering|::LowerBUILD_VECTOR(|0x5410|0x1054'
  'sm_90|ISelLowering|::LowerEXTRACT_VECTOR_ELT(|ISD::CondCode::SETEQ|ISD::SETNE'
  'sm_90|ISelLowering|::LowerINSERT_VECTOR_ELT(|ISD::MUL|ISD::ADD'
  'sm_90|ISelLowering|::LowerVECTOR_SHUFFLE(|I.value() << (I.index() \* 4)|(I.value() \& 3) << (I.index() * 4)'
  'sm_90|ISelLowering|::LowerShiftRightParts(|ISD::SETGE|ISD::SETLT'
  'sm_90|ISelLowering|::LowerShiftLeftParts(|ISD::SRL|ISD::SRA'
  'sm_90|ISelLowering|::LowerFROUND32(|0x3F000000|0x3EFFFF00'
  'sm_90|ISelLowering|::LowerFROUND64(|pow(2.0, 52.0)|pow(2.0, 53.0)'
  'sm_70|ISelLowering|::LowerFP_TO_INT(|Op.getOpcode()|unsigned(ISD::FP_TO_SINT)'
  'sm_90|ISelLowering|^static SDValue lowerBSWAP(|0x2301|0x0123'
  'sm_90|ISelLowering|^static SDValue expandFSH64(|(Amt < 32)|(Amt < 48)'
  'sm_90|ISelLowering|^static SDValue lowerSELECT(|ISD::OR|ISD::AND'
  'sm_90|ISelLowering|::LowerFCOPYSIGN(|Op.getOperand(1)|Op.getOperand(0)'
  'sm_90|ISelLowering|^static SDValue combineMulWide(|NVPTXISD::MUL_WIDE_SIGNED|NVPTXISD::MUL_WIDE_UNSIGNED'
  'sm_90|ISelLowering|^static SDValue PerformEXTRACTCombine(|ISD::SRA|ISD::SHL'
  'sm_100|ISelLowering|^getScalar3OpcodeForReduction(|NVPTXISD::FMAXIMUM3|NVPTXISD::FMAXNUM3'
  'sm_90|ISelDAGToDAG|::getPTXCmpMode(|CmpMode::GEU|CmpMode::GE'
  'sm_90|ISelDAGToDAG|::tryBFE(|countr_one(MaskVal)|countr_one(MaskVal) + 1'
  'sm_90|InstPrinter|::printCvtMode(|".rmi"|".rzi"'
  'sm_90|InstPrinter|::printCvtMode(|".rn"|".rz"'
)

# usage: wrong_cells NUMBER GPU, with only that mistake switched on
wrong_cells() {
  { PLANT=$1 WARPWATCH_PASS_ENV=PLANT "$WARPWATCH" --json sweep -t "$planted_bin/llc" --target "nvptx64:$2" 2>>log || (($? == 1)); } |
    jq --raw-output '.clusters[] | select(.kind == "wrong-result") | "\(.operation) \(.cells)"' | sort
}

planted() {
  local number=0 found=0 gpu file start right wrong files=() new
  local numbers=${PLANTS:-$(seq ${#mistakes[@]})}
  for mistake in "${mistakes[@]}"; do
    IFS='|' read -r gpu file start right wrong <<<"$mistake"
    file=$(cd "$source_tree" && find $nvptx -name "NVPTX$file.cpp")
    number=$((number + 1))
    [[ " ${files[*]} " == *" $file "* ]] || files+=("$file")
    edit_copy "$file" "/$start/,/^}/s|\\(llvm::\\)\\?$right|(PLANTED($number) ? $wrong : &)|"
  done
  for file in "${files[@]}"; do
    edit_copy "$file" '1i #include <cstdlib>\n#define PLANTED(N) (getenv("PLANT") && atoi(getenv("PLANT")) == N)'
  done
  take_diff planted.diff
  planted_bin=$("$WARPWATCH" build "$release" --patch planted.diff --tool llc --target nvptx64)
  for gpu in sm_70 sm_90 sm_100; do wrong_cells 0 $gpu >"sound-$gpu"; done
  for number in $numbers; do
    IFS='|' read -r gpu _ start _ <<<"${mistakes[number - 1]}"
    new=$(wrong_cells "$number" "$gpu" | comm -13 "sound-$gpu" - | cut -d' ' -f1 | xargs)
    [[ ! $new ]] || found=$((found + 1))
    echo "$number, in ${start##*[ :^]}): ${new:-missed}"
  done
  echo "$found of $(wc -w <<<"$numbers") planted miscompiles are found"
}

# usage: refilled OPERATION TARGET FILE SED_SCRIPT
# Deletes an entry, and repairs the first cluster that a sweep then finds new.
refilled() {
  edit_copy "$3" "$4"
  take_diff deleted.diff
  { "$WARPWATCH" --json sweep -t "$release" --against "$release" --patch deleted.diff --target "$2" --operation "$1" || (($? == 1)); } >new.json
  "$WARPWATCH" --json patch repair "$(jq --exit-status --raw-output '.clusters[0].recipe' new.json)" --patch deleted.diff --no-verify |
    jq --exit-status --compact-output '.entries | select(length > 0)'
}

refill() {
  refilled cttz nvptx64:sm_90 $nvptx/NVPTXISelLowering.cpp '/setOperationAction(ISD::CTTZ, .*Expand);/d'
  refilled copysign nvptx64:sm_90 $nvptx/NVPTXISelLowering.cpp '/setOperationAction(ISD::FCOPYSIGN, MVT::f16, Expand);/d'
}

# Each is the smallest or the first entry that cures its case.
harmful() {
  local triple=(-mtriple=nvptx64-nvidia-cuda -mcpu=sm_70 -mattr=+ptx83)
  printf '%s\n' 'define half @f(half %a, half %b) {' '%r = frem half %a, %b' 'ret half %r' '}' >frem.ll
  printf '%s\n' 'define bfloat @f(i32 %a) {' '%r = sitofp i32 %a to bfloat' 'ret bfloat %r' '}' >sitofp.ll
  for input in frem.ll sitofp.ll; do
    { "$WARPWATCH" --json patch repair $input --no-verify --bad-if wrong-result -- "${triple[@]}" || (($? == 1)); } |
      jq --raw-output '.tried[] | select(.result | test("^cures|^chosen")) | "\(.entries | join(" ")): \(.result)"'
  done
}

repairs() {
  local file condition flags name verified=0 count=0
  while read -r file condition flags; do
    name=$(basename "$file" .ll)
    # shellcheck disable=SC2016,SC2086
    "$scripts/measure.sh" "$name" sh -c '"$@" >"$0.json" 2>"$0.log" || [ $? = 1 ]' "$name" \
      "$WARPWATCH" --json patch repair "$file" -t "$release" --out repaired --bad-if "$condition" -- $flags </dev/null
    jq --raw-output '"  \(.entries | join(" ")): \(.no_patch // .patches[0].state)"' "$name.json"
    count=$((count + 1))
    verified=$((verified + $(jq '[.patches[] | select(.state == "verified")] | length' "$name.json")))
  done
  echo "$verified of $count inputs have a verified repair"
}

for part; do
  case $part in
  whole | planted | refill | harmful | repairs) "$part" ;;
  *) fail "there is no part named $part" ;;
  esac
done
