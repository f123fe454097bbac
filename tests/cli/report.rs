//! `report`.

use serde_json::{Value, json};

use crate::browser::seen_in;
use crate::miniature::Miniature;
use crate::patch::buggy;
use crate::sandbox::Sandbox;

const TITLE: &str = "</pre><script>document.title='ran'</script> & \u{1b}[1m";

/// A pass with a regression, its search and its revert.
fn reported() -> (Miniature, Value) {
    let repo = buggy();
    repo.sema("sema-1");
    repo.json(0, "watch word --repo repo --work work");
    repo.sema("sema-2");
    repo.sema("sema-bug");
    repo.git(&format!("commit --quiet --amend --message {}", shlex::try_quote(TITLE).unwrap()));
    repo.commit(&[("llvm/lib/Other.h", "")]);
    let pass = repo.json(1, "watch word --repo repo --work work --generate");
    repo.json(0, "report");
    (repo, pass)
}

#[test]
#[ignore = "needs chromium on PATH; .ci/run runs it"]
fn the_page_and_the_junit_file_read_well_in_a_browser() {
    let (repo, pass) = reported();
    let seen = seen_in(&repo, "warpwatch-out");
    let expected = json!({
        "verdicts": ["bad!"],
        "bars": pass["bisections"][0]["probes"].as_array().unwrap().len(),
        "barsInOrder": true,
        "culprit": format!("{:.12} culprit", pass["bisections"][0]["culprit"].as_str().unwrap()),
        "removed": ["-const char *sema() { return \"sema-bug\"; }"],
        "foreign": 0,
        "scripts": 0,
        "overflows": false,
        "isDark": [false, true],
        "faintText": [],
        "junit": { "errors": 0, "cases": 2, "failures": 1 },
    });
    expected.as_object().unwrap().iter().for_each(|(name, value)| assert_eq!(&seen[name], value, "{name}"));
    assert!(seen["text"].as_str().unwrap().contains("<script>document.title"));
}

#[test]
fn a_report_is_made_from_the_json_of_any_command_with_results() {
    let (repo, pass) = reported();
    let read = |name: &str| std::fs::read_to_string(repo.path(name)).unwrap();
    let page = read("warpwatch-out/report.html");
    assert!(page.contains("&lt;script&gt;") && !page.contains("<script") && !page.contains('\u{1b}'));
    assert!(read("warpwatch-out/junit.xml").contains(r#"<testsuite name="cases" tests="1" failures="1" skipped="0">"#));

    let culprit = pass["bisections"][0]["culprit"].as_str().unwrap();
    repo.write(
        "found.json",
        format!("\u{feff}{}", repo.json(0, "bisect word --repo repo --good HEAD~3")).replace('\n', "\r\n"),
    );
    assert!(
        repo.command("report found.json --out pages").env("GITHUB_STEP_SUMMARY", "summary").status().unwrap().success()
    );
    assert!(read("pages/report.html").contains(culprit) && read("summary").contains(culprit));
}

#[test]
fn other_files_are_refused() {
    let sandbox = Sandbox::with_empty_store();
    sandbox.fails(2, "report", "warpwatch-out");
    for (content, cause) in [("{}", "no schema"), ("[", "is not the JSON"), (r#"{"schema": 2}"#, "upgrade")] {
        sandbox.write("a.json", content);
        sandbox.fails(2, "report a.json", cause);
    }
}
