//! Builds a tree near a release by compiling what its differences reach, and taking every other
//! object from that release.

mod base;
mod diagnostics;
pub mod plan;
mod removed;

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use fs_err as fs;

pub use self::base::Base;
pub use self::plan::Plan;
use super::includes::{DERIVED, FileId};
use super::link::{self, Extras};
use super::ninja::word;
use super::options::{self, OPTIONS};
use super::workspace::{Work, Workspace};
use super::{pch, shadows};
use crate::base::{Context, Release, Result, Version, files};
use crate::case::Needs;
use crate::history::Listing;
use crate::toolchain::{Profile, Toolchain};
use crate::tree::{Tree, differences, reach};

pub struct Overlay<'a> {
    pub tree: &'a Tree,
    pub inputs: &'a Listing,
    pub needs: Needs,
    base_tree: Tree,
    base_inputs: Listing,
    /// The files to take from the tree: those that differ, and any that the caller insists on.
    pub changed: BTreeSet<String>,
}

impl<'a> Overlay<'a> {
    pub fn new(
        cx: &Context,
        tree: &'a Tree,
        inputs: &'a Listing,
        version: Version,
        needs: Needs,
        forced: &BTreeSet<String>,
    ) -> Result<Self> {
        let base_tree = Tree::of_release(cx, Release::Exact(version))?;
        let base_inputs = base_tree.inputs()?;
        let changed = differences(&base_inputs, inputs)
            .filter(|path| reach::matters(path, &needs))
            .chain(forced)
            .cloned()
            .collect();
        Ok(Self { tree, inputs, needs, base_tree, base_inputs, changed })
    }

    /// Too far to be worth a closer look.
    pub fn is_distant(&self) -> bool {
        self.changed.len() * 4 > self.base_inputs.len()
    }

    /// The base's TableGen programs are used, since the tree must not have changed them.
    pub fn cmake_options(release: &Toolchain) -> Vec<String> {
        let generators = [
            ("LLVM_TABLEGEN", "llvm-tblgen"),
            ("LLVM_HEADERS_TABLEGEN", "llvm-tblgen"),
            ("CLANG_TABLEGEN", "clang-tblgen"),
        ];
        let own = generators.map(|(option, name)| format!("-D{option}={}", release.bin.join(name).display()));
        options::cmake(Profile::Overlay, None).into_iter().chain(own).collect()
    }

    /// Fills a prefix with the release's own programs, libraries and resource headers.
    pub fn start_from(&self, release: &Toolchain, prefix: &Path) -> Result<()> {
        for (tool, program) in release.tools.iter().filter(|(tool, _)| self.needs.tools.contains(tool)) {
            files::share(&fs::canonicalize(program)?, &prefix.join("bin").join(tool.name()))?;
        }
        files::share_folder(&release.prefix().join("lib"), &prefix.join("lib"))
    }

    /// Makes the plan's graph take from the base all that it can, and gives the programs to link.
    pub fn rewrite(
        &self,
        plan: &mut Plan,
        base: &Base,
        release: &Toolchain,
        workspace: &Workspace,
    ) -> Result<Vec<String>> {
        let merged = base.merge_headers(workspace, self.inputs, &plan.from_tree)?;
        let units = plan.to_compile();
        let Plan { graph, includes, from_tree, .. } = plan;
        let closures: Vec<(usize, HashSet<FileId>)> =
            units.iter().map(|&unit| (unit, includes.of_unit(&graph.edges[unit]))).collect();
        let headers = pch::add(workspace, graph, includes, &units, Some(from_tree))?;
        for (unit, closure) in &closures {
            let unit = &mut graph.edges[*unit];
            shadows::guard(unit, includes, closure);
            // A generated source may not exist yet, and Ninja reports any other that is missing.
            let source = includes.source_of(unit).and_then(|source| std::fs::read(includes.path(source)).ok());
            removed::flags(&source.unwrap_or_default(), from_tree).iter().for_each(|flag| unit.add_flag(flag));
        }
        let extra_flag = options::extra_flag(release.record.version);
        let of_headers = headers.iter().flat_map(|header| header.edges.map(|edge| (edge, &header.contents)));
        for (edge, closure) in closures.iter().map(|(unit, closure)| (*unit, closure)).chain(of_headers) {
            // CMake would have every generated header made first, even those that the base supplies.
            let not_supplied = closure
                .iter()
                .map(|&file| includes.name(file))
                .filter(|name| name.starts_with(DERIVED) && base.header(name).is_none());
            let generated: BTreeSet<&str> =
                not_supplied.map(|name| &name[DERIVED.len()..]).filter(|path| graph.producer(path).is_some()).collect();
            let edge = &mut graph.edges[edge];
            edge.order_only = generated.into_iter().map(str::to_owned).collect();
            // Not through CMake, whose flags are compared with those that the workspace first had.
            extra_flag.inspect(|flag| edge.add_flag(flag));
            edge.set("INCLUDES", format!("-I{} {}", word(&merged), edge.get("INCLUDES")));
        }

        let libraries =
            OPTIONS.base_libraries.iter().map(|name| release.prefix().join("lib").join(name).display().to_string());
        let flags = ["-Wl,--disable-new-dtags,-rpath,$ORIGIN/../lib,--allow-shlib-undefined,--as-needed".to_owned()];
        let extras = Extras {
            prebuilt: plan.prebuilt.clone(),
            arguments: flags.into_iter().chain(libraries).collect(),
            ..Extras::omitting_backends(self.inputs, &self.needs).omitting_polly_and_curl()
        };
        let mut targets = Vec::new();
        for program in plan.relinked.values() {
            link::rewrite(workspace, &mut plan.graph, program, &headers, &extras)?;
            let link = &mut plan.graph.edges[program.link];
            link.order_only.clear();
            targets.push(link.output().to_owned());
        }
        Ok(targets)
    }
}

impl Plan {
    /// Replaces in the prefix what is out of date.
    pub fn build(&self, workspace: &Workspace, targets: &[String], prefix: &Path) -> Result<Work> {
        let work = workspace.make(&self.graph, targets)?;

        for (name, target) in self.relinked.keys().zip(targets) {
            files::share(&workspace.build().join(target), &prefix.join("bin").join(name))?;
        }
        for header in self
            .from_tree
            .iter()
            .filter_map(|name| name.strip_prefix(DERIVED))
            .filter(|path| path.starts_with(plan::RESOURCE_FOLDER))
        {
            match self.graph.producer(header) {
                Some(_) => files::copy(&workspace.build().join(header), &prefix.join(header))?,
                None => files::remove_if_present(&prefix.join(header))?,
            }
        }
        Ok(work)
    }
}
