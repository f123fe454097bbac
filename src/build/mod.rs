//! From a tree of source to a toolchain, by the cheapest way that can be trusted.

mod cost;
mod full;
pub mod host;
mod includes;
mod link;
mod ninja;
mod options;
mod overlay;
mod pch;
mod program;
mod shadows;
mod workspace;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use self::cost::Estimate;
use self::host::{Compiler, Host};
use self::overlay::{Base, Overlay};
use self::workspace::{Work, Workspace};
use crate::error::{Error, Result, bad_input};
use crate::progress::note;
use crate::source::{Listing, Tree, reach};
use crate::store::{Kind, files, gc};
use crate::toolchain::{Backend, Build, Made, Method, Needs, Record, Tool, Toolchain, Version, debian};
use crate::{Context, digest};

const TOP_SCRIPT: &str = "llvm/CMakeLists.txt";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Profile {
    /// Whichever of the next two has less to compile
    #[default]
    Auto,
    /// Recompile what differs from a release, and link it with the rest of that release
    Overlay,
    /// Build from source
    Full,
    /// Build from source, with assertions
    Asserts,
}

impl From<Method> for Profile {
    fn from(method: Method) -> Self {
        match method {
            Method::Overlay => Self::Overlay,
            Method::Full => Self::Full,
            Method::Asserts => Self::Asserts,
        }
    }
}

/// How to build, whatever the tree.
#[derive(Clone, Debug, Default)]
pub struct Manner {
    pub profile: Profile,
    pub needs: Needs,
    /// What an overlay provides besides, since there it costs next to nothing.
    pub extras: Needs,
    /// Files that an overlay takes from the tree even where they equal the release's.
    pub from_tree: BTreeSet<String>,
    /// Whether the toolchain has to match another, so that a stored one with more tools will not do.
    pub exact: bool,
}

impl Manner {
    pub fn new(profile: Profile, needs: Needs) -> Self {
        Self { profile, needs, ..Self::default() }
    }

    /// For a compiler whose use is not known in advance.
    pub fn for_any_use(self) -> Self {
        Self { extras: Needs::new([Tool::Clang, Tool::Llc, Tool::Opt], Backend::ALL), ..self }
    }

    /// The manner in which both of two builds can be made, or `None` if they are alike already.
    pub fn common_to(&self, one: &Build, other: &Build) -> Option<Self> {
        let same_base = one.method == Method::Overlay && one.base == other.base;
        let method = if same_base || one.method == Method::Asserts { one.method } else { Method::Full };
        let from_tree =
            if same_base { &(&self.from_tree | &one.from_tree) | &other.from_tree } else { BTreeSet::new() };
        (!one.is_made_like(other)).then(|| Self { profile: method.into(), from_tree, exact: true, ..self.clone() })
    }
}

pub fn build(cx: &Context, tree: &Tree, manner: &Manner) -> Result<Toolchain> {
    let inputs = tree.inputs()?;
    if !inputs.contains_key(TOP_SCRIPT) {
        bad_input!("{} has no llvm/CMakeLists.txt; give --repo a clone of llvm-project", tree.label());
    }
    let version = tree.version(&inputs)?;
    let log = cx.store.record(
        "logs",
        &format!("{}-{}.log", tree.name, &digest::of(&(&inputs, &manner.needs, &manner.from_tree))[..8]),
    );
    let job = Job { cx, tree, inputs, version, manner, log };
    let toolchain = match job.already_built()? {
        Some(toolchain) => toolchain,
        None => {
            files::remove_if_present(&job.log)?;
            let toolchain = job.run()?;
            gc::collect(&cx.store, cx.config.store_limit_bytes())?;
            toolchain
        }
    };
    Ok(toolchain.labelled(&tree.label()))
}

/// How each toolchain in the store was built.
pub fn stored(cx: &Context) -> Vec<Build> {
    let folder = cx.store.root().join(Kind::Toolchain.folder());
    let build = |name: &String| Toolchain::stored(&folder.join(name)).ok()?.record.build().cloned();
    cx.store.names(Kind::Toolchain).iter().filter_map(build).collect()
}

