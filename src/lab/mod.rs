//! The one place that joins building and running: from a case and what the user named to a verdict.

mod bases;
mod anchor;
mod lit;
mod matrix;

use std::rc::Rc;

use serde::{Deserialize, Serialize};

pub use self::anchor::anchor;
pub use self::bases::Bases;
pub use self::lit::failing_command;
pub use self::matrix::{Matrix, Memory, Subject, ToolchainSummary, cell_of, check, check_one};
use crate::base::{Context, Error, Release, Result, bad_input, note};
use crate::build::{self, BuildConfig};
use crate::case::{Case, Needs};
use crate::history::Repository;
use crate::toolchain::origins::explorer;
use crate::toolchain::{Profile, Spec, Toolchain, debian, heads, machine, release};
use crate::tree::{Patch, Tree, reach};

/// Where source comes from, and how it is built.
#[derive(Clone, Default, Serialize, Deserialize, clap::Args)]
#[serde(default)]
pub struct Sources {
    /// A clone of llvm-project, which is only read, or its URL
    #[arg(long, value_name = "DIR|URL")]
    pub repo: Option<String>,
    /// How to build
    #[arg(long, value_name = "NAME", default_value = "auto")]
    pub profile: Profile,
    /// A build folder or install prefix of LLVM, which is only read, for overlays to take their other objects from
    #[arg(long, value_name = "DIR[@REV]")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base: Option<String>,
}

#[derive(Clone)]
pub struct Lab<'a> {
    pub cx: &'a Context,
    pub repository: Option<Rc<Repository>>,
    pub patches: Vec<Patch>,
    pub profile: Profile,
    pub bases: Rc<Bases>,
}

impl<'a> Lab<'a> {
    pub fn open(cx: &'a Context, sources: &Sources, patches: &[String]) -> Result<Self> {
        let patches = patches.iter().map(|name| Patch::find(cx, name)).collect::<Result<_>>()?;
        let repository = sources.repo.as_deref().map(|place| Repository::open(cx, place).map(Rc::new)).transpose()?;
        let bases = Rc::new(Bases::open(cx, sources.base.as_deref(), repository.as_ref())?);
        heads::restore(cx)?;
        Ok(Self { cx, patches, repository, profile: sources.profile, bases })
    }

    /// For the other end of a comparison.
    pub fn unpatched(&self) -> Self {
        Self { patches: Vec::new(), ..self.clone() }
    }

    /// The toolchain named, or the most natural one.
    pub fn spec(&self, name: Option<&str>) -> Result<Spec> {
        let spec = self.parse(name)?;
        self.mind_uncommitted_work(std::slice::from_ref(&spec)).map(|()| spec)
    }

    /// The same, with no notice.
    pub fn parse(&self, name: Option<&str>) -> Result<Spec> {
        name.map_or_else(|| Ok(self.default_spec()), |name| Spec::parse_one(name, self.repository.is_some()))
    }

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
        self.mind_uncommitted_work(&specs).map(|()| specs)
    }

    /// Whoever tests `HEAD`, and not the worktree too, may believe that their edits are in it.
    pub fn mind_uncommitted_work(&self, specs: &[Spec]) -> Result<()> {
        let Some(repository) = self.repository.as_ref().filter(|_| !specs.contains(&Spec::Worktree)) else {
            return Ok(());
        };
        let head = repository.resolve("HEAD").ok();
        let is_head = |spec: &Spec| matches!(spec, Spec::Revision(name) if repository.resolve(name).ok() == head);
        if head.is_some()
            && specs.iter().any(is_head)
            && let Some((_, paths)) = repository.uncommitted()?
            && let Some(path) = paths.iter().find(|path| reach::is_input(path))
        {
            note!("the clone has uncommitted changes, as in {path}, which HEAD lacks; `worktree` names them");
        }
        Ok(())
    }

    fn default_spec(&self) -> Spec {
        match (&self.repository, self.builds_releases()) {
            (Some(_), _) => Spec::Revision("HEAD".into()),
            (None, true) => Spec::Release(Release::Exact(self.bases.version().unwrap_or_else(debian::newest_base))),
            (None, false) => which::which("clang").map_or(Spec::Release(Release::NEWEST), Spec::Path),
        }
    }

    pub fn builds_releases(&self) -> bool {
        !self.patches.is_empty() || matches!(self.profile, Profile::Overlay | Profile::Full | Profile::Asserts)
    }

    pub fn toolchain(&self, spec: &Spec, config: &BuildConfig) -> Result<Toolchain> {
        if let (Spec::Release(wanted), Profile::Asserts, []) = (spec, config.profile, &self.patches[..])
            && let Some(toolchain) = explorer::release_with_assertions(self.cx, *wanted)?
        {
            return Ok(toolchain);
        }
        match spec {
            Spec::Nightly if self.patches.is_empty() => match self.bases.nightlies(self.cx, config)?.first() {
                Some(newest) => newest.fetch(self.cx),
                None => bad_input!("no nightly is on offer; add `{}` to the `origins` setting", explorer::ORIGIN.name),
            },
            Spec::Path(path) if !self.builds_releases() => machine::at(path),
            Spec::Release(wanted) if !self.builds_releases() => {
                match (release::get(self.cx, *wanted, &config.needs.tools), wanted) {
                    (Err(Error::Input(_)), Release::Exact(version)) if debian::sources().contains(version) => {
                        note!("no origin has release {version}, so it is built from its source");
                        self.build(&self.tree(spec)?, config)
                    }
                    (result, _) => result,
                }
            }
            _ => self.build(&self.tree(spec)?, config),
        }
    }

    pub fn config_for(&self, cases: &[Case]) -> BuildConfig {
        let asserts = self.profile == Profile::Auto && cases.iter().any(Case::is_assertion);
        let needs = cases.iter().fold(Needs::default(), |needs, case| needs.and(case.needs.clone()));
        BuildConfig { profile: if asserts { Profile::Asserts } else { self.profile }, needs, ..BuildConfig::default() }
    }

    pub fn build(&self, tree: &Tree, config: &BuildConfig) -> Result<Toolchain> {
        build::build(self.cx, tree, config, self.bases.for_tree(self.cx, tree, config)?)
    }

    /// Two trees' compilers, built again until only the trees can make them differ. `None` if they never settle.
    pub fn build_alike(&self, trees: [&Tree; 2], config: &BuildConfig) -> Result<Option<[Toolchain; 2]>> {
        let mut config = config.clone();
        for _ in 0..4 {
            let [one, other] = [self.build(trees[0], &config)?, self.build(trees[1], &config)?];
            match one.record.build().zip(other.record.build()).and_then(|(one, other)| config.common_to(one, other)) {
                Some(common) => config = common,
                None => return Ok(Some([one, other])),
            }
        }
        Ok(None)
    }

    /// The source, with the patches on it.
    pub fn tree(&self, spec: &Spec) -> Result<Tree> {
        let tree = match (spec, &self.repository) {
            (Spec::Release(wanted), _) => Tree::of_release(self.cx, *wanted)?,
            (Spec::Revision(revision), Some(repository)) => Tree::of_commit(repository, repository.resolve(revision)?),
            (Spec::Worktree, Some(repository)) => Tree::of_worktree(repository)?,
            (Spec::Worktree, None) => bad_input!("add --repo to say whose worktree"),
            (Spec::Revision(revision), None) => {
                bad_input!("{revision} is a git revision; add --repo to say of which repository")
            }
            (Spec::Nightly, _) => bad_input!("a nightly has no source of its own; name its commit, with --repo"),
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
