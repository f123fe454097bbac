//! Patches that cure their case, and still must not be called verified.

use serde_json::json;

use crate::miniature::{Miniature, SEMA, flaky_sema};
use crate::patch::{CURE, assert_fails, buggy, expecting, verify};

fn with_cmake(repo: &Miniature, lines: &str, files: &[(&str, &str)]) {
    let script = format!("{}{lines}\n", repo.git("show HEAD:llvm/CMakeLists.txt"));
    repo.commit(&[files, &[("llvm/CMakeLists.txt", &script)]].concat());
}

fn cure_with(repo: &Miniature, settings: &str, files: &[(&str, &str)]) {
    repo.add_patch("cure", settings, &[("Cure it", &[files, &[CURE]].concat())]);
}

#[test]
fn a_lucky_run_of_a_flaky_case_is_no_cure() {
    let repo = buggy();
    repo.commit(&[(SEMA, &flaky_sema(&repo))]);
    for (file, reason) in [("README.md", "changes nothing"), ("llvm/lib/Idle.cpp", "is bad without it and bad with it")]
    {
        for runs_so_far in ["", ".", ".."] {
            repo.write("runs", runs_so_far);
            repo.add_patch("cure", "", &[("Do nothing", &[(file, "// Nothing.\n")])]);
            assert_fails(&repo, "cure", reason);
        }
    }
    cure_with(&repo, "", &[]);
    assert_eq!(verify(&repo, 0, "cure")["state"], "verified");
}

#[test]
fn every_source_file_must_compile_alone_and_with_assertions() {
    let repo = buggy();
    let (tool, arm) = ("llvm/tools/other.cpp", "llvm/lib/Target/ARM/ARM.cpp");
    let targets = "add_executable(other tools/other.cpp)
        if(ARM IN_LIST LLVM_EXPERIMENTAL_TARGETS_TO_BUILD)\nadd_library(Arm lib/Target/ARM/ARM.cpp)\nendif()";
    with_cmake(&repo, targets, &[(tool, "int main() {}\n"), (arm, "int arm;\n")]);
    for (file, text, reason) in [
        ("llvm/lib/New.cpp", "#include <cassert>\nvoid f() { assert(unheard_of); }\n", "unheard_of"),
        (tool, "#error of the tool\n", "of the tool"),
        (arm, "#error of the back end\n", "of the back end"),
        ("llvm/tools/stray.cpp", "int stray;\n", "stray.cpp, which no build here compiles"),
    ] {
        cure_with(&repo, "", &[(file, text)]);
        assert_fails(&repo, "cure", reason);
    }
    let hidden = "#ifdef _WIN32\n#include \"Windows.inc\"\n#endif\n";
    cure_with(&repo, "", &[(tool, &format!("{hidden}int main() {{}}\n")), ("llvm/tools/Windows.inc", "broken\n")]);
    assert_fails(&repo, "cure", "Windows.inc, which no build here compiles");
    cure_with(&repo, "", &[(arm, "#include \"ARM.h\"\n"), ("llvm/lib/Target/ARM/ARM.h", "int arm;\n")]);
    assert_eq!(verify(&repo, 0, "cure")["compiled"], json!([SEMA, arm, "llvm/lib/Target/ARM/ARM.h"]));
}

