//! Runs a report each way that it can be read, and keeps the recipe that shows its bug.

use std::path::Path;

use super::command::Command;
use super::draft::Draft;
use super::{Report, sdk, symptom};
use crate::base::{Result, Version, bad_input, note};
use crate::case::{Cell, Condition, Question, Target, Verdict, loose, recipe, targets_in};
use crate::lab::{Lab, Matrix, Memory};
use crate::run;
use crate::toolchain::Spec;

pub struct Import<'a> {
    pub lab: &'a Lab<'a>,
    pub report: &'a Report,
    /// What the user said, which overrides the report.
    pub question: &'a Question,
}

impl Import<'_> {
    pub fn write(&self, toolchain: Option<&str>, out: &Path) -> Result<Cell> {
        let (Report { said, prose, .. }, question) = (self.report, self.question);
        let stated = symptom::release(&format!("{said}\n{prose}")).filter(|_| toolchain.is_none());
        let spec = stated.map_or_else(|| self.lab.spec(toolchain), |release| Ok(Spec::Release(release)))?;
        let commands = self.commands();
        let reported = symptom::of(commands[0].0.tool, said, prose);
        let condition =
            question.bad_if.or(self.report.condition).or(reported.as_ref().map(|(condition, _)| *condition));
        let message = reported.filter(|(reported, _)| Some(*reported) == condition).and_then(|(_, message)| message);
        let matching =
            question.matching.clone().or(message.as_deref().map(symptom::matching)).filter(|text| !text.is_empty());

        let mut trials = Vec::new();
        for (command, has_prelude) in commands {
            let (target, condition) = (self.target_of(&command)?, condition.unwrap_or(Condition::Crash));
            let draft = Draft {
                report: self.report,
                command,
                has_prelude,
                target,
                condition,
                matching: matching.clone(),
                timeout: question.timeout,
            };
            trials.push((self.run(&draft, &spec, out)?, draft));
            if trials.last().is_some_and(|((cell, _), _)| cell.seen.verdict == Verdict::Bad) {
                break;
            }
        }
        let rank =
            |verdict| [Verdict::Bad, Verdict::Good, Verdict::Other].iter().position(|it| *it == verdict).unwrap_or(3);
        let ((mut cell, mut version), mut draft) =
            trials.into_iter().min_by_key(|((cell, _), _)| rank(cell.seen.verdict)).expect("there is a command");
        // What hangs may be the kernel, and not the compiler.
        let is_guess = condition.is_none() || (question.bad_if.is_none() && condition == Some(Condition::Timeout));
        if is_guess && cell.seen.verdict != Verdict::Bad {
            let result = cell.seen.reason.or(cell.seen.signature).unwrap_or("success".into());
            bad_input!(
                "the report does not show what the bug is, and {} gives: {result}; add --bad-if crash, error, success or timeout, or match or no-match with --matching",
                cell.toolchain
            );
        }
        // The run's own message keeps a search from following some other failure.
        let message = cell
            .seen
            .signature
            .as_ref()
            .and_then(|it| it.split_once(": "))
            .map(|(_, message)| message.split(" [").next().unwrap_or(message));
        let has_words =
            cell.seen.verdict == Verdict::Bad && matches!(draft.condition, Condition::Crash | Condition::Error);
        if let Some(message) = message.filter(|message| has_words && draft.matching.is_none() && *message != "signal") {
            let doubt = match draft.condition {
                Condition::Crash => symptom::is_segfault(said).then_some("is not the report's segmentation fault"),
                _ => (draft.has_prelude && sdk::may_be_missed(message)).then_some("may only be for want of the SDK"),
            };
            if let Some(doubt) = doubt {
                bad_input!("{} gives `{message}`, which {doubt}; if it is the bug, add --matching", cell.toolchain);
            }
            let narrowed = Draft { matching: Some(symptom::matching(message)), ..draft.clone() };
            if let (again, known) = self.run(&narrowed, &spec, out)?
                && again.seen.verdict == Verdict::Bad
            {
                (cell, version, draft) = (again, known, narrowed);
            }
        }
        if !draft.command.dropped.is_empty() {
            note!("left out, since they name files or programs: {}", draft.command.dropped.join(" "));
        }
        if draft.has_prelude {
            note!("{} stands in for the SDK", sdk::PRELUDE.0);
        }
        if self.question.flags.is_empty() && self.report.commands.iter().all(|typed| typed.flags != draft.command.flags)
        {
            note!("one side alone is compiled, as far as assembly: {}", draft.command);
        }
        draft.write(out, Some((&cell, version)))?;
        let cases = recipe::select(self.lab.cx, &[out.display().to_string()], &[])?;
        let toolchain = self.lab.toolchain(&spec, &self.lab.config_for(&cases)).ok();
        Ok(Cell { command: run::pasteable(&cases[0], toolchain.as_ref()), ..cell })
    }

    /// Each with whether it needs the prelude.
    fn commands(&self) -> Vec<(Command, bool)> {
        let Report { commands, extension, is_preprocessed, .. } = self.report;
        let usual = loose::usual_tool(Path::new(&format!("input.{extension}")));
        let tool = self.question.tool.or(commands.first().map(|command| command.tool)).unwrap_or(usual);
        if !self.question.flags.is_empty() {
            return vec![(Command { flags: self.question.flags.clone(), ..Command::with(tool, &[]) }, false)];
        }
        let both = |command: &Command| {
            let command = Command { tool, ..command.clone() };
            let is_bare = command.has(&sdk::NO_HEADERS);
            let freed = sdk::without(&command, extension).map(|freed| (freed, !is_bare && !is_preprocessed));
            let mut ways = Vec::from_iter(freed);
            ways.insert(if is_bare { 0 } else { ways.len() }, (command, false));
            ways
        };
        commands.iter().flat_map(both).collect()
    }

    fn target_of(&self, command: &Command) -> Result<Target> {
        let source = String::from_utf8_lossy(&self.report.source);
        let triples = source.lines().filter(|line| line.starts_with("target triple")).map(str::to_owned);
        let clues =
            Vec::from_iter(command.flags.iter().cloned().chain(triples).chain([format!(".{}", self.report.extension)]));
        let (named, wanted) = (targets_in(&clues), self.question.targets.first().map(|choice| choice.target));
        match named.iter().find(|target| wanted.is_none_or(|wanted| wanted == **target)) {
            Some(target) => Ok(*target),
            None => bad_input!(
                "`{command}` does not compile for {}; give the flags after --, with the triple",
                wanted.map_or("a GPU".into(), |target| target.to_string())
            ),
        }
    }

    /// In a folder that has the name which the recipe will have.
    fn run(&self, draft: &Draft, spec: &Spec, out: &Path) -> Result<(Cell, Option<Version>)> {
        let scratch = self.lab.cx.store.scratch()?;
        let folder = scratch.path().join(std::path::absolute(out)?.file_name().unwrap_or("recipe".as_ref()));
        draft.write(&folder, None)?;
        let cases = recipe::select(self.lab.cx, &[folder.display().to_string()], &[])?;
        let mut matrix = Matrix::run(self.lab, &cases, std::slice::from_ref(spec), Memory::RunAfresh)?;
        Ok((
            matrix.rows.remove(0).remove(0),
            matrix.subjects[0].toolchain().and_then(|toolchain| toolchain.record.version),
        ))
    }
}
