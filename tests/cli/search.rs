//! Searches that a script judges with no build: messy histories, flaky cases, and the state.

use serde_json::{Value, json};

use crate::miniature::Miniature;
use crate::sandbox::{Sandbox, each};

const FILE: &str = "llvm/lib/Verdict.cpp";
const SEARCH: &str = "bisect input.c --repo repo --no-build --script ./judge";
/// Logs the commit, and leaves the judge's last command to say whether it has the bug.
const LOG: &str = "echo $WARPWATCH_COMMIT >>asked";
const IS_GOOD: &str = "! git -C repo grep --quiet '#' $WARPWATCH_COMMIT -- llvm/lib/Verdict.cpp";

/// One commit for each character, of which `#` is bad.
fn drawn(drawing: &str) -> (Miniature, Vec<String>) {
    let repo = Miniature::inside(Sandbox::with_empty_store());
    repo.script("judge", &format!("{LOG}\n{IS_GOOD}"));
    let commits = more(&repo, drawing);
    (repo, commits)
}

fn more(repo: &Miniature, drawing: &str) -> Vec<String> {
    drawing
        .char_indices()
        .map(|(index, kind)| repo.commit(&[(FILE, &format!("{kind} {index} of {drawing:p}\n"))]))
        .collect()
}

fn retitle(repo: &Miniature, message: &str) -> String {
    repo.git(&format!("commit --quiet --amend --allow-empty --message '{message}'"));
    repo.git("rev-parse HEAD").trim().into()
}

fn search(repo: &Miniature, code: i32, flags: &str) -> Value {
    repo.json(code, &format!("{SEARCH} --good {} {flags}", repo.first))
}

fn asked(repo: &Miniature) -> Vec<String> {
    let asked = std::fs::read_to_string(repo.path("asked")).unwrap_or_default();
    repo.write("asked", "");
    asked.lines().map(str::to_owned).collect()
}

fn correct(file: &str, commit: &str, verdict: &str) {
    let mut state: Value = serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap();
    let probe = state["probes"].as_array_mut().unwrap().iter_mut().find(|probe| probe["toolchain"] == commit);
    probe.unwrap()["verdict"] = json!(verdict);
    // As an editor on Windows saves it.
    std::fs::write(file, format!("\u{feff}{state:#}").replace('\n', "\r\n")).unwrap();
}

#[test]
fn a_commit_for_the_cases_target_is_suspected_and_another_is_still_found() {
    let (repo, _) = drawn(&".".repeat(40));
    let culprit = repo.commit(&[(FILE, "#"), ("llvm/lib/Target/NVPTX/Lower.cpp", "")]);
    more(&repo, "#######");
    let probes = |target: &str| {
        let found = search(&repo, 0, &format!("-- --target={target}"));
        assert_eq!(found["culprit"], culprit);
        found["probes"].as_array().unwrap().len()
    };
    assert!(probes("nvptx64") <= 5 && probes("x86_64") >= 7);
}

#[test]
fn the_change_in_force_is_reported_with_its_lives() {
    for by_message in [true, false] {
        let (repo, _) = drawn("..");
        let life = |content: &str, index: usize, title: &str| {
            repo.commit(&[(FILE, content), ("llvm/lib/Noise.cpp", &" ".repeat(if by_message { index } else { 0 }))]);
            retitle(&repo, if by_message { title } else { "Change something" })
        };
        life(".\n", 1, "Prepare");
        let landed = life("#\n", 2, "[IR] Fold it (#7)");
        (0..12).for_each(|index| drop(repo.commit(&[("llvm/lib/Other.cpp", &index.to_string())])));
        let reverted = life(".\n", 3, "Revert \"[IR] Fold it (#7)\" (#8)");
        let relanded = life("#\n", 4, "Reapply \"[IR] Fold it\" (#9)");
        let found = search(&repo, 0, "");
        assert_eq!((&found["culprit"], &found["pull_request"]), (&json!(relanded), &json!(by_message.then_some(9))));
        assert_eq!(each(&found["lives"], "commit"), [&landed, &reverted, &relanded]);
        assert!(each(&found["probes"], "toolchain").contains(&&*landed), "the first life was never met");
    }
}

#[test]
fn a_flaky_bug_is_run_until_the_answer_is_sure() {
    let (repo, commits) = drawn("...........########");
    repo.script("judge", &format!("{LOG}\ntest $(($(wc -l <asked) * 7 % 10)) -lt 7 || {IS_GOOD}"));
    let found = search(&repo, 0, "");
    assert_eq!(found["culprit"], commits[11]);
    assert!(asked(&repo).iter().filter(|commit| **commit == commits[10]).count() > 30);
    assert!(found["report"].as_str().unwrap().contains("some runs only"));

    repo.script("judge", &format!("{LOG}\ntest $(($(wc -l <asked) % 3)) != 0"));
    assert_eq!(search(&repo, 1, "")["outcome"], "inconsistent");
}

#[test]
fn with_no_confidence_asked_for_each_commit_runs_once() {
    let (repo, _) = drawn("..###");
    let found = search(&repo, 0, "--confidence 0");
    assert_eq!(asked(&repo), each(&found["probes"], "toolchain"));
    repo.fails(2, &format!("{SEARCH} --confidence 99"), "below 1");
}

