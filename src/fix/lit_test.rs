//! Writes a lit test from a case, and from what a compiler with the bug and one without it say.

use std::collections::BTreeMap;
use std::path::Path;

use regex::Regex;

use crate::base::{quote, regex};
use crate::case::{Backend, Case, Ending, Step, Tool, Word};
use crate::run::Ran;

/// The languages in which lit takes a file for a test, each with its comment.
const COMMENTS: [(&str, &str); 7] =
    [("c", "//"), ("cpp", "//"), ("cu", "//"), ("hip", "//"), ("cl", "//"), ("ll", ";"), ("mir", "#")];
/// What the driver says of a crash, after which it exits as it does on any error.
const CRASH_SIGNS: [&str; 2] = ["Stack dump:", "error in backend"];
const SECONDS_FOR_A_HANG: u32 = 60;

pub struct Draft<'a> {
    pub case: &'a Case,
    /// Without an extension.
    pub name: &'a str,
    pub remark: &'a str,
    pub bad: &'a Ran,
    pub good: &'a Ran,
}

impl Draft<'_> {
    /// The test's name in its folder, and that and any inputs with their text; or why there can be none.
    pub fn files(&self) -> Result<(String, BTreeMap<String, String>), String> {
        let mut inputs = self.inputs()?;
        let extension = |name: &str| Path::new(name).extension().unwrap_or_default().display().to_string();
        let first = self.case.named_inputs().next();
        let language = COMMENTS.into_iter().find(|(known, _)| *known == first.map_or("c".into(), extension));
        let (suffix, comment) = language.unwrap_or(("test", "#"));
        let own = first.filter(|_| language.is_some());
        let source = own.and_then(|own| inputs.remove(own)).unwrap_or_default();

        let targets = self.case.needs.backends.iter().filter(|backend| Backend::GPUS.contains(backend));
        let features =
            Vec::from_iter(targets.map(|backend| format!("{}-registered-target", backend.name().to_lowercase())));
        let mut lines = Vec::from_iter((!features.is_empty()).then(|| format!("REQUIRES: {}", features.join(", "))));
        let checks = self.checks();
        lines.extend(self.commands(own, !inputs.is_empty(), &checks).iter().map(|command| format!("RUN: {command}")));
        // The reproducer may have been a test itself.
        lines.extend(
            ["RUN:", "REQUIRES:", "XFAIL:", "UNSUPPORTED:"].iter().any(|it| source.contains(it)).then(|| "END.".into()),
        );
        lines.extend([String::new(), self.remark.into()].into_iter().take(1 + usize::from(!self.remark.is_empty())));
        lines.extend(
            checks
                .iter()
                .flat_map(|(directive, texts)| texts.iter().map(move |text| format!("{directive}{{LITERAL}}: {text}"))),
        );
        let heading: String =
            lines.iter().map(|line| format!("{}\n", format!("{comment} {line}").trim_end())).collect();

        let test = format!("{}.{suffix}", self.name);
        let mut files =
            BTreeMap::from_iter(inputs.into_iter().map(|(name, text)| (format!("Inputs/{}/{name}", self.name), text)));
        files.insert(test.clone(), format!("{heading}\n{source}").trim_end().to_owned());
        Ok((test, files))
    }

    fn inputs(&self) -> Result<BTreeMap<String, String>, String> {
        let text = |(name, bytes): (String, Vec<u8>)| match String::from_utf8(bytes) {
            Ok(text) => Ok((name, text.trim_start_matches('\u{feff}').to_owned())),
            Err(_) => Err(format!("{name} is not UTF-8 text, so no test can hold it")),
        };
        self.case.sources().map_err(|error| error.to_string())?.into_iter().map(text).collect()
    }

    /// The lines that the output must have and must not have, as the two compilers wrote them.
    fn checks(&self) -> Vec<(&'static str, Vec<String>)> {
        let evidence = self.case.good.iter().find(|evidence| evidence.fits(self.good.ending(), &self.good.text));
        let found = |patterns: &mut dyn Iterator<Item = &Regex>, text: &str| -> Vec<String> {
            patterns.flat_map(|pattern| matched_lines(pattern, text)).collect()
        };
        let mut wanted = found(&mut evidence.iter().flat_map(|evidence| &evidence.matching), &self.good.text);
        let mut unwanted = found(&mut evidence.iter().flat_map(|evidence| &evidence.without), &self.bad.text);
        if self.good.ending() == self.bad.ending() {
            unwanted.extend(found(&mut self.case.bad.matching.iter(), &self.bad.text));
        }
        if self.good.ending() == Some(Ending::Error) {
            let message = self.good.text.lines().find_map(|line| Some(line[line.find("error: ")?..].to_owned()));
            wanted.extend(message.filter(|_| wanted.is_empty()));
            unwanted.extend(CRASH_SIGNS.into_iter().filter(|sign| self.bad.text.contains(sign)).map(str::to_owned));
        }
        unwanted.retain(|line| !self.good.text.contains(line));
        unwanted.dedup();
        [("FIXED-DAG", wanted), ("BROKEN-NOT", unwanted)].into_iter().filter(|(_, lines)| !lines.is_empty()).collect()
    }

    fn commands(&self, own: Option<&str>, has_inputs: bool, checks: &[(&str, Vec<String>)]) -> Vec<String> {
        let steps = &self.case.steps;
        let in_a_folder = steps.len() > 1 || !self.case.inspect.is_empty();
        let mut commands = Vec::from_iter(in_a_folder.then(|| "rm -rf %t.dir && mkdir %t.dir && cd %t.dir".to_owned()));
        for (index, step) in steps.iter().enumerate() {
            let fails = index + 1 == steps.len() && self.good.ending() != Some(Ending::Success);
            let limit = (self.case.bad.ending == Ending::Timeout).then(|| format!("timeout {SECONDS_FOR_A_HANG} "));
            let (not, append) = (if fails { "not " } else { "" }, if index == 0 { ">" } else { ">>" });
            let command = self.command(step, own, has_inputs);
            commands.push(format!("{not}{}{command} {append} %t 2>&1", limit.unwrap_or_default()));
        }
        // Not every release writes each of these files.
        commands.extend(self.case.inspect.iter().map(|file| format!("touch {0} && cat {0} >> %t", literal(file))));
        let prefixes = checks.iter().filter_map(|(directive, _)| directive.split('-').next());
        commands.extend(prefixes.map(|prefix| format!("FileCheck %s --check-prefix={prefix} --allow-empty < %t")));
        commands
    }

    fn command(&self, step: &Step, own: Option<&str>, has_inputs: bool) -> String {
        let folder = format!("%S/Inputs/{}", self.name);
        let word = |word: &Word| match word {
            Word::Text(text) => literal(text),
            Word::InFolder(..) if own.is_some() && word.input() == own => "%s".into(),
            Word::InFolder(before, after) => format!("{}{folder}{}", literal(before), literal(after)),
            Word::Output => "-".into(),
        };
        let mut words = Vec::from_iter(step.words.iter().map(word));
        let program = match step.tool {
            Tool::Clang if words.first().is_some_and(|first| first == "-cc1") => {
                format!("%clang_{}", &words.remove(0)[1..])
            }
            Tool::Clang => "%clang".into(),
            tool => tool.name().into(),
        };
        words.extend((step.tool == Tool::Clang && has_inputs).then(|| format!("-iquote {folder}")));
        words.iter().fold(program, |line, word| format!("{line} {word}"))
    }
}

