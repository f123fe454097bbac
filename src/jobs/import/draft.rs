//! Writes the recipe of a report.

use std::path::Path;

use toml::Value;

use super::Report;
use super::command::Command;
use super::sdk::{self, PRELUDE};
use crate::base::{RECIPES, Result, Version, bad_input, files};
use crate::case::{Cell, Condition, Evidence, Target, Verdict};

#[derive(Clone)]
pub struct Draft<'a> {
    pub report: &'a Report,
    pub command: Command,
    pub has_prelude: bool,
    pub target: Target,
    pub condition: Condition,
    pub matching: Option<String>,
    pub timeout: Option<std::time::Duration>,
}

impl Draft<'_> {
    /// `seen` is what a run of it gave, on which version.
    pub fn write(&self, folder: &Path, seen: Option<(&Cell, Option<Version>)>) -> Result<()> {
        let Report { title, address, extension, source, headers, forced, .. } = self.report;
        let input = format!("input.{extension}");
        let prelude = self.has_prelude.then(|| (PRELUDE.0.to_owned(), PRELUDE.1.to_owned()));
        for (name, text) in headers.iter().chain(&prelude) {
            files::write_atomically(&folder.join(name), text.as_bytes())?;
        }
        let source = if self.has_prelude { &sdk::for_prelude(source) } else { source };
        files::write_atomically(&folder.join(&input), source)?;
        let command = self.command.to_string();
        if command.contains("${") || self.command.flags.iter().any(|flag| flag.starts_with('$') || flag.contains("=$"))
        {
            bad_input!("the command uses a shell variable: {command}; give the flags after --");
        }
        let included = prelude.iter().map(|(name, _)| name).chain(forced);
        let included = String::from_iter(included.map(|name| format!(" -include ${{dir}}/{name}")));
        let output = if self.command.has(&["-fsyntax-only"]) { "" } else { " -o -" };
        // No tool writes a binary to a terminal, but here its output is a file.
        let line = format!("{command}{included} ${{dir}}/{input}{output}");
        let (mut good, bad) = self.condition.evidence(self.matching.as_deref())?;
        let seen = seen.filter(|(cell, _)| cell.seen.verdict == Verdict::Bad);
        // Until a crash has been seen, a diagnostic may show a bad import as well as a fix.
        if seen.is_none() {
            good.truncate(1);
        }
        let text = |text: &str| Value::from(text).to_string();
        let lines = [
            Some("version = 1".into()),
            Some(format!("summary = {}", text(title.as_deref().unwrap_or("An imported report")))),
            address.as_ref().map(|address| format!("report = {}", text(address))),
            Some(format!("\n[target.{}]\n\n[[case]]\nname = \"report\"\nrun = [{}]", self.target, text(&line))),
            self.timeout.map(|time| format!("timeout = {}", time.as_secs_f64().ceil())),
            Some(format!("good = {}\nbad = {}", table(&good), table(&[bad]))),
            seen.and_then(|(cell, _)| Some(format!("signature = {}", text(cell.seen.signature.as_ref()?)))),
            seen.and_then(|(_, version)| Some(format!("known = {{ \"{}\" = \"bad\" }}", version?))),
        ];
        let recipe: String = lines.into_iter().flatten().map(|line| line + "\n").collect();
        files::write_atomically(&folder.join(RECIPES.manifest), recipe.as_bytes())
    }
}

/// A second piece of evidence differs only in its ending.
fn table(evidence: &[Evidence]) -> String {
    let endings =
        ["result", "or"].iter().zip(evidence).map(|(key, it)| format!("{key} = {}", serde_json::json!(it.ending)));
    let lists = [("matching", &evidence[0].matching), ("without", &evidence[0].without)].into_iter();
    let lists = lists.filter(|(_, patterns)| !patterns.is_empty()).map(|(key, patterns)| {
        format!("{key} = {}", Value::from(Vec::from_iter(patterns.iter().map(|pattern| pattern.as_str()))))
    });
    format!("{{ {} }}", Vec::from_iter(endings.chain(lists)).join(", "))
}
