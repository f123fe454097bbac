//! `check --nvcc`, with NVIDIA's own tools.

use std::path::PathBuf;

use serde_json::json;

use crate::sandbox::Sandbox;

#[test]
fn a_missing_or_broken_nvcc_is_an_error_and_never_an_answer() {
    let sandbox = Sandbox::new();
    sandbox.fails(2, "check cuda-builtin-address -t 22 --nvcc=./nvcc", "nvidia-cuda-nvcc");
    sandbox.script("nvcc", "[ $1 = --list-gpu-code ] || { echo 'error: no host compiler' >&2; exit 1; }");
    sandbox.fails(3, "check cuda-builtin-address -t 22 --nvcc=./nvcc", "no host compiler");
}

#[test]
#[ignore = "needs NVIDIA's tools: set NVCC"]
fn nvcc_answers_and_ptxas_assembles() {
    let nvcc = PathBuf::from(std::env::var_os("NVCC").unwrap());
    let sandbox = Sandbox::new();
    let compare = |code, arguments: &str| {
        let found = &sandbox.json(code, &format!("check -t 22 --nvcc='{}' {arguments}", nvcc.display()))["nvidia"][0];
        json!([found["accepts"], found["nvcc"]["accepts"], found["ptxas"]["accepts"]])
    };
    assert_eq!(compare(0, "cuda-builtin-address/warp-size-address"), json!([true, false, true]));
    assert_eq!(compare(0, "cuda-local-statics/dynamic-shared"), json!([false, true, null]));
    sandbox.write("wrong.cu", "__attribute__((global)) void f() { asm volatile(TEXT); }");
    let flags =
        "--cuda-device-only -nocudainc -nocudalib --cuda-gpu-arch=sm_70 -S -Xclang -target-feature -Xclang +ptx63";
    assert_eq!(
        compare(0, &format!("wrong.cu --bad-if crash -- {flags} -D 'TEXT=\"nonsense;\"'")),
        json!([true, true, false])
    );
}
