//! Overlays on real LLVM, of more than `.cpp` files.

use std::process::Command;

use serde_json::Value;

use crate::sandbox::{Run, Sandbox, path_in, shared_store};

/// Builds the release's Clang with these edits, each a file, a text in it and what replaces that.
/// Gives what it says of a source, the names of the recompiled files, and the build's run.
fn clang_with(edits: &[(&str, &str, &str)], flags: &str, source: &str) -> (String, Vec<String>, Run) {
    let sandbox = Sandbox::new();
    sandbox.json(0, "build 22.1.8 --profile overlay");
    for (file, old, new) in edits {
        let text = std::fs::read_to_string(shared_store().join("sources/22.1.8/tree").join(file)).unwrap();
        assert!(text.contains(old), "{file}");
        sandbox.write(&format!("a/{file}"), &text);
        sandbox.write(&format!("b/{file}"), text.replacen(old, new, 1));
    }
    sandbox.write("edits.diff", sandbox.program("diff").args(["-ru", "a", "b"]).output().unwrap().stdout);
    sandbox.write("a.c", source);
    let run = sandbox.run("--json build 22.1.8 --profile overlay --patch edits.diff");
    assert_eq!(run.code, 0, "{}", run.stderr);
    let built = run.json();
    let mut clang = Command::new(path_in(&built["bin"]).join("clang"));
    clang.args(["-cc1", "-triple", "nvptx64", "-fsyntax-only"]).args(flags.split(' ')).arg(sandbox.path("a.c"));
    let name = |path: &Value| path.as_str().unwrap().rsplit('/').next().unwrap().to_owned();
    let recompiled = built["made"]["recompiled"].as_array().unwrap().iter().map(name).collect();
    (Run::from(clang.output().unwrap()).stderr, recompiled, run)
}

#[test]
fn a_header_and_a_table_reach_the_files_that_include_them() {
    let edits = [
        (
            "clang/lib/Basic/Targets/NVPTX.h",
            "hasBitIntType() const override { return true",
            "hasBitIntType() const override { return false",
        ),
        ("clang/include/clang/Basic/DiagnosticCommentKinds.td", "empty paragraph passed", "reworded in the table"),
    ];
    let (said, recompiled, run) = clang_with(&edits, "-Wdocumentation", "/// \\brief\nvoid f(_BitInt(9) a);\n");
    assert!(said.contains("_BitInt is not supported") && said.contains("reworded in the table"), "{said}");
    let has = |name: &str| recompiled.iter().any(|it| it == name);
    assert!(has("Targets.cpp") && has("CommentSema.cpp") && !has("SemaExpr.cpp"), "{recompiled:?}");
    let announced = format!("about {} file(s) to compile", run.json()["made"]["compiles"]);
    assert!(run.json()["made"]["reason"].as_str().unwrap().starts_with(&announced), "{}", run.stdout);
}

#[test]
fn a_new_diagnostic_recompiles_only_its_users_and_leaves_the_others_their_words() {
    let edits = [
        (
            "clang/include/clang/Basic/DiagnosticSemaKinds.td",
            "\ndef err_",
            "\ndef err_a_first : Error<\"brand new\">;\ndef err_",
        ),
        (
            "clang/lib/Sema/SemaNVPTX.cpp",
            "  return false;",
            "  return Diag(TheCall->getBeginLoc(), diag::err_a_first);",
        ),
    ];
    let (said, recompiled, _) = clang_with(&edits, "-Wall", "void f(void) { __nvvm_read_ptx_sreg_tid_x(); absent; }\n");
    assert!(
        said.contains("error: brand new") && said.contains("error: use of undeclared identifier 'absent'"),
        "{said}"
    );
    assert_eq!(recompiled, ["DiagnosticIDs.cpp", "SemaNVPTX.cpp"]);
}

#[test]
fn a_header_that_no_table_includes_has_tablegen_run_for_no_back_end() {
    let selectors = || {
        let workspaces = std::fs::read_dir(shared_store().join("workspaces")).into_iter().flatten().flatten();
        let logs =
            workspaces.filter_map(|it| std::fs::read_to_string(it.path().join("build/warpwatch/.ninja_log")).ok());
        logs.map(|log| log.matches("AMDGPUGenDAGISel.inc").count()).sum::<usize>()
    };
    let before = selectors();
    let edits = [("llvm/lib/Remarks/YAMLRemarkParser.h", "namespace llvm {", "// Changed.\nnamespace llvm {")];
    let (_, recompiled, run) = clang_with(&edits, "-Wall", "");
    assert_eq!(recompiled, ["RemarkParser.cpp", "YAMLRemarkParser.cpp"], "{}", run.stderr);
    assert!(selectors() <= before, "TableGen ran for AMDGPU");
}