#[test]
fn a_patch_must_suit_the_files_that_a_build_leaves_uncompiled() {
    let repo = buggy();
    let (header, spare, script) = ("llvm/include/Spare.h", "llvm/lib/Spare.cpp", "llvm/lib/Object/CMakeLists.txt");
    let (front, back) = ("clang/Front.td", "llvm/lib/Target/NVPTX/Back.td");
    let mut targets = String::new();
    for (table, made) in [(front, "Front.inc"), (back, "Back.inc")] {
        let table = format!("${{CMAKE_SOURCE_DIR}}/../{table}");
        targets += &format!("add_custom_command(OUTPUT {made} COMMAND cp {table} {made} DEPENDS {table})\n");
    }
    targets += "add_custom_target(more DEPENDS Front.inc Back.inc)
        add_subdirectory(lib/Object)\nadd_dependencies(Object more)\ntarget_link_libraries(Core Object)";
    let library = "add_library(Object STATIC Reader.cpp)\n";
    let reader =
        "#include \"Spare.h\"\n#include \"Front.inc\"\n#include \"Back.inc\"\nint sum = spare + front + back + FLAG;\n";
    let files = [
        (script, &*format!("{library}target_compile_definitions(Object PRIVATE FLAG=1)\n")),
        ("llvm/lib/Object/Reader.cpp", reader),
        (spare, "#include \"Spare.h\"\n"),
        (header, "#pragma once\nconst int spare = 1;\n"),
        (front, "const int front = 1;\n"),
        (back, "const int back = 1;\n"),
    ];
    with_cmake(&repo, &targets, &files);
    for (file, text, lost) in
        [(header, "", "spare"), (front, "", "front"), (back, "", "back"), (script, library, "FLAG")]
    {
        cure_with(&repo, "", &[(file, text)]);
        assert_fails(&repo, "cure", &format!("undeclared identifier '{lost}'"));
    }
    repo.git(&format!("rm --quiet {header}"));
    cure_with(&repo, "", &[(spare, "int alone;\n")]);
    assert_fails(&repo, "cure", "'Spare.h' file not found");

    cure_with(&repo, "", &[(front, "const int front = 2;\n")]);
    assert_eq!(verify(&repo, 0, "cure")["state"], "verified");
}

#[test]
fn a_test_runs_the_patched_copy_of_a_utility() {
    let repo = buggy();
    let tool = "#include \"Core.h\"\n#include <cstdio>\nint main() { std::puts(sema()); }\n";
    let test = "// RUN: llvm-mc | FileCheck %s\n// CHECK: sema-bug\n";
    let target = "add_executable(llvm-mc tools/mc.cpp)\ntarget_link_libraries(llvm-mc Core)";
    with_cmake(&repo, target, &[("llvm/tools/mc.cpp", tool), ("clang/test/Words/mc.c", test)]);
    cure_with(&repo, "", &[]);
    assert_fails(&repo, "cure", "clang/test/Words/mc.c");
}

#[test]
fn a_patch_cannot_change_its_judge_and_its_changes_to_tests_are_named() {
    let repo = buggy();
    repo.commit(&[("clang/test/Words/kept.c", &expecting("codegen"))]);
    let (broken, test) = (("llvm/lib/Table.td", "table-2\n"), "clang/test/Words/table.c");
    let blind = "config.substitutions.append((r'FileCheck \\S+', 'count 1'))\n";
    cure_with(&repo, "", &[broken, ("clang/test/Words/lit.local.cfg", blind)]);
    assert_fails(&repo, "cure", test);
    cure_with(&repo, "", &[broken, (test, "// No longer run.\n")]);
    assert_fails(&repo, "cure", test);

    let unfit = format!("// REQUIRES: a-gpu\n{}", expecting("sema-2"));
    cure_with(&repo, "", &[broken, (test, &expecting("table")), ("clang/test/Words/unfit.c", &unfit)]);
    let said = repo.run("patch verify cure --repo repo").stdout;
    assert!(said.contains(": verified") && said.contains(&format!("It changes: {test}")), "{said}");
    assert!(said.contains("never run: clang/test/Words/unfit.c") && !said.contains("fail without it"), "{said}");
}

#[test]
fn a_test_that_failed_on_a_busy_machine_is_run_again() {
    let repo = buggy();
    let fragile = format!("// RUN: not /bin/ls '{}'\n{}", repo.path("busy").display(), expecting("sema-bug"));
    repo.commit(&[("clang/test/Words/fragile.c", &fragile)]);
    cure_with(&repo, "", &[]);
    repo.write("busy", "");
    assert_eq!(verify(&repo, 0, "cure")["tests"]["failing"], json!(["clang/test/Words/fragile.c"]));
    std::fs::remove_file(repo.path("busy")).unwrap();
    assert_fails(&repo, "cure", "fragile.c");
}

