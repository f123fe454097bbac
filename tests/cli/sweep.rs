//! `sweep`, and wrong code with no GPU.

use serde_json::Value;

use crate::sandbox::{Sandbox, each};

const PTX: &str = "-- -mtriple=nvptx64-nvidia-cuda -mcpu=sm_90 -mattr=+ptx83";

fn kinds(clusters: &Value) -> Vec<String> {
    let names = each(clusters, "operation").into_iter().zip(each(clusters, "kind"));
    let mut kinds = Vec::from_iter(names.map(|(operation, kind)| format!("{operation} {kind}")));
    kinds.sort();
    kinds.dedup();
    kinds
}

#[test]
fn each_cluster_is_a_recipe_that_is_bad_and_sound_operations_have_none() {
    let sandbox = Sandbox::new();
    let line = "sweep -t 22.1.8 --target nvptx64:sm_90 --operation fadd,fshl,switch,frem,lround,cmpxchg";
    let swept = sandbox.json(1, line);
    assert_eq!(kinds(&swept["clusters"]), ["cmpxchg invalid-ptx", "frem wrong-result", "lround crash"], "{swept:#}");
    for recipe in each(&swept["clusters"], "recipe") {
        assert_eq!(each(&sandbox.json(1, &format!("check '{recipe}' -t 22.1.8"))["results"], "verdict"), ["bad"]);
    }
    assert!(std::fs::read_to_string(sandbox.path("warpwatch-sweep/report.html")).unwrap().contains("fshl"));
    sandbox.fails(2, "sweep -t 22.1.8 --operation fremm", "frem, ");
}

#[test]
fn against_another_compiler_only_what_is_new_or_cured_is_listed() {
    let sandbox = Sandbox::new();
    let swept = sandbox.json(1, "sweep -t 22.1.8 --against 19 --target amdgcn:gfx906 --operation frem,lrint");
    assert_eq!(kinds(&swept["clusters"]), ["frem diagnostic"], "{swept:#}");
    let same = sandbox.json(0, "sweep -t 22.1.8 --against 22.1.8 --target amdgcn:gfx906 --operation frem");
    assert_eq!([kinds(&same["clusters"]), kinds(&same["cured"])], [[""; 0]; 2]);
}

#[test]
fn a_wrong_result_is_shown_and_what_may_differ_is_never_called_one() {
    let sandbox = Sandbox::new();
    let function =
        |of: &str, body: &str| format!("define {of} @f({of} %a, {of} %b) {{\n  %r = {body}\n  ret {of} %r\n}}\n");
    let inputs = [
        ("bad", function("float", "frem float %a, %b")),
        ("good", function("float", "fdiv float %a, %b")),
        ("good", function("i32", "add nsw i32 %a, %b")),
        ("good", function("i64", "shl i64 %a, %b")),
        ("good", function("i16", "sdiv i16 %a, %b")),
        ("good", function("half", "call half @llvm.minnum.f16(half %a, half %b)")),
        // It becomes a widening product, which differs only where the narrow one is poison.
        ("good", "define void @f(ptr %p, ptr %q, ptr %r) {\n%a = load i16, ptr %p\n%b = load i16, ptr %q\n%m = mul nsw i16 %a, %b\n\
                  %w = sext i16 %m to i32\nstore i32 %w, ptr %r\nret void\n}".into()),
        ("untestable", function("float", "fdiv afn float %a, %b")),
        ("untestable", function("i32", "call i32 asm \"mov.u32 $0, %clock;\", \"=r\"()")),
    ];
    let names = Vec::from_iter((0..inputs.len()).map(|index| format!("{index}.ll")));
    names.iter().zip(&inputs).for_each(|(name, (_, text))| sandbox.write(name, text));
    let results =
        &sandbox.json(1, &format!("check {} -t 22.1.8 --bad-if wrong-result {PTX}", names.join(" ")))["results"];
    assert_eq!(each(results, "verdict"), inputs.map(|(verdict, _)| verdict), "{results:#}");
    assert_eq!(results[0]["reason"], "f(1000000000.0, 7.0) gives 48.0, where 6.0 is expected");
    let on_amdgpu = sandbox.run("--json check 0.ll -t 22.1.8 --bad-if wrong-result -- -mtriple=amdgcn -mcpu=gfx906");
    assert_eq!(each(&on_amdgpu.json()["results"], "verdict"), ["untestable"]);
}

#[test]
fn a_miscompile_of_source_is_bisected() {
    let sandbox = Sandbox::new();
    sandbox.write("a.c", "int is_one(float a) { return (unsigned _BitInt(1))a; }\n");
    let flags = "--target=nvptx64-nvidia-cuda -march=sm_90 -O1";
    let found = sandbox.json(0, &format!("bisect a.c --bad 22 --good 23 --bad-if wrong-result -- {flags}"));
    assert_eq!([each(&found["transitions"], "before"), each(&found["transitions"], "after")], [["bad"], ["good"]]);
}
