//! Makes a case of a lit test. lit runs it; its RUN lines are read here only to learn what it needs.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::target::{backends_for, targets_in};
use super::{Case, Needs, Step, Tool, Word, loose};
use crate::base::{RECIPES, Result, digest, files, patterns, quote};

patterns! {
    DIRECTIVE = r"(?:RUN|DEFINE):(.*)";
    /// In a folder: what tests read, lit's own files, and what an editor or a merge leaves.
    NO_TEST = r"(^|/)(Inputs/|Output/|lit\.|\.)|(~|\.(h|inc|def|md|rst|txt|in|diff|patch|orig|rej|bc|o|a|so))$";
}

/// Those of a file or a folder.
pub fn cases(name: &str, timeout: Option<Duration>) -> Result<Vec<Case>> {
    if !may_hold_tests(name) {
        return Ok(Vec::new());
    }
    let inside = files::under(Path::new(name))?.into_iter().filter(|file| !NO_TEST.is_match(&file.to_string_lossy()));
    let paths = inside.map(|file| Path::new(name).join(file)).chain([name.into()]).filter(|path| path.is_file());
    let has_run_lines = |path: &PathBuf| {
        path == Path::new(name) || std::fs::read(path).is_ok_and(|text| memchr::memmem::find(&text, b"RUN:").is_some())
    };
    paths.filter(has_run_lines).filter_map(|path| case(&path.to_string_lossy(), timeout).transpose()).collect()
}

/// `None` if the file has no RUN line.
fn case(name: &str, timeout: Option<Duration>) -> Result<Option<Case>> {
    let path = std::path::absolute(name)?;
    let Some(file) = path.file_name() else { return Ok(None) };
    let text = loose::text(&path, loose::is_ir(&path))?;
    let lines = run_lines(&text);
    if lines.is_empty() {
        return Ok(None);
    }
    let stated = [format!(".{}", path.extension().unwrap_or_default().display()), loose::target_lines(&path)?];
    let (mut steps, mut needs, mut targets) = (Vec::new(), Needs::default(), Vec::new());
    for (tool, words) in lines.iter().flat_map(|line| line.split(['|', '&', ';'])).filter_map(compiler_in) {
        let clues = [&words[..], &stated].concat();
        let aimed = targets_in(&clues);
        needs = needs.and(Needs::new([tool], backends_for(tool, &clues, &aimed)));
        targets.extend(aimed);
        let input = || Word::InFolder(String::new(), format!("/{}", file.display()));
        let words = words.into_iter().map(|word| if word == "%s" { input() } else { Word::Text(word) });
        steps.push(Step { tool, words: words.collect() });
    }
    let digest = digest::of_bytes(text.as_bytes());
    Ok(Some(Case { is_lit_test: true, digest, ..Case::of_file(name, &targets, steps, needs, timeout)? }))
}

/// With their continuations joined. What a test defines counts too, since a RUN line may expand to it.
pub fn run_lines(text: &str) -> Vec<String> {
    let joined: String = DIRECTIVE.captures_iter(text).map(|found| format!("{}\n", found[1].trim())).collect();
    joined.replace("\\\n", " ").lines().map(str::to_owned).collect()
}

fn tool_of(word: &str) -> Option<Tool> {
    Tool::named(word).or((word.starts_with("%clang") || word == "clang++").then_some(Tool::Clang))
}

fn compiler_in(command: &str) -> Option<(Tool, Vec<String>)> {
    let mut words = command.split_whitespace();
    let tool = words.by_ref().find_map(tool_of)?;
    Some((tool, words.map(str::to_owned).collect()))
}

/// Whether a subject is a file or a folder, and no recipe.
pub fn may_hold_tests(name: &str) -> bool {
    let path = Path::new(name);
    path.exists() && !path.ends_with(RECIPES.manifest) && !path.join(RECIPES.manifest).exists()
}

/// Each compiler's command that reads the test itself, as the tool and the flags of a loose file.
pub fn commands(text: &str) -> Vec<(Tool, Vec<String>)> {
    let command = |line: &str| {
        let words = shlex::split(&line.replace("2>&1", "").replace("<%s", "%s"))?;
        let stage = words.split(|word| ["|", "&&", ";"].contains(&&**word)).find(|it| it.contains(&"%s".into()))?;
        let (at, tool) = stage.iter().enumerate().find_map(|(at, word)| Some((at, tool_of(word)?)))?;
        let mut flags = Vec::from_iter((stage[at] == "%clang_cc1").then(|| "-cc1".to_owned()));
        let mut words = stage[at + 1..].iter();
        while let Some(word) = words.next() {
            match &**word {
                "-o" | ">" | "2>" => drop(words.next()),
                "<" | "%s" | "-o-" => {}
                _ if word.starts_with('>') || word.starts_with("2>") => {}
                _ if word.contains('%') => return None,
                _ => flags.push(word.clone()),
            }
        }
        Some((tool, flags))
    };
    run_lines(text).iter().filter_map(|line| command(line)).collect()
}

/// The one that runs a loose file's case, as a line of that file.
pub fn run_line(case: &Case) -> String {
    let (step, comment) = (&case.steps[0], if case.reads_as_ir(&case.inputs[0]) { ";" } else { "//" });
    let words = Vec::from_iter(step.flags().map(quote)).join(" ");
    let command = format!("{}{} {words}", if step.tool == Tool::Clang { "%" } else { "" }, step.tool);
    format!("{comment} RUN: {} %s -o /dev/null\n\n", command.replace("%clang -cc1", "%clang_cc1"))
}

#[test]
fn a_run_line_gives_the_flags_of_a_loose_file() {
    let text = "; RUN: not llc < %s -mtriple nvptx64 \\\n; RUN: -o - 2>&1 | FileCheck %s\n; RUN: llc %t.ll\n\
                ; RUN: opt -passes='default<O2>' %s > %t\n; RUN: %clang_cc1 -I %S %s\n; RUN: %clang_cc1 %s";
    let lines = Vec::from_iter(commands(text).iter().map(|(tool, flags)| format!("{tool} {}", flags.join(" "))));
    assert_eq!(lines, ["llc -mtriple nvptx64", "opt -passes=default<O2>", "clang -cc1"]);
}
