//! Makes a case of a lit test. lit runs it; its RUN lines are read here only to learn what it needs.

use std::path::Path;
use std::time::Duration;

use super::target::{backends_for, targets_in};
use super::{Case, Needs, Step, Tool, Word, loose};
use crate::base::{RECIPES, Result, digest, regex};

/// `None` if the file has no RUN line.
pub fn case(name: &str, timeout: Option<Duration>) -> Result<Option<Case>> {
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
    let directive = regex(r"(?:RUN|DEFINE):(.*)");
    let joined: String = directive.captures_iter(text).map(|found| format!("{}\n", found[1].trim())).collect();
    joined.replace("\\\n", " ").lines().map(str::to_owned).collect()
}

fn compiler_in(command: &str) -> Option<(Tool, Vec<String>)> {
    let mut words = command.split_whitespace();
    let tool_of =
        |word: &str| Tool::named(word).or((word.starts_with("%clang") || word == "clang++").then_some(Tool::Clang));
    let tool = words.by_ref().find_map(tool_of)?;
    Some((tool, words.map(str::to_owned).collect()))
}

/// Whether a subject is meant as a file, and not as a recipe.
pub fn is_file(name: &str) -> bool {
    Path::new(name).is_file() && !Path::new(name).ends_with(RECIPES.manifest)
}
