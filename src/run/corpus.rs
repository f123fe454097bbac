//! Compiles the real code that `recipes/build/corpus.toml` describes.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;

use serde::Deserialize;

use super::failure::{self, Failure};
use crate::base::{Context, Exit, Process, RECIPES, Result, bad_environment, files, format};
use crate::case::assembly::Origin;
use crate::case::{Case, Pattern, Question, Target, Tool, targets_in};
use crate::toolchain::{Toolchain, sdk};
use crate::tree::Tree;

/// For each file, on an optimised compiler.
const TIME_LIMIT: Duration = Duration::from_secs(300);

static RULES: LazyLock<Rules> = LazyLock::new(|| format::built_in(include_str!("../../recipes/build/corpus.toml")));

#[derive(Deserialize)]
struct Rules {
    flags: String,
    part: Vec<Part>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Part {
    pub name: String,
    reached_by: Pattern,
    except: Pattern,
    requires: String,
    #[serde(default)]
    sdks: Vec<String>,
    own: Option<String>,
    whole: Option<String>,
    /// Folders of the tree, each with how many of its files to take.
    #[serde(default)]
    pub sampled: BTreeMap<String, usize>,
    #[serde(default)]
    reads: Vec<String>,
    flags: String,
    then: Option<String>,
}

/// The parts that a change to these paths can reach.
pub fn reached<'a>(tree: &Tree, paths: impl Iterator<Item = &'a String> + Clone) -> Result<Vec<&'static Part>> {
    let present = tree.list_under(&Vec::from_iter(RULES.part.iter().map(|part| &part.requires)))?;
    let is_reached = |part: &&Part| {
        present.keys().any(|path| path.starts_with(&part.requires))
            && paths.clone().any(|path| part.reached_by.is_match(path) && !part.except.is_match(path))
    };
    Ok(RULES.part.iter().filter(is_reached).collect())
}

pub fn all() -> &'static [Part] {
    &RULES.part
}

/// Those in a folder of the tree.
pub fn sources_in(tree: &Tree, folder: &str) -> Result<Vec<String>> {
    Ok(tree.names_in(folder)?.into_iter().filter(|path| path.ends_with(".cpp")).collect())
}

fn own_folder(cx: &Context) -> Result<PathBuf> {
    Ok(RECIPES.unpacked(cx)?.join("build/corpus"))
}

impl Part {
    /// Those of its files that are always compiled.
    pub fn fixed_files(&self, cx: &Context, tree: &Tree) -> Result<BTreeSet<String>> {
        let mut names = self.whole.as_ref().map_or(Ok(Vec::new()), |folder| sources_in(tree, folder))?;
        if let Some(own) = &self.own {
            let found = files::under(&own_folder(cx)?.join(own))?;
            names.extend(found.iter().map(|file| format!("{own}/{}", file.display())).filter(|it| !it.ends_with(".h")));
        }
        Ok(names.into_iter().collect())
    }

    /// Whether the file of the tree is one of its headers, which can be compiled like its other files.
    pub fn has_header(&self, path: &str) -> bool {
        path.ends_with(".h") && self.reads.iter().any(|folder| Path::new(path).starts_with(folder))
    }

    /// The files that do not compile, each with the first complaint. Only the others are remembered.
    pub fn failures(
        &self,
        cx: &Context,
        tree: &Tree,
        toolchain: &Toolchain,
        names: &BTreeSet<String>,
    ) -> Result<BTreeMap<String, String>> {
        if names.is_empty() {
            return Ok(BTreeMap::new());
        }
        let listing = tree.list_under(&self.reads)?;
        let saved = cx.store.verdict(&("corpus", &self.name, &toolchain.record.id, &listing));
        let mut compiling: BTreeSet<String> = files::read_json(&saved)?.unwrap_or_default();
        let open = names - &compiling;
        if open.is_empty() {
            return Ok(BTreeMap::new());
        }
        let scratch = cx.store.scratch()?;
        tree.write(&listing, scratch.path())?;
        let places = self.places(cx, scratch.path())?;
        let folder = &places[usize::from(self.own.is_some())].1;
        let failures = cx.in_parallel("files", open.iter().collect(), |name| {
            Ok(self.compile(cx, toolchain, &places, &folder.join(name))?.map(|complaint| (name.clone(), complaint)))
        })?;
        let failures = BTreeMap::from_iter(failures.into_iter().flatten());
        compiling.extend(open.into_iter().filter(|name| !failures.contains_key(name)));
        files::write_json(&saved, &compiling).map(|()| failures)
    }

