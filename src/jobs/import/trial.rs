//! Runs the readings of a report on one compiler after another, until one shows its bug.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Serialize;

use super::clues::Clues;
use super::draft::{Draft, Seen};
use super::likeness::{Likeness, Run};
use super::read::Report;
use super::read::command::{Standing, is_source};
use super::reading::Reading;
use super::sides::{self, Side};
use super::symptom::{Basis, Symptom};
use super::{Options, compilers};
use crate::base::{Error, Result, note, process};
use crate::case::{Case, Ending, Verdict};
use crate::lab::{self, Lab};
use crate::run::{self, Ran};
use crate::toolchain::{Profile, Spec, Toolchain};

/// How many readings each compiler after the first gets.
const MOST_LATER: usize = 10;
/// The CPU time after which the first prebuilt compiler gets no further reading, and after which each later one does.
const EFFORT: [Duration; 2] = [Duration::from_secs(8), Duration::from_millis(1200)];

pub struct Trial<'a> {
    pub lab: &'a Lab<'a>,
    pub report: &'a Report,
    pub options: &'a Options,
    pub clues: &'a Clues,
    pub symptoms: &'a [Symptom],
    pub readings: &'a [Reading<'a>],
    /// The name that the recipe's folder will have.
    name: PathBuf,
    scratch: tempfile::TempDir,
    /// That of each reading, as if its bug had not been seen.
    pub cases: Vec<Case>,
    pub attempts: Vec<Attempt>,
    /// Why each run that looked like the bug is not trusted, and why each compiler that could not be had.
    pub doubts: Vec<String>,
    pub setbacks: Vec<Error>,
}

pub struct Attempt {
    pub reading: usize,
    pub toolchain: Toolchain,
    pub ran: Ran,
}

/// An attempt, for people.
#[derive(Clone, Serialize)]
pub struct Tried {
    pub toolchain: String,
    pub command: String,
    /// `success`, or the failure's signature.
    pub result: String,
}

