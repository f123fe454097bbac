//! The workflows that `init` installs, run step by step.

use serde_json::json;

use crate::actions::Actions;
use crate::github::GitHub;
use crate::locate::history;
use crate::miniature::Miniature;

const INSTALL: &str = "cargo install --locked --git https://example.invalid/warpwatch --rev v1 --root";

fn installed() -> (Miniature, GitHub) {
    let repo = Miniature::new();
    repo.add_recipe();
    let github = GitHub::start(&repo, "recipes = ['word']\nprobes-per-round = 4");
    repo.json(0, "init --from https://example.invalid/warpwatch@v1");
    (repo, github)
}

/// The culprit of so many commits.
fn regress(repo: &Miniature, count: usize) -> String {
    let word = |number| format!("sema-{}{number}", if number < count / 3 { "" } else { "bug-" });
    Vec::from_iter((0..count).map(|number| repo.sema(&word(number)))).remove(count / 3)
}

/// A matrix's jobs are counted.
#[track_caller]
fn assert_jobs(actions: &Actions, expected: &str, lost: usize) {
    let mut names = Vec::from_iter(actions.jobs.iter().map(|(name, _)| &**name));
    names.dedup();
    let unwell = Vec::from_iter(actions.jobs.iter().map(|(_, result)| *result).filter(|result| *result != "success"));
    assert_eq!((&*names.join(" "), unwell), (expected, vec!["lost"; lost]), "{}", actions.log);
}

#[test]
fn the_scheduled_workflow_bisects_in_rounds_with_a_lost_job_and_no_cache() {
    let (repo, github) = installed();
    let mut actions = Actions::new(&repo, &github);
    actions.run("watch", "schedule", &json!({ "repository": { "fork": true } }));
    assert_jobs(&actions, "", 0);
    actions.run("watch", "schedule", &json!({}));
    assert_jobs(&actions, "setup check finish publish", 0);
    assert_eq!(actions.log.matches(INSTALL).count(), 1);

    let culprit = regress(&repo, 20);
    (actions.caches, actions.to_lose) = (Vec::new(), 1);
    actions.run("watch", "schedule", &json!({}));
    assert_jobs(&actions, "setup check plan probe plan probe plan probe finish publish", 1);
    assert!(github.own(false)[0]["body"].as_str().unwrap().contains(&culprit) && actions.summary.contains(&culprit));
    assert!(actions.artifact("work").join("out/report.html").exists());

    github.writes();
    actions.run("watch", "schedule", &json!({}));
    assert_jobs(&actions, "setup check finish publish", 0);
    assert_eq!((github.writes(), actions.log.contains(INSTALL)), (vec![], false));
    assert!(!actions.log.contains("building "), "the head is among the caches:\n{}", actions.log);
}

#[test]
fn the_comment_workflow_builds_only_where_it_cannot_write() {
    let (repo, github) = installed();
    let culprit = regress(&repo, 6);
    let number = github.open("", Some([&repo.first, repo.git("rev-parse HEAD").trim()]));
    let mut actions = Actions::new(&repo, &github);
    for (login, body, jobs) in [
        ("write", "Thanks.", ""),
        ("stranger", "/warpwatch check", ""),
        ("read", "/warpwatch check", "setup accept"),
        ("write", "/warpwatch check word", "setup accept run post"),
        ("write", "/warpwatch bisect word", "setup accept revert plan probe plan probe plan run post"),
    ] {
        actions.run("respond", "issue_comment", &github.comment(number, login, body));
        assert_jobs(&actions, jobs, 0);
    }
    assert!(matches!(&github.replies()[..], [check, bisect] if check.contains("**bad") && bisect.contains(&culprit)));
    assert_eq!(actions.caches, []);
}

#[test]
fn a_dear_searchs_revert_is_posted_first_and_its_pair_is_edited_in() {
    let (repo, github) = installed();
    let mut actions = Actions::new(&repo, &github);
    repo.commit(&[("llvm/include/llvm/IR/Value.h", "")]);
    actions.run("watch", "schedule", &json!({}));
    let [good, culprit, _] = history(&repo);
    let posts = |actions: &Actions| {
        assert!(actions.jobs.contains(&("announce".into(), "success")), "{:?}\n{}", actions.jobs, actions.log);
        let bodies = std::mem::take(&mut github.hub().bodies);
        let named = bodies.iter().filter(|body| body.contains(&culprit));
        Vec::from_iter(named.map(|body| body.contains("does not show that it was the first")))
    };
    actions.run("watch", "schedule", &json!({}));
    assert_eq!((posts(&actions), github.own(false).len()), (vec![true, false], 1));

    actions.caches.clear();
    let comment = github.comment(github.open("", None), "write", &format!("/warpwatch bisect word --good {good}"));
    actions.run("respond", "issue_comment", &comment);
    assert_eq!((posts(&actions), github.replies().len()), (vec![true, false], 1));
}

#[test]
fn after_a_bare_init_the_workflow_says_what_is_missing() {
    let (repo, github) = installed();
    std::fs::remove_dir_all(repo.path(".github")).unwrap();
    repo.json(0, "init");
    let mut actions = Actions::new(&repo, &github);
    actions.run("watch", "schedule", &json!({}));
    assert_eq!(actions.jobs, [("setup".into(), "failure")]);
    assert!(actions.log.contains("\n::error::Nothing says where to get warpwatch"), "{}", actions.log);
}

#[test]
fn twenty_runners_settle_4096_commits_in_three_rounds() {
    let repo = Miniature::inside(crate::sandbox::Sandbox::with_empty_store());
    let commit = |number| {
        let from = if number == 0 { format!("from {}\n", repo.first) } else { String::new() };
        format!(
            "commit refs/heads/long\ncommitter t <t@example.invalid> 4000000000 +0000\ndata 0\n{from}M 644 inline llvm/lib/Sema.cpp\ndata <<END\n{number}\nEND\n"
        )
    };
    repo.write("stream", (0..4096).map(commit).collect::<String>());
    assert!(repo.program("sh").args(["-c", "git -C repo fast-import --quiet <stream"]).status().unwrap().success());
    repo.script("judge", "test $(git -C repo show $WARPWATCH_COMMIT:llvm/lib/Sema.cpp | tr -cd 0-9) -lt 2718");
    let question = ["input.c", "--script=./judge", "--no-build"];
    repo.write(
        "warpwatch-work/search-a.json",
        json!({ "version": 1, "repo": "repo", "good": "main", "bad": "long", "question": question }).to_string(),
    );
    let mut rounds = Vec::new();
    while let next @ [_, ..] = &repo.json(0, "round plan")["next"].as_array().unwrap()[..] {
        next.iter().for_each(|commit| drop(repo.json(0, &format!("round probe {commit}"))));
        rounds.push(next.len());
    }
    assert!(rounds.len() == 3 && rounds.iter().all(|&probes| probes <= 20), "{rounds:?}");
    let line = format!(
        "bisect {} --repo repo --good main --bad long --state warpwatch-work/state-a.json --hand-out 1",
        question.join(" ")
    );
    assert_eq!(repo.json(0, &line)["culprit"], repo.git(&format!("rev-parse long~{}", 4095 - 2718)).trim());
}