struct Job<'a> {
    cx: &'a Context,
    tree: &'a Tree,
    inputs: Listing,
    version: Option<Version>,
    manner: &'a Manner,
    log: PathBuf,
}

impl Job<'_> {
    /// The release to overlay, if the profile allows one.
    fn base(&self) -> Option<Version> {
        self.version.filter(|version| {
            matches!(self.manner.profile, Profile::Auto | Profile::Overlay) && debian::bases().contains(version)
        })
    }

    /// The way to build from source, if the profile allows one.
    fn source_method(&self) -> Option<Method> {
        match self.manner.profile {
            Profile::Auto | Profile::Full => Some(Method::Full),
            Profile::Asserts => Some(Method::Asserts),
            Profile::Overlay => None,
        }
    }

    fn needs(&self, method: Method) -> Needs {
        let extras = if method == Method::Overlay { self.manner.extras.clone() } else { Needs::default() };
        self.manner.needs.clone().and(extras)
    }

    fn compiler(&self, method: Method) -> Result<Compiler> {
        Compiler::choose(self.base().filter(|_| method == Method::Overlay))
    }

    fn host(&self, method: Method) -> Result<Host> {
        Host::prepare(self.cx, &self.compiler(method)?, &self.tree.text(TOP_SCRIPT, &self.inputs)?.unwrap_or_default())
    }

    /// A digest of all that can change these tools, so that commits that agree on it share them.
    fn toolchain_name(&self, method: Method, compiler: &str, provides: &Needs) -> String {
        let inputs: Vec<_> = self.inputs.iter().filter(|(path, _)| reach::matters(path, provides)).collect();
        let forced = Some(&self.manner.from_tree).filter(|_| method == Method::Overlay);
        format!("{}-{}", method.name(), digest::of(&(options::TEXT, compiler, provides, inputs, forced)))
    }

    fn already_built(&self) -> Result<Option<Toolchain>> {
        let store = &self.cx.store;
        let stored = stored(self.cx);
        for method in self.base().map(|_| Method::Overlay).into_iter().chain(self.source_method()) {
            let (needs, compiler) = (self.needs(method), self.compiler(method)?.name());
            let builds = stored.iter().filter(|build| build.method == method && !self.manner.exact);
            let mut choices = vec![&needs];
            for provides in builds.map(|build| &build.provides) {
                choices.extend((provides.covers(&needs) && !choices.contains(&provides)).then_some(provides));
            }
            for provides in choices {
                if let Some(found) = store.find(Kind::Toolchain, &self.toolchain_name(method, &compiler, provides))? {
                    return Toolchain::stored(&found).map(Some);
                }
            }
        }
        Ok(None)
    }

    fn run(&self) -> Result<Toolchain> {
        gc::clear_abandoned_scratch(&self.cx.store)?;
        let reason = match (self.base(), self.manner.profile) {
            (Some(version), _) => match self.overlay(version)? {
                Ok(toolchain) => return Ok(toolchain),
                Err(reason) => reason,
            },
            (None, Profile::Full | Profile::Asserts) => "the profile asks for it".into(),
            (None, _) => format!(
                "no release with static libraries has its version, {}",
                self.version.map_or("unknown".into(), String::from)
            ),
        };
        match self.source_method() {
            Some(method) => self.full(method, reason),
            None => bad_input!("{} cannot be an overlay: {reason}; use --profile full", self.tree.label()),
        }
    }

    fn workspace_name(&self, method: Method) -> Result<String> {
        let family = match (self.version, method) {
            (Some(version), Method::Overlay) => debian::base_name(version),
            (Some(version), _) => version.major.to_string(),
            (None, _) => "unversioned".into(),
        };
        Ok(Workspace::name(method, &family, &self.compiler(method)?.name()))
    }

    /// The toolchain, or the reason for a full build.
    fn overlay(&self, version: Version) -> Result<Result<Toolchain, String>> {
        let (cx, method) = (self.cx, Method::Overlay);
        let overlay = Overlay::new(cx, self.tree, &self.inputs, version, self.needs(method), &self.manner.from_tree)?;
        if overlay.is_distant() {
            return Ok(Err(format!("{} files differ from release {version}", overlay.changed.len())));
        }
        let release = host::debian_release(cx, version)?;
        let described = |reason| -> Result<Build> {
            Ok(Build { base: Some(format!("Debian's {version}")), ..self.describe(method, reason)? })
        };
        if overlay.changed.is_empty() {
            let build = described(format!("nothing that reaches the compiler differs from release {version}"))?;
            return self
                .publish(build, |prefix| overlay.start_from(&release, prefix).map(|()| Work::default()))
                .map(Ok);
        }
        let host = self.host(method)?;
        let base = Base::fetch(cx, version)?;
        let mut workspace =
            Workspace::open(cx, &host, &self.workspace_name(method)?, Overlay::cmake_options(&release), &self.log)?;
        let mut plan = match overlay.plan(&base, &mut workspace)? {
            Ok(plan) => plan,
            Err(reason) => return Ok(Err(reason)),
        };
        let full_workspace = cx.store.root().join(Kind::Workspace.folder()).join(self.workspace_name(Method::Full)?);
        let targets = overlay.rewrite(&mut plan, &base, &release, &workspace)?;
        let pending = workspace.pending(&plan.graph, &targets)?;
        let estimate = Estimate::of(pending, &mut plan, &self.inputs, &full_workspace)?;
        if self.manner.profile == Profile::Auto && estimate.favours_full() {
            return Ok(Err(estimate.reason()));
        }
        let sources = plan.reached.iter().filter_map(|&unit| plan.includes.source_of(&plan.graph.edges[unit]));
        let recompiled = sources.map(|source| plan.includes.name(source).to_owned()).collect();
        let build = Build { from_tree: plan.from_tree.clone(), recompiled, ..described(estimate.reason())? };
        self.publish(build, |prefix| {
            overlay.start_from(&release, prefix)?;
            settle(plan.build(&workspace, &targets, prefix), &workspace).map_err(with_way_out)
        })
        .map(Ok)
    }

    fn full(&self, method: Method, reason: String) -> Result<Toolchain> {
        let host = self.host(method)?;
        let mut workspace = Workspace::open(
            self.cx,
            &host,
            &self.workspace_name(method)?,
            options::cmake(method, self.version),
            &self.log,
        )?;
        self.publish(self.describe(method, reason)?, |prefix| {
            settle(full::build(&mut workspace, self.tree, &self.inputs, &self.needs(method), prefix), &workspace)
        })
    }

    fn describe(&self, method: Method, reason: String) -> Result<Build> {
        Ok(Build {
            method,
            reason,
            base: None,
            tree: self.tree.name.clone(),
            patches: self.tree.patches.clone(),
            host_compiler: self.compiler(method)?.name(),
            provides: self.needs(method),
            from_tree: BTreeSet::new(),
            recompiled: BTreeSet::new(),
            compiles: 0,
            links: 0,
        })
    }

    fn publish(&self, build: Build, fill: impl FnOnce(&Path) -> Result<Work>) -> Result<Toolchain> {
        let name = self.toolchain_name(build.method, &build.host_compiler, &build.provides);
        let folder = self.cx.store.ensure(Kind::Toolchain, &name, |prefix| {
            let how = build.base.as_ref().map_or("from source".into(), |base| format!("as an overlay on {base}"));
            note!("building {} {how}: {}", self.tree.label(), build.reason);
            let Work { compiles, links } = fill(prefix)?;
            if prefix.join("bin/clang").exists() {
                files::symlink("clang", &prefix.join("bin/clang++"))?;
            }
            Record::new(&name, self.version, Made::Built(Box::new(Build { compiles, links, ..build }))).write(prefix)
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
