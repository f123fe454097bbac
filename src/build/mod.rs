//! From a tree of source to a toolchain, by the cheapest way that can be trusted.

mod config;
mod cost;
mod full;
mod host;
mod includes;
mod link;
mod ninja;
mod options;
mod overlay;
mod pch;
mod program;
mod seldom;
mod shadows;
pub mod strict;
mod workspace;

use std::path::{Path, PathBuf};
use std::rc::Rc;

pub use self::config::BuildConfig;
use self::cost::Estimate;
use self::host::{Compiler, Host};
pub use self::overlay::Adopted;
use self::overlay::{Base, Overlay};
pub use self::workspace::compiles;
use self::workspace::{Work, Workspace};
use crate::base::{Context, Error, Kind, Result, Version, bad_input, digest, files, gc, note};
use crate::case::Needs;
use crate::history::Listing;
use crate::toolchain::{BuildInfo, Profile, Provenance, Record, Toolchain, debian};
use crate::tree::{Tree, reach};

const TOP_SCRIPT: &str = "llvm/CMakeLists.txt";
/// For the small overlays of a base, while a long build has its workspace.
const SPARE_WORKSPACES: usize = 2;

/// The `adopted` base comes before a release's, if it will do.
pub fn build(cx: &Context, tree: &Tree, config: &BuildConfig, adopted: Option<Rc<Adopted>>) -> Result<Toolchain> {
    let job = Job::new(cx, tree, config, adopted)?;
    let toolchain = match job.already_built()? {
        Some(toolchain) => toolchain,
        None => {
            files::remove_if_present(&job.log)?;
            let toolchain = job.run()?;
            gc::now_and_then(&cx.store, cx.config.store_limit_bytes())?;
            toolchain
        }
    };
    Ok(toolchain.labelled(&tree.label()))
}

/// How each toolchain in the store was built.
pub fn stored(cx: &Context) -> Vec<BuildInfo> {
    let folder = cx.store.folder(Kind::Toolchain);
    let build = |name: &String| Toolchain::stored(&folder.join(name)).ok()?.record.build().cloned();
    cx.store.names(Kind::Toolchain).iter().filter_map(build).collect()
}

struct Job<'a> {
    cx: &'a Context,
    tree: &'a Tree,
    inputs: Listing,
    version: Option<Version>,
    config: &'a BuildConfig,
    /// The one to overlay, if the profile allows one, or else why the adopted one will not do.
    base: Option<Base>,
    misfit: Option<String>,
    log: PathBuf,
}

impl<'a> Job<'a> {
    fn new(cx: &'a Context, tree: &'a Tree, config: &'a BuildConfig, adopted: Option<Rc<Adopted>>) -> Result<Self> {
        let inputs = tree.inputs()?;
        if !inputs.contains_key(TOP_SCRIPT) {
            bad_input!("{} has no llvm/CMakeLists.txt; give --repo a clone of llvm-project", tree.label());
        }
        let name = format!("{}-{:.8}.log", tree.name, digest::of(&(&inputs, &config.needs, &config.from_tree)));
        let version = tree.version(&inputs)?;
        let misfit = adopted.as_ref().and_then(|base| base.misfit(version, config));
        let release = version.filter(|it| config.profile != Profile::Asserts && debian::bases().contains(it));
        let base = adopted.filter(|_| misfit.is_none()).map(Base::Adopted).or(release.map(Base::Debian));
        let base = base.filter(|_| config.may_be_an_overlay());
        Ok(Self { cx, tree, version, inputs, config, base, misfit, log: cx.store.record("logs", &name) })
    }

    /// The base of a build with this profile, if it has one.
    fn base_of(&self, profile: Profile) -> Option<&Base> {
        self.base.as_ref().filter(|_| profile == Profile::Overlay)
    }

    fn cmake_options(&self, profile: Profile) -> Result<Vec<String>> {
        self.base_of(profile)
            .map_or_else(|| Ok(options::cmake(profile, self.version)), |base| base.cmake_options(self.cx))
    }

    /// The way to build from source, if the profile allows one.
    fn source_profile(&self) -> Option<Profile> {
        match self.config.profile {
            Profile::Auto | Profile::Full => Some(Profile::Full),
            Profile::Asserts => Some(Profile::Asserts),
            Profile::Overlay => None,
        }
    }

