//! Scheduled passes and what they post: `restore`, `watch` and `publish`.

use std::process::Stdio;
use std::time::SystemTime;

use serde_json::{Value, json};

use crate::github::{Fault, GitHub, WRITE_TOKEN};
use crate::miniature::{Miniature, SEMA, sema_saying};
use crate::patch::{CURE, buggy};
use crate::sandbox::{Run, Sandbox, each, eventually};

const PUBLISH: &str = "publish --work work";

/// A pass up to its posts, on a runner that remembers nothing.
fn watch(sandbox: &Sandbox, github: &GitHub, code: i32) -> Value {
    for folder in ["work", "warpwatch-out"] {
        let _ = std::fs::remove_dir_all(sandbox.path(folder));
    }
    github.run(sandbox, 0, "restore --work work");
    sandbox.json(code, "watch --work work --generate")
}

/// Gives the posts of a whole pass, without the state.
fn pass(sandbox: &Sandbox, github: &GitHub, code: i32) -> Vec<&'static str> {
    watch(sandbox, github, code);
    github.run(sandbox, 0, PUBLISH);
    github.writes().into_iter().filter(|write| !write.starts_with("git/")).collect()
}

fn watched() -> (Miniature, GitHub) {
    let repo = buggy();
    let github = GitHub::start(&repo, "recipes = ['word']\nfork = 'self'");
    (repo, github)
}

/// Each closure changes the watched branch. Gives the issue and the pull request as they were while open.
fn life_of_a_regression(
    sandbox: &Sandbox,
    github: &GitHub,
    [plant, move_on, fix]: [&dyn Fn() -> String; 3],
) -> [Value; 2] {
    assert_eq!(pass(sandbox, github, 0), [""; 0]);
    move_on();
    let culprit = plant();
    move_on();
    assert_eq!(pass(sandbox, github, 1), ["issues/create", "pulls/create"]);
    let [issue, pull] = [false, true].map(|pulls| github.own(pulls).remove(0));
    assert!(issue["body"].as_str().unwrap().contains(&format!("broke in {culprit}")), "{issue:#}");
    assert!(pull["draft"] == true && pull["body"].as_str().unwrap().contains("| bad | good |"), "{pull:#}");

    watch(sandbox, github, 1);
    assert_eq!((&*github.run(sandbox, 0, PUBLISH).stdout, github.writes()), ("Nothing to post.\n", vec![]));
    move_on();
    assert_eq!(pass(sandbox, github, 1), [""; 0]);

    fix();
    assert_eq!(pass(sandbox, github, 0), ["issues/update", "pulls/update"]);
    assert_eq!([false, true].map(|pulls| github.own(pulls)[0]["state"].clone()), ["closed"; 2]);
    assert_eq!(pass(sandbox, github, 0), [""; 0]);
    [issue, pull]
}

#[test]
fn a_regression_gets_one_issue_and_one_draft_which_close_when_it_is_fixed() {
    let (repo, github) = watched();
    for body in ["One", "Two", "Three"] {
        github.open(body, None);
    }
    repo.sema("sema-1");
    let plant = || {
        repo.sema("sema-bug");
        repo.git("commit --quiet --amend --message 'Fold `it` for @all /cherry-pick (#7)'");
        repo.git("rev-parse HEAD").trim().to_owned()
    };
    let move_on = || repo.commit(&[("llvm/docs/index.txt", &repo.git("rev-parse HEAD"))]);
    let [issue, pull] = life_of_a_regression(&repo, &github, [&plant, &move_on, &|| repo.sema("sema-2")]);
    assert!(issue["body"].as_str().unwrap().contains("`` Fold `it` for @all /cherry\u{2011}pick (#7) ``"), "{issue:#}");
    assert!(!pull["title"].as_str().unwrap().contains(['@', '#']), "{pull:#}");
    let [base, head] = ["base", "head"].map(|side| pull[side]["ref"].as_str().unwrap());
    assert_eq!(repo.git(&format!("show {head}:{SEMA}")), sema_saying("sema-1"));
    assert_eq!(repo.git(&format!("diff --name-only {base} {head}")).lines().count(), 2);
    assert!(!repo.git(&format!("log --format=%B {base}..{head}")).contains(['@', '#']));

    repo.sema("sema-bug-again");
    assert_eq!(pass(&repo, &github, 1), ["issues/update", "pulls/create"]);
    assert_eq!(each(&github.own(false).into(), "state"), ["open"]);
}

