//! What a patch does to real code.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::scope::{Breadth, Scope};
use crate::base::{Context, Result, note};
use crate::run::corpus::{Part, sources_in};
use crate::toolchain::Toolchain;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct RealCode {
    /// By part of the corpus, how many files compile with the patch.
    pub compiled: BTreeMap<String, usize>,
    /// The files that only compile without it, each with the compiler's complaint.
    pub broken: BTreeMap<String, String>,
    /// Those of which the manifest says so, each with its reason.
    pub excused: BTreeMap<String, String>,
    /// The files that compile with the patch.
    #[serde(skip)]
    pub(super) covered: BTreeSet<String>,
}

impl RealCode {
    /// Adds a part, and gives what was left out of it.
    pub(super) fn add(
        &mut self,
        cx: &Context,
        scope: &Scope,
        [without, with]: [&Toolchain; 2],
        part: &Part,
        excuses: &BTreeMap<String, String>,
    ) -> Result<Vec<String>> {
        let (mut names, mut left_out) = (part.fixed_files(cx, scope.with)?, Vec::new());
        for (folder, &usual) in &part.sampled {
            let mut all = sources_in(scope.with, folder)?;
            scope.relevance.sort(&mut all);
            let most = if scope.breadth == Breadth::Whole { all.len() } else { scope.share(usual) };
            let taken = all.iter().enumerate().filter(|(rank, path)| *rank < most || scope.edits.contains_key(*path));
            let skipped = all.len() - taken.clone().count();
            left_out.extend(
                (skipped > 0).then(|| format!("{skipped} of the {} files of {folder}, in {}", all.len(), part.name)),
            );
            names.extend(taken.map(|(_, path)| path.clone()));
        }
        names.extend(scope.written().filter(|path| part.has_header(path)).cloned());
        note!("compiling {} files of {} with {}", names.len(), part.name, with.label);
        let mut failures = part.failures(cx, scope.with, with, &names)?;
        names.retain(|name| !failures.contains_key(name));
        let either_way = part.failures(cx, scope.without, without, &failures.keys().cloned().collect())?;
        failures.retain(|name, _| !either_way.contains_key(name));
        if !either_way.is_empty() {
            let list = Vec::from_iter(either_way.into_keys()).join(", ");
            left_out.push(format!("what does not compile without it either, in {}: {list}", part.name));
        }
        for (name, complaint) in failures {
            match excuses.get(&name) {
                Some(reason) => self.excused.insert(name, reason.clone()),
                None => self.broken.insert(name, complaint),
            };
        }
        self.compiled.insert(part.name.clone(), names.len());
        self.covered.extend(names);
        Ok(left_out)
    }

    pub(super) fn fault(&self) -> Option<String> {
        let (first, complaint) = self.broken.first_key_value()?;
        let others: String = self.broken.keys().skip(1).map(|name| format!(", {name}")).collect();
        Some(format!("it breaks real code: {first} ({complaint}){others}"))
    }
}