    fn needs(&self, profile: Profile) -> Needs {
        let extras = self.base_of(profile).map(|base| base.part_of(&self.config.extras));
        self.config.needs.clone().and(extras.unwrap_or_default())
    }

    fn compiler(&self, profile: Profile) -> Result<Compiler> {
        Compiler::choose(self.base_of(profile).and_then(Base::release))
    }

    fn host(&self, profile: Profile) -> Result<Host> {
        Host::prepare(self.cx, &self.compiler(profile)?, &self.tree.text(TOP_SCRIPT, &self.inputs)?.unwrap_or_default())
    }

    /// A digest of all that can change these tools, so that commits that agree on it share them.
    fn toolchain_name(&self, profile: Profile, compiler: &str, provides: &Needs) -> String {
        let inputs: Vec<_> = self.inputs.iter().filter(|(path, _)| reach::matters(path, provides)).collect();
        let base = self.base_of(profile);
        let of_overlay = base.map(|base| (base.digest(), &self.config.from_tree));
        format!("{profile}-{}", digest::of(&(options::TEXT, compiler, provides, inputs, of_overlay)))
    }

    fn already_built(&self) -> Result<Option<Toolchain>> {
        let store = &self.cx.store;
        let stored = stored(self.cx);
        for profile in self.base.as_ref().map(|_| Profile::Overlay).into_iter().chain(self.source_profile()) {
            let (needs, compiler) = (self.needs(profile), self.compiler(profile)?.name());
            let builds = stored.iter().filter(|build| build.profile == profile && !self.config.exact);
            let mut choices = vec![&needs];
            for provides in builds.map(|build| &build.provides) {
                choices.extend((provides.covers(&needs) && !choices.contains(&provides)).then_some(provides));
            }
            for provides in choices {
                if let Some(found) = store.find(Kind::Toolchain, &self.toolchain_name(profile, &compiler, provides))? {
                    return Toolchain::stored(&found).map(Some);
                }
            }
        }
        Ok(None)
    }

    fn run(&self) -> Result<Toolchain> {
        let reason = match (&self.base, self.config.profile) {
            (Some(base), _) => match self.overlay(base)? {
                Ok(toolchain) => return Ok(toolchain),
                Err(reason) => reason,
            },
            (None, _) if self.misfit.is_some() => self.misfit.clone().unwrap_or_default(),
            (None, Profile::Full | Profile::Asserts) => "the profile asks for it".into(),
            (None, _) => format!(
                "no release with static libraries has its version, {}",
                self.version.map_or("unknown".into(), |version| version.to_string())
            ),
        };
        match self.source_profile() {
            Some(profile) => self.full(profile, reason),
            None => bad_input!("{} cannot be an overlay: {reason}; use --profile full", self.tree.label()),
        }
    }

    /// It keeps apart trees that have too little in common to share objects.
    fn workspace_name(&self, profile: Profile) -> Result<String> {
        let family = match (self.base_of(profile), self.version) {
            (Some(base), _) => base.name(),
            (None, Some(version)) => version.major.to_string(),
            (None, None) => "unversioned".into(),
        };
        Ok(format!("{profile}-{family}-{}", &digest::of(&(options::TEXT, self.compiler(profile)?.name()))[..8]))
    }

