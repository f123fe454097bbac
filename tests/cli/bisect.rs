//! Searches over commits.

use serde_json::{Value, json};

use crate::miniature::{Miniature, SEMA};
use crate::sandbox::{Sandbox, each};

/// One commit for each character: `.` is good, `#` is bad, `?` does not compile, and `d` changes a document.
pub fn history(repo: &Miniature, drawing: &str) -> Vec<String> {
    let commit = |(index, kind): (usize, char)| match kind {
        '.' => repo.sema(&format!("sema-{index}")),
        '#' => repo.sema(&format!("sema-bug-{index}")),
        '?' => repo.commit(&[(SEMA, &format!("broken {index}"))]),
        _ => repo.commit(&[("llvm/docs/index.txt", &index.to_string())]),
    };
    drawing.chars().enumerate().map(commit).collect()
}

pub fn bisect(repo: &Miniature, code: i32, good: &str, bad: &str) -> Value {
    repo.json(
        code,
        &format!("bisect input.c --repo repo --good git:{good} --bad git:{bad} --bad-if match --matching bug"),
    )
}

#[test]
fn the_culprit_is_named_once_its_parent_was_good() {
    let repo = Miniature::new();
    let commits = history(&repo, ".d.???.d#d#");
    let found = bisect(&repo, 0, &commits[0], "HEAD");
    assert_eq!((&found["outcome"], &found["culprit"]), (&json!("found"), &json!(commits[8])));
    let probes: Vec<_> =
        each(&found["probes"], "toolchain").into_iter().zip(each(&found["probes"], "verdict")).collect();
    assert!(probes.contains(&(&commits[7], "good")) && probes.contains(&(&commits[8], "bad")), "{probes:?}");
    let report = found["report"].as_str().unwrap();
    assert!(report.contains(&format!("broke in {}", commits[8])) && report.contains("| Seconds |"), "{report}");
}

#[test]
fn a_broken_stretch_beside_the_change_gives_a_range() {
    let repo = Miniature::new();
    let commits = history(&repo, "..??##");
    let found = bisect(&repo, 1, &commits[0], "HEAD");
    assert_eq!((&found["outcome"], &found["culprit"]), (&json!("range"), &json!(null)));
    assert_eq!(found["candidates"], json!(commits[2..=4]));
}

#[test]
fn the_ends_decide_between_a_fix_no_change_and_a_contradiction() {
    let repo = Miniature::new();
    let commits = history(&repo, "##..");
    assert_eq!(bisect(&repo, 0, "HEAD", &commits[0])["culprit"], commits[2]);
    assert_eq!(bisect(&repo, 1, &commits[2], "HEAD")["outcome"], "no-change");
    assert_eq!(bisect(&repo, 1, &commits[0], "HEAD")["outcome"], "inconsistent");
}

#[test]
fn a_change_that_came_through_a_merge_is_followed_onto_its_branch() {
    let repo = Miniature::new();
    repo.git("checkout --quiet -b side");
    let side = history(&repo, ".##");
    repo.git("checkout --quiet main");
    history(&repo, "d");
    repo.git("merge --quiet --no-ff --message 'Merge pull request #12 from side' side");
    let merge = repo.git("rev-parse HEAD");
    history(&repo, "#");
    let found = bisect(&repo, 0, &repo.first, "HEAD");
    assert_eq!(
        [&found["culprit"], &found["merged_by"], &found["pull_request"]],
        [&json!(side[1]), &json!(merge.trim()), &json!(12)]
    );
}

#[test]
fn a_merge_of_two_good_branches_is_the_culprit_itself() {
    let repo = Miniature::new();
    repo.git("checkout --quiet -b side");
    history(&repo, ".");
    repo.git("checkout --quiet main");
    history(&repo, "d");
    repo.git("merge --quiet --no-ff --no-commit side");
    let merge = repo.sema("sema-bug");
    assert_eq!(bisect(&repo, 0, &repo.first, "HEAD")["culprit"], merge);
}

#[test]
fn a_recipe_is_searched_too() {
    let repo = Miniature::new();
    repo.add_recipe();
    let commits = history(&repo, ".#d");
    assert_eq!(repo.json(0, &format!("bisect word --repo repo --good {}", repo.first))["culprit"], commits[1]);
}

