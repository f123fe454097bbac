//! The patches of a pass: those of its recipes, carried to the commit if need be, and reverts of culprits.

use std::collections::{BTreeMap, BTreeSet};

use super::state::State;
use super::{Pass, Watch};
use crate::catalog::RECIPES;
use crate::check::{Memory, Verdict};
use crate::error::{Error, Result, bad_input};
use crate::generate::Bench;
use crate::patch::commits::Series;
use crate::patch::selection::Breadth;
use crate::patch::verify::{State as Verified, Verification, Verifier};
use crate::patch::{Patch, carry};
use crate::progress::note;
use crate::source::Tree;
use crate::toolchain::{Release, Spec, Version, debian};

impl Watch<'_> {
    pub(super) fn watched_patches(&self) -> Result<Vec<Patch>> {
        let (cx, mut watched) = (self.provider.cx, Vec::new());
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
        let release = release_for(patch, specs);
        let Some(spec) = last_commit(specs).or(release.as_ref()) else {
            note!(
                "no release that patch {} is meant for has a base; verify it with --repo, or -t and an exact version",
                patch.name
            );
            return Ok(());
        };
        let (cx, tree) = (self.provider.cx, self.provider.tree(spec)?);
        let fits = |tree: &Tree| tree.clone().patched(cx, std::slice::from_ref(patch)).is_ok();
        let mut ported = None;
        if let (Spec::Revision(_), Some(repository)) = (spec, &self.provider.repository) {
            if fits(&tree) {
                state.applied.insert(patch.digest(), tree.name.clone());
                state.save()?;
            } else {
                let last = state.applied.get(&patch.digest()).filter(|commit| repository.resolve(commit).is_ok());
                let from = last.cloned().map(Spec::Revision).or(patch.newest_source().map(Spec::Release));
                if let Some(from) = from.map(|from| self.provider.tree(&from)).transpose()?.filter(fits) {
                    note!("carrying {} from {} to {}", patch.name, from.name, tree.name);
                    ported = carry::merge(cx, patch, &from, &tree)?.ok().map(|merged| patch.with_series_of(merged));
                }
            }
        }
        let out = self.out.join("patches");
        let verification = self.verifier(&out).verify(spec, &[ported.unwrap_or_else(|| patch.clone())])?;
        self.add(verification, patch.stated_manifest()?.title.clone(), spec, pass)
    }

    /// The smallest verified revert of each culprit, and word of those that are no longer needed.
    pub(super) fn reverts(
        &self,
        specs: &[Spec],
        state: &mut State,
        pass: &mut Pass,
        report: &dyn Fn(&Pass) -> Result<()>,
    ) -> Result<()> {
        let (Some(spec), Some(repository), true) = (last_commit(specs), &self.provider.repository, self.generates)
        else {
            return Ok(());
        };
        let (tree, out, mut culprits) = (self.provider.tree(spec)?, self.out.join("patches"), BTreeMap::new());
        let mut cured = BTreeSet::new();
        for (case, row) in self.cases.iter().zip(&pass.matrix.rows) {
            let Some(cell) = row.iter().rfind(|cell| cell.toolchain == tree.name) else { continue };
            let search = state.last_seen(&repository.name, case).and_then(|seen| seen.broke.as_ref());
            let steady = search.filter(|search| !search.probes.iter().any(crate::bisect::Probe::is_flaky));
            match (cell.seen.verdict, steady.and_then(|search| search.culprit.clone())) {
                (Verdict::Bad, Some(culprit)) => drop(culprits.entry(culprit).or_insert(case)),
                (Verdict::Good, _) => cured.extend(state.of(case).revert.clone()),
                _ => {}
            }
        }
        cured.retain(|name| culprits.keys().all(|culprit| !name.contains(&culprit[..12])));
        pass.patches.extend(cured.into_iter().map(|name| Verification {
            state: Verified::AlreadyFixed,
            reason: Some("its case is good without it".into()),
            ..Verification::begun(name, &tree)
        }));
        for (culprit, case) in culprits {
            let verifier = &self.verifier(&out);
            let bench = Bench { verifier, repository, case, others: self.cases, spec, tree: tree.clone() };
            let candidates = match repository.resolve(&culprit).and_then(|culprit| bench.reverts(culprit)) {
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
            report(pass)?;
        }
        report(pass)
    }

    fn verifier<'a>(&'a self, out: &'a std::path::Path) -> Verifier<'a> {
        Verifier { provider: self.provider, out, memory: Memory::Remember, breadth: Breadth::Quick }
    }

    fn add(&self, verification: Verification, title: Option<String>, spec: &Spec, pass: &mut Pass) -> Result<()> {
        let Verification { name, series, state, .. } = &verification;
        if *state == Verified::Verified && matches!(spec, Spec::Revision(_)) {
            match Series::of(self.provider.cx, name, title, series, &self.provider.tree(spec)?)? {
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
