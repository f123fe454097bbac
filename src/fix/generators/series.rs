//! A series that somebody wrote, as it is or merged onto the tree, with the claims of its manifest.

use std::collections::BTreeSet;

use super::bare::new_tests;
use crate::base::{Result, bad_input, note};
use crate::bisect::repeat::Repeater;
use crate::case::{Case, recipe};
use crate::fix::judge::is_rid_of;
use crate::fix::{Breadth, Candidate, Judge, Lead, Problem, Verification};
use crate::lab::{self, Lab, Memory, Subject};
use crate::toolchain::Spec;
use crate::tree::{Patch, Tree, carry};

impl<'a> Problem<'a> {
    /// With `cases`, a bare diff is to cure those, and without any the tests that it adds.
    pub fn of_patches(
        lab: &'a Lab,
        spec: &Spec,
        patches: &'a [Patch],
        cases: &[Case],
        breadth: Breadth,
    ) -> Result<Self> {
        match (patches, cases) {
            ([patch @ Patch { manifest: None, .. }], _) => {
                let tree = lab.tree(spec)?;
                let cases =
                    if cases.is_empty() { new_tests(lab, &tree, patch)? } else { lab.anchored(cases.to_vec(), None)? };
                if cases.is_empty() {
                    patch.stated_manifest()?;
                }
                Ok(Self { lab, tree, cases, lead: Lead::Bare { patch, breadth }, wants_only_one: false })
            }
            (_, []) => Self::of_series(lab, spec, patches, breadth, None),
            _ => bad_input!("a case goes with one diff; a patch with a patch.toml names its own"),
        }
    }

    /// Its cases are those of the patches' recipes.
    pub fn of_series(
        lab: &'a Lab,
        spec: &Spec,
        patches: &'a [Patch],
        breadth: Breadth,
        written_on: Option<Tree>,
    ) -> Result<Self> {
        let mut cases: Vec<Case> = Vec::new();
        for patch in patches {
            let own = cases_of(lab, patch)?.0;
            cases.retain(|known| own.iter().all(|case| case.name != known.name));
            cases.extend(own);
        }
        let lead = Lead::Series { patches, breadth, written_on };
        Ok(Self { lab, tree: lab.tree(spec)?, cases, lead, wants_only_one: false })
    }
}

pub fn generate(problem: &Problem, judge: &Judge) -> Result<Vec<Verification>> {
    let Lead::Series { patches, breadth, written_on } = &problem.lead else { return Ok(Vec::new()) };
    let (cx, manifests) = (problem.lab.cx, patches.iter().map(Patch::stated_manifest).collect::<Result<Vec<_>>>()?);
    let mut candidate = Candidate {
        name: Vec::from_iter(patches.iter().map(|patch| &*patch.name)).join("+"),
        summary: Vec::from_iter(manifests.iter().map(|manifest| &*manifest.summary)).join("; "),
        breadth: *breadth,
        breaks: manifests.iter().flat_map(|manifest| manifest.breaks.clone()).collect(),
        ..Candidate::default()
    };
    for (patch, manifest) in patches.iter().zip(manifests) {
        let mut merged = None;
        if let Some(from) = written_on.as_ref().filter(|from| from.takes(cx, patch)) {
            note!("carrying {} from {} to {}", patch.name, from.name, problem.tree.name);
            merged = carry::onto_tree(cx, patch, from, &problem.tree)?.ok();
        }
        candidate.patches.push((merged.unwrap_or_else(|| patch.clone()), cases_of(problem.lab, patch)?.1));
        for suite in manifest.tests.iter().chain(manifest.more_tests.iter().filter(|_| *breadth != Breadth::Quick)) {
            let mut pattern = manifest.tests_matching.get(suite).filter(|_| *breadth != Breadth::Whole).cloned();
            if let Some(earlier) = candidate.suites.remove(suite) {
                pattern = earlier.zip(pattern).map(|(one, other)| format!("(?:{one})|(?:{other})"));
            }
            candidate.suites.insert(suite.clone(), pattern);
        }
    }
    Ok(vec![judge.verify(problem, &candidate)?])
}

/// Whether every case that the patch claims is good on the tree without it.
pub fn is_already_fixed(lab: &Lab, tree: &Tree, patch: &Patch) -> Result<bool> {
    let (mut cases, claimed) = cases_of(lab, patch)?;
    cases.retain(|case| claimed.contains(&case.name));
    let subject = Subject::Ready(lab.build(tree, &lab.config_for(&cases))?);
    let mut cells = lab::check(lab.cx, &cases, &subject, Memory::RunAfresh)?;
    is_rid_of(Repeater::new(lab.cx, Memory::RunAfresh), &subject, cases.iter().zip(&mut cells))
}

/// Every case of its recipe, and the names of those that it claims.
fn cases_of(lab: &Lab, patch: &Patch) -> Result<(Vec<Case>, BTreeSet<String>)> {
    let manifest = patch.stated_manifest()?;
    let cases = recipe::select(lab.cx, std::slice::from_ref(&manifest.recipe), &[])?;
    let claim = |fix: &String| match cases.iter().find(|case| case.own_name() == fix) {
        Some(case) => Ok(case.name.clone()),
        None => bad_input!(
            "patch {} fixes `{fix}`, which is no case of {}; correct its patch.toml",
            patch.name,
            manifest.recipe
        ),
    };
    let claimed = manifest.fixes.iter().map(claim).collect::<Result<_>>()?;
    Ok((cases, claimed))
}
