//! Weighs the commits of a line by what a case runs, with the rules in `recipes/build/suspects.toml`.

use std::rc::Rc;
use std::sync::LazyLock;

use git2::Oid;
use regex::Regex;
use serde::Deserialize;

use super::search::Costs;
use crate::base::{Result, format};
use crate::case::{Case, Needs, Pattern, Stage};
use crate::history::{Listing, Repository, Touched};
use crate::tree::{Tree, reach};

/// The weight of a commit that has its parent's compiler. It is only tested beside a culprit.
const NEXT_TO_NOTHING: f64 = 1e-6;

static RULES: LazyLock<Rules> = LazyLock::new(|| format::built_in(include_str!("../../recipes/build/suspects.toml")));

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Rules {
    most_files: f64,
    for_a_script: f64,
    without_a_test: f64,
    spread: f64,
    stack: f64,
    clue: Vec<Clue>,
    unlikely: Vec<Unlikely>,
    work: Work,
}

#[derive(Deserialize)]
struct Clue {
    when: Pattern,
    paths: Pattern,
    part: f64,
}

#[derive(Deserialize)]
struct Unlikely {
    when: Option<Pattern>,
    unless: Option<Pattern>,
    paths: Pattern,
    counts: f64,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Work {
    least: f64,
    most: f64,
    by_path: Vec<(Pattern, f64)>,
}

pub struct Suspects<'a> {
    pub repository: &'a Rc<Repository>,
    pub line: &'a [Oid],
    pub touched: &'a Touched,
    /// What is built for the case.
    pub needs: &'a Needs,
}

impl Suspects<'_> {
    /// One for each position. `stack` holds the functions of a crash at the commit given with it.
    pub fn weights(
        &self,
        case: &Case,
        stage: Option<Stage>,
        stack: (&[String], Oid),
        by_script: bool,
    ) -> Result<Vec<f64>> {
        let description = case.description(stage);
        let holds = |pattern: &Pattern| pattern.is_match(&description);
        let applies = |rule: &&Unlikely| rule.when.iter().all(holds) && !rule.unless.iter().any(holds);
        let unlikely = Vec::from_iter(RULES.unlikely.iter().filter(applies));
        let counts = self.for_each_path(|path| match self.reaches(path) {
            true => unlikely.iter().find(|rule| rule.paths.is_match(path)).map_or(1.0, |rule| rule.counts),
            false if by_script => RULES.for_a_script,
            false => 0.0,
        });
        let is_test = self.for_each_path(|path| path.contains("/test/") || path.contains("/unittests/"));
        let weigh = |paths: &Vec<usize>| {
            let intent = if paths.iter().any(|&path| is_test[path]) { 1.0 } else { RULES.without_a_test };
            let counts = paths.iter().map(|&path| counts[path]);
            // Many files that count for little do not add up to one that counts.
            let (sum, most) = (counts.clone().sum::<f64>(), counts.fold(0.0, f64::max));
            if most > 0.0 { intent * most * (sum / most).min(RULES.most_files).sqrt() } else { NEXT_TO_NOTHING }
        };
        let own = Vec::from_iter(self.touched.by_commit.iter().map(weigh));

        let mut weights = vec![0.0; own.len()];
        let mut give = |part: f64, fits: &dyn Fn(usize) -> bool| {
            let chosen = Vec::from_iter((0..own.len()).filter(|&position| fits(position)));
            // A clue that only fits harmless commits must not make suspects of them.
            let sum = chosen.iter().map(|&position| own[position]).sum::<f64>().max(1.0);
            chosen.into_iter().for_each(|position| weights[position] += part * own[position] / sum);
        };
        give(RULES.spread, &|_| true);
        let titles = self.line.iter().map(|&commit| self.repository.title(commit)).collect::<Result<Vec<_>>>()?;
        let touches =
            |position: usize, paths: &[bool]| self.touched.by_commit[position].iter().any(|&path| paths[path]);
        for clue in RULES.clue.iter().filter(|clue| clue.when.is_match(&description)) {
            let paths = self.for_each_path(|path| clue.paths.is_match(path));
            give(clue.part, &|position| touches(position, &paths) || clue.paths.is_match(&titles[position]));
        }
        let behind_stack = self.files_behind(stack.0, stack.1)?;
        give(RULES.stack, &|position| touches(position, &behind_stack));
        Ok(weights)
    }

    /// Those of a line that has no compiler yet.
    pub fn costs(&self) -> Costs {
        let Work { least, most, by_path } = &RULES.work;
        let work = self.for_each_path(|path| match self.reaches(path) {
            true => by_path.iter().find(|(paths, _)| paths.is_match(path)).map_or(1.0, |(_, files)| *files),
            false => 0.0,
        });
        let churn = self.touched.by_commit.iter().scan(0.0, |sum, paths| {
            *sum += paths.iter().map(|&path| work[path]).sum::<f64>();
            Some(*sum)
        });
        Costs { stored: [].into(), churn: churn.collect(), least: *least, most: *most }
    }

    fn reaches(&self, path: &str) -> bool {
        reach::is_input(path) && reach::matters(path, self.needs)
    }

    fn for_each_path<T>(&self, value: impl Fn(&str) -> T) -> Vec<T> {
        self.touched.paths.iter().map(|path| value(path)).collect()
    }

    /// For each path, whether its text seems to define one of the functions.
    fn files_behind(&self, functions: &[String], commit: Oid) -> Result<Vec<bool>> {
        let Some(definition) = definition_of(functions) else { return Ok(vec![false; self.touched.paths.len()]) };
        let tree = Tree::of_commit(self.repository, commit);
        let inputs = tree.inputs()?;
        let mut sources = Listing::new();
        for path in self.touched.paths.iter().filter(|path| path.ends_with(".cpp") && self.reaches(path)) {
            sources.extend(inputs.get(path).map(|blob| (path.clone(), blob.clone())));
        }
        tree.prefetch(&sources)?;
        let defines = |path: &String| match sources.get(path) {
            Some(blob) => Ok(definition.is_match(&String::from_utf8_lossy(&tree.read(path, blob)?))),
            None => Ok(false),
        };
        self.touched.paths.iter().map(defines).collect()
    }
}

/// In LLVM's style, a definition starts in the first column.
fn definition_of(functions: &[String]) -> Option<Regex> {
    let name = |function: &String| {
        let plain = function.split('<').next()?.rsplit(' ').next()?;
        let parts = Vec::from_iter(plain.split("::").filter(|part| !matches!(*part, "llvm" | "clang")));
        Some(regex::escape(&parts[parts.len().saturating_sub(2)..].join("::"))).filter(|name| !name.is_empty())
    };
    let names = Vec::from_iter(functions.iter().filter_map(name)).join("|");
    Regex::new(&format!(r"(?m)^([A-Za-z][^\n(;]*[ *&:])?({names})\(")).ok().filter(|_| !names.is_empty())
}

#[test]
fn a_function_is_found_where_it_is_defined_and_not_where_it_is_called() {
    let functions = ["clang::CodeGen::CodeGenFunction::Emit".into(), "void llvm::lower<int>".into()];
    let definition = definition_of(&functions).unwrap();
    for (text, defines) in [
        ("RValue CodeGenFunction::Emit(Expr *E) {", true),
        ("static Value *\nlower(int N) {", true),
        ("void llvm::lower(int N) {", true),
        ("void f() {\n  lower(1);\n  CodeGenFunction::Emit(E);\n}", false),
        ("void slower(int N) {", false),
    ] {
        assert_eq!(definition.is_match(text), defines, "{text}");
    }
    assert!(definition_of(&[]).is_none() && RULES.spread > 0.0);
}
