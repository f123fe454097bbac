//! Reads what LLVM prints of its passes, and takes the input to one of them.

use super::{Alone, Runner, Whereabouts};
use crate::base::{Result, patterns};
use crate::case::{Stage, Tool};

patterns! {
    OPTIONAL = r"(?m)^BISECT: running pass \((\d+)\) (.*?) on ";
    /// With a title, and from the older pass manager an option's name.
    HEADING = r"(?m)^[#; ]*\*\*\* IR Dump (?:Before|After) (.*?)(?: \(([\w-]+)\)| on .*) \*\*\*(?::| \(function: .*\))?$";
    BROKEN = r#"(?m)^# After (.*)\n(?s:.*?)\*\*\* Bad machine code|found after pass "(.*?)""#;
    RUNNING = r#"Running pass (?:'([^'\n]+)'|"([^"\n(]+)") on"#;
    AFTER_A_DUMP = r"(?m)^(BISECT: |[#; ]*\*\*\* IR Dump |PLEASE submit|Stack dump|LLVM ERROR|\S*error: )";
    FOR_THE_TARGET = r"^--?(mtriple|march|mcpu|mattr)=";
}

/// Which run of a pass is meant.
#[derive(Clone, Copy)]
pub(super) enum Which {
    /// By `-opt-bisect-limit`, from 1.
    Numbered(usize),
    /// By its place among those of its name in the code generator, from 0.
    Instance(usize),
    Last,
}

fn either(found: regex::Captures) -> Option<String> {
    Some(found.get(1).or(found.get(2))?.as_str().into())
}

pub fn broken_after(said: &str) -> Option<String> {
    either(BROKEN.captures(said)?)
}

pub fn running(said: &str) -> Option<String> {
    RUNNING.captures_iter(said).filter_map(either).filter(|title| !title.contains("Pass Manager")).last()
}

/// In their order. A second compiler, such as the host's, would start again from 1.
pub fn optional_passes(said: &str) -> Vec<String> {
    let numbered = OPTIONAL.captures_iter(said).zip(1..).take_while(|(found, number)| found[1].parse() == Ok(*number));
    numbered.map(|(found, _)| found[2].to_owned()).collect()
}

impl Runner<'_> {
    /// Each pass of the code generator's, by its title and its option's name.
    pub(super) fn pipeline(&self) -> Result<Vec<(String, String)>> {
        let said = self.run(&["-print-before-all"])?.text;
        Ok(HEADING
            .captures_iter(&said)
            .filter_map(|found| Some((found[1].into(), found.get(2)?.as_str().into())))
            .collect())
    }

    /// The option's name of each pass of the code generator's, as often as it is run on a function.
    pub(super) fn scheduled(&self) -> Result<Vec<String>> {
        let said = self.run(&["-debug-pass=Arguments"])?.text;
        let listed =
            said.lines().filter_map(|line| line.strip_prefix("Pass Arguments:")).next_back().unwrap_or_default();
        Ok(listed.split(" -").map(|name| name.trim().into()).collect())
    }

    pub(super) fn at_pass(&self, title: &str, which: Which, shown_by: &'static str) -> Result<Whereabouts> {
        let (pipeline, limit) = (self.pipeline()?, if let Which::Numbered(limit) = which { Some(limit) } else { None });
        let option = pipeline.iter().find(|(own, name)| own == title || name == title).map(|(_, name)| name.clone());
        let pass = option.clone().unwrap_or(title.into());
        let stop = format!("-opt-bisect-limit={}", limit.map_or(-1, |limit| limit as i64));
        let said = self.run(&[&stop, &format!("-print-before={pass}"), "-print-module-scope"])?.text;
        let own = limit.and_then(|limit| said.find(&format!("BISECT: running pass ({limit}) ")));
        // The older pass manager prints before it asks whether to run a pass, and the newer one after.
        let (before, after) = said.split_at(own.unwrap_or(said.len()));
        let next = HEADING.captures(after).filter(|found| found.get(2).is_none()).and_then(|found| found.get(0));
        let dump = next.map(|it| &after[it.end()..]).or_else(|| Some(&said[HEADING.find_iter(before).last()?.end()..]));
        let dump = dump.map(|text| &text[..AFTER_A_DUMP.find(text).map_or(text.len(), |end| end.start())]);
        let is_backend = self.step().tool == Tool::Llc || (next.is_none() && option.is_some());
        let texts = self.step().flags().map(String::from);
        let mut flags =
            Vec::from_iter(texts.filter(|flag| self.step().tool != Tool::Clang && FOR_THE_TARGET.is_match(flag)));
        let instance = match which {
            Which::Instance(instance) => Some(instance),
            _ => (self.scheduled()?.iter().filter(|name| **name == pass).count() == 1).then_some(0),
        };
        let alone = match (dump, instance) {
            (Some(ir), _) if ir.contains("; ModuleID") && !matches!(which, Which::Instance(_)) => {
                flags.extend([format!("-passes={pass}"), "-S".into()]);
                Some(Alone { extension: "ll", input: ir.trim_start().into(), tool: Tool::Opt, flags })
            }
            (_, Some(instance)) if is_backend => {
                flags.push(format!("-run-pass={pass}"));
                let ran = self.run(&[&format!("-stop-before={pass},{instance}")])?;
                ran.output.starts_with("--- |").then_some(Alone {
                    extension: "mir",
                    input: ran.output,
                    tool: Tool::Llc,
                    flags,
                })
            }
            _ => None,
        };
        // A large input's dumps pass the limit on output, and then tell nothing.
        let is_optimizer = self.step().tool == Tool::Opt || next.is_some();
        let stage = is_backend.then_some(Stage::Backend).or(is_optimizer.then_some(Stage::Optimizer));
        Ok(Whereabouts { stage, pass: Some(pass), shown_by: Some(shown_by), alone })
    }
}