    pub fn target(&self) -> Option<Target> {
        targets_in(&words(&self.flags, &[])).pop()
    }

    /// One for each file, with an even sample of each large folder. What they read of the tree goes into `scratch`.
    pub fn cases(&self, cx: &Context, tree: &Tree, scratch: &Path) -> Result<Vec<Case>> {
        let mut names = self.fixed_files(cx, tree)?;
        for (folder, &count) in &self.sampled {
            let all = sources_in(tree, folder)?;
            names.extend(all.iter().step_by(all.len().div_ceil(count).max(1)).cloned());
        }
        tree.write(&tree.list_under(&self.reads)?, scratch)?;
        let places = self.places(cx, scratch)?;
        let flags = [words(&RULES.flags, &places), words(&self.flags, &places)].concat();
        let question = Question { flags, timeout: Some(TIME_LIMIT * 10), ..Question::default() };
        let case = |name: String| {
            let file = places[usize::from(self.own.is_some())].1.join(&name);
            Ok(Case { name, ..question.assembly_case(&file.to_string_lossy(), Origin::Build)? })
        };
        names.into_iter().map(case).collect()
    }

    /// What the variables of its flags stand for. The first two are where its files may be.
    fn places(&self, cx: &Context, tree: &Path) -> Result<Vec<(&str, PathBuf)>> {
        let mut places = vec![("tree", tree.to_owned()), ("corpus", own_folder(cx)?)];
        for name in &self.sdks {
            places.push((name, sdk::get(cx, name)?));
        }
        Ok(places)
    }

    fn compile(
        &self,
        cx: &Context,
        toolchain: &Toolchain,
        places: &[(&str, PathBuf)],
        file: &Path,
    ) -> Result<Option<String>> {
        let scratch = cx.store.scratch()?;
        let places = [places, &[("output", scratch.path().join("output"))]].concat();
        let words = |line: &str| words(line, &places);
        let clang = Process::new(toolchain.bin.join(Tool::Clang.name()));
        let clang = clang.args(words(&RULES.flags)).args(words(&self.flags)).args(words("-o ${output}")).arg(file);
        let then = self.then.as_deref().map(words).map(|words| Process::new(&words[0]).args(&words[1..]));
        for step in [clang].into_iter().chain(then) {
            let step = step.env("LLVM_DISABLE_SYMBOLIZATION", "1").env("TMPDIR", scratch.path()).within(scratch.path());
            let finished = step.limited(cx.config.limits(TIME_LIMIT * toolchain.record.slowdown())).run()?;
            let said = failure::without_echoes(&finished.stderr);
            if let Some(failure) = Failure::of(Tool::Clang, finished.exit, &said) {
                failure::rule_out_a_full_disk(scratch.path(), &said)?;
                let unplaced =
                    |line: String, (_, path): &(&str, PathBuf)| line.replace(&format!("{}/", path.display()), "");
                if finished.exit == Exit::Signal(libc::SIGKILL) || failure::is_exhausted(&said) {
                    bad_environment!(
                        "{} gave no answer for {} ({}); lower `jobs` or raise `case-memory-mb`, and run this again",
                        toolchain.label,
                        file.display(),
                        failure.message
                    );
                }
                let line = said.lines().find(|line| line.contains(": error: ")).map(str::to_owned);
                return Ok(Some(places.iter().fold(line.unwrap_or_else(|| failure.signature()), unplaced)));
            }
        }
        Ok(None)
    }
}

fn words(line: &str, places: &[(&str, PathBuf)]) -> Vec<String> {
    let fill =
        |word: String, (name, path): &(&str, PathBuf)| word.replace(&format!("${{{name}}}"), &path.to_string_lossy());
    line.split_whitespace().map(|word| places.iter().fold(word.to_owned(), fill)).collect()
}