#[test]
fn a_killed_search_resumes_and_a_finished_one_starts_afresh() {
    let (repo, commits) = drawn("...#############");
    repo.script(
        "judge",
        &format!("{LOG}\nif test $(wc -l <asked) = 4 && mkdir killed; then kill -9 $PPID; fi\n{IS_GOOD}"),
    );
    assert_eq!(repo.run(&format!("{SEARCH} --good {} --confidence 0", repo.first)).code, -1);
    let before = asked(&repo);
    assert_eq!(search(&repo, 0, "--confidence 0")["culprit"], commits[3]);
    let after = asked(&repo);
    assert!(after[0] == before[3] && !after.iter().any(|commit| before[..3].contains(commit)), "{before:?} {after:?}");
    search(&repo, 0, "--confidence 0");
    assert_eq!(asked(&repo)[..4], before);
}

#[test]
fn a_person_can_correct_a_verdict() {
    let (repo, commits) = drawn("....####");
    let found = search(&repo, 0, "");
    let file = found["state"].as_str().unwrap();
    correct(file, &commits[4], "good");
    for _ in 0..2 {
        assert_eq!(search(&repo, 0, "")["culprit"], commits[5]);
    }
    correct(file, &commits[4], "untestable");
    assert_eq!(search(&repo, 1, "")["candidates"], json!(commits[4..=5]));
    correct(file, &commits[4], "god");
    repo.fails(2, &format!("{SEARCH} --good {}", repo.first), "unknown variant `god`");
}

#[test]
fn a_state_serves_only_its_own_question_and_no_other_file_is_overwritten() {
    let (repo, _) = drawn(".#");
    search(&repo, 0, "--state state.json");
    repo.fails(2, &format!("{SEARCH} --state state.json -- -O2"), "name another file");
    repo.write("notes.json", "{}");
    repo.fails(2, &format!("{SEARCH} --state notes.json"), "name another file");
    assert_eq!(std::fs::read(repo.path("notes.json")).unwrap(), b"{}");
}

#[test]
fn probes_are_handed_out_and_come_back_in_any_order_or_not_at_all() {
    let (repo, commits) = drawn(&[".".repeat(23), "#".repeat(17)].concat());
    let (mut take, mut rounds) = (String::new(), 0);
    let found = loop {
        let step = search(&repo, 0, &format!("--state state.json --hand-out 6 {take}"));
        assert_eq!(asked(&repo), [""; 0]);
        let next = step["next"].as_array().unwrap().clone();
        if next.is_empty() {
            break step;
        }
        take.clear();
        // The first round loses a job.
        for commit in next.iter().rev().skip(usize::from(rounds == 0)).map(|commit| commit.as_str().unwrap()) {
            std::fs::copy(repo.path("state.json"), repo.path(commit)).unwrap();
            search(&repo, 0, &format!("--state {commit} --probe {commit}"));
            take += &format!(" --take {commit} --take {commit}");
        }
        asked(&repo);
        rounds += 1;
    };
    assert_eq!((&found["culprit"], rounds <= 3), (&json!(commits[23]), true));
}

#[test]
fn a_good_end_is_found_by_looking_back() {
    let (repo, commits) = drawn(&["..", &"#".repeat(12)].concat());
    assert_eq!(repo.json(0, SEARCH)["culprit"], commits[2]);
    repo.script("judge", "false");
    assert_eq!(repo.json(1, SEARCH)["outcome"], "no-change");
}

#[test]
fn a_tag_on_a_release_branch_is_searched_from_where_it_parted() {
    let (repo, main) = drawn("..###");
    for (from, drawing, culprit_is_on_main) in [(1, "..", true), (3, "#..", false)] {
        repo.git(&format!("switch --quiet --detach {}", main[from]));
        let branch = more(&repo, drawing);
        repo.git("tag --force llvmorg-21.1.0");
        let found = repo.json(0, &format!("{SEARCH} --good llvmorg-21.1.0 --bad main"));
        assert_eq!(found["culprit"], *if culprit_is_on_main { &main[2] } else { &branch[1] });
    }
}

#[test]
fn a_shallow_clone_is_searched_as_far_as_it_goes() {
    let (repo, commits) = drawn("....###");
    repo.git(&format!("clone --quiet --bare --depth=5 'file://{}' ../shallow", repo.path("repo").display()));
    assert_eq!(repo.json(0, &SEARCH.replace("--repo repo", "--repo shallow"))["culprit"], commits[4]);
}

#[test]
fn a_runner_that_missed_the_bug_does_not_outvote_one_that_saw_it() {
    let (repo, commits) = drawn("..##");
    repo.script("judge", &format!("test -e blind || {IS_GOOD}"));
    search(&repo, 0, &format!("--state saw.json --probe {}", commits[2]));
    repo.write("blind", "");
    (0..2).for_each(|_| drop(search(&repo, 0, &format!("--state missed.json --probe {}", commits[2]))));
    let merged = search(&repo, 0, "--state state.json --take saw.json --take missed.json --hand-out 1");
    assert_eq!(each(&merged["probes"], "verdict"), ["bad"]);
}

