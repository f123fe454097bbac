//! Writes the recipe of a reading.

use std::path::Path;

use regex::bytes::Regex;
use toml::Value;

use super::Options;
use super::read::Report;
use super::reading::Reading;
use super::sides::{Headers, Language, Step};
use super::symptom::{Basis, Symptom};
use crate::base::{RECIPES, Result, Version, files, quote};
use crate::case::{Case, Condition, Evidence, Stage, Tool, pattern, recipe};

pub const PRELUDE: &str = "prelude.h";
/// What the SDK's headers would have declared.
const KEYWORDS: &str = include_str!("../../../recipes/build/keywords.h");
const STAND_IN: &str =
    concat!(include_str!("../../../recipes/build/keywords.h"), include_str!("../../../recipes/build/prelude.h"));
const FOR_HIPS_SDK: &str = include_str!("../../../recipes/build/corpus/hip/prelude.h");
const OUTPUT: &str = "output";

#[derive(Clone)]
pub struct Draft<'a> {
    pub report: &'a Report,
    pub options: &'a Options,
    pub reading: &'a Reading<'a>,
    pub symptom: Symptom,
    pub seen: Option<Seen>,
}

/// The bug, as a run has shown it.
#[derive(Clone, Default)]
pub struct Seen {
    pub stage: Option<Stage>,
    pub signature: Option<String>,
    pub version: Option<Version>,
}

impl Draft<'_> {
    fn prelude(&self) -> Option<&'static str> {
        match (self.reading.headers, self.reading.language) {
            (Headers::Keywords, _) => Some(KEYWORDS),
            (Headers::Prelude, _) => Some(STAND_IN),
            (Headers::Sdk, Some(Language::Hip)) => Some(FOR_HIPS_SDK),
            _ => None,
        }
    }

    /// Its steps, for inputs in the `folder`.
    pub fn lines(&self, folder: &str) -> Vec<String> {
        let Reading { steps, forced, extension, .. } = self.reading;
        let included = self.prelude().map(|_| PRELUDE).into_iter().chain(forced.iter().map(String::as_str));
        let included = String::from_iter(included.map(|name| format!(" -include {folder}{}", quote(name))));
        let line = |step: &Step| {
            let flags = String::from_iter(step.flags.iter().map(|flag| format!(" {}", quote(flag))));
            let input =
                step.reads.clone().map_or(format!("{included} {folder}input.{extension}"), |file| format!(" {file}"));
            // No tool writes a binary to a terminal, but here its output is a file.
            let is_streamed = !self.symptom.condition.reads_output()
                && matches!(step.tool, Tool::Clang | Tool::Llc | Tool::Opt)
                && !step.has(&["--no-gpu-bundle-output"]);
            let output = step.writes.as_deref().unwrap_or(if is_streamed || step.has(&["-S"]) { "-" } else { OUTPUT });
            let output = if step.has(&["-fsyntax-only"]) { String::new() } else { format!(" -o {output}") };
            format!("{}{flags}{input}{output}", step.tool)
        };
        steps.iter().map(line).collect()
    }

    /// Gives its case.
    pub fn write(&self, folder: &Path) -> Result<Case> {
        let Reading { input, extension, included, headers, .. } = self.reading;
        for (path, header) in included {
            files::write_atomically(&folder.join(path), &header.content)?;
        }
        self.prelude().map_or(Ok(()), |text| files::write_atomically(&folder.join(PRELUDE), text.as_bytes()))?;
        let source = if matches!(headers, Headers::Keywords | Headers::Prelude) {
            &for_prelude(&input.content)
        } else {
            &input.content
        };
        files::write_atomically(&folder.join(format!("input.{extension}")), source)?;
        files::write_atomically(&folder.join(RECIPES.manifest), self.manifest()?.as_bytes())?;
        Ok(recipe::load(folder, &[])?.remove(0))
    }

    fn manifest(&self) -> Result<String> {
        let (Symptom { condition, matching, signal, .. }, question) = (&self.symptom, &self.options.question);
        let (mut good, mut bad) = condition.evidence(matching.as_deref())?;
        let is_the_users = question.bad_if == Some(Condition::Crash);
        // A diagnostic cures a crash of the front end. It may only hide a later one, or show a bad import.
        let is_cured_by_one = |seen: &Seen| is_the_users || seen.stage.is_none_or(|stage| stage == Stage::Frontend);
        good.truncate(if self.seen.as_ref().is_some_and(is_cured_by_one) { usize::MAX } else { 1 });
        if self.symptom.basis == Basis::Segfault && !is_the_users {
            bad.without.extend(pattern("LLVM ERROR|error in backend"));
        }
        let text = |text: &str| Value::from(text).to_string();
        let Seen { signature, version, .. } = self.seen.clone().unwrap_or_default();
        let steps = self.lines("${dir}/");
        let is_inspected = condition.reads_output() && steps.iter().any(|line| line.ends_with(&format!("-o {OUTPUT}")));
        let lines = [
            Some("version = 1".into()),
            Some(format!("summary = {}", text(self.report.title.as_deref().unwrap_or("An imported report")))),
            self.report.address.as_ref().map(|address| format!("report = {}", text(address))),
            Some(format!(
                "\n[target.{}]\n\n[[case]]\nname = \"report\"\nrun = {}",
                self.reading.target,
                Value::from(steps)
            )),
            is_inspected.then(|| format!("inspect = [{}]", text(OUTPUT))),
            question.timeout.map(|time| format!("timeout = {}", time.as_secs_f64().ceil())),
            Some(format!("good = {}\nbad = {}", table(&good), table(&[bad]))),
            (is_the_users && good.len() > 1).then(|| "refusal-is-good = true".into()),
            signal.as_ref().map(|place| format!("signal = {}", text(place))),
            signature.map(|signature| format!("signature = {}", text(&signature))),
            version.map(|version| format!("known = {{ \"{version}\" = \"bad\" }}")),
        ];
        Ok(lines.into_iter().flatten().map(|line| line + "\n").collect())
    }
}

/// The source less the includes that the prelude stands in for.
fn for_prelude(source: &[u8]) -> Vec<u8> {
    let include = Regex::new(
        r#"(?m)^[ \t]*#\s*include\s*[<"]((Inputs/)?cuda|cuda_runtime(_api)?|device_launch_parameters|(hip/)?hip_runtime(_api)?|omp)\.h[>"]"#,
    );
    include.expect("a constant pattern").replace_all(source, b"// $0").into_owned()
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
