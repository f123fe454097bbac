//! What an overlay stands on: Debian's build of a release, or any other build that has been adopted.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use fs_err as fs;

use super::Parts;
use super::adopt::Adopted;
use crate::base::{Context, Release, Result, Version, files};
use crate::build::options::{self, OPTIONS};
use crate::case::Needs;
use crate::toolchain::{Profile, debian};
use crate::tree::Tree;

const GENERATORS: [(&str, &str); 3] =
    [("LLVM_TABLEGEN", "llvm-tblgen"), ("LLVM_HEADERS_TABLEGEN", "llvm-tblgen"), ("CLANG_TABLEGEN", "clang-tblgen")];

#[derive(Clone)]
pub enum Base {
    Debian(Version),
    Adopted(Rc<Adopted>),
}

impl Base {
    /// The release, if it is Debian's, whose programs then serve wherever a tree changes nothing.
    pub fn release(&self) -> Option<Version> {
        match self {
            Self::Debian(version) => Some(*version),
            Self::Adopted(_) => None,
        }
    }

    pub fn label(&self) -> String {
        match self {
            Self::Debian(version) => format!("Debian's {version}"),
            Self::Adopted(base) => base.label.clone(),
        }
    }

    /// It changes with the headers and objects.
    pub fn name(&self) -> String {
        match self {
            Self::Debian(version) => debian::base_name(*version),
            Self::Adopted(base) => base.name.clone(),
        }
    }

    /// It changes with anything that an overlay takes.
    pub fn digest(&self) -> String {
        self.release().map_or_else(|| self.name(), debian::pins_digest)
    }

    pub fn has_assertions(&self) -> bool {
        matches!(self, Self::Adopted(base) if base.options.has_assertions)
    }

    /// As much of these as it has.
    pub fn part_of(&self, wanted: &Needs) -> Needs {
        match self {
            Self::Debian(_) => wanted.clone(),
            Self::Adopted(base) => base.options.part_of(wanted),
        }
    }

    pub fn tree(&self, cx: &Context) -> Result<Tree> {
        match self {
            Self::Debian(version) => Tree::of_release(cx, Release::Exact(*version)),
            Self::Adopted(base) => Ok(base.tree.clone()),
        }
    }

    pub fn parts(&self, cx: &Context) -> Result<Parts> {
        match self {
            Self::Debian(version) => Parts::fetch(cx, *version),
            Self::Adopted(base) => Ok(Parts { folder: base.folder.clone() }),
        }
    }

    /// The folder whose `bin` has TableGen, and whose `lib` has the shared libraries and Clang's own headers.
    fn prefix(&self, cx: &Context) -> Result<PathBuf> {
        match self {
            Self::Debian(version) => Ok(debian::release(cx, *version)?.prefix().to_owned()),
            Self::Adopted(base) => Ok(base.folder.clone()),
        }
    }

    /// The base's TableGen programs are used, since the tree must not have changed them.
    pub fn cmake_options(&self, cx: &Context) -> Result<Vec<String>> {
        let (mut all, bin) = (options::cmake(Profile::Overlay, None), self.prefix(cx)?.join("bin"));
        let present = GENERATORS.iter().filter(|(_, name)| bin.join(name).exists());
        all.extend(present.map(|(option, name)| format!("-D{option}={}", bin.join(name).display())));
        if let Self::Adopted(base) = self {
            all.extend(base.options.for_cmake());
        }
        Ok(all)
    }

    /// What a link needs for the base's objects.
    pub fn link_arguments(&self, cx: &Context) -> Result<Vec<String>> {
        let lib = self.prefix(cx)?.join("lib");
        let mut arguments =
            vec!["-Wl,--disable-new-dtags,-rpath,$ORIGIN/../lib,--allow-shlib-undefined,--as-needed".into()];
        let libraries = match self {
            Self::Debian(_) => OPTIONS.base_libraries.iter().map(PathBuf::from).collect(),
            Self::Adopted(_) => {
                // Its objects need not be position-independent.
                arguments.push("-no-pie".into());
                Vec::from_iter(files::under(&lib)?.into_iter().filter(|file| !file.starts_with("clang")))
            }
        };
        arguments.extend(libraries.iter().map(|name| lib.join(name).display().to_string()));
        Ok(arguments)
    }

    /// Fills a prefix with the base's libraries and resource headers, and with a release's own programs.
    pub fn start(&self, cx: &Context, needs: &Needs, prefix: &Path) -> Result<()> {
        if let Some(version) = self.release() {
            for (tool, program) in debian::release(cx, version)?.tools.iter().filter(|it| needs.tools.contains(it.0)) {
                files::share(&fs::canonicalize(program)?, &prefix.join("bin").join(tool.name()))?;
            }
        }
        files::share_folder(&self.prefix(cx)?.join("lib"), &prefix.join("lib"))
    }
}
