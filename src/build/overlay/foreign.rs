//! Reads somebody's install prefix or CMake build folder of LLVM, and says whether it is the build of a tree.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use git2::{ObjectType, Oid};

use super::parts::installed_as;
use crate::base::{Process, Result, Version, bad_input, digest, files, note, patterns};
use crate::case::{Backend, Needs, project_of};
use crate::history::{Listing, Mode};
use crate::toolchain::origins::explorer::{is_of_use, revision_in};
use crate::tree::Tree;

/// How many headers a distribution's patches may have changed in a release.
const PATCHED_HEADERS: usize = 10;

patterns! {
    SETTING = r#"(?m)^\s*set\((LLVM_\w+)\s+"?([^")]*)"?\)"#;
    CACHED = r"(?m)^(\w+):\w+=(.*)$";
    /// Git may give other files other line endings.
    CODE = r"\.(c|cpp|h|inc|def|td|cmake|in)$|/CMakeLists\.txt$";
}

/// Those that its objects share with any that are linked to them.
pub struct Options {
    pub version: Version,
    pub has_assertions: bool,
    has_rtti: bool,
    has_exceptions: bool,
    has_clang: bool,
    backends: BTreeSet<Backend>,
}

impl Options {
    pub fn for_cmake(&self) -> [String; 3] {
        [("ASSERTIONS", self.has_assertions), ("RTTI", self.has_rtti), ("EH", self.has_exceptions)]
            .map(|(name, is_on)| format!("-DLLVM_ENABLE_{name}={}", if is_on { "ON" } else { "OFF" }))
    }

    pub fn part_of(&self, wanted: &Needs) -> Needs {
        let has = |program: &str| self.has_clang || project_of(program) != "clang";
        Needs {
            tools: wanted.tools.iter().copied().filter(|tool| has(tool.program())).collect(),
            backends: &wanted.backends & &self.backends,
            utilities: wanted.utilities.iter().filter(|name| has(name)).cloned().collect(),
        }
    }
}

pub struct Foreign {
    pub folder: PathBuf,
    pub options: Options,
    /// The static libraries that can be of use, from the folder.
    pub archives: Vec<PathBuf>,
    is_a_release: bool,
    /// Empty for an install prefix.
    cache: HashMap<String, String>,
}

impl Foreign {
    pub fn read(folder: &Path) -> Result<Self> {
        let (place, folder) = (folder.display(), std::path::absolute(folder)?);
        let pairs = |file: &str, pattern: &regex::Regex| -> HashMap<String, String> {
            let text = std::fs::read_to_string(folder.join(file)).unwrap_or_default();
            pattern.captures_iter(&text).map(|found| (found[1].into(), found[2].into())).collect()
        };
        let (settings, cache) = (pairs("lib/cmake/llvm/LLVMConfig.cmake", &SETTING), pairs("CMakeCache.txt", &CACHED));
        let setting = |name: &str| settings.get(name).or(cache.get(name)).map_or("", |value| &**value);
        let is_on = |name: &str| ["ON", "1", "YES", "TRUE", "Y"].contains(&&*setting(name).to_uppercase());
        let Ok(version) =
            ["MAJOR", "MINOR", "PATCH"].map(|it| setting(&format!("LLVM_VERSION_{it}"))).join(".").parse()
        else {
            bad_input!(
                "{place} has no lib/cmake/llvm/LLVMConfig.cmake; give --base LLVM's build folder or install prefix"
            );
        };
        let unfit = ["LLVM_ENABLE_EXPENSIVE_CHECKS", "LLVM_ENABLE_LIBCXX", "BUILD_SHARED_LIBS"]
            .into_iter()
            .find(|it| is_on(it));
        if let Some(option) = unfit.or(Some("LLVM_USE_SANITIZER").filter(|it| !setting(it).is_empty())) {
            bad_input!("{place} was built with {option}, which an overlay cannot match; give --base another build");
        }
        let names =
            std::fs::read_dir(folder.join("lib"))?.flatten().map(|entry| Path::new("lib").join(entry.file_name()));
        let archives = BTreeSet::from_iter(names.filter(|path| is_of_use(path)));
        if archives.is_empty() {
            bad_input!("{place} has no static libraries in lib; install or build them, or give --base another build");
        }
        let targets = Vec::from_iter(setting("LLVM_TARGETS_TO_BUILD").split(';'));
        let options = Options {
            version,
            has_assertions: is_on("LLVM_ENABLE_ASSERTIONS"),
            has_rtti: is_on("LLVM_ENABLE_RTTI"),
            has_exceptions: is_on("LLVM_ENABLE_EH"),
            has_clang: files::under(&folder.join("lib/clang"))?.iter().any(|file| file.ends_with("include/stddef.h")),
            backends: Backend::ALL.into_iter().filter(|backend| targets.contains(&backend.name())).collect(),
        };
        let is_a_release = setting("LLVM_VERSION_SUFFIX").is_empty();
        Ok(Self { folder, options, archives: Vec::from_iter(archives), is_a_release, cache })
    }

