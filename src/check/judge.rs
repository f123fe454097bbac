//! Decides the verdict of one case on one toolchain.

use super::{Observation, Verdict, run};
use crate::Context;
use crate::error::Result;
use crate::recipe::{Case, Ending, Evidence};
use crate::toolchain::Toolchain;

/// `llc` only warns, and goes on with another GPU.
const UNKNOWN_GPU: &str = "is not a recognized processor for this target";

/// The observation, and whether a second run can be relied on to give the same.
pub fn judge(cx: &Context, case: &Case, toolchain: &Toolchain) -> Result<(Observation, bool)> {
    let untestable = |reason| Observation::plain(Verdict::Untestable, Some(reason));
    if let Some(step) = case.steps.iter().find(|step| !toolchain.tools.contains_key(&step.tool)) {
        return Ok((untestable(format!("the toolchain has no {}", step.tool)), true));
    }
    let ran = run::on_inputs(cx, case, toolchain)?;
    let fits = |evidence: &&Evidence| evidence.fits(ran.ending(), &ran.text);
    let (verdict, evidence) = match (Some(&case.bad).filter(fits), case.good.iter().find(fits)) {
        (Some(bad), _) => (Verdict::Bad, Some(bad)),
        (None, Some(good)) => (Verdict::Good, Some(good)),
        (None, None) => (Verdict::Other, None),
    };
    let fails_by_its_own_text = ran.failure.is_some() && evidence.is_some_and(|evidence| !evidence.matching.is_empty());
    let obstacle = if fails_by_its_own_text {
        None
    } else if let Some(line) = ran.text.lines().find(|line| line.contains(UNKNOWN_GPU)) {
        Some(line.trim().to_owned())
    } else if verdict == Verdict::Good && case.is_assertion() && toolchain.record.lacks_assertions() {
        Some("the bug is an assertion, and this compiler has none; use --profile asserts".into())
    } else if ran.failure.is_some() {
        run::control(cx, case, toolchain)?
    } else {
        None
    };
    let mut seen = obstacle.map_or_else(|| Observation::plain(verdict, None), untestable);
    match &ran.failure {
        Some(failure) => (seen.stage, seen.signature) = (Some(failure.stage), Some(failure.signature())),
        None if seen.verdict == Verdict::Other => {
            seen.reason = Some("it succeeds, with the output of neither the bug nor its fix".into())
        }
        None => {}
    }
    // A busy or a short machine causes these as well as a compiler does.
    let depends_on_the_machine = matches!(ran.ending(), None | Some(Ending::Timeout));
    Ok((seen, !depends_on_the_machine))
}