    /// The toolchain, or the reason for a full build.
    fn overlay(&self, base: &Base) -> Result<Result<Toolchain, String>> {
        let (cx, profile) = (self.cx, Profile::Overlay);
        let overlay = Overlay::new(cx, self.tree, &self.inputs, base, self.needs(profile), &self.config.from_tree)?;
        if overlay.is_distant() {
            return Ok(Err(format!("{} files differ from {}", overlay.changed.len(), base.label())));
        }
        let described = |reason| -> Result<BuildInfo> {
            Ok(BuildInfo { base: Some(base.label()), ..self.describe(profile, reason)? })
        };
        if let Some(version) = base.release().filter(|_| overlay.changed.is_empty()) {
            let build = described(format!("nothing that reaches the compiler differs from release {version}"))?;
            return self
                .publish(build, |prefix| base.start(cx, &overlay.needs, prefix).map(|()| Work::default()))
                .map(Ok);
        }
        let host = self.host(profile)?;
        let parts = base.parts(cx)?;
        let name = self.workspace_name(profile)?;
        let spares = (1..=SPARE_WORKSPACES).filter(|_| overlay.is_small()).map(|number| format!("{name}-{number}"));
        let names = Vec::from_iter([name.clone()].into_iter().chain(spares));
        let mut workspace = Workspace::open(cx, &host, &names, self.cmake_options(profile)?, &self.log)?;
        let mut plan = match overlay::plan::make(&overlay, &parts, &mut workspace)? {
            Ok(plan) => plan,
            Err(reason) => return Ok(Err(reason)),
        };
        let full_workspace = cx.store.folder(Kind::Workspace).join(self.workspace_name(Profile::Full)?);
        let targets = overlay.rewrite(cx, &mut plan, &parts, &workspace)?;
        let mut estimate = Estimate::of(&mut plan, &self.inputs, &full_workspace)?;
        if !overlay.is_small() || estimate.favours_full() {
            estimate.overlay = workspace.pending(&plan.graph, &targets)?;
        }
        if self.config.profile == Profile::Auto && estimate.favours_full() {
            return Ok(Err(estimate.reason()));
        }
        let sources = plan.reached.iter().filter_map(|&unit| plan.includes.source_of(&plan.graph.edges[unit]));
        let recompiled = sources.map(|source| plan.includes.name(source).to_owned()).collect();
        let build = BuildInfo { from_tree: plan.from_tree.clone(), recompiled, ..described(estimate.reason())? };
        self.publish(build, |prefix| {
            base.start(cx, &overlay.needs, prefix)?;
            settle(plan.build(&workspace, &targets, prefix), &workspace).map_err(with_way_out)
        })
        .map(Ok)
    }

    fn full(&self, profile: Profile, reason: String) -> Result<Toolchain> {
        let (host, name) = (self.host(profile)?, self.workspace_name(profile)?);
        let mut workspace = Workspace::open(self.cx, &host, &[name], self.cmake_options(profile)?, &self.log)?;
        self.publish(self.describe(profile, reason)?, |prefix| {
            settle(full::build(&mut workspace, self.tree, &self.inputs, &self.needs(profile), prefix), &workspace)
        })
    }

    fn describe(&self, profile: Profile, reason: String) -> Result<BuildInfo> {
        Ok(BuildInfo {
            profile,
            reason,
            tree: self.tree.name.clone(),
            patches: self.tree.patches.clone(),
            host_compiler: self.compiler(profile)?.name(),
            provides: self.needs(profile),
            ..BuildInfo::default()
        })
    }

    fn publish(&self, build: BuildInfo, fill: impl FnOnce(&Path) -> Result<Work>) -> Result<Toolchain> {
        let name = self.toolchain_name(build.profile, &build.host_compiler, &build.provides);
        let folder = self.cx.store.ensure(Kind::Toolchain, &name, |prefix| {
            let how = build.base.as_ref().map_or("from source".into(), |base| format!("as an overlay on {base}"));
            note!("building {} {how}: {}", self.tree.label(), build.reason);
            let Work { compiles, links } = fill(prefix)?;
            if prefix.join("bin/clang").exists() {
                files::symlink("clang", &prefix.join("bin/clang++"))?;
            }
            let has_assertions = self.base_of(build.profile).is_some_and(Base::has_assertions);
            let made = Provenance::Built(Box::new(BuildInfo { compiles, links, ..build }));
            Record { has_assertions, ..Record::new(&name, self.version, made) }.write(prefix)
        })?;
        Toolchain::stored(&folder)
    }
}

/// Leaves the workspace ready for the next tree.
fn settle(result: Result<Work>, workspace: &Workspace) -> Result<Work> {
    match &result {
        Ok(_) => workspace.finished()?,
        Err(Error::DiskFull(_)) => drop(pch::forget_failures(workspace)),
        Err(_) => pch::forget_failures(workspace)?,
    }
    result
}

/// An overlay compiles against the base's headers, so its failure need not be the tree's.
fn with_way_out(mut error: Error) -> Error {
    if let Error::DoesNotBuild { reason, .. } = &mut error {
        *reason += " (as an overlay; if the source is sound, use --profile full)";
    }
    error
}