    /// The commit that it says it is of. A distribution's may be that of its own scripts.
    pub fn revision(&self) -> Option<String> {
        revision_in(&self.folder)
    }

    pub fn is_a_release(&self) -> bool {
        self.is_a_release
    }

    /// It changes when anything is built or installed there.
    pub fn stamp(&self) -> Result<String> {
        let stamp =
            |path: &PathBuf| fs_err::metadata(self.folder.join(path)).and_then(|it| Ok((it.len(), it.modified()?)));
        Ok(digest::of(&(&self.archives, self.archives.iter().map(stamp).collect::<Result<Vec<_>, _>>()?)))
    }

    /// `stated` is the tree of its [`Self::revision`], if the repository has that.
    pub fn check(&self, tree: &Tree, inputs: &Listing, stated: Option<&Tree>) -> Result<()> {
        let refuse = |why: String| -> Result<()> {
            bad_input!(
                "{} is not a build of {}: {why}; name its commit, as in --base DIR@REV",
                self.folder.display(),
                tree.name
            )
        };
        if tree.version(inputs)? != Some(self.options.version) {
            return refuse(format!("its version is {}", self.options.version));
        }
        if let Some(source) = self.cache.get("CMAKE_HOME_DIRECTORY") {
            let root = Path::new(source).join("..");
            return match differing(inputs, |name| Some(root.join(name))).first() {
                _ if !Path::new(source).exists() => refuse(format!("its source, {source}, is gone")),
                Some(file) => refuse(format!("its source has another {file}")),
                None => self.check_that_it_is_built(),
            };
        }
        match (stated, self.revision()) {
            (Some(stated), _) if stated.inputs()? != *inputs => {
                return refuse(format!("it says it is of {}", stated.name));
            }
            (None, Some(revision)) if !self.is_a_release => return refuse(format!("it says it is of {revision}")),
            _ => {}
        }
        match &differing(inputs, |name| Some(self.folder.join("include").join(installed_as(name)?)))[..] {
            [] => {}
            few if self.is_a_release && few.len() <= PATCHED_HEADERS => {
                note!("the base has packaging patches in {}", few.join(", "));
            }
            [first, ..] => return refuse(format!("it has another {first}")),
        }
        Ok(())
    }

    /// Only the folder's own Ninja is asked, since another version would replace its logs.
    fn check_that_it_is_built(&self) -> Result<()> {
        let place = self.folder.display();
        let program = self.cache.get("CMAKE_MAKE_PROGRAM").filter(|_| self.folder.join("build.ninja").exists());
        let Some(program) = program else {
            bad_input!("only Ninja can say whether {place} is up to date; install it, and give --base the prefix");
        };
        let ninja = || Process::new(program).within(&self.folder);
        let known = ninja().args(["-t", "targets", "all"]).output()?;
        let known = BTreeSet::from_iter(known.lines().filter_map(|line| Some(Path::new(line.rsplit_once(": ")?.0))));
        let targets = self.archives.iter().filter(|archive| known.contains(archive.as_path()));
        let plan = ninja().env("NINJA_STATUS", "> ").arg("-n").args(targets).output()?;
        let is_work = |step: &&str| ["Building", "Linking", "Re-running"].iter().any(|verb| step.starts_with(verb));
        match plan.lines().filter_map(|line| line.strip_prefix("> ")).rfind(is_work) {
            Some(step) => bad_input!("{place} is out of date, since Ninja has yet to do `{step}`; build there first"),
            None => Ok(()),
        }
    }
}

/// The code whose copy, where it has one, is not the tree's.
fn differing(inputs: &Listing, copy_of: impl Fn(&str) -> Option<PathBuf>) -> Vec<&str> {
    let code = inputs.iter().filter(|(name, blob)| blob.1 != Mode::Link && CODE.is_match(name));
    let hash = |name| Oid::hash_file(ObjectType::Blob, copy_of(name)?).ok();
    code.filter(|(name, blob)| hash(name).is_some_and(|it| it.to_string() != blob.0)).map(|(name, _)| &**name).collect()
}
