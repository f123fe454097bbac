//! `locate`, and a search over commits that starts from the code.

use serde_json::{Value, json};

use crate::miniature::{Miniature, SEMA};
use crate::patch::{buggy, expecting};
use crate::sandbox::{Sandbox, each, fixture};

const QUESTION: &str = "input.c --repo repo --bad-if match --matching sema-bug";

#[test]
fn the_pass_that_breaks_the_code_is_named_and_not_the_one_that_crashes() {
    let (sandbox, input) = (Sandbox::new(), fixture("reports/nvptx-infer-addrspace-constant-select/input.ll"));
    let line = format!("locate '{}' --bad-if crash", input.display());
    let found = sandbox.json(0, &format!("{line} --bad 22 -- -mtriple=nvptx64 -mcpu=sm_70"));
    assert_eq!((&found["pass"], &found["compiles"]), (&json!("infer-address-spaces"), &json!(0)));
    let alone = sandbox.program("sh").args(["-c", found["command"].as_str().unwrap()]).output().unwrap();
    let said = String::from_utf8_lossy(&alone.stderr);
    assert!(!alone.status.success() && !said.contains("Early CSE") && said.contains("LLVM"), "{said}");
    sandbox.fails(2, &format!("{line} --bad 21 -- -mtriple=nvptx64"), "give --bad a toolchain on which it is bad");

    sandbox.write("a.ll", "define void @f() {\n  fence acquire\n  ret void\n}");
    let found = sandbox.json(0, "locate a.ll --bad 19 --bad-if crash -- -mtriple=nvptx64");
    assert_eq!((&found["stage"], &found["pass"]), (&json!("backend"), &json!("nvptx-isel")));
}

#[test]
fn two_compilers_are_crossed_to_find_where_worse_code_starts() {
    let (sandbox, flags) = (Sandbox::new(), "--cuda-device-only -nogpuinc -nogpulib --offload-arch=gfx90a -O3 -S");
    let question = format!(
        r"'{}' --bad-if match --matching '; NumVgprs: (9\d|1\d\d)' -- {flags}",
        fixture("kernels/gemm.hip").display()
    );
    // A compiler that is given by its path has no source, so this ends at the pass.
    let good = sandbox.json(0, "build 22 --tool llc --tool opt --tool clang")["bin"].clone();
    let found = sandbox.json(1, &format!("locate --bad 23 --good {good} {question}"));
    assert_eq!((&found["stage"], &found["pass"]), (&json!("optimizer"), &json!("slp-vectorizer")));
}

/// `sema` picks a word, `idle` never runs, and the rest is `more`.
fn sema(cases: &str, idle: u32, more: &str) -> String {
    format!(
        "#include \"Core.h\"\n{more}\nint idle() {{ return {idle}; }}\n\nconst char *sema() {{\n  switch (table()[0]) {{\n{cases}  default:\n    return \"sema-1\";\n  }}\n}}\n"
    )
}

const INNOCENT: &str = "  case 'a':\n    return \"sema-2\";\n";
const GUILTY: &str = "  case 't':\n    return word();\n";
const HELPER: &str = "static const char *word() { return \"sema-bug\"; }\n";

/// The good end, the culprit and the bad end, with commits to a core header all around.
pub fn history(repo: &Miniature) -> [String; 3] {
    let noise = |number: u32| repo.commit(&[("llvm/include/llvm/IR/Value.h", &format!("int value{number}();\n"))]);
    let good = repo.commit(&[(SEMA, &sema("", 0, "")), ("llvm/include/llvm/IR/Value.h", "")]);
    (0..3).for_each(|number| drop(noise(number)));
    repo.commit(&[(SEMA, &sema(INNOCENT, 1, ""))]);
    let culprit = repo.commit(&[(SEMA, &sema(&[INNOCENT, GUILTY].concat(), 1, HELPER))]);
    [good, culprit, Vec::from_iter((3..6).map(noise)).remove(2)]
}

fn changed_lines(found: &Value) -> Vec<&str> {
    found["diff"]
        .as_str()
        .unwrap()
        .lines()
        .skip(4)
        .filter(|line| line.starts_with(['+', '-']) && line.len() > 1)
        .collect()
}