#[test]
#[ignore = "scripts/end-to-end.sh runs this, on a repository of LLVM's real source"]
fn a_regression_in_real_llvm_has_the_same_life() {
    let sandbox = Sandbox::new();
    let source = std::env::var("LLVM_REPOSITORY").expect("LLVM_REPOSITORY names the repository");
    std::os::unix::fs::symlink(source, sandbox.path("repo")).unwrap();
    let github = GitHub::start(&sandbox, "recipes = ['cuda-local-statics/dynamic-shared']\nfork = 'self'");
    // This hides the built-in patch, which takes minutes.
    sandbox
        .write("patches/cuda-local-statics/patch.toml", include_str!("../../patches/cuda-builtin-address/patch.toml"));
    sandbox.write("patches/cuda-local-statics/0001.patch", "");
    let change = |call: &str| {
        let helpers = concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/llvm-repository.sh");
        let script = format!("source \"$0\" && repository=repo && {call} && in_repository rev-parse main");
        let output = sandbox.program("bash").args(["-c", &script, helpers]).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    };
    let [plant, move_on, fix] =
        ["plant_regression", "touch_file clang/lib/Sema/Scope.cpp", "fix_regression"].map(|call| move || change(call));
    let [issue, pull] = life_of_a_regression(&sandbox, &github, [&plant, &move_on, &fix]);
    for post in [issue, pull] {
        let body = post["body"].as_str().unwrap();
        assert!(body.contains("overlay"), "{body}");
        println!("{body}");
    }
}

#[test]
fn a_patch_is_carried_along_the_branch_and_its_draft_follows_only_its_changes() {
    let (repo, github) = watched();
    let spaced = |top: &str, word: &str| format!("{top}\n{}", sema_saying(word));
    repo.commit(&[(SEMA, &spaced("// a", "sema-bug"))]);
    repo.add_patch("cure", "", &[("Cure it", &[(SEMA, &spaced("// a", "sema-2"))])]);
    assert_eq!(pass(&repo, &github, 1), ["issues/create", "pulls/create"]);
    repo.commit(&[(SEMA, &spaced("// b", "sema-bug"))]);
    assert_eq!(each(&watch(&repo, &github, 1)["patches"], "state"), ["verified"]);
    assert_eq!(pass(&repo, &github, 1), [""; 0]);

    repo.add_patch("cure", "", &[("Cure it better", &[(SEMA, &spaced("// b", "sema-3"))])]);
    assert_eq!(pass(&repo, &github, 1), ["pulls/update"]);
    assert_eq!(repo.git("log --format=%s main..warpwatch/cure"), "Cure it better\n");

    repo.git("switch --quiet warpwatch/cure");
    let persons = repo.commit(&[]);
    repo.git("switch --quiet main");
    repo.add_patch("cure", "", &[("Cure it again", &[(SEMA, &spaced("// b", "sema-4"))])]);
    assert_eq!((pass(&repo, &github, 1), repo.git("rev-parse warpwatch/cure").trim()), (vec![], &*persons));

    repo.sema("sema-bug-rewritten");
    assert_eq!(pass(&repo, &github, 1), ["issues/create"]);
    assert_eq!(github.own(false)[1]["title"], "The patch cure needs work");
}

/// A pass that has an issue and a pull request to post.
fn ready() -> (Miniature, GitHub) {
    let (repo, github) = watched();
    repo.add_patch("cure", "", &[("Cure it", &[CURE])]);
    watch(&repo, &github, 1);
    (repo, github)
}

#[track_caller]
fn assert_posted_once_then_forget(repo: &Miniature, github: &GitHub) {
    assert_eq!([false, true].map(|pulls| github.own(pulls).len()), [1, 1]);
    assert_eq!(
        repo.git("rev-list --count warpwatch-state") + &repo.git("rev-list --count main..warpwatch/cure"),
        "1\n1\n"
    );
    repo.git("branch --delete --force warpwatch-state warpwatch/cure warpwatch-base/cure");
    github.hub().threads.clear();
    github.writes();
}

#[test]
fn a_kill_or_a_lost_reply_at_any_write_doubles_nothing() {
    let (repo, github) = ready();
    github.run(&repo, 0, PUBLISH);
    let writes = github.writes().len();
    assert_eq!(writes, 9);
    assert_posted_once_then_forget(&repo, &github);
    for write in 0..writes {
        github.hub().faults.push((Err(write), Fault::Stall));
        let mut child = github.command(&repo, PUBLISH).stdout(Stdio::null()).spawn().unwrap();
        eventually("the write is made", || github.hub().stalled.len() > write);
        child.kill().unwrap();
        child.wait().unwrap();
        github.run(&repo, 0, PUBLISH);
        assert_posted_once_then_forget(&repo, &github);

        github.hub().faults.push((Err(write), Fault::Lose));
        github.run(&repo, 0, PUBLISH);
        assert_posted_once_then_forget(&repo, &github);
    }
}

