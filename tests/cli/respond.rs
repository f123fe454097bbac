//! Comments, and the replies to them.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use serde_json::{Value, json};

use crate::github::{BOT, COMMENTED_AT, Fault, GitHub};
use crate::miniature::Miniature;
use crate::patch::{CURE, buggy};
use crate::sandbox::Sandbox;

const RESPOND: &str = "respond --event event.json";

/// The three steps. Gives the newest reply.
pub fn answer(sandbox: &Sandbox, github: &GitHub, event: &Value) -> String {
    sandbox.write("event.json", event.to_string());
    if github.run(sandbox, 0, &format!("--json {RESPOND}")).json()["accepted"] == true {
        assert!(github.replies().last().unwrap().contains("Working on it"));
        let run = sandbox.run("respond --run");
        assert!(run.code <= 2, "{}", run.stderr);
        github.run(sandbox, 0, &format!("{RESPOND} --post"));
    }
    github.replies().pop().unwrap_or_default()
}

/// A pull request whose second commit breaks the case, from a main that has since broken it otherwise.
fn with_pull_request() -> (Miniature, GitHub, u64, [String; 3]) {
    let repo = Miniature::new();
    repo.add_recipe();
    let github = GitHub::start(&repo, "");
    repo.git("switch --quiet --detach");
    let commits = ["sema-2", "sema-bug", "sema-bug-too"].map(|word| repo.sema(word));
    repo.git("update-ref refs/pull/1/head HEAD");
    repo.git("switch --quiet main");
    let number = github.open("", Some([&repo.sema("sema-bug-on-main"), &commits[2]]));
    (repo, github, number, commits)
}

#[test]
fn a_comment_on_a_pull_request_gets_a_reaction_and_one_reply_with_what_changed() {
    let (repo, github, number, commits) = with_pull_request();
    (0..3).for_each(|_| drop(github.comment(number, "stranger", "Chatter.")));
    let event = github.comment(number, "write", "Please:\r\n/warpwatch check word\r\n");
    github.hub().faults.push((Ok("issues/create-comment"), Fault::Lose));
    let reply = answer(&repo, &github, &event);
    assert!(reply.contains(&format!("good at `{:.12}`, **bad at `{:.12}`**", repo.first, commits[2])), "{reply}");
    assert_eq!(
        github.writes(),
        ["reactions/create-for-issue-comment", "issues/create-comment", "issues/update-comment"]
    );
    assert_eq!((answer(&repo, &github, &event), github.replies().len()), (reply, 1));

    let reply = answer(&repo, &github, &github.comment(number, "admin", "/warpwatch bisect word"));
    assert!(reply.contains(&format!("broke in {}", commits[1])), "{reply}");
    assert!(github.run(&repo, 2, "respond --run").stderr.contains("token"));
}

#[test]
fn diff_replies_with_what_a_pull_request_does_to_the_corpus() {
    let repo = Miniature::new();
    let writing = |code: &str| format!("\\n.target sm_70\\n.visible .entry k()\\n{{\\n{code}ret;\\n}}\\n");
    repo.commit(&[("libc/src/math/generic/sin.cpp", "")]);
    let base = repo.sema(&writing(""));
    let github = GitHub::start(&repo, "");
    repo.git("switch --quiet --detach");
    let head = repo.sema(&writing("trap; /* @all */\\n"));
    repo.git("update-ref refs/pull/1/head HEAD");
    repo.git("switch --quiet main");
    let number = github.open("", Some([&base, &head]));
    let reply = answer(&repo, &github, &github.comment(number, "write", "/warpwatch diff --target nvptx64"));
    assert!(reply.contains("1 of 1 kernels") && reply.contains("1 -> 2") && reply.contains("+trap;"), "{reply}");
    assert_inert(&reply);
}

#[test]
fn the_head_that_was_approved_is_the_head_that_is_built() {
    let (repo, github, number, commits) = with_pull_request();
    github.hub().threads[0]["head"]["repo"]["pushed_at"] = json!(COMMENTED_AT);
    let reply = answer(&repo, &github, &github.comment(number, "write", "/warpwatch check word"));
    assert!(reply.contains("may have changed since") && !repo.store.join("toolchains").exists(), "{reply}");
    let reply = answer(
        &repo,
        &github,
        &github.comment(number, "write", &format!("/warpwatch check word --head {}", commits[0])),
    );
    assert!(reply.contains("No verdict changed") && reply.contains(&commits[0][..12]), "{reply}");
}

#[test]
fn strangers_edits_quotes_and_the_bot_itself_are_ignored() {
    let repo = Miniature::inside(Sandbox::with_empty_store());
    let github = GitHub::start(&repo, "login = 'app[bot]'\ncommanders = ['Write', 'read', 'stranger']");
    let number = github.open("", None);
    let mut edited = github.comment(number, "write", "/warpwatch help");
    edited["action"] = json!("edited");
    let by_others = ["stranger", "read", "admin", BOT].map(|login| github.comment(number, login, "/warpwatch help"));
    let idle = ["> /warpwatch help", "<!-- warpwatch -->\n\n/warpwatch help"]
        .map(|body| github.comment(number, "write", body));
    for event in by_others.iter().chain(&idle).chain([&edited]) {
        repo.write("event.json", event.to_string());
        assert!(github.run(&repo, 0, RESPOND).stdout.starts_with("Ignored"), "{event}");
        github.run(&repo, 0, &format!("{RESPOND} --post"));
    }
    repo.write("event.json", github.comment(number, "write", "/warpwatch help").to_string());
    assert!(github.run(&repo, 0, &format!("{RESPOND} --dry-run")).stdout.contains("Would reply"));
    assert_eq!(github.writes(), [""; 0]);
    github.run(&repo, 0, RESPOND);
}