#[test]
fn the_lines_that_flip_the_verdict_become_a_verified_patch() {
    let repo = buggy();
    let [good, culprit, bad] = history(&repo);
    let found = repo.json(0, &format!("locate --good {good} --bad {bad} {QUESTION}"));
    assert_eq!(
        (&found["changes"], &found["commits"]),
        (&json!([{ "file": SEMA, "function": "sema" }]), &json!([culprit]))
    );
    assert_eq!(each(&found["patches"], "state"), ["verified"], "{found:#}");
    assert_eq!(found["patches"][0]["name"], "revert-sema");
}

#[test]
fn a_fix_brings_what_it_needs_and_leaves_what_cannot_compile() {
    let repo = Miniature::new();
    let with_default = |text: String| text.replace("sema-1", "sema-bug");
    let bad = repo.commit(&[(SEMA, &with_default(sema("", 0, "")))]);
    let cases = [INNOCENT, "  case 'b':\n    return fromLater();\n", GUILTY].concat();
    let header = std::fs::read_to_string(repo.path("repo/llvm/include/Core.h")).unwrap()
        + "inline const char *fromLater() { return \"\"; }\n";
    let fixed = with_default(sema(&cases, 1, &HELPER.replace("sema-bug", "sema-3")));
    let good = repo.commit(&[(SEMA, &fixed), ("llvm/include/Core.h", &header)]);
    let found = repo.json(0, &format!("locate --good {good} --bad {bad} --no-verify {QUESTION}"));
    let expected = ["+static const char *word() { return \"sema-3\"; }", "+  case 't':", "+    return word();"];
    assert_eq!(changed_lines(&found), expected);

    // A public header is not carried, so it stays a suspect.
    let by_header = repo.commit(&[
        (SEMA, &with_default(sema("", 0, ""))),
        ("llvm/include/Core.h", &header.replace("header-1", "header-2")),
    ]);
    let found = repo.json(
        1,
        &format!("locate --good {by_header} --bad {bad} input.c --repo repo --bad-if match --matching header-1"),
    );
    assert_eq!((each(&found["suspects"], "function")[0], &found["changes"]), ("fromHeader", &json!([])));
}

#[test]
fn a_search_proves_a_revert_before_it_builds_any_other_commit() {
    let repo = Miniature::new();
    let [good, culprit, bad] = history(&repo);
    let line = format!("bisect --good {good} --bad {bad} {QUESTION}");
    let found = repo.json(0, &format!("{line} --proof revert"));
    assert_eq!((&found["culprit"], &found["proof"]), (&json!(culprit), &json!("revert")));
    assert_eq!(each(&found["probes"], "toolchain"), [&bad]);
    assert!(
        found["report"].as_str().unwrap().contains("does not show that it was the first")
            && found["compiles"].as_u64() > Some(0)
    );
    let run = repo.run(&format!("--json {line}"));
    assert!(
        run.stderr.contains(&format!("proved by its revert, which cures the bad end: {culprit}")),
        "{}",
        run.stderr
    );
    assert_eq!((&run.json()["culprit"], &run.json()["proof"]), (&json!(culprit), &json!("pair")));
}

#[test]
fn a_dear_search_builds_only_the_bad_end_and_the_pair() {
    let repo = Miniature::new();
    let [good, culprit, bad] = history(&repo);
    let found = repo.json(0, &format!("bisect --good {good} --bad {bad} {QUESTION}"));
    let parent = repo.git(&format!("rev-parse {culprit}~"));
    assert_eq!(
        (each(&found["probes"], "toolchain"), &found["proof"]),
        (vec![&*bad, &culprit, parent.trim()], &json!("pair"))
    );

    // A second cause keeps any one revert from curing it, so halving has to end the search.
    let bad = repo.commit(&[("llvm/lib/Table.td", "table-sema-bug\n")]);
    let found = repo.json(0, &format!("bisect --good {good} --bad {bad} --proof revert {QUESTION}"));
    assert_eq!((&found["culprit"], &found["proof"]), (&json!(culprit), &json!("pair")));
}

#[test]
fn a_librarys_own_header_is_carried_alone_or_for_what_it_declares() {
    let (repo, header) = (Miniature::new(), "llvm/lib/Words.h");
    let source = |call: &str| format!("#include \"Words.h\"\n\nconst char *sema() {{\n  return {call}();\n}}\n");
    let word = |name: &str, word: &str| format!("inline const char *{name}() {{ return \"{word}\"; }}\n");
    let bad = repo.commit(&[(SEMA, &source("first")), (header, &word("first", "sema-bug"))]);
    let alone = repo.commit(&[(header, &word("first", "sema-2"))]);
    let both =
        repo.commit(&[(SEMA, &source("second")), (header, &(word("first", "sema-bug") + &word("second", "sema-2")))]);
    for (good, functions) in [(alone, &["first"][..]), (both, &["sema", "second"])] {
        let found = repo.json(0, &format!("locate --good {good} --bad {bad} --no-verify {QUESTION}"));
        assert_eq!(each(&found["changes"], "function"), functions);
    }
}

