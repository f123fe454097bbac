//! The layers of `src/`.

use std::path::Path;

use regex::Regex;

/// From the bottom up.
const LAYERS: [&str; 16] = [
    "base",
    "case",
    "toolchain",
    "history",
    "tree",
    "build",
    "run",
    "lab",
    "sweep",
    "bisect",
    "fix",
    "jobs",
    "report",
    "bot",
    "cli",
    "parsers",
];

/// What is wrong with a file, given its path under `src/`.
fn faults(path: &str, text: &str) -> Vec<String> {
    let modules = Vec::from_iter(path.trim_end_matches(".rs").split('/').filter(|name| *name != "mod"));
    let level = |name: &str| LAYERS.iter().position(|layer| *layer == name);
    let Some(own) = level(modules[0]) else { return vec![format!("{path} is in no layer")] };
    // Only a module of tests, at the end of its file, is a level deeper.
    let (code, tests) = text.split_at(text.find("\nmod tests {").unwrap_or(text.len()));
    let (inner, mut faults) = (Regex::new(r"::(\{[^}]*\}|\w+)").unwrap(), Vec::new());
    for (text, depth) in [(code, modules.len()), (tests, modules.len() + 1)] {
        let from_the_root = Regex::new(&format!(r"\b(?:crate::|(?:super::){{{depth}}})(\{{[^;]*|\w+)")).unwrap();
        for named in from_the_root.captures_iter(text).map(|found| found.get(1).unwrap().as_str()) {
            let outermost = inner.replace_all(named, "");
            let above = outermost.split(|c: char| !c.is_alphabetic()).filter(|name| level(name) > Some(own));
            faults.extend(above.map(|name| format!("{path} uses {name}, which is above it")));
        }
    }
    if !["build", "lab"].contains(&modules[0]) && Regex::new(r"\bbuild::(\{[^}]*)?\bbuild\b").unwrap().is_match(text) {
        faults.push(format!("{path} starts a build, which is for `lab` to do"));
    }
    faults
}

#[test]
fn no_module_uses_one_above_it() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut found = Vec::new();
    for file in walkdir::WalkDir::new(&source).into_iter().map(|file| file.unwrap().into_path()) {
        let path = file.strip_prefix(&source).unwrap().to_str().unwrap();
        if path.ends_with(".rs") && !["lib.rs", "main.rs"].contains(&path) {
            found.extend(faults(path, &std::fs::read_to_string(&file).unwrap()));
        }
    }
    assert_eq!(found, [""; 0]);
}

#[test]
fn each_way_to_reach_up_is_seen() {
    for text in
        ["use crate::lab::Lab;", "use crate::{base::{a, b}, fix};", "super::super::cli::run()", "build::build(cx)"]
    {
        assert_eq!(faults("run/steps.rs", text).len(), 1, "{text}");
    }
    assert_eq!(faults("run/steps.rs", "use crate::{base::report, tree};\nuse super::lab;"), [""; 0]);
    assert_eq!(faults("new.rs", "").len(), 1);
}