#[test]
fn a_script_gets_the_compiler_built_from_each_commit() {
    let repo = Miniature::new();
    let commits = history(&repo, ".?.#d");
    repo.script("judge", "! \"$WARPWATCH_BIN/clang\" | grep bug");
    let found = repo.json(0, &format!("bisect input.c --repo repo --good {} --bad HEAD --script ./judge", repo.first));
    assert_eq!(found["culprit"], commits[3]);
}

#[test]
fn a_script_can_blame_any_file_skip_and_abort() {
    let repo = Miniature::new();
    let commits = history(&repo, "dddddddd");
    let line = format!("bisect input.c --repo repo --good {} --bad HEAD --script ./judge --no-build", commits[0]);
    let judge = |cases: &str| {
        repo.script(
            "judge",
            &format!("case $(git -C repo show $WARPWATCH_COMMIT:llvm/docs/index.txt) in {cases} esac"),
        );
    };
    judge("3) exit 125;; [67]) exit 127;;");
    assert_eq!(repo.json(0, &line)["culprit"], commits[6]);
    judge("3) exit 128;; 7) exit 1;;");
    repo.fails(3, &line, "aborted");
    assert_eq!(each(&repo.json(0, "store list")["entries"], "kind"), ["cache"]);
}

#[test]
fn an_end_on_a_merged_branch_is_tested_and_not_assumed() {
    let repo = Miniature::new();
    history(&repo, "#");
    repo.git("checkout --quiet -b side");
    let side = history(&repo, "#.");
    repo.git("checkout --quiet main");
    history(&repo, "d");
    repo.git("merge --quiet --no-ff --no-edit side");
    let later = history(&repo, ".#");
    assert_eq!(bisect(&repo, 0, &side[1], "HEAD")["culprit"], later[1]);
    assert_eq!(bisect(&repo, 1, &side[0], "HEAD")["outcome"], "no-change");
}

#[test]
fn a_commit_that_the_patch_does_not_fit_is_skipped() {
    let repo = Miniature::new();
    repo.write("repo/llvm/lib/Table.td", "table-2\n");
    repo.write("table.diff", repo.git("diff"));
    for word in ["table-x\n", "table-y\n", "table-z\n", "table-1\n"] {
        repo.commit(&[("llvm/lib/Table.td", word)]);
    }
    let culprit = repo.sema("sema-bug");
    let line =
        format!("bisect input.c --repo repo --good {} --patch table.diff --bad-if match --matching bug", repo.first);
    let found = repo.json(0, &line);
    assert_eq!(found["culprit"], culprit);
    let skipped = repo.json(0, &format!("{line} --state state.json --probe HEAD~3"));
    assert_eq!(each(&skipped["probes"], "made"), ["patch table does not apply"]);
}

#[test]
fn a_stored_toolchain_with_more_tools_is_not_mistaken_for_a_change() {
    let repo = Miniature::new();
    let script = repo.git("show HEAD:llvm/CMakeLists.txt") + "add_executable(llc tools/generator.cpp)\n";
    let good = repo.commit(&[("llvm/CMakeLists.txt", &script)]);
    repo.json(0, "build HEAD --repo repo --tool clang --tool llc");
    history(&repo, "..");
    repo.script("judge", "test -x \"$WARPWATCH_BIN/llc\"");
    let found = repo.json(1, &format!("bisect input.c --repo repo --good {good} --script ./judge -- --target=nvptx64"));
    assert_eq!((&found["outcome"], &found["culprit"]), (&json!("no-change"), &json!(null)));
    assert!(each(&found["probes"], "verdict").contains(&"good"), "{found:#}");
}

#[test]
fn a_trial_revert_leads_straight_to_the_culprit_and_its_parent() {
    let repo = Miniature::new();
    let header = repo.git("show HEAD:llvm/include/Core.h");
    let costly = |index: usize| repo.commit(&[("llvm/include/Core.h", &format!("{header}// {index}\n"))]);
    let parent = [0, 1, 2].map(costly)[2].clone();
    let culprit = repo.sema("sema-bug");
    (3..12).for_each(|index| drop(costly(index)));
    let found = bisect(&repo, 0, &repo.first, "HEAD");
    assert_eq!((each(&found["hints"], "commit"), each(&found["hints"], "verdict")), (vec![&*culprit], vec!["good"]));
    // Only the bad end comes before them: the good end is not built.
    let mut probes = each(&found["probes"], "toolchain").split_off(1);
    probes.sort_by_key(|commit| *commit == culprit);
    assert_eq!(probes, [parent, culprit]);
}