#[test]
fn half_of_a_fix_that_only_hides_the_bug_is_not_offered() {
    let repo = Miniature::new();
    let source = |first: &str, second: &str| {
        format!("const char *sema() {{\n  const char *word = \"off\";\n{first}  (void)0;\n{second}  return word;\n}}\n")
    };
    let bad = repo.commit(&[(SEMA, &source("  word = \"sema-bug\";\n", ""))]);
    let good = repo.commit(&[(SEMA, &source("", "  if (*word == 'o') word = \"sema-2\";\n"))]);
    let found = repo.json(0, &format!("locate --good {good} --bad {bad} --no-verify {QUESTION}"));
    assert_eq!(changed_lines(&found).len(), 2, "{found:#}");
}

#[test]
fn lines_that_lose_a_test_of_both_trees_give_way_to_their_function_and_its_tests() {
    let repo = buggy();
    let source = |first: &str, second: &str| {
        let body = format!("  const char *word = \"sema-1\";\n{first}  (void)0;\n{second}  return word;\n");
        format!("#include <cstdlib>\n\nconst char *sema() {{\n{body}}}\n")
    };
    let without = source("", "  if (getenv(\"OTHER\")) word = \"other\";\n");
    let [kept, changed, added] = ["kept", "changed", "added"].map(|name| format!("clang/test/Words/{name}.c"));
    let other = expecting("other").replace("clang", "env OTHER=1 clang");
    // Only its first edit is of these lines, and the second would fail.
    let [before, after] = [("sema-1", "table-0"), ("sema-bug", "table-1")].map(|(own, unrelated)| {
        format!("{}// RUN: clang | FileCheck %s --check-prefix=TABLE\n// TABLE: {unrelated}\n", expecting(own))
    });
    let older = repo.commit(&[(SEMA, &without), (&kept, &other), (&changed, &before)]);
    let with = source("  word = getenv(\"OTHER\") ? \"other\" : \"sema-bug\";\n", "");
    let bad = repo.commit(&[(SEMA, &with), (&changed, &after), (&added, &expecting("sema-bug"))]);
    let found = repo.json(0, &format!("locate --good {older} --bad {bad} {QUESTION}"));
    let patch = &found["patches"][0];
    assert_eq!((&patch["name"], changed_lines(&found).len()), (&json!("revert-sema-in-full"), 2));
    assert_eq!((&patch["tests"]["changed"], &patch["tests"]["deleted"]), (&json!([changed]), &json!([added])));

    // Part of a function deletes no test, even if that is all it loses.
    repo.git(&format!("rm --quiet {kept}"));
    let later = repo.commit(&[(&kept.replace("kept", "newer"), &other)]);
    let found = repo.json(0, &format!("locate --good {older} --bad {later} {QUESTION}"));
    assert_eq!(found["patches"][0]["tests"]["deleted"], json!([added]));

    // Nor does a backport.
    repo.git(&format!("revert --no-edit {bad}"));
    let found = repo.json(1, &format!("locate --good HEAD --bad {bad} {QUESTION}"));
    assert_eq!(each(&found["patches"], "state"), ["failed"]);
}

#[test]
fn a_fix_is_found_beside_a_change_whose_helpers_never_compile() {
    let repo = Miniature::new();
    let source = |helpers: &str, call: &str, word: &str| {
        format!(
            "{helpers}static int other() {{ return {call}; }}\nconst char *sema() {{ return other() ? \"\" : \"{word}\"; }}\n"
        )
    };
    let chain = (1..6).rev().map(|link| format!("static int link{link}() {{ return link{}(); }}\n", link + 1));
    let bad = repo.commit(&[(SEMA, &source("", "0", "sema-bug"))]);
    let helpers = format!("#include \"Later.h\"\n{}", String::from_iter(chain));
    let later = ("llvm/include/Later.h", "inline int link6() { return 0; }\n");
    let good = repo.commit(&[(SEMA, &source(&helpers, "link1()", "sema-2")), later]);
    let found = repo.json(0, &format!("locate --good {good} --bad {bad} --no-verify {QUESTION}"));
    assert_eq!(each(&found["changes"], "function"), ["sema"]);
}