/// A word that neither lit nor its shell changes.
fn literal(text: &str) -> String {
    if text.is_empty() { String::new() } else { quote(text).replace('%', "%%") }
}

/// What a pattern matches. Of a diagnostic that is the whole message, without the place, which the test moves.
fn matched_lines(pattern: &Regex, text: &str) -> Vec<String> {
    let Some(found) = pattern.find(text) else { return Vec::new() };
    let diagnostic = regex(r"^.*?: ((?:fatal error|error|warning|note|remark): .*)");
    let start = text[..found.start()].rfind('\n').map_or(0, |end| end + 1);
    let shown =
        found.as_str().lines().zip(text[start..].lines()).map(|(part, line)| {
            diagnostic.captures(line).map_or(part.trim().to_owned(), |message| message[1].to_owned())
        });
    shown.filter(|line| !line.is_empty()).collect()
}

#[test]
fn a_check_names_no_file_or_line() {
    let lines = |pattern, text| matched_lines(&crate::case::pattern(pattern).unwrap(), text);
    assert_eq!(lines(r"a\.cu:\d+:.*initializ", "x\na.cu:2:1: error: initialization\n"), ["error: initialization"]);
    assert_eq!(lines(r"call\s+sin", "  call\n  sin, 1\n"), ["call", "sin"]);
}