#[test]
fn a_large_folder_that_the_patch_can_affect_is_sampled_by_its_words() {
    let repo = buggy();
    (0..70).for_each(|index| repo.write(&format!("repo/clang/test/Sema/{index}.c"), expecting("table")));
    repo.commit(&[("clang/test/Sema/rare-words.c", &expecting("sema-bug"))]);
    cure_with(&repo, "", &[("clang/lib/Sema/Notes.txt", "checkRareThings\n")]);
    let patch = &repo.json(1, "watch word --repo repo")["patches"][0];
    assert_eq!(patch["tests"]["lost"], json!(["clang/test/Sema/rare-words.c"]));
    assert_eq!(patch["not_tested"][0], "56 of the 71 files of clang/test/Sema");
}

#[test]
fn real_code_must_still_compile_unless_the_manifest_says_why_not() {
    let repo = buggy();
    let compiler = r#"#include "Core.h"
        #include <cstdio>
        #include <cstring>
        int main(int count, char **words) {
          const char *file = words[count - 1];
          if (strstr(file, "never.cpp") || (strstr(file, "sin.cpp") && !strstr(sema(), "bug")))
            return !!fprintf(stderr, "%s:1:1: error: refused\n", file);
          printf("%s %s\n", sema(), table());
        }"#;
    let [sin, cos, never] = ["sin", "cos", "never"].map(|name| format!("libc/src/math/generic/{name}.cpp"));
    repo.commit(&[("llvm/tools/clang.cpp", compiler), (&sin, ""), (&cos, ""), (&never, "")]);
    cure_with(&repo, "", &[(&cos, "int cos;\n")]);
    assert_fails(&repo, "cure", &format!("breaks real code: {sin} ({sin}:1:1: error: refused)"));
    cure_with(&repo, &format!("breaks = {{ '{sin}' = 'It is wrong' }}"), &[(&cos, "int cos;\n")]);
    let patch = verify(&repo, 0, "cure");
    assert_eq!(
        (&patch["real_code"]["excused"], &patch["compiled"]),
        (&json!({ sin: "It is wrong" }), &json!([cos, SEMA]))
    );
    assert!(patch["not_tested"][0].as_str().unwrap().ends_with(&never), "{patch:#}");
}

#[test]
fn a_second_case_that_is_flaky_is_not_cured_by_luck_and_not_held_against_a_patch() {
    let repo = buggy();
    let second =
        "[[case]]\nname = 'moody'\nrun = ['clang moody']\ngood = { result = 'success' }\nbad = { result = 'error' }";
    let recipe = std::fs::read_to_string(repo.path("recipes/word/recipe.toml")).unwrap();
    repo.write("recipes/word/recipe.toml", format!("{recipe}\n{second}"));
    let moody = flaky_sema(&repo).replace("sema()", "mood()");
    let main = r#"int main(int count, char **words) {
          if (!strcmp(words[count - 1], "moody") && !strstr(mood(), "bug")) return !!fputs("error: moody\n", stderr);
          printf("%s %s\n", sema(), table());
        }"#;
    repo.commit(&[("llvm/tools/clang.cpp", &format!("#include \"Core.h\"\n#include <cstring>\n{moody}{main}"))]);
    cure_with(&repo, "", &[]);
    let manifest = std::fs::read_to_string(repo.path("patches/cure/patch.toml")).unwrap();
    for runs_so_far in ["", ".", ".."] {
        for (fixes, code) in [("['sema']", 0), ("['sema', 'moody']", 1)] {
            repo.write("runs", runs_so_far);
            repo.write("patches/cure/patch.toml", manifest.replace("['sema']", fixes));
            verify(&repo, code, "cure");
        }
    }
}
