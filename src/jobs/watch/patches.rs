//! The patches of a pass: those of its recipes, carried to the commit if need be, and reverts of culprits.

use std::collections::{BTreeMap, BTreeSet};

use super::state::State;
use super::{Pass, Watch};
use crate::base::{Error, RECIPES, Release, Result, Version, bad_input, note};
use crate::bisect::Probe;
use crate::case::Verdict;
use crate::fix::commits::Series;
use crate::fix::{Breadth, Judge, Lead, Problem, State as Verified, Verification};
use crate::lab::Memory;
use crate::toolchain::{Spec, debian};
use crate::tree::Patch;

impl Watch<'_> {
    pub(super) fn watched_patches(&self) -> Result<Vec<Patch>> {
        let (cx, mut watched) = (self.lab.cx, Vec::new());
        for patch in Patch::all(cx)? {
            let Some(manifest) = &patch.manifest else { continue };
            let Some(recipe) = RECIPES.find(cx, &manifest.recipe)? else {
                bad_input!(
                    "patch {} is for the unknown recipe `{}`; correct its patch.toml",
                    patch.name,
                    manifest.recipe
                );
            };
            watched
                .extend(self.cases.iter().any(|case| case.folder.file_name() == recipe.file_name()).then_some(patch));
        }
        Ok(watched)
    }

    /// On the last commit named or, failing that, on a release.
    pub(super) fn verify(&self, patch: &Patch, specs: &[Spec], state: &mut State, pass: &mut Pass) -> Result<()> {
        let Some(spec) = &last_commit(specs).cloned().or_else(|| release_for(patch, specs)) else {
            note!(
                "no release that patch {} is meant for has a base; verify it with --repo, or -t and an exact version",
                patch.name
            );
            return Ok(());
        };
        let mut written_on = None;
        if let (Spec::Revision(commit), Some(repository)) = (spec, &self.lab.repository) {
            if self.lab.tree(spec)?.takes(self.lab.cx, patch) {
                state.applied.insert(patch.digest(), repository.resolve(commit)?.to_string());
                state.save()?;
            } else {
                let last = state.applied.get(&patch.digest()).filter(|commit| repository.resolve(commit).is_ok());
                let from = last.cloned().map(Spec::Revision).or(patch.newest_source().map(Spec::Release));
                written_on = from.map(|from| self.lab.tree(&from)).transpose()?;
            }
        }
        let problem = Problem::of_series(self.lab, spec, std::slice::from_ref(patch), Breadth::Quick, written_on)?;
        let title = &patch.stated_manifest()?.title;
        self.solve(&problem)?.into_iter().try_for_each(|verification| self.add(verification, title.clone(), spec, pass))
    }

    /// The smallest verified revert of each culprit, and word of those that are no longer needed.
    pub(super) fn reverts(&self, specs: &[Spec], state: &mut State, pass: &mut Pass) -> Result<()> {
        let (Some(spec), Some(repository), true) = (last_commit(specs), &self.lab.repository, self.request.generate)
        else {
            return Ok(());
        };
        let (tree, mut culprits) = (self.lab.tree(spec)?, BTreeMap::new());
        let mut cured = BTreeSet::new();
        for (case, row) in self.cases.iter().zip(&pass.matrix.rows) {
            let Some(cell) = row.iter().rfind(|cell| cell.toolchain == tree.name) else { continue };
            let search = state.last_seen(&repository.name, case).and_then(|seen| seen.broke.as_ref());
            let steady = search.filter(|search| !search.probes.iter().any(Probe::is_flaky));
            match (cell.seen.verdict, steady.and_then(|search| search.culprit.clone())) {
                (Verdict::Bad, Some(culprit)) => drop(culprits.entry(culprit).or_insert(case)),
                (Verdict::Good, _) => cured.extend(state.of(case).revert.clone()),
                _ => {}
            }
        }
        cured.retain(|name| culprits.keys().all(|culprit| !name.contains(&culprit[..12])));
        let reason = Some("its case is good without it".to_owned());
        pass.patches
            .extend(cured.iter().map(|name| Verification::new(name, &tree, Verified::AlreadyFixed, reason.clone())));
        for (culprit, case) in culprits {
            let problem = |commit| {
                let mut problem = Problem::of_case(self.lab, tree.clone(), case, self.cases, Lead::Culprit(commit));
                problem.wants_only_one = true;
                problem
            };
            let candidates = match repository.resolve(&culprit).and_then(|commit| self.solve(&problem(commit))) {
                Err(Error::Input(cause)) => {
                    note!("{culprit} cannot be reverted: {cause}");
                    continue;
                }
                other => other?,
            };
            for candidate in candidates {
                if candidate.state == Verified::Verified {
                    state.of(case).revert = Some(candidate.name.clone());
                    state.save()?;
                    self.add(candidate, None, spec, pass)?;
                    break;
                }
                note!("{} is not proposed: {}", candidate.name, candidate.reason.unwrap_or_default());
            }
            self.report(pass)?;
        }
        self.report(pass)
    }

    fn solve(&self, problem: &Problem) -> Result<Vec<Verification>> {
        problem.solve(&Judge { out: &self.request.out.join("patches"), memory: Memory::Remember })
    }

    fn add(&self, verification: Verification, title: Option<String>, spec: &Spec, pass: &mut Pass) -> Result<()> {
        let Verification { name, series, state, .. } = &verification;
        if *state == Verified::Verified && matches!(spec, Spec::Revision(_)) {
            match Series::of(self.lab.cx, name, title, series, &self.lab.tree(spec)?)? {
                Some(series) => pass.series.push(series),
                None => note!("{name} changes a file that is not text, so it cannot become a pull request"),
            }
        }
        pass.patches.push(verification);
        Ok(())
    }
}

fn last_commit(specs: &[Spec]) -> Option<&Spec> {
    specs.iter().rfind(|spec| matches!(spec, Spec::Revision(_)))
}

/// The newest release with a source that the patch is meant for, preferring those named. One with no base takes a
/// full build, so it must be named exactly.
fn release_for(patch: &Patch, specs: &[Spec]) -> Option<Spec> {
    let [first, last] = patch.manifest.as_ref()?.applies;
    let is_named = |source: &Version| {
        specs.iter().any(|spec| matches!(spec, Spec::Release(release) if release.major() == source.major))
    };
    let spec = |source| Spec::Release(Release::Exact(source));
    let will_do = |source: &Version| debian::bases().contains(source) || specs.contains(&spec(*source));
    let sources = debian::sources().into_iter().filter(|source| (first..=last).contains(&source.major));
    sources.filter(will_do).max_by_key(|source| (is_named(source), *source)).map(spec)
}