#[test]
fn the_file_behind_a_crashs_stack_is_suspected_first() {
    let repo = Miniature::new();
    let harmless = |index: usize| repo.commit(&[("llvm/lib/Other.cpp", &format!("// {index}"))]);
    let crash = r#"#include <cstdio>
#include <cstdlib>
const char *sema() { std::fputs("Stack dump:\n #0 0x1000 clang::sema()\n", stderr); std::abort(); }"#;
    let parent = [0, 1].map(harmless)[1].clone();
    let culprit = repo.commit(&[(SEMA, crash)]);
    (2..30).for_each(|index| drop(harmless(index)));
    let found =
        repo.json(0, &format!("bisect input.c --repo repo --good {} --bad-if crash --matching Stack", repo.first));
    let probes = each(&found["probes"], "toolchain");
    assert!(probes.len() == 4 && probes.contains(&&*parent) && found["culprit"] == culprit, "{found:#}");
}

#[test]
fn with_no_good_end_a_prebuilt_release_says_where_to_start() {
    let repo = Miniature::inside(Sandbox::new());
    let commits = history(&repo, "d.d#");
    repo.git(&format!("switch --quiet --detach {}", commits[1]));
    history(&repo, "d");
    repo.git("tag --annotate --message Release llvmorg-22.1.8");
    let found = repo.json(0, "bisect input.c --repo repo --bad main --bad-if match --matching bug -- -S");
    assert_eq!((&found["hints"][0]["release"], &found["culprit"]), (&json!(22), &json!(commits[3])));
    assert_eq!(found["probes"][0]["toolchain"], commits[1]);
}

#[test]
fn a_partial_clone_is_built_from_and_not_written_to() {
    let repo = Miniature::new();
    let commits = history(&repo, "..##");
    repo.git("config uploadpack.allowFilter true");
    repo.git(&format!("clone --quiet --bare --filter=tree:0 'file://{}' ../partial", repo.path("repo").display()));
    let objects = || repo.git("-C ../partial count-objects -v");
    let before = objects();
    let found =
        repo.json(0, &format!("bisect input.c --repo partial --good {} --bad-if match --matching bug", commits[0]));
    assert_eq!((&found["culprit"], objects()), (&json!(commits[2]), before));
}

#[test]
fn a_good_side_that_rejects_the_input_is_quoted() {
    let repo = Miniature::new();
    let saying = |message: &str| {
        let body = format!(
            "FILE *in = fopen(words[count - 1], \"r\"); return in && fgetc(in) == '!' && fputs(\"{message}\", stderr) >= 0;"
        );
        repo.commit(&[("llvm/tools/clang.cpp", &format!("#include <cstdio>\n#include <cstring>\nint main(int count, char **words) {{ while (count > 1 && !strstr(words[count - 1], \".c\")) count--; {body} }}"))])
    };
    let (good, _) = (saying("input.c:1:1: error: unknown syntax"), saying("LLVM ERROR: Cannot select"));
    repo.write("input.c", "!");
    let found = repo.json(0, &format!("bisect input.c --repo repo --good {good} --bad-if crash"));
    assert!(
        found["report"].as_str().unwrap().contains("rejects the input: `error in frontend: unknown syntax`"),
        "{found:#}"
    );
}

#[test]
fn a_search_that_has_proved_two_overlays_goes_on_where_there_can_be_none() {
    let repo = Miniature::new();
    let commits = history(&repo, ".#");
    let line =
        format!("bisect input.c --repo repo --good {} --bad-if match --matching bug --state state.json", repo.first);
    repo.json(0, &format!("{line} --hand-out 1"));
    let mut state: Value = serde_json::from_slice(&std::fs::read(repo.path("state.json")).unwrap()).unwrap();
    state["likeness"] = json!({ "profile": "overlay", "from_tree": [] });
    repo.write("state.json", state.to_string());
    assert_eq!(repo.json(0, &line)["culprit"], commits[1]);
}
