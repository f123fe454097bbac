//! The triple `amdgpu`, on releases before and after it came.

use crate::sandbox::{Sandbox, each};

const KERNEL: &str = "define amdgpu_kernel void @k() {\n  ret void\n}\n";

#[test]
fn older_releases_are_given_amdgcn_and_the_triples_gpu() {
    let sandbox = Sandbox::new();
    sandbox.write("bare.ll", KERNEL);
    sandbox.write("stated.ll", format!("target triple = \"amdgpu9.0a-amd-amdhsa\"\n{KERNEL}"));
    sandbox.write("a.c", "void f(void) {}\n");
    for (file, flags, gpu) in [
        ("bare.ll", "-mtriple=amdgpu9.0a-amd-amdhsa", "gfx90a"),
        ("bare.ll", "-mtriple amdgpu9.4-amd-amdhsa", "gfx9-4-generic"),
        ("bare.ll", "-mtriple=amdgpu9-amd-amdhsa -mcpu=gfx906", "gfx906"),
        ("stated.ll", "-O1", "gfx90a"),
        ("a.c", "--target=amdgpu11.00-amd-amdhsa -nogpulib -S", "gfx1100"),
        ("a.c", "-cc1 -triple amdgpu10.30-amd-amdhsa -S", "gfx1030"),
    ] {
        let line =
            format!("--json check {file} -t 22 -t 23 --bad-if no-match --matching 'amdgcn_target.*{gpu}' -- {flags}");
        let run = sandbox.run(&line);
        let results = &run.json()["results"];
        assert_eq!([each(results, "verdict"), each(results, "target")], [["good"; 2], ["amdgcn"; 2]], "{results:#}");
        assert_eq!(run.stderr.matches("does not know the triple").count(), 1, "{}", run.stderr);
        assert!(
            matches!(each(results, "command")[..], [old, new] if old.contains("amdgcn") && !new.contains("amdgcn"))
        );
    }
}

#[test]
fn a_lit_test_is_translated_as_far_as_its_run_lines() {
    let sandbox = Sandbox::new();
    let test = |check: &str| {
        format!("; RUN: llc -mtriple=amdgpu9.08-amd-amdhsa < %s | FileCheck %s\n; CHECK: {check}\n{KERNEL}")
    };
    sandbox.write("gpu.ll", test("gfx908"));
    sandbox.write("spelling.ll", test("amdgpu9.08-amd-amdhsa"));
    let results = &sandbox.json(0, "check gpu.ll spelling.ll -t 22 -t 23")["results"];
    assert_eq!(each(results, "verdict"), ["good", "good", "untestable", "good"], "{results:#}");
}

#[test]
fn release_23_has_every_tool() {
    let document = Sandbox::new().json(0, "check gpu-math-libcalls -t 23");
    assert!(!each(&document["results"], "verdict").contains(&"untestable"), "{document:#}");
}
