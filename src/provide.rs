//! Turns what the user named into a compiler: finds it, fetches it or builds it.

use std::rc::Rc;

use crate::Context;
use crate::build::{self, Manner, Profile};
use crate::error::{Error, Result, bad_input};
use crate::history::Repository;
use crate::patch::Patch;
use crate::progress::note;
use crate::source::Tree;
use crate::toolchain::{Release, Spec, Toolchain, debian, machine, release};

#[derive(Clone)]
pub struct Provider<'a> {
    pub cx: &'a Context,
    pub repository: Option<Rc<Repository>>,
    pub patches: Vec<Patch>,
    pub profile: Profile,
}

impl Provider<'_> {
    /// The toolchains named, in order, or the most natural one if there are none.
    pub fn specs(&self, names: &[String]) -> Result<Vec<Spec>> {
        let mut specs = Vec::new();
        for name in names {
            specs.extend(Spec::parse(name, self.repository.is_some())?);
        }
        // A mistyped revision is reported before anything is built.
        for spec in &specs {
            if let (Spec::Revision(revision), Some(repository)) = (spec, &self.repository) {
                repository.resolve(revision)?;
            }
        }
        if specs.is_empty() {
            specs.push(self.default_spec());
        }
        Ok(specs)
    }

    fn default_spec(&self) -> Spec {
        match (&self.repository, self.builds_releases()) {
            (Some(_), _) => Spec::Revision("HEAD".into()),
            (None, true) => Spec::Release(Release::Exact(build::host::newest_base())),
            (None, false) => which::which("clang").map_or(Spec::Release(Release::NEWEST), Spec::Path),
        }
    }

    fn builds_releases(&self) -> bool {
        !self.patches.is_empty() || matches!(self.profile, Profile::Overlay | Profile::Full | Profile::Asserts)
    }

    pub fn toolchain(&self, spec: &Spec, manner: &Manner) -> Result<Toolchain> {
        match spec {
            Spec::Path(path) if !self.builds_releases() => machine::at(path),
            Spec::Release(wanted) if !self.builds_releases() => {
                match (release::get(self.cx, *wanted, &manner.needs.tools), wanted) {
                    (Err(Error::Input(_)), Release::Exact(version)) if debian::sources().contains(version) => {
                        note!("no origin has release {version}, so it is built from its source");
                        build::build(self.cx, &self.tree(spec)?, manner)
                    }
                    (result, _) => result,
                }
            }
            _ => build::build(self.cx, &self.tree(spec)?, manner),
        }
    }

    /// The source, with the patches on it.
    pub fn tree(&self, spec: &Spec) -> Result<Tree> {
        let tree = match (spec, &self.repository) {
            (Spec::Release(wanted), _) => Tree::of_release(self.cx, *wanted)?,
            (Spec::Revision(revision), Some(repository)) => Tree::of_commit(repository, repository.resolve(revision)?),
            (Spec::Revision(revision), None) => {
                bad_input!("{revision} is a git revision; add --repo to say of which repository")
            }
            (Spec::Path(path), _) => {
                bad_input!(
                    "{} is already built, so it takes no patch or profile; name a release, or a commit with --repo",
                    path.display()
                )
            }
        };
        tree.patched(self.cx, &self.patches)
    }
}
