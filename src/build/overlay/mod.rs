//! Builds a tree near a base by compiling what its differences reach, and taking every other
//! object from that base.

mod adopt;
mod base;
mod diagnostics;
mod foreign;
mod parts;
pub mod plan;
mod removed;
mod tables;

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

pub use self::adopt::Adopted;
pub use self::base::Base;
use self::parts::Parts;
pub use self::plan::Plan;
use super::includes::{DERIVED, FileId};
use super::link::{self, Extras};
use super::ninja::word;
use super::workspace::{Work, Workspace};
use super::{options, pch, shadows};
use crate::base::{Context, Result, files};
use crate::case::Needs;
use crate::history::Listing;
use crate::tree::{Tree, differences, reach};

pub struct Overlay<'a> {
    pub tree: &'a Tree,
    pub inputs: &'a Listing,
    pub needs: Needs,
    base: &'a Base,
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
        base: &'a Base,
        needs: Needs,
        forced: &BTreeSet<String>,
    ) -> Result<Self> {
        let base_tree = base.tree(cx)?;
        let base_inputs = base_tree.inputs()?;
        let changed = differences(&base_inputs, inputs)
            .filter(|path| reach::matters(path, &needs))
            .chain(forced)
            .cloned()
            .collect();
        Ok(Self { tree, inputs, needs, base, base_tree, base_inputs, changed })
    }

    /// Too far to be worth a closer look.
    pub fn is_distant(&self) -> bool {
        self.changed.len() * 4 > self.base_inputs.len()
    }

    /// Whether it only edits sources, so that no generated file can differ.
    pub fn only_edits_sources(&self) -> bool {
        let is_in_both = |path| self.inputs.contains_key(path) && self.base_inputs.contains_key(path);
        self.changed.iter().all(|path| path.ends_with(".cpp") && is_in_both(path))
    }

    /// Whether a new workspace would soon have built it.
    pub fn is_small(&self) -> bool {
        self.only_edits_sources() && self.changed.len() <= 10
    }

    /// Makes the plan's graph take from the base all that it can, and gives the programs to link.
    pub fn rewrite(&self, cx: &Context, plan: &mut Plan, base: &Parts, workspace: &Workspace) -> Result<Vec<String>> {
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
            let source = includes.source_of(unit).filter(|_| self.base.release().is_some());
            let source = source.and_then(|source| std::fs::read(includes.path(source)).ok());
            removed::flags(&source.unwrap_or_default(), from_tree).iter().for_each(|flag| unit.add_flag(flag));
        }
        let extra_flag = options::extra_flag(self.tree.version(self.inputs)?);
        let of_headers = headers.iter().flat_map(|header| header.edges().map(|edge| (edge, &header.contents)));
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

        let extras = Extras {
            prebuilt: plan.prebuilt.clone(),
            arguments: self.base.link_arguments(cx)?,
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
