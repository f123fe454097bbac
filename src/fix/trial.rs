//! What the generators of patches for one case share: a quick try, and a lit test to go with the result.

use std::collections::BTreeMap;
use std::path::Path;

use git2::Oid;

use super::lit_test::Draft;
use super::{Candidate, Judge, Problem, Refusal, Verification, checks, suites};
use crate::base::{Error, Result, patterns};
use crate::bisect::or_nothing;
use crate::bisect::shrink::Reduction;
use crate::case::{Case, Verdict, loose};
use crate::lab::{Subject, cell_of, check_one};
use crate::run;
use crate::toolchain::Toolchain;
use crate::tree::{Patch, Tree, carry, diff};

/// An input with no more lines of code than this is a test as it is.
const SHORT: usize = 12;
const WORDS_IN_A_NAME: usize = 5;

patterns! {
    /// In a title: an area, a pull request, and the words that say nothing of a test.
    IDLE = r"(?i)\[[^\]]*\]|\(#\d+\)|^\w+(/\w+)*:|\b(a|an|the|of|to|in|for|on|and|when|with|fix|add|use|revert|reland)\b";
}

/// What changed the result.
pub(super) struct Cause {
    /// The new test's name, and what it says of itself.
    pub test: String,
    pub remark: String,
    /// The paths that it touched.
    pub files: Vec<String>,
}

/// The test's name in its folder, and that and any inputs with their text.
type Test = (String, BTreeMap<String, String>);

/// A name for a test, from a title or from a function's name.
pub(super) fn test_name(text: &str) -> String {
    let spaced = crate::base::regex("([a-z])([A-Z])").replace_all(&IDLE.replace_all(text, " "), "$1 $2").to_lowercase();
    let words = Vec::from_iter(
        spaced.split(|c: char| !c.is_ascii_alphanumeric()).filter(|it| !it.is_empty()).take(WORDS_IN_A_NAME),
    );
    if words.is_empty() { "regression".into() } else { words.join("-") }
}

