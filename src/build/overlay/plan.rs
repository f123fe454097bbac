//! Works out which units a tree's differences from a base can reach.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde::{Deserialize, Serialize};

use super::diagnostics::{self, APPENDED};
use super::tables::Tables;
use super::{Overlay, Parts};
use crate::base::{Result, digest, files};
use crate::build::includes::{DERIVED, FileId, Includes};
use crate::build::link::omitted_backends;
use crate::build::ninja::Graph;
use crate::build::program::{Program, belongs_to, flags};
use crate::build::workspace::Workspace;
use crate::case::{Backend, Tool};

pub const RESOURCE_FOLDER: &str = "lib/clang/";

/// The release's own build graph, as far as it is compared with a tree's.
#[derive(Serialize, Deserialize)]
struct Baseline {
    /// A digest of each object's flags.
    flags: BTreeMap<String, String>,
    members: BTreeMap<String, String>,
    /// The objects of each program.
    programs: BTreeMap<String, BTreeSet<String>>,
    tables: Vec<Tables>,
}

pub struct Plan {
    pub graph: Graph,
    pub includes: Includes,
    /// The files, source and derived, that are the tree's and not the base's.
    pub from_tree: BTreeSet<String>,
    /// The units that those files reach.
    pub reached: BTreeSet<usize>,
    /// By their names in a toolchain.
    pub relinked: BTreeMap<String, Program>,
    /// The base's objects that the relinked programs keep.
    pub prebuilt: BTreeMap<usize, String>,
    /// Every unit of the needed tools, as a full build would compile them.
    pub all_units: BTreeSet<usize>,
}

impl Plan {
    pub fn to_compile(&self) -> BTreeSet<usize> {
        self.relinked.values().flat_map(Program::units).filter(|unit| !self.prebuilt.contains_key(unit)).collect()
    }
}

/// The plan, or the reason why no overlay can be trusted.
pub fn make(overlay: &Overlay, base: &Parts, workspace: &mut Workspace) -> Result<Result<Plan, String>> {
    let omitted = omitted_backends(overlay.inputs, &overlay.needs);
    let baseline = files::cached(&workspace.root.join("base-graph.json"), || baseline(overlay, base, workspace))?;
    let is_settled = |tables: &&Tables| overlay.changed.iter().all(|path| tables.ignore(path));
    let mut settled = Vec::from_iter(baseline.tables.iter().filter(is_settled));
    let (graph, base_derived, settled) = loop {
        let backends = Vec::from_iter(settled.iter().map(|tables| tables.backend));
        let name = format!("derived-{}.json", digest::of(&(&overlay.needs, is_within_clang(overlay), &backends)));
        let of_base =
            || files::cached(&workspace.root.join(name), || base_derived(overlay, workspace, &omitted, &backends));
        let base_derived = (!overlay.only_edits_sources()).then(of_base).transpose()?;
        let graph = workspace.move_to(overlay.tree, overlay.inputs)?;
        settled.retain(|tables| tables.are_made_alike_in(&graph));
        if settled.len() == backends.len() {
            break (graph, base_derived, backends);
        }
    };
    // A deleted header still counts as found, so that whatever includes it is recompiled, and fails.
    let mut includes = workspace.includes(
        overlay.inputs.keys().chain(overlay.changed.iter().filter(|path| !overlay.inputs.contains_key(*path))),
        &graph,
    )?;
    let mut from_tree = overlay.changed.clone();
    let has_new_flags =
        |unit: usize| baseline.flags.get(graph.edges[unit].output()) != Some(&digest::of(&flags(&graph.edges[unit])));
    let reached_by = |names: &BTreeSet<String>, units: BTreeSet<usize>, includes: &mut Includes| -> BTreeSet<usize> {
        let files: HashSet<FileId> = names.iter().filter_map(|name| includes.id(name)).collect();
        let grown: HashSet<FileId> =
            names.iter().filter_map(|name| includes.id(name.strip_suffix(APPENDED)?)).collect();
        let is_reached = |&unit: &usize| {
            let reads = includes.of_unit(&graph.edges[unit]);
            let source = includes.source_of(&graph.edges[unit]).filter(|_| !reads.is_disjoint(&grown));
            has_new_flags(unit)
                || !reads.is_disjoint(&files)
                || source.is_some_and(|source| diagnostics::reads_whole(&includes.directives(source)))
        };
        units.into_iter().filter(is_reached).collect()
    };

    let uses_clang = overlay.needs.uses("clang");
    let generators = ["llvm-tblgen"]
        .into_iter()
        .chain(uses_clang.then_some("clang-tblgen"))
        .filter_map(|name| Program::named(&graph, name, &[]));
    let generator_units = in_scope(overlay, &graph, generators.flat_map(|program| Vec::from_iter(program.units())));
    if let Some(&unit) = reached_by(&from_tree, generator_units, &mut includes).first() {
        let source = includes.source_of(&graph.edges[unit]).map_or("", |source| includes.name(source));
        return Ok(Err(format!("the changes reach TableGen itself, in {source}")));
    }

    let programs = programs(overlay, &graph, &omitted);
    let all_units: BTreeSet<usize> = programs.values().flat_map(Program::units).collect();
    let units = in_scope(overlay, &graph, all_units.iter().copied());
    if let Some(before) = base_derived {
        let now = derived(overlay, workspace, &graph, &mut includes, &units, &settled)?;
        from_tree.extend(
            now.iter().filter(|(name, content)| before.get(*name) != Some(content)).map(|(name, _)| name.clone()),
        );
        let is_resource = |name: &str| name.strip_prefix(DERIVED).is_some_and(|path| path.starts_with(RESOURCE_FOLDER));
        from_tree.extend(before.keys().filter(|name| is_resource(name) && !now.contains_key(*name)).cloned());
        diagnostics::append(&mut from_tree, &overlay.changed, base, workspace)?;
    }
    let reached = reached_by(&from_tree, units, &mut includes);
    let with_new_flags =
        reached.iter().filter(|&&unit| has_new_flags(unit)).filter_map(|&unit| includes.source_of(&graph.edges[unit]));
    from_tree.extend(with_new_flags.map(|source| includes.name(source).to_owned()));

    let differs = |name: &str, program: &Program| {
        let objects: BTreeSet<&str> = program.units().map(|unit| graph.edges[unit].output()).collect();
        let has_other_objects = Tool::named(name).is_some_and(|tool| {
            let before = baseline.programs.get(tool.program()).into_iter().flatten();
            !before.filter(|object| !belongs_to(&graph, object, &omitted)).eq(objects)
        });
        overlay.base.release().is_none() || has_other_objects || program.units().any(|unit| reached.contains(&unit))
    };
    let relinked: BTreeMap<String, Program> =
        programs.into_iter().filter(|(name, program)| differs(name, program)).collect();
    let kept = relinked
        .values()
        .flat_map(|program| &program.archives)
        .flat_map(|archive| &archive.members)
        .filter(|unit| !reached.contains(unit));
    let prebuilt = kept
        .filter_map(|&unit| {
            Some((unit, base.object(baseline.members.get(graph.edges[unit].output())?).display().to_string()))
        })
        .collect();
    Ok(Ok(Plan { graph, includes, from_tree, reached, relinked, prebuilt, all_units }))
}

