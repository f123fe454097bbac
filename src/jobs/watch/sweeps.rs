//! The sweep of a pass: what fails on the head, and the commits that broke what was sound in the last pass.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::Watch;
use super::state::State;
use crate::base::{Result, digest, note};
use crate::bisect::{Proof, commits, or_nothing};
use crate::case::recipe;
use crate::jobs::{bisect, sweep};
use crate::sweep::grid::{self, Sweep};
use crate::sweep::{Cluster, Regression, Swept, table};
use crate::toolchain::Spec;

/// One commit breaks many clusters, and each search may take hours.
const MOST_SEARCHES: usize = 2;

/// What a pass leaves for the next.
#[derive(Clone, Serialize, Deserialize)]
pub struct LastSweep {
    toolchain: String,
    /// A digest of the label of each cell that failed.
    failing: BTreeSet<String>,
    regressions: Vec<Regression>,
}

impl Watch<'_> {
    pub(super) fn sweep(&self, spec: &Spec, state: &mut State) -> Result<Swept> {
        let (cx, folder) = (self.lab.cx, self.request.out.join("sweep"));
        let (functions, gpus) = (&table::functions(&cx.config.bot.sweep_operations)?, table::gpus(&[]));
        let toolchain = &sweep::compiler(self.lab, spec, &gpus)?;
        let sweep =
            Sweep { cx, toolchain, options: &[], gpus: &grid::usable(cx, toolchain, gpus)?, functions, earlier: None };
        note!("sweeping {} functions with {}", functions.len(), toolchain.label);
        let (cells, key) = (sweep.run(|_| true)?, |place| digest::of(&sweep.label(place))[..10].to_owned());
        let mut swept = sweep.summary(&cells, None, &folder)?;
        let failing = cells.iter().filter(|(_, cell)| cell.fault.is_some()).map(|(&place, _)| place);
        if let Some(last) = &state.sweep {
            let standing = BTreeSet::from_iter(failing.clone().map(|place| sweep.label(place)));
            swept.regressions.extend(last.regressions.iter().filter(|it| standing.contains(&it.example)).cloned());
            let new = sweep.clusters(&cells, |place| !last.failing.contains(&key(place)), &folder.join("new"))?;
            for (rank, cluster) in new.into_iter().enumerate() {
                let search = || or_nothing(self.culprit_of(&cluster, [&last.toolchain, &toolchain.label]));
                let culprit = if rank < MOST_SEARCHES { search()? } else { None };
                swept.regressions.push(Regression { example: cluster.example, message: cluster.message, culprit });
            }
        }
        let (toolchain, regressions) = (toolchain.label.clone(), swept.regressions.clone());
        state.sweep = Some(LastSweep { toolchain, failing: failing.map(key).collect(), regressions });
        state.save().map(|()| swept)
    }

    fn culprit_of(&self, cluster: &Cluster, ends: [&str; 2]) -> Result<Option<String>> {
        let Some(repository) = self.lab.repository.as_ref().filter(|_| ends[0] != ends[1]) else { return Ok(None) };
        let (cases, ends) = (recipe::load(&cluster.recipe, &[])?, ends.map(|end| repository.resolve(end)));
        let search = bisect::Search { proof: Proof::Revert, ..bisect::Search::default() };
        let prober = bisect::prober(self.lab, &cases, None, ends.into_iter().collect::<Result<_>>()?, &search)?;
        Ok(commits::bisect(repository, prober)?.culprit)
    }
}
