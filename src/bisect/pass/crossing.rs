//! Starts a compilation with the bad compiler and ends it with the good one, to find the first pass whose output matters.

use std::path::Path;

use super::dumps::Which;
use super::{Runner, Whereabouts, dumps, first_where, is_bad};
use crate::base::{Result, files};
use crate::case::{Case, Stage, Step, Tool, Word};
use crate::run::{self, Ran};
use crate::toolchain::Toolchain;

const SHOWN_BY: &str = "if the good compiler takes over just before it, the bug is gone";

pub(super) fn find(bad: Runner, good: &Toolchain) -> Result<Option<Whereabouts>> {
    let has = |flag: &str| bad.step().words.iter().any(|word| matches!(word, Word::Text(text) if text == flag));
    let has_tools =
        [bad.toolchain, good].iter().all(|it| [Tool::Llc, Tool::Opt].iter().all(|tool| it.tools.contains_key(tool)));
    let scratch = bad.cx.store.scratch()?;
    let crossing = Crossing { bad, good, folder: scratch.path() };
    match bad.step().tool {
        _ if !has_tools || bad.case.steps.len() > 1 => Ok(None),
        Tool::Llc => crossing.in_the_back_end(),
        Tool::Clang if has("-S") && !has("-emit-llvm") && !has("-cc1") => crossing.in_any_stage(),
        _ => Ok(None),
    }
}

#[derive(Clone, Copy)]
struct Crossing<'a> {
    bad: Runner<'a>,
    good: &'a Toolchain,
    folder: &'a Path,
}

impl Crossing<'_> {
    /// The case's question, of what these steps make of a text.
    fn case_of(&self, name: &str, text: &str, steps: &[(Tool, Vec<String>)]) -> Result<Case> {
        files::write_atomically(&self.folder.join(name), text.as_bytes())?;
        let step = |(at, (tool, flags)): (usize, &(Tool, Vec<String>))| {
            let input =
                if at == 0 { Word::InFolder(String::new(), format!("/{name}")) } else { Word::Text("between".into()) };
            let output = if at + 1 == steps.len() { Word::Output } else { Word::Text("between".into()) };
            Step {
                tool: *tool,
                words: flags.iter().cloned().map(Word::Text).chain([input, Word::Text("-o".into()), output]).collect(),
            }
        };
        let (steps, folder) = (steps.iter().enumerate().map(step).collect(), self.folder.into());
        Ok(Case {
            steps,
            folder,
            inputs: vec![name.into()],
            runs_in_place: false,
            inspect: Vec::new(),
            ..self.bad.case.clone()
        })
    }

    /// Whether the case is bad if these steps go on from where a run stopped.
    fn finished_by_the_good(&self, name: &str, ran: Ran, steps: &[(Tool, Vec<String>)]) -> Result<Option<bool>> {
        if ran.failure.is_some() || ran.output.is_empty() {
            return Ok(None);
        }
        is_bad(self.bad.cx, &self.case_of(name, &ran.output, steps)?, self.good)
    }

    fn flags(&self) -> impl Iterator<Item = String> {
        self.bad.step().flags().map(String::from)
    }

    fn in_any_stage(&self) -> Result<Option<Whereabouts>> {
        let Runner { cx, case, toolchain, .. } = self.bad;
        let mut emitting = case.clone();
        emitting.steps[0].words.push(Word::Text("-emit-llvm".into()));
        let optimiser = Runner { case: &emitting, ..self.bad };
        let level = self.flags().filter(|flag| flag.starts_with("-O")).last().unwrap_or("-O0".into());
        let gpu = self
            .flags()
            .find_map(|flag| Some(format!("-mcpu={}", flag.split_once("arch=").or(flag.split_once("cpu="))?.1)));
        let for_llc = Vec::from_iter(gpu.into_iter().chain([if ["-O0", "-O1", "-O3"].contains(&&*level) {
            level.clone()
        } else {
            "-O2".into()
        }]));
        let passes = dumps::optional_passes(&optimiser.run(&["-opt-bisect-limit=-1"])?.text);
        let finish = |ran: Ran| {
            let steps = [(Tool::Opt, vec![level.clone()]), (Tool::Llc, for_llc.clone())];
            self.finished_by_the_good("input.ll", ran, &steps)
        };
        let is_bad_after = |limit: usize| finish(optimiser.run(&[&format!("-opt-bisect-limit={limit}")])?);
        // `opt` and `llc` lack Clang's other flags, which may be what makes the case good.
        if finish(Runner { toolchain: self.good, ..optimiser }.run(&["-opt-bisect-limit=0"])?)? != Some(false) {
            return Ok(None);
        }
        let stage = |stage, shown_by| {
            Ok(Some(Whereabouts { stage: Some(stage), shown_by: Some(shown_by), ..Whereabouts::default() }))
        };
        if is_bad_after(0)? == Some(true) {
            return stage(Stage::Codegen, "the good compiler has the bug too, given the bad one's unoptimised IR");
        } else if let Some(limit) = first_where(passes.len(), is_bad_after)? {
            return optimiser.at_pass(&passes[limit - 1], Which::Numbered(limit), SHOWN_BY).map(Some);
        }
        let back_end =
            self.case_of("optimised.ll", &run::on_inputs(cx, &emitting, toolchain)?.output, &[(Tool::Llc, for_llc)])?;
        if [is_bad(cx, &back_end, self.good)?, is_bad(cx, &back_end, toolchain)?] != [Some(false), Some(true)] {
            return Ok(None);
        }
        let inner = Crossing { bad: Runner { case: &back_end, ..self.bad }, ..*self }.in_the_back_end()?;
        inner.map_or_else(|| stage(Stage::Backend, "the two back ends differ on the same IR"), |found| Ok(Some(found)))
    }

    fn in_the_back_end(&self) -> Result<Option<Whereabouts>> {
        let (changing, mut passes) = (self.bad.pipeline()?, Vec::<(String, usize)>::new());
        for name in self.bad.scheduled()?.into_iter().filter(|name| changing.iter().any(|it| it.1 == *name)) {
            passes.push((name.clone(), passes.iter().filter(|it| it.0 == name).count()));
        }
        let is_bad_after = |starter: Runner, (name, instance): &(String, usize)| {
            let flags = self.flags().chain([format!("-start-after={name},{instance}")]).collect();
            self.finished_by_the_good(
                "input.mir",
                starter.run(&[&format!("-stop-after={name},{instance}")])?,
                &[(Tool::Llc, flags)],
            )
        };
        let first = first_where(passes.len(), |count| {
            count.checked_sub(1).map_or(Ok(Some(false)), |at| is_bad_after(self.bad, &passes[at]))
        })?;
        // To stop there and start again must not be what does it.
        match first.map(|count| &passes[count - 1]) {
            Some(pass) if is_bad_after(Runner { toolchain: self.good, ..self.bad }, pass)? == Some(false) => {
                self.bad.at_pass(&pass.0, Which::Instance(pass.1), SHOWN_BY).map(Some)
            }
            _ => Ok(None),
        }
    }
}