fn programs(overlay: &Overlay, graph: &Graph, omitted: &[Backend]) -> BTreeMap<String, Program> {
    let named = |(name, program): (&str, &str)| Some((name.to_owned(), Program::named(graph, program, omitted)?));
    overlay.needs.programs().filter_map(named).collect()
}

/// Nothing in LLVM proper includes anything of Clang's.
fn is_within_clang(overlay: &Overlay) -> bool {
    let prefixes = ["clang/".to_owned(), format!("{DERIVED}tools/clang/"), format!("{DERIVED}{RESOURCE_FOLDER}")];
    overlay.changed.iter().all(|path| prefixes.iter().any(|prefix| path.starts_with(prefix)))
}

fn in_scope(overlay: &Overlay, graph: &Graph, units: impl Iterator<Item = usize>) -> BTreeSet<usize> {
    let within_clang = is_within_clang(overlay);
    units.filter(|&unit| !within_clang || graph.edges[unit].output().starts_with("tools/clang/")).collect()
}

fn baseline(overlay: &Overlay, base: &Parts, workspace: &mut Workspace) -> Result<Baseline> {
    let graph = workspace.move_to(&overlay.base_tree, &overlay.base_inputs)?;
    let units = graph.edges.iter().filter(|edge| edge.rule.contains("_COMPILER_"));
    let objects = |program: Program| program.units().map(|unit| graph.edges[unit].output().to_owned()).collect();
    let mut includes = workspace.includes(overlay.base_inputs.keys(), &graph)?;
    Ok(Baseline {
        tables: Tables::all(&workspace.source(), &overlay.base_inputs, &graph, &mut includes),
        flags: units.map(|unit| (unit.output().to_owned(), digest::of(&flags(unit)))).collect(),
        members: base.members(&graph),
        programs: Tool::ALL
            .iter()
            .filter_map(|tool| Some((tool.program().into(), objects(Program::named(&graph, tool.program(), &[])?))))
            .collect(),
    })
}

/// [`derived`] for the release's own source. The base's installed copies will not do for the
/// comparison: most back-end files have none, and the others may carry packaging patches.
fn base_derived(
    overlay: &Overlay,
    workspace: &mut Workspace,
    omitted: &[Backend],
    settled: &[Backend],
) -> Result<BTreeMap<String, String>> {
    let graph = workspace.move_to(&overlay.base_tree, &overlay.base_inputs)?;
    let mut includes = workspace.includes(overlay.base_inputs.keys(), &graph)?;
    let units = in_scope(overlay, &graph, programs(overlay, &graph, omitted).values().flat_map(Program::units));
    derived(overlay, workspace, &graph, &mut includes, &units, settled)
}

/// Makes every file of the build folder that the units read or that Clang ships, and digests each.
/// It leaves out the tables of the `settled` back ends.
fn derived(
    overlay: &Overlay,
    workspace: &Workspace,
    graph: &Graph,
    includes: &mut Includes,
    units: &BTreeSet<usize>,
    settled: &[Backend],
) -> Result<BTreeMap<String, String>> {
    let ships = |path: &&String| path.starts_with(RESOURCE_FOLDER) && overlay.needs.tools.contains(&Tool::Clang);
    let mut wanted: BTreeSet<String> = graph.generated().filter(ships).cloned().collect();
    wanted.extend(
        overlay
            .changed
            .iter()
            .filter_map(|name| name.strip_prefix(DERIVED))
            .filter(|path| graph.producer(path).is_some())
            .map(str::to_owned),
    );
    workspace
        .make_what_is_read(graph, includes, units, wanted, settled)?
        .iter()
        .map(|path| Ok((format!("{DERIVED}{path}"), digest::of_bytes(&fs_err::read(workspace.build().join(path))?))))
        .collect()
}