#[test]
fn rate_limits_are_waited_out_and_other_failures_are_reported() {
    let (repo, github) = ready();
    let spent = |seconds: u64| {
        let reset = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs() + seconds;
        Fault::Refuse(403, vec![("x-ratelimit-remaining", "0".into()), ("x-ratelimit-reset", reset.to_string())])
    };
    github.hub().faults = vec![
        (Ok("issues/list-for-repo"), Fault::Refuse(500, vec![])),
        (Ok("issues/create"), Fault::Refuse(429, vec![("retry-after", "1".into())])),
        (Ok("pulls/create"), spent(1)),
    ];
    assert_eq!(github.run(&repo, 0, PUBLISH).stderr.matches("for GitHub's rate limit").count(), 2);
    assert_posted_once_then_forget(&repo, &github);
    for (fault, message) in [
        (spent(3000), "rate limit holds"),
        (Fault::Refuse(403, vec![]), "answered 403"),
        (Fault::Refuse(500, vec![]), "run this again"),
    ] {
        github.hub().faults.push((Ok("issues/create"), fault));
        assert!(github.run(&repo, 3, PUBLISH).stderr.contains(message), "{message}");
        assert_eq!(github.own(false).len(), 0);
    }
    github.run(&repo, 0, PUBLISH);
    assert_posted_once_then_forget(&repo, &github);
}

#[test]
fn only_its_own_posts_are_its_own_and_only_the_configured_place_gets_any() {
    let (repo, github) = ready();
    let dry = github.run(&repo, 0, &format!("{PUBLISH} --dry-run")).stdout;
    assert!(dry.contains("Would open a draft pull request for cure") && github.writes().is_empty(), "{dry}");
    let marker = dry.lines().find_map(|line| line.strip_prefix("  | ")).unwrap();
    github.open(marker, None);
    github.run(&repo, 0, PUBLISH);
    github.hub().threads[1]["state"] = json!("closed");
    assert_eq!(github.run(&repo, 0, PUBLISH).stdout, "Nothing to post.\n");
    assert_posted_once_then_forget(&repo, &github);

    let commits = std::fs::read_to_string(repo.path("warpwatch-out/commits.json")).unwrap();
    repo.write("warpwatch-out/commits.json", commits.replace(SEMA, ".github/workflows/x.yml"));
    assert!(github.run(&repo, 0, PUBLISH).stderr.contains("does not change .github") && github.own(true).is_empty());
    github.hub().threads.clear();
    github.hub().author = Some("app[bot]");
    assert!(github.run(&repo, 2, PUBLISH).stderr.contains("login = \"app[bot]\""));

    github.writes();
    for (settings, cause) in [
        ("", "nothing says where"),
        ("post-to = 'LLVM/llvm-project'", "never posts"),
        ("post-to = 'llvm/former-name'", "never posts"),
        ("post-to = 'self'\nfork = 'llvm/llvm-project'", "never posts"),
        ("post-to = 'a/../b'", "OWNER/NAME"),
    ] {
        repo.write("warpwatch.toml", format!("version = 1\n[bot]\n{settings}"));
        assert!(github.run(&repo, 2, PUBLISH).stderr.contains(cause), "{settings}");
    }
    assert_eq!(github.writes(), [""; 0]);
}

#[test]
fn a_pass_that_is_stopped_goes_on_in_the_next_run_though_the_head_has_moved() {
    let repo = Miniature::new();
    repo.add_recipe();
    let github = GitHub::start(&repo, "recipes = ['word']");
    pass(&repo, &github, 0);
    let commits =
        Vec::from_iter((2..14).map(|number| {
            repo.sema(&if number < 6 { format!("sema-{number}") } else { format!("sema-bug-{number}") })
        }));
    let mut child = repo.command("watch --work work").stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let probed = || {
        let files = std::fs::read_dir(repo.path("work")).unwrap().flatten();
        let mut states = files.filter(|file| file.file_name().to_string_lossy().starts_with("state-"));
        states.any(|file| std::fs::read_to_string(file.path()).unwrap().matches("\"verdict\"").count() > 2)
    };
    eventually("the search is under way", probed);
    child.kill().unwrap();
    child.wait().unwrap();
    github.run(&repo, 0, PUBLISH);
    assert!(github.own(false)[0]["body"].as_str().unwrap().contains("No search has found"));
    assert!(repo.git("ls-tree --name-only warpwatch-state").contains("state-"));

    repo.sema("sema-99");
    assert_eq!(each(&watch(&repo, &github, 1)["results"], "toolchain"), [&commits[11]]);
    github.run(&repo, 0, PUBLISH);
    assert!(matches!(&github.own(false)[..], [issue] if issue["body"].as_str().unwrap().contains(&commits[4])));
    assert_eq!(repo.git("ls-tree --name-only warpwatch-state"), "watch.json\n");
}