#[test]
fn an_answer_never_rests_on_remembered_runs() {
    let (repo, commits) = drawn("....####");
    repo.script("judge", "! git -C repo merge-base --is-ancestor $(cat culprit) $WARPWATCH_COMMIT");
    for culprit in [&commits[4], &commits[1]] {
        repo.write("culprit", culprit);
        assert_eq!(search(&repo, 0, "--state state.json")["culprit"], *culprit);
    }
    repo.write("culprit", &commits[6]);
    assert_eq!(search(&repo, 1, "--state state.json")["outcome"], "inconsistent");
}

#[test]
fn a_skip_among_repeated_runs_is_neither_good_nor_the_end() {
    let (repo, commits) = drawn("..##");
    repo.script("judge", &format!("{LOG}\ntest $(grep -c $WARPWATCH_COMMIT asked) != 2 || exit 125\n{IS_GOOD}"));
    let found = search(&repo, 0, "");
    assert!(found["culprit"] == commits[2] && !found["report"].as_str().unwrap().contains("some runs"), "{found:#}");
}

#[test]
fn a_reland_is_found_though_the_revert_gives_no_verdict() {
    let (repo, _) = drawn("#");
    retitle(&repo, "Fold it");
    more(&repo, "###########?");
    let revert = retitle(&repo, "Revert \"Fold it\"");
    more(&repo, "..#");
    let reland = retitle(&repo, "Reland \"Fold it\"");
    repo.script("judge", &format!("test $WARPWATCH_COMMIT != {revert} || exit 125\n{IS_GOOD}"));
    assert_eq!(search(&repo, 0, "")["culprit"], reland);
}

#[test]
fn swapped_ends_are_told_so_though_the_bug_is_flaky() {
    let (repo, commits) = drawn(".#");
    repo.script("judge", &format!("{LOG}\ntest $(($(wc -l <asked) % 5)) != 0 || {IS_GOOD}"));
    let found = repo.json(1, &format!("{SEARCH} --good {} --bad {}", commits[1], commits[0]));
    assert!(found["reason"].as_str().unwrap().contains("swap them"), "{found:#}");
}

#[test]
fn a_flaky_bug_makes_no_false_change_between_releases() {
    let sandbox = Sandbox::with_empty_store();
    let path = format!("{}:/usr/bin:/bin", sandbox.path("").display());
    let sandbox = sandbox.env("PATH", path).env("WARPWATCH_ORIGINS", "machine");
    sandbox.write("a.c", "");
    for (major, bad_run) in [(19, "never"), (20, "*2"), (21, "*"), (22, "*3")] {
        let count = format!(
            "cd '{}'; echo >>{major}; case $(wc -l <{major}) in {bad_run}) echo bug;; esac",
            sandbox.path("").display()
        );
        sandbox.script(
            &format!("clang-{major}"),
            &format!("case \"$*\" in --version) echo clang version {major}.1.0;; *) {count};; esac"),
        );
    }
    let found = sandbox.json(0, "bisect a.c -t 19..22 --bad-if match --matching bug");
    assert_eq!([each(&found["transitions"], "from"), each(&found["transitions"], "to")], [["19.1.0"], ["20.1.0"]]);
}

/// A history in which a commit is bad while it has any file in `llvm/bugs`.
fn with_bug_files() -> Miniature {
    let (repo, _) = drawn(".");
    repo.script("judge", "test -z \"$(git -C repo ls-tree $WARPWATCH_COMMIT llvm/bugs/)\"");
    repo
}

#[test]
fn a_change_whose_merge_was_reverted_is_not_in_force() {
    let repo = with_bug_files();
    repo.git("switch --quiet --create side");
    repo.commit(&[("llvm/bugs/first", "")]);
    more(&repo, ".");
    repo.git("switch --quiet main");
    repo.git("merge --quiet --no-ff --no-edit side");
    let merge = repo.git("rev-parse HEAD");
    (0..12).for_each(|index| drop(repo.commit(&[("llvm/lib/Other.cpp", &index.to_string())])));
    repo.git(&format!("revert --no-edit --mainline 1 {merge}"));
    let second = repo.commit(&[("llvm/bugs/second", "")]);
    assert_eq!(search(&repo, 0, "")["culprit"], second);
}

#[test]
fn a_second_bug_that_comes_before_the_first_is_reverted_is_in_the_range() {
    for reverts_on_a_branch in [false, true] {
        let repo = with_bug_files();
        let first = repo.commit(&[("llvm/bugs/first", "1")]);
        repo.git("branch side");
        let second = repo.commit(&[("llvm/bugs/second", "2")]);
        repo.git(if reverts_on_a_branch { "switch --quiet side" } else { "status" });
        repo.git(&format!("revert --no-edit {first}"));
        repo.git("switch --quiet main");
        repo.git("merge --quiet --no-edit side");
        let found = search(&repo, 1, "");
        assert!(found["candidates"].as_array().unwrap().contains(&json!(second)), "{found:#}");
    }
}
