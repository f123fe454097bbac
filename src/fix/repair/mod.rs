//! Cures a case with entries in a back end's legalization tables.

mod entry;
mod rules;
mod search;
mod source;
mod vetting;
mod wording;

use serde::Serialize;

use self::rules::RULES;
use self::search::{Cure, Search};
use self::source::Source;
use self::vetting::Baseline;
use super::trial::Cause;
use super::{Judge, Lead, Problem, State, Verification, checks};
use crate::base::{Result, bad_input, note};
use crate::case::{Case, Exam, Target, Verdict};
use crate::lab::{Lab, cell_of};
use crate::run::{self, results};
use crate::toolchain::Toolchain;
use crate::tree::mail::{Mail, Message, OWN_NAME};
use crate::tree::{Patch, Tree};

/// Of the lines that mention a node.
const LISTED: usize = 20;

#[derive(Default, Serialize)]
pub struct Repaired {
    pub patches: Vec<Verification>,
    pub no_patch: Option<String>,
    /// The chosen entries, their change, and what was checked before the judge.
    pub entries: Vec<String>,
    pub diff: Option<String>,
    pub checked: Vec<String>,
    pub tried: Vec<Tried>,
    /// Where none helps, the lines that decide the operation.
    pub lines: Vec<String>,
}

#[derive(Serialize)]
pub struct Tried {
    pub entries: Vec<String>,
    pub result: String,
}

/// With no judge, it stops at the change.
pub fn repair(lab: &Lab, tree: Tree, case: &Case, judge: Option<&Judge>) -> Result<Repaired> {
    let (cx, problem) = (lab.cx, Problem::of_case(lab, tree, case, &[], Lead::Tables));
    let target =
        [Target::Nvptx64, Target::Amdgcn].into_iter().find(|target| case.target.starts_with(&target.to_string()));
    let (Some(target), [step], false) = (target, &case.steps[..], case.is_lit_test) else {
        bad_input!(
            "a repair takes a case with one step, llc or clang, that compiles for a GPU; give its IR and its flags"
        );
    };
    if step.flags().any(|flag| flag.ends_with("global-isel")) {
        return Ok(Repaired {
            no_patch: Some("GlobalISel has rules of its own, and reads no such table".into()),
            ..Repaired::default()
        });
    }
    let source = &Source::of(&problem.tree, &RULES.target[&target])?;
    let message = Message { subject: "Take entries as options".into(), body: String::new() };
    let tunable =
        &problem.compiler_with(&Patch::of("tunable", vec![Mail::new(OWN_NAME, &message, &source.tunable()?)]))?;
    let ran = run::on_inputs(cx, case, tunable)?;
    let message = ran.message();
    let seen = cell_of(cx, case, tunable, Some(ran))?.seen;
    if seen.verdict != Verdict::Bad {
        let why = seen.why().map_or(String::new(), |why| format!(" ({why})"));
        bad_input!(
            "{} is {} with {}{why}; give -t a tree that has the bug",
            case.name,
            seen.verdict,
            problem.tree.label()
        );
    }
    let ir = &String::from_utf8_lossy(&results::ir_of(cx, case, tunable)?.unwrap_or_default()).into_owned();
    let mut search = Search { cx, case, target, source, tunable, ir, tried: Vec::new() };
    let (cures, operations) = (search.cures(&message)?, entry::operations_in(ir));
    note!("{} of {} set(s) of entries cure the case", cures.len(), search.tried.len());
    let excuse =
        if cures.is_empty() { "no entry cures the case" } else { "each entry that cures the case does harm elsewhere" };
    let near =
        (!cures.is_empty()).then(|| Baseline::near(cx, tunable, (target, source.backend), &operations)).transpose()?;
    let chosen = near.as_ref().map(|near| search.choose(near, cures)).transpose()?.flatten();
    let mut repaired = Repaired { tried: search.tried, ..Repaired::default() };
    repaired.tried.sort_by_key(|tried| (tried.result != "chosen", !tried.result.starts_with("cures")));
    let (Some((cure, whole)), Some(near)) = (chosen, near) else {
        repaired.lines = source.mentions(&problem.tree, &entry::nodes_for(&message, &operations, &source.nodes))?;
        repaired.lines.truncate(LISTED);
        return Ok(Repaired { no_patch: Some(excuse.into()), ..repaired });
    };
    (repaired.entries, repaired.checked) =
        (cure.entries.iter().map(ToString::to_string).collect(), wording::checked(&cure, &whole));
    let message = wording::message(source, &cure.entries, &repaired.checked);
    let patch = problem.written(source, &cure, &message, judge.map(|_| &near))?;
    repaired.diff = Some(String::from_utf8_lossy(patch.series[0].diff()).into_owned());
    if let Some(judge) = judge {
        let may_regenerate = cure.was_run && whole.changed > 0 && whole.unproved == 0;
        repaired.patches.push(problem.judge_repair(judge, &patch, &cure, may_regenerate)?);
        repaired.no_patch = (repaired.patches[0].state != State::Verified).then(|| "it is not verified".into());
    }
    Ok(repaired)
}