#[test]
fn a_mistyped_command_gets_its_mistake_and_the_usage() {
    let repo = Miniature::inside(Sandbox::with_empty_store());
    let github = GitHub::start(&repo, "");
    let number = github.open("", None);
    repo.write("test.c", "// RUN: %clang %s\n");
    for (command, mistake) in [
        ("check test.c", "lit test"),
        ("help", "The commands are"),
        ("", "required"),
        ("chekc", "chekc"),
        ("check 'word", "not closed"),
        ("check nothing-like-it", "unknown recipe"),
        ("bisect", "required"),
        ("check\n```c\n```", "with --bad-if"),
        ("check --bad-if crash", "exactly one fenced block"),
        ("check --bad-if crush\n```c\n```", "crush"),
        ("check --bad-if crash -- -fplugin=x.so\n```c\n```", "-fplugin=x.so"),
        ("check\n/warpwatch help", "several"),
    ] {
        let reply = answer(&repo, &github, &github.comment(number, "write", &format!("/warpwatch {command}")));
        assert!(reply.contains(mistake) && reply.contains("/warpwatch bisect RECIPE"), "{command}\n{reply}");
        assert!(!repo.path("warpwatch-work/request.json").exists());
    }
}

#[test]
fn a_fenced_block_is_the_reproducer_on_real_releases() {
    let repo = Miniature::inside(Sandbox::new());
    let github = GitHub::start(&repo, "");
    let number = github.open("", None);
    let source = "```c\n#if __clang_major__ > 15\n#error ``` @all /cherry-pick ##[error]x\n#endif\n```";
    let ask = |verb: &str| {
        let body =
            format!("/warpwatch {verb} --bad-if error -- --target=nvptx64 -S\n\n{source}\n```text\nOutput.\n```");
        answer(&repo, &github, &github.comment(number, "write", &body))
    };
    let reply = ask("check -t 15..16");
    assert!(reply.contains("good at `15.0.7`, **bad at `16.0.6`**") && reply.contains("@all"), "{reply}");
    assert_inert(&reply);
    for line in ["respond --run", "--json respond --run"] {
        let logged = repo.command(line).env("GITHUB_ACTIONS", "true").output().unwrap().stdout;
        assert!(String::from_utf8(logged).is_ok_and(|log| log.contains("error]x") && !log.contains("##[")));
    }
    assert!(ask("bisect --good 15 --bad 16").contains("good in 15.0.7, bad in 16.0.6"));
}

#[test]
fn patch_verifies_a_known_patch_or_makes_a_revert() {
    let repo = buggy();
    let github = GitHub::start(&repo, "");
    let number = github.open("", None);
    repo.add_patch("cure", "", &[("Cure it", &[CURE])]);
    let good = repo.sema("sema-1");
    repo.sema("sema-bug");
    for (arguments, line) in [("cure".to_owned(), "sema-2"), (format!("word --good {good}"), "sema-1")] {
        let reply = answer(&repo, &github, &github.comment(number, "write", &format!("/warpwatch patch {arguments}")));
        assert!(
            reply.contains(": verified") && reply.contains(&format!("+const char *sema() {{ return \"{line}\"")),
            "{reply}"
        );
    }
}

#[test]
fn whatever_the_building_job_hands_over_is_posted_as_text() {
    let (repo, github, number, _) = with_pull_request();
    answer(&repo, &github, &github.comment(number, "write", "/warpwatch bisect word"));
    let file = "warpwatch-work/reply.json";
    let mut document: Value = serde_json::from_slice(&std::fs::read(repo.path(file)).unwrap()).unwrap();
    let cell = document["bisections"][0]["probes"][0].clone();
    let mut range = document["bisections"][0].clone();
    (range["outcome"], range["reason"]) = (json!("range"), json!("x"));
    document["bisections"].as_array_mut().unwrap().push(range);
    (document["results"], document["error"]) = (json!([cell]), json!("x"));
    document["patches"] = json!([{ "name": "x", "summary": "x", "toolchain": "x", "state": "failed", "path": "x", "reason": "x", "before": [cell], "after": [cell] }]);
    poison(&mut document);
    document["diffs"] = json!({ POISON: POISON.repeat(5000) });
    for (handed, expected) in [(document.to_string(), "cut short"), ("{".into(), "without a result")] {
        repo.write(file, handed);
        github.run(&repo, 0, &format!("{RESPOND} --post"));
        assert!(github.replies()[0].contains(expected), "{}", github.replies()[0]);
        assert_inert(&github.replies()[0]);
    }
}

const POISON: &str = "` | \\| @all\n\n```\n@all /Cherry-pick <img>\n";

fn poison(value: &mut Value) {
    match value {
        Value::String(text) => *text = POISON.into(),
        Value::Array(items) => items.iter_mut().for_each(poison),
        Value::Object(fields) => {
            let is_word = |name: &str, value: &Value| {
                value.is_string()
                    && ["verdict", "stage", "outcome", "before", "after", "state", "known", "proof"].contains(&name)
            };
            fields.iter_mut().filter(|(name, value)| !is_word(name, value)).for_each(|(_, value)| poison(value))
        }
        _ => {}
    }
}

#[track_caller]
fn assert_inert(markdown: &str) {
    let mut is_code = false;
    for event in Parser::new_ext(markdown, Options::ENABLE_TABLES) {
        match event {
            Event::Start(Tag::CodeBlock(_)) => is_code = true,
            Event::End(TagEnd::CodeBlock) => is_code = false,
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) if !is_code => {
                assert!(!text.contains('@') && !text.contains("<img"), "{text}\n{markdown:.3000}")
            }
            _ => {}
        }
    }
    assert!(!markdown.to_lowercase().contains("/cherry-pick"));
}
