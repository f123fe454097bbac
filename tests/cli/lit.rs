//! Lit tests as they are.

use crate::sandbox::{Sandbox, each};

#[test]
fn a_files_run_lines_give_one_verdict() {
    let sandbox = Sandbox::new();
    let emit = "// RUN: %clang_cc1 -triple nvptx64 -emit-llvm %s \\\n// RUN:   -o %t && cat %t | FileCheck %s";
    let tests = [
        ("good", format!("{emit}\n// CHECK: @one\nint one;")),
        ("good", format!("\u{feff}{emit}\n// CHECK: @one\n#include <stddef.h>\nint one;\n").replace('\n', "\r\n")),
        ("bad", format!("{emit}\n// CHECK: @two\nint one;\n")),
        ("good", format!("// XFAIL: *\n{emit}\n// CHECK: @two\nint one;\n")),
        ("bad", format!("// XFAIL: *\n{emit}\n// CHECK: @one\nint one;\n")),
        ("good", format!("// REQUIRES: amdgpu-registered-target\n{emit}\n// CHECK: @one\nint one;\n")),
        ("untestable", format!("// REQUIRES: asserts\n{emit}\n")),
        ("untestable", "// RUN: %clang -S %s -o - | no-such-tool\n".into()),
        ("good", "// RUN: %clang_cc1 -verify %s\nint a = b; // expected-error {{undeclared}}\n".into()),
        ("bad", "// RUN: not %clang -fsyntax-only %s\n".into()),
        ("good", "// RUN: %clang -fsyntax-only \"%s\" -I '%S/x' -o %t\n".into()),
        ("good", "; RUN: llvm-as < %s | llvm-dis | FileCheck %s\n; CHECK: @one\n@one = global i8 1\n".into()),
        ("untestable", "// RUN: true\n".into()),
        ("untestable", "// RUN: %clang_cc1 -verify %s\n// expected-no-diagnostics\n#include \"no.h\"\n".into()),
        ("other", "// RUN: %clang -fsyntax-only %s && head -c 300000000 /dev/zero > %t\n".into()),
        ("other", "// RUN: %clang -fsyntax-only %s && sleep 600\n".into()),
    ];
    let names = Vec::from_iter((0..tests.len()).map(|index| format!("tëst-{index}.c")));
    names.iter().zip(&tests).for_each(|(name, (_, text))| sandbox.write(name, text));
    let results = &sandbox.json(1, &format!("check {} -t 22.1.8 --timeout 15", names.join(" ")))["results"];
    assert_eq!(each(results, "verdict"), tests.map(|(verdict, _)| verdict), "{results:#}");
    assert!(!sandbox.path("Output").exists());
}

#[test]
fn a_folder_is_one_run_and_a_failing_test_shows_its_output_and_is_reduced() {
    let sandbox = Sandbox::new();
    let run = "; RUN: llc < %s -mtriple=nvptx64 -mcpu=sm_70 | FileCheck %s\n; CHECK: ret\n";
    let idle = "define void @idle() {\n  ret void\n}\n";
    let crash = "define i32 @f(half %a) {\n  %r = call i32 @llvm.lrint.i32.f16(half %a)\n  ret i32 %r\n}\n";
    sandbox.write("tests/a.ll", format!("{run}{idle}"));
    sandbox.write("tests/deeper/b.ll", format!("{run}{idle}{crash}"));
    sandbox.write("tests/Inputs/c.ll", idle);
    let results = &sandbox.json(1, "check tests -t 22.1.8")["results"];
    assert_eq!(each(results, "verdict"), ["good", "bad"], "{results:#}");
    assert!(each(results, "output")[1].contains("Cannot select"), "{results:#}");
    sandbox.json(0, "reduce tests/deeper/b.ll -t 22.1.8 --out small.ll");
    let small = std::fs::read_to_string(sandbox.path("small.ll")).unwrap();
    assert!(small.starts_with("; RUN: llc") && small.contains("lrint") && !small.contains("idle"), "{small}");
}

#[test]
fn a_lit_test_is_bisected_over_releases() {
    let sandbox = Sandbox::new();
    let test = "// RUN: %clang --target=nvptx64 -march=sm_70 -Xclang -target-feature -Xclang +ptx63 -O1 -S %s -o - | FileCheck %s\n\
                // CHECK: st.\nvoid publish(int *flag) { __atomic_store_n(flag, 1, __ATOMIC_RELEASE); }\n";
    sandbox.write("a test.c", test);
    let found = sandbox.json(0, "bisect 'a test.c' --good 15 --bad 17");
    assert_eq!(each(&found["transitions"], "to"), ["17.0.6"], "{found:#}");
}