#[test]
fn nothing_is_opened_or_closed_on_evidence_that_does_not_show_it() {
    let (repo, github) = watched();
    let recipe = std::fs::read_to_string(repo.path("recipes/word/recipe.toml")).unwrap() + "\nknown = { 0 = 'bad' }";
    repo.write("recipes/word/recipe.toml", &recipe);
    repo.commit(&[(
        "cmake/Modules/LLVMVersion.cmake",
        &["MAJOR 5", "MINOR 0", "PATCH 0"].map(|part| format!("set(LLVM_VERSION_{part})\n")).concat(),
    )]);
    assert_eq!(pass(&repo, &github, 0), [""; 0]);
    repo.sema("sema-1");
    pass(&repo, &github, 0);
    assert!(repo.program("sh").args(["-c", "mkdir old && cp -r work warpwatch-out old"]).status().unwrap().success());
    repo.sema("sema-bug");
    assert_eq!(pass(&repo, &github, 1), ["issues/create", "pulls/create"]);

    assert!(github.run(&repo, 2, "publish old/warpwatch-out --work old/work").stderr.contains("stale"));
    repo.write("recipes/word/edited", "");
    assert!(!pass(&repo, &github, 1).contains(&"pulls/update") && github.own(false)[0]["state"] == "open");
    repo.add_patch("cure", "", &[("Cure it", &[CURE])]);
    repo.sema("\"");
    assert_eq!(pass(&repo, &github, 1), [""; 0]);
}

#[test]
fn a_revert_stays_open_while_any_case_of_its_culprit_is_bad() {
    let (repo, github) = watched();
    let recipe = std::fs::read_to_string(repo.path("recipes/word/recipe.toml")).unwrap();
    let other = recipe[recipe.find("[[case]]").unwrap()..].replace("\"sema\"", "\"more\"").replace("sema-", "more-");
    repo.write("recipes/word/recipe.toml", format!("{recipe}\n{other}"));
    let more = |word| ("llvm/lib/CodeGen.cpp", format!("const char *codegen() {{ return \"more-{word}\"; }}\n"));
    for (word, code) in [("1", 0), ("bug", 1)] {
        repo.commit(&[(SEMA, &sema_saying(&format!("sema-{word}"))), (more(word).0, &more(word).1)]);
        pass(&repo, &github, code);
    }
    repo.sema("sema-1");
    pass(&repo, &github, 1);
    assert_eq!([false, true].map(|pulls| each(&github.own(pulls).into(), "state").join(" ")), ["open closed", "open"]);
}

#[test]
fn a_file_too_large_for_one_request_goes_as_a_blob() {
    let (repo, github) = watched();
    let large = "a line of a generated test\n".repeat(100_000);
    repo.commit(&[("llvm/docs/large.txt", &large)]);
    let changed = large + "one more\n";
    repo.add_patch("cure", "", &[("Cure it", &[CURE, ("llvm/docs/large.txt", &changed)])]);
    assert_eq!(pass(&repo, &github, 1), ["issues/create", "pulls/create"]);
    assert!(repo.git("show warpwatch/cure:llvm/docs/large.txt") == changed);
}

#[test]
fn no_issue_is_opened_twice_for_a_note_above_it_or_an_account_in_doubt() {
    let (repo, github) = ready();
    github.run(&repo, 0, PUBLISH);
    let body = format!("I am on it.\r\n\r\n{}", github.own(false)[0]["body"].as_str().unwrap());
    github.hub().threads[0]["body"] = json!(body);
    assert_eq!(github.run(&repo, 0, PUBLISH).stdout, "Nothing to post.\n");
    github.writes();
    for (author, token) in [("app[bot]", WRITE_TOKEN), ("someone", "ghp_personal")] {
        github.hub().threads[0]["user"]["login"] = json!(author);
        let run = Run::from(github.command(&repo, "publish").env("GITHUB_TOKEN", token).output().unwrap());
        assert!(run.code == 2 && run.stderr.contains(&format!("login = \"{author}\"")), "{}", run.stderr);
    }
    assert_eq!(github.writes(), [""; 0]);

    github.hub().threads[0]["user"]["login"] = json!("github-actions[bot]");
    repo.sema("sema-3");
    pass(&repo, &github, 0);
    assert!(github.own(false)[0]["body"].as_str().unwrap().starts_with("I am on it.\r\n\r\n<!-- warpwatch"));
    assert_eq!(github.own(false)[0]["state"], "closed");
}
