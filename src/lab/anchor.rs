//! Gives a limit such as `vgprs > good` the numbers of its good end.

use super::Lab;
use crate::base::{Context, Result, bad_input, digest};
use crate::case::Case;
use crate::run::assembly;
use crate::toolchain::{Spec, Toolchain};

impl Lab<'_> {
    /// `good` names that end, which gets no patch.
    pub fn anchored(&self, mut cases: Vec<Case>, good: Option<&str>) -> Result<Vec<Case>> {
        if !cases.iter().any(|case| case.growth_limit().is_some()) {
            return Ok(cases);
        }
        let Some(good) = good else { bad_input!("this limit is measured from the good end; name that toolchain") };
        let lab = self.unpatched();
        let spec = Spec::parse(good, lab.repository.is_some())?.remove(0);
        let toolchain = lab.toolchain(&spec, &lab.config_for(&cases))?;
        for case in &mut cases {
            if let Err(reason) = anchor(self.cx, case, Some(&toolchain))? {
                bad_input!("{} has no numbers at the good end, {}: {reason}", case.name, toolchain.label);
            }
        }
        Ok(cases)
    }
}

/// Gives the reason if the toolchain has no numbers for a case that needs them.
pub fn anchor(cx: &Context, case: &mut Case, good: Option<&Toolchain>) -> Result<Result<(), String>> {
    let Some(limit) = case.growth_limit() else { return Ok(Ok(())) };
    let Some(good) = good else { return Ok(Err("none is named; add --good".into())) };
    let values = match assembly::compile(cx, case, good)? {
        Ok(text) => assembly::values(cx, &text, limit.metric)?,
        Err(seen) => Err(seen.why().unwrap_or_default()),
    };
    Ok(values.map(|values| (case.digest, case.at_the_good_end) = (digest::of(&(limit, &values)), values)))
}