impl<'a> Trial<'a> {
    pub fn new(
        lab: &'a Lab,
        reader: &super::reading::Reader<'a>,
        symptoms: &'a [Symptom],
        readings: &'a [Reading<'a>],
        out: &Path,
    ) -> Result<Self> {
        let (name, scratch) =
            (std::path::absolute(out)?.file_name().unwrap_or("recipe".as_ref()).into(), lab.cx.store.scratch()?);
        let (report, options, clues) = (reader.report, reader.options, reader.clues);
        let (cases, attempts, doubts, setbacks) = Default::default();
        let mut trial =
            Self { lab, report, options, clues, symptoms, readings, name, scratch, cases, attempts, doubts, setbacks };
        trial.cases = (0..readings.len())
            .map(|index| trial.case(&trial.draft(index), &index.to_string()))
            .collect::<Result<_>>()?;
        Ok(trial)
    }

    pub fn draft(&self, reading: usize) -> Draft<'a> {
        Draft {
            report: self.report,
            options: self.options,
            reading: &self.readings[reading],
            symptom: self.symptoms[0].clone(),
            seen: None,
        }
    }

    fn case(&self, draft: &Draft, folder: &str) -> Result<Case> {
        draft.write(&self.scratch.path().join(folder).join(&self.name))
    }

    /// The reading that shows the bug, which its last attempt does.
    pub fn search(&mut self) -> Result<Option<Draft<'a>>> {
        let (lab, options) = (self.lab, self.options);
        let mut specs = compilers::prebuilt(lab, options, self.clues)?;
        // With no sign of a crash, one on some other release would be some other bug.
        let has_a_sign = self.symptoms[0].basis != Basis::Nothing;
        for (index, spec) in specs.drain(..).enumerate() {
            if !has_a_sign && !self.attempts.is_empty() {
                break;
            }
            match self.on(lab, &spec) {
                Ok(None) => {}
                Err(error @ (Error::Environment(_) | Error::Input(_)))
                    if index > 0 || options.toolchain.is_none() && !lab.builds_releases() =>
                {
                    note!("{error}");
                    self.setbacks.push(error);
                }
                other => return other,
            }
        }
        let asserts = self.symptoms[0].may_need_assertions(&self.clues.words) || self.cases[0].is_assertion();
        let needs = &lab.config_for(&self.worth_a_build()).needs;
        let Some((spec, is_stored)) = compilers::to_build(lab, options, self.clues, asserts, needs)? else {
            return Ok(None);
        };
        if !is_stored && options.no_build {
            return Ok(None);
        } else if !is_stored {
            let how = if asserts { " with assertions" } else { "" };
            note!(
                "no prebuilt compiler shows the bug, so one is built{how}: {}. --no-build stops here",
                compilers::cost(lab, needs)
            );
        }
        self.on(&Lab { profile: if asserts { Profile::Asserts } else { lab.profile }, ..lab.clone() }, &spec)
    }

    /// The cases of the likeliest command.
    fn worth_a_build(&self) -> Vec<Case> {
        let is_wanted = |reading: &Reading| {
            reading.group == self.readings[0].group
                && (reading.side != Side::Linked || self.readings[0].side == Side::Linked)
        };
        self.readings
            .iter()
            .zip(&self.cases)
            .filter(|(reading, _)| is_wanted(reading))
            .map(|(_, case)| case.clone())
            .collect()
    }

    /// After the first compiler, the readings that none has got through come last.
    fn likeliest(&self) -> Vec<usize> {
        let mut order = Vec::from_iter(0..self.readings.len());
        if !self.attempts.is_empty() {
            let is_stuck = |attempt: &Attempt| !matches!(attempt.ran.ending(), Some(Ending::Success | Ending::Crash));
            let is_always_stuck =
                |index: usize| self.attempts.iter().filter(|it| it.reading == index).map(is_stuck).min();
            // Two sides together show nothing that neither does alone.
            order.retain(|&index| self.readings[index].side != Side::Both || self.readings[0].side == Side::Both);
            order.sort_by_key(|&index| index > 0 && is_always_stuck(index) == Some(true));
        }
        order
    }

    fn on(&mut self, lab: &Lab, spec: &Spec) -> Result<Option<Draft<'a>>> {
        let mut order = self.likeliest();
        let is_built = lab.builds_releases() || matches!(spec, Spec::Revision(_));
        let hangs = |index: &usize| {
            self.attempts.iter().any(|it| it.reading == *index && it.ran.ending() == Some(Ending::Timeout))
        };
        order.retain(|index| !hangs(index) || is_built);
        order.truncate(if self.attempts.is_empty() || is_built { usize::MAX } else { MOST_LATER });
        let cases =
            if is_built { self.worth_a_build() } else { order.iter().map(|&it| self.cases[it].clone()).collect() };
        let toolchain = lab.toolchain(spec, &lab.config_for(&cases))?;
        let effort = EFFORT[usize::from(!self.attempts.is_empty())] + process::time_of_children();
        // A pattern leaves out what varies, such as a type, so another input may fit the quoted message better.
        let mut best: Option<(usize, Draft)> = None;
        for reading in order {
            if !is_built && process::time_of_children() > effort {
                break;
            }
            let input = self.readings[reading].input;
            if best.as_ref().is_some_and(|(distance, it)| *distance == 0 || std::ptr::eq(it.reading.input, input)) {
                continue;
            }
            let provided =
                toolchain.record.build().is_none_or(|build| build.provides.covers(&self.cases[reading].needs));
            if provided && run::missing_tool(&self.cases[reading], &toolchain).is_none() {
                let ran = run::on_inputs(lab.cx, &self.cases[reading], &toolchain)?;
                let is_slow = ran.ending() == Some(Ending::Timeout);
                let message = ran.message();
                self.attempts.push(Attempt { reading, toolchain: toolchain.clone(), ran });
                match self.confirmed()? {
                    None if is_slow => break,
                    None => {}
                    Some(draft) => {
                        let found = (draft.symptom.distance(&message), draft);
                        best = best.into_iter().chain([found]).min_by_key(|(distance, _)| *distance);
                    }
                }
            }
        }
        Ok(best.map(|(_, draft)| draft))
    }

    pub fn run_of<'s>(&'s self, Attempt { reading, toolchain, ran }: &'s Attempt) -> Run<'s> {
        let (case, reading) = (&self.cases[*reading], &self.readings[*reading]);
        let is_astray = reading.standing == Standing::Guessed && self.readings[0].standing < Standing::Guessed;
        let gpus = sides::gpus_in(&reading.steps[0].flags);
        let is_the_users =
            !self.options.question.flags.is_empty() || self.options.question.targets.iter().any(|it| it.arch.is_some());
        let has_a_guessed_gpu = !is_the_users && !gpus.is_empty() && self.clues.gpus(reading.target).is_empty();
        let oldest = self
            .clues
            .releases
            .iter()
            .min()
            .filter(|_| self.options.toolchain.is_none() || self.attempts[0].toolchain.label != toolchain.label);
        let is_before_its_time = toolchain.record.version.zip(oldest).is_some_and(|(own, &oldest)| own.major < oldest);
        let is_an_input =
            |word: &String| !word.starts_with('-') && (is_source(word) || word.ends_with(".o") || word.ends_with(".a"));
        let is_partial = self.report.commands.iter().flat_map(|command| &command.dropped).any(is_an_input);
        Run { reading, case, toolchain, ran, is_astray, has_a_guessed_gpu, is_partial, is_before_its_time }
    }

    /// The draft for the last attempt, if that shows the bug and its recipe agrees.
    fn confirmed(&mut self) -> Result<Option<Draft<'a>>> {
        let (cx, attempt) = (self.lab.cx, self.attempts.last().expect("one has been made"));
        let is_bad = |case: &Case| -> Result<bool> {
            Ok(lab::cell_of(cx, case, &attempt.toolchain, Some(attempt.ran.clone()))?.seen.verdict == Verdict::Bad)
        };
        for symptom in self.symptoms {
            match self.run_of(attempt).likeness(cx, symptom, self.options.question.matching.is_some())? {
                // A pattern that is taken from the run fits it, whatever the cause, so the control runs decide.
                Likeness::Same(_) if symptom.matching.is_none() && !is_bad(&self.cases[attempt.reading])? => {}
                Likeness::Same(symptom) => {
                    let Attempt { toolchain, ran, .. } = attempt;
                    let (stage, signature) = ran.failure.as_ref().map(|it| (it.stage, it.signature())).unzip();
                    let seen = Some(Seen { stage, signature, version: toolchain.record.version });
                    let draft = Draft { symptom: *symptom, seen, ..self.draft(attempt.reading) };
                    let case = self.case(&draft, &format!("seen-{}", self.attempts.len()))?;
                    if is_bad(&case)? {
                        return Ok(Some(draft));
                    }
                }
                Likeness::Doubtful(why) => self.doubts.push(why),
                Likeness::Unlike => {}
            }
        }
        Ok(None)
    }

    pub fn tried(&self) -> Vec<Tried> {
        let tried = |Attempt { reading, toolchain, ran }: &Attempt| Tried {
            toolchain: toolchain.label.clone(),
            command: self.draft(*reading).lines("").join(" && "),
            result: ran.failure.as_ref().map_or("success".into(), |failure| failure.signature()),
        };
        self.attempts.iter().map(tried).collect()
    }
}
