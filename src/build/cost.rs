//! Estimates what an overlay and a full build would each have to compile.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use super::overlay::Plan;
use super::seldom::is_seldom;
use super::workspace::Workspace;
use crate::base::Result;
use crate::history::Listing;
use crate::tree::differences;

#[derive(Clone, Copy, Debug)]
pub struct Estimate {
    pub overlay: usize,
    pub full: usize,
    /// What a full build would compile in an empty workspace.
    pub cold: usize,
}

impl Estimate {
    /// `overlay` counts what the changes reach, whatever its workspace has built.
    pub fn of(plan: &mut Plan, inputs: &Listing, full_workspace: &Path) -> Result<Self> {
        let all = plan.all_units.clone();
        Ok(Self { overlay: plan.reached.len(), full: pending(plan, &all, inputs, full_workspace)?, cold: all.len() })
    }

    /// An overlay that saves little is not worth its packaging patches.
    pub fn favours_full(self) -> bool {
        self.full < self.overlay || self.overlay * 5 > self.cold * 4
    }

    pub fn reason(self) -> String {
        format!("about {} file(s) to compile as an overlay, against {} in a full build", self.overlay, self.full)
    }
}

/// How many of the units a workspace has not built, or built from other files.
fn pending(plan: &mut Plan, units: &BTreeSet<usize>, inputs: &Listing, workspace: &Path) -> Result<usize> {
    let Some(last) = Workspace::last_built(workspace)? else { return Ok(units.len()) };
    let changed: Vec<&String> = differences(&last, inputs).collect();
    // What TableGen or CMake would change is not known until they have run there.
    if changed.iter().any(|path| [".td", ".cmake", ".in", "CMakeLists.txt"].iter().any(|suffix| path.ends_with(suffix)))
    {
        return Ok(units.len());
    }
    let changed: HashSet<_> = changed.iter().filter_map(|path| plan.includes.id(path)).collect();
    let is_pending = |unit: &&usize| {
        let unit = &plan.graph.edges[**unit];
        let object = workspace.join("build").join(unit.output());
        // CMake makes the folder of every object that the workspace's profile includes.
        if object.exists() {
            !plan.includes.of_unit(unit).is_disjoint(&changed)
        } else {
            object.parent().is_some_and(Path::exists) && !is_seldom(unit.output())
        }
    };
    Ok(units.iter().filter(is_pending).count())
}

#[test]
fn a_full_build_wins_when_it_is_nearer_or_the_overlay_is_nearly_one() {
    let favours_full = |overlay, full| Estimate { overlay, full, cold: 2500 }.favours_full();
    assert!(!favours_full(1, 1) && !favours_full(110, 2500));
    assert!(favours_full(110, 1) && favours_full(2200, 2500));
}