impl Problem<'_> {
    fn compiler_of(&self, tree: &Tree) -> Result<Toolchain> {
        self.lab.build(tree, &self.lab.config_for(&self.cases[..1]))
    }

    /// The patched compiler, if the case is good with it.
    fn cured(&self, patch: &Patch) -> Result<Result<Toolchain, Refusal>> {
        let (cx, case) = (self.lab.cx, &self.cases[0]);
        let toolchain = match self.tree.with(cx, patch).and_then(|tree| self.compiler_of(&tree)) {
            Err(Error::DoesNotBuild { reason, .. }) => return Ok(Err(Refusal::DoesNotBuild(reason))),
            Err(error @ Error::DoesNotApply { .. }) => return Ok(Err(Refusal::Other(error.to_string()))),
            other => other?,
        };
        let verdict = check_one(cx, case, &Subject::Ready(toolchain.clone()))?.seen.verdict;
        if verdict != Verdict::Good {
            cx.store.release(toolchain.prefix());
            return Ok(Err(Refusal::Other(format!("the case is {verdict} with it"))));
        }
        Ok(Ok(toolchain))
    }

    pub(super) fn cure(&self, patch: &Patch) -> Result<Result<(), Refusal>> {
        Ok(self.cured(patch)?.map(|toolchain| self.lab.cx.store.release(toolchain.prefix())))
    }

    /// Has the patch judged, with a test in its last commit. `commit` is where the result changed.
    pub(super) fn submit(&self, judge: &Judge, patch: &Patch, commit: Oid) -> Result<Verification> {
        let files = self.repository().changes(commit)?.into_iter().map(|change| change.path).collect();
        let test = test_name(&self.repository().title(commit)?);
        self.submit_for(judge, patch, Cause { test, remark: format!("The result changed in {commit}."), files })
    }

    pub(super) fn submit_for(&self, judge: &Judge, patch: &Patch, cause: Cause) -> Result<Verification> {
        match self.with_test(patch, cause)? {
            Ok(candidate) => judge.verify(self, &candidate),
            Err(refusal) => Ok(Verification::refused(&patch.name, &self.tree, refusal)),
        }
    }

    pub(super) fn with_test(&self, patch: &Patch, cause: Cause) -> Result<Result<Candidate, Refusal>> {
        let (cx, case) = (self.lab.cx, &self.cases[0]);
        let good = match self.cured(patch)? {
            Ok(good) => good,
            Err(refusal) => return Ok(Err(refusal)),
        };
        let (bad, patched) = (self.compiler_of(&self.tree)?, self.tree.with(cx, patch)?);
        let [after, before] = [cell_of(cx, case, &good, None)?.seen, cell_of(cx, case, &bad, None)?.seen];
        let Some([home, like]) = suites::choose(&case.description(after.stage.or(before.stage)), &patched)? else {
            return Ok(Err(Refusal::Other("the tree has no lit tests".into())));
        };
        let taken = patched.names_in(home)?;
        let is_free =
            |name: &String| !taken.iter().any(|path| Path::new(path).file_stem().is_some_and(|stem| stem == &**name));
        let name = [cause.test.clone()]
            .into_iter()
            .chain((2..).map(|number| format!("{}-{number}", cause.test)))
            .find(is_free);
        let (test, files) = match self.test(&name.unwrap_or_default(), &cause.remark, [&bad, &good])? {
            Ok(test) => test,
            Err(reason) => return Ok(Err(Refusal::Other(reason))),
        };
        let mut series = patch.series.clone();
        let last = series.last_mut().expect("a patch that cures has a commit");
        let mut message = last.message(cx)?;
        if let Some(failure) = before.why().filter(|_| last.is_own()) {
            // The frames would make mentions of some names.
            let failure = failure.split(" [").next().unwrap_or_default().replace('@', "");
            message.body = format!("Without this change, {test} fails with:\n\n  {failure}\n\n{}", message.body);
            *last = last.saying(&message);
        }
        files.iter().for_each(|(name, text)| last.append(&diff::new_file(&format!("{home}/{name}"), text)));
        let whole = match carry::onto_tree(cx, &Patch::of(&patch.name, series), &self.tree, &self.tree) {
            Err(error @ Error::DoesNotApply { .. }) => return Ok(Err(Refusal::Other(error.to_string()))),
            other => other?,
        };
        Ok(whole.map_err(Refusal::Conflicts).map(|whole| Candidate {
            name: patch.name.clone(),
            summary: message.subject,
            patches: vec![(whole, [case.name.clone()].into())],
            proof: Some(format!("{home}/{test}")),
            like: Some(like),
            culprits_files: cause.files,
            ..Candidate::default()
        }))
    }

    /// Or why there can be none.
    fn test(&self, name: &str, remark: &str, [bad, good]: [&Toolchain; 2]) -> Result<Result<Test, String>> {
        let (cx, case, scratch) = (self.lab.cx, &self.cases[0], self.lab.cx.store.scratch()?);
        let alone = |input: &Path, text| {
            let file = Path::new(name).with_extension(input.extension().unwrap_or_default()).display().to_string();
            Ok(Ok((file.clone(), [(file, text)].into())))
        };
        if case.is_lit_test {
            return alone(&case.inputs[0], loose::text(&case.folder.join(&case.inputs[0]), false)?);
        }
        let reduced = or_nothing(self.reduced([bad, good], scratch.path()))?;
        let case = reduced.as_ref().unwrap_or(case);
        let [after, before] = [run::on_inputs(cx, case, good)?, run::on_inputs(cx, case, bad)?];
        match after
            .failure
            .is_none()
            .then(|| checks::test_of(cx, &self.tree, good, case, remark))
            .transpose()?
            .flatten()
        {
            Some(text) => alone(Path::new("input.ll"), text),
            None => Ok(Draft { case, name, remark, bad: &before, good: &after }.files()),
        }
    }

    /// The case with a smaller input in the folder, if its input is long IR.
    fn reduced(&self, [bad, good]: [&Toolchain; 2], folder: &Path) -> Result<Option<Case>> {
        let (case, inputs) = (&self.cases[0], Vec::from_iter(self.cases[0].named_inputs()));
        let [input] = inputs[..] else { return Ok(None) };
        let text = loose::text(&case.folder.join(input), false)?;
        let code = text.lines().filter(|line| !line.trim().is_empty() && !line.trim().starts_with(';'));
        if !input.ends_with(".ll") || code.count() <= SHORT || case.bad.ending == crate::case::Ending::Timeout {
            return Ok(None);
        }
        let reduction = Reduction::new(self.lab.cx, case.clone(), bad.clone(), Some(good.clone()))?;
        reduction.case_in(folder, &reduction.run()?).map(Some)
    }
}

#[test]
fn a_test_is_named_for_its_subject() {
    let names = ["[NVPTX] Fix the lowering of v2i8 stores (#123)", "AMDGPU: updateAddressSpace", "[]"].map(test_name);
    assert_eq!(names, ["lowering-v2i8-stores", "update-address-space", "regression"]);
}
