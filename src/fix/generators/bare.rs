//! A diff with no manifest, which is to cure the cases that come with it.

use crate::base::{Kind, Result};
use crate::case::{Case, lit};
use crate::fix::trial::{Cause, test_name};
use crate::fix::{Candidate, Judge, Lead, Problem, Verification};
use crate::lab::Lab;
use crate::run::lit::material::{is_of_a_suite, may_be_test};
use crate::tree::{Patch, Tree};

/// The cases of the lit tests that the patch adds to the tree.
pub fn new_tests(lab: &Lab, tree: &Tree, patch: &Patch) -> Result<Vec<Case>> {
    let patched = tree.with(lab.cx, patch)?;
    let edited = Vec::from_iter(patched.edits_since(tree).into_keys().filter(|path| is_of_a_suite(path)));
    let (old, mut new) = (tree.list_under(&edited)?, patched.list_under(&edited)?);
    new.retain(|path, _| !old.contains_key(path));
    let folder =
        lab.cx.store.ensure(Kind::Cache, &format!("tests-{}", patch.digest()), |folder| patched.write(&new, folder))?;
    let named = |case: Case| Case { name: case.name.replacen(&format!("{}/", folder.display()), "", 1), ..case };
    Ok(lit::cases(&folder.to_string_lossy(), None)?.into_iter().map(named).collect())
}

pub fn generate(problem: &Problem, judge: &Judge) -> Result<Vec<Verification>> {
    let Lead::Bare { patch, breadth } = problem.lead else { return Ok(Vec::new()) };
    let (cx, claimed) = (problem.lab.cx, problem.cases.iter().map(|case| case.name.clone()).collect());
    let summary = patch.series[0].message(cx)?.subject;
    let mut candidate = Candidate { name: patch.name.clone(), summary, ..Candidate::default() };
    let lacks_a_test = |with: Tree| !with.edits_since(&problem.tree).keys().any(|path| may_be_test(path));
    let mut patch = patch.clone();
    if problem.tree.with(cx, &patch).is_ok_and(lacks_a_test) {
        let stem = problem.cases[0].own_name().split('.').next().unwrap_or_default();
        let cause = Cause { test: test_name(stem), remark: String::new(), files: Vec::new() };
        // If no test can be made, the judge says what is wrong with the patch itself.
        if let Ok(mut tested) = problem.with_test(&patch, cause)? {
            (patch, candidate) = (tested.patches.remove(0).0, tested);
        }
    }
    Ok(vec![judge.verify(problem, &Candidate { patches: vec![(patch, claimed)], breadth, ..candidate })?])
}