impl Problem<'_> {
    fn compiler_with(&self, patch: &Patch) -> Result<Toolchain> {
        let mut config = self.lab.config_for(&self.cases);
        config.needs.tools.insert(crate::case::Tool::Llc);
        self.lab.build(&self.tree.with(self.lab.cx, patch)?, &config)
    }

    /// The entries in their most fitting place. With a baseline, that is the first where they do what they did in the trials.
    fn written(&self, source: &Source, cure: &Cure, message: &Message, near: Option<&Baseline>) -> Result<Patch> {
        let name = format!("{}-{}", source.backend.area.to_lowercase(), wording::name(&cure.entries));
        let comment = wording::comment(self.cases[0].exam == Some(Exam::Results) || self.cases[0].reads_output());
        let at = |place| -> Result<Patch> {
            let diff = source.with(&cure.entries, cure.condition(source).as_deref(), comment, place)?;
            Ok(Patch::of(&name, vec![Mail::new(OWN_NAME, message, &diff)]))
        };
        let places = source.places(&cure.entries);
        let best = at(places[0])?;
        match (near, places.get(1)) {
            (Some(near), Some(&last))
                if !near.is_matched_by(&self.compiler_with(&best)?, &cure.entries, |gpu| {
                    cure.applies_to(source, gpu)
                })? =>
            {
                at(last)
            }
            _ => Ok(best),
        }
    }

    /// Tests whose lines were generated are generated again, if the patch loses only such.
    fn judge_repair(&self, judge: &Judge, patch: &Patch, cure: &Cure, may_regenerate: bool) -> Result<Verification> {
        let cause = || Cause { test: wording::name(&cure.entries), remark: String::new(), files: Vec::new() };
        let first = self.submit_for(judge, patch, cause())?;
        let lost = first.tests.as_ref().map_or(&[][..], |tests| &tests.lost);
        if lost.is_empty() || !may_regenerate {
            return Ok(first);
        }
        let Some(diff) = checks::regenerated(self.lab.cx, &self.tree, &self.compiler_with(patch)?, lost)? else {
            return Ok(first);
        };
        note!("generating the CHECK lines of {} test(s) again", lost.len());
        let (mut patch, mut message) = (patch.clone(), patch.series[0].message(self.lab.cx)?);
        let list: String = lost.iter().map(|test| format!("\n  {test}")).collect();
        message.body = message.body.replace(
            "\nAssisted-by:",
            &format!("\nThe CHECK lines of these tests are generated again:{list}\n\nAssisted-by:"),
        );
        patch.series[0] = patch.series[0].saying(&message);
        patch.series[0].append(&diff);
        self.submit_for(judge, &patch, cause())
    }
}
