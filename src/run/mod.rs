//! From a case and a compiler to a verdict, or to what the compiler lacks. Nothing here builds.

mod control;
pub mod corpus;
pub mod failure;
pub mod lit;
pub mod nvidia;
mod steps;
mod triple;

use self::failure::Failure;
pub use self::steps::{Ran, on_inputs, pasteable, stack};
use crate::base::{Context, Result};
use crate::case::{Case, Ending, Evidence, Observation, Tool, Verdict, Word};
use crate::toolchain::Toolchain;

pub enum Outcome {
    /// With whether a second run can be relied on to give the same.
    Seen(Observation, bool),
    /// Another build of the same tree could ask the question. With any failure that this one gave.
    Lacks(Lack, Option<Failure>),
}

pub enum Lack {
    Tool(Tool),
    Assertions,
}

pub fn observe(cx: &Context, case: &Case, toolchain: &Toolchain) -> Result<Outcome> {
    if let Some(step) = case.steps.iter().find(|step| !toolchain.tools.contains_key(&step.tool)) {
        return Ok(Outcome::Lacks(Lack::Tool(step.tool), None));
    }
    if case.is_lit_test {
        return Ok(Outcome::Seen(lit::file::observe(cx, case, toolchain)?, false));
    }
    let ran = on_inputs(cx, case, toolchain)?;
    let fits = |evidence: &&Evidence| evidence.fits(ran.ending(), &ran.text);
    let (verdict, evidence) = match (Some(&case.bad).filter(fits), case.good.iter().find(fits)) {
        (Some(bad), _) => (Verdict::Bad, Some(bad)),
        (None, Some(good)) => (Verdict::Good, Some(good)),
        (None, None) => (Verdict::Other, None),
    };
    let fails_by_its_own_text = ran.failure.is_some() && evidence.is_some_and(|evidence| !evidence.matching.is_empty());
    let obstacle = if fails_by_its_own_text {
        None
    } else if let Some(line) = ran.text.lines().find(|line| spoils_the_question(case, line)) {
        Some(line.trim().to_owned())
    } else if verdict == Verdict::Good && case.is_assertion() && toolchain.record.lacks_assertions() {
        return Ok(Outcome::Lacks(Lack::Assertions, ran.failure));
    } else if ran.failure.is_some() {
        control::obstacle(cx, case, toolchain)?
    } else {
        None
    };
    let is_neither = verdict == Verdict::Other && ran.failure.is_none();
    let reason = is_neither.then(|| "it succeeds, with the output of neither the bug nor its fix".into());
    let (verdict, reason) = if obstacle.is_some() { (Verdict::Untestable, obstacle) } else { (verdict, reason) };
    // A busy or a short machine causes these as well as a compiler does.
    let depends_on_the_machine = matches!(ran.ending(), None | Some(Ending::Timeout));
    Ok(Outcome::Seen(observation(verdict, reason, ran.failure), !depends_on_the_machine))
}

pub fn observation(verdict: Verdict, reason: Option<String>, failure: Option<Failure>) -> Observation {
    let (stage, signature) = failure.map(|failure| (failure.stage, failure.signature())).unzip();
    Observation { verdict, stage, signature, reason }
}

/// Whether a message shows that the compiler was given less than the case means it to have.
fn spoils_the_question(case: &Case, line: &str) -> bool {
    let is_asked_for = |feature: &str| {
        case.steps
            .iter()
            .flat_map(|step| &step.words)
            .any(|word| matches!(word, Word::Text(text) if text.contains(feature)))
    };
    // LLVM only warns about these, and goes on with another GPU or without the feature.
    line.contains("is not a recognized processor for this target")
        || line
            .split_once("' is not a recognized feature")
            .is_some_and(|(name, _)| is_asked_for(name.trim_start_matches('\'')))
        || (line.contains("fatal error: ") && line.ends_with("' file not found"))
}
