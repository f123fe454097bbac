//! From a case and a compiler to a verdict, or to what the compiler lacks. Nothing here builds.

pub mod assembly;
mod control;
pub mod corpus;
pub mod coverage;
pub mod failure;
pub mod lit;
pub mod nvidia;
mod object;
pub mod ptx;
pub mod results;
pub mod script;
mod steps;
mod triple;

use self::failure::Failure;
pub use self::steps::{Ran, on_inputs, pasteable, stack};
use crate::base::{Context, Result};
use crate::case::{Case, Ending, Evidence, Exam, Observation, Stage, Tool, Verdict, Word};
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
    if let Some(tool) = missing_tool(case, toolchain) {
        return Ok(Outcome::Lacks(Lack::Tool(tool), None));
    }
    if let Some(program) = &case.script {
        return Ok(Outcome::Seen(script::observe(program, case, toolchain)?, false));
    } else if case.is_lit_test {
        return Ok(Outcome::Seen(lit::file::observe(cx, &[case], toolchain)?.remove(0), false));
    }
    judge(cx, case, toolchain, on_inputs(cx, case, toolchain)?)
}

pub fn missing_tool(case: &Case, toolchain: &Toolchain) -> Option<Tool> {
    let mut tools = case.steps.iter().map(|step| step.tool);
    tools.find(|tool| !toolchain.tools.contains_key(tool) && !Tool::OF_NVIDIA.contains(tool))
}

/// What a run of the case's steps means.
pub fn judge(cx: &Context, case: &Case, toolchain: &Toolchain, mut ran: Ran) -> Result<Outcome> {
    let fits = |evidence: &&Evidence| evidence.fits(ran.ending(), &ran.text);
    let signal = case.signal.iter().filter(|_| ran.failure.as_ref().is_some_and(Failure::is_signal));
    let (verdict, evidence) = match ([&case.bad].into_iter().chain(signal).find(fits), case.good.iter().find(fits)) {
        (Some(bad), _) => (Verdict::Bad, Some(bad)),
        (None, Some(good)) => (Verdict::Good, Some(good)),
        (None, None) => (Verdict::Other, None),
    };
    let has_its_own_text =
        |it: &Evidence| !it.matching.is_empty() && case.signal.iter().all(|signal| !std::ptr::eq(signal, it));
    let fails_by_its_own_text = ran.failure.is_some() && evidence.is_some_and(has_its_own_text);
    let spoilt = || spoiling_line(case, &ran.text);
    let obstacle = if fails_by_its_own_text {
        None
    } else if ran.failure.is_some() && control::wrapper_fault(&ran.text).is_some() {
        control::obstacle(cx, case, toolchain)?.or_else(spoilt)
    } else if let Some(line) = spoilt() {
        Some(line)
    } else if ran.failure.is_some() {
        control::obstacle(cx, case, toolchain)?
    } else {
        // What is found in a binary is there, and what is not found may be there too.
        let was_found = evidence.is_some_and(|evidence| evidence.without.is_empty());
        let is_the_bug = verdict == Verdict::Bad && !case.bad.matching.is_empty();
        let unknown = control::unknown_intrinsic(&ran.output).filter(|_| !is_the_bug);
        unknown.or(ran.unreadable.take().filter(|_| !was_found))
    };
    if let Some(exam) = case.exam.filter(|_| ran.failure.is_none() && obstacle.is_none()) {
        let seen = match exam {
            Exam::Limit(limit) => assembly::judge(cx, case, limit, &ran.output)?,
            Exam::Assembler => assembly::ptxas::judge(cx, &ran.output)?,
            Exam::Results => results::judge(cx, case, toolchain, &ran.output)?,
        };
        return Ok(Outcome::Seen(seen, true));
    }
    let is_refused = case.minds_a_refusal && verdict != Verdict::Bad && ran.ending() == Some(Ending::Error);
    let (verdict, reason) = match (verdict, &mut ran.failure) {
        _ if obstacle.is_some() => (Verdict::Untestable, obstacle),
        (Verdict::Good, _) if case.is_assertion() && toolchain.lacks_assertions() => {
            return Ok(Outcome::Lacks(Lack::Assertions, ran.failure));
        }
        (_, Some(failure)) if is_refused && failure.is_for_want_of_a_builtin() => {
            (Verdict::Untestable, Some(format!("it lacks something that the source uses: {}", failure.message)))
        }
        (_, Some(failure)) if is_refused && !control::is_the_front_ends(cx, case, toolchain, failure)? => {
            failure.stage = if failure.stage == Stage::Frontend { Stage::Backend } else { failure.stage };
            (Verdict::Other, Some("the crash has become a refusal to compile it, which is no fix".into()))
        }
        (Verdict::Other, _) if is_refused => {
            (verdict, Some("the front end rejects the input, which may be the fix or may only hide the crash".into()))
        }
        (Verdict::Other, None) => (verdict, Some("it succeeds, with the output of neither the bug nor its fix".into())),
        _ => (verdict, None),
    };
    // A busy or a short machine causes these as well as a compiler does.
    let depends_on_the_machine = matches!(ran.ending(), None | Some(Ending::Timeout));
    Ok(Outcome::Seen(observation(verdict, reason, ran.failure), !depends_on_the_machine))
}

pub fn observation(verdict: Verdict, reason: Option<String>, failure: Option<Failure>) -> Observation {
    let (stage, signature) = failure.as_ref().map(|failure| (failure.stage, failure.signature())).unzip();
    let output = failure.map(|failure| failure.output).filter(|output| !output.is_empty());
    Observation { stage, signature, output, ..Observation::plain(verdict, reason) }
}

fn spoiling_line(case: &Case, said: &str) -> Option<String> {
    said.lines().find(|line| spoils_the_question(case, line)).map(|line| line.trim().to_owned())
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
