//! A build from source, of only the tools and back ends that are needed.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use super::link::{self, Extras};
use super::ninja::{Edge, Graph};
use super::program::{Program, belongs_to};
use super::workspace::{Work, Workspace};
use super::{pch, shadows};
use crate::base::{Result, files};
use crate::case::{Backend, Needs, Tool};
use crate::history::Listing;
use crate::tree::Tree;

pub fn build(workspace: &mut Workspace, tree: &Tree, inputs: &Listing, needs: &Needs, prefix: &Path) -> Result<Work> {
    let mut graph = workspace.move_to(tree, inputs)?;
    let targets = rewrite(workspace, &mut graph, inputs, needs)?;
    let work = workspace.make(&graph, &targets)?;

    for (name, target) in needs.programs().filter(|(_, target)| graph.producer(target).is_some()) {
        let program = workspace.build().join("bin").join(target);
        if !program.exists() {
            return Err(workspace.does_not_build(&format!("it did not produce bin/{target}")));
        }
        files::share(&fs_err::canonicalize(program)?, &prefix.join("bin").join(name))?;
    }
    if needs.tools.contains(&Tool::Clang) {
        let resources = workspace.build().join("lib/clang");
        for file in files::under(&resources)? {
            files::copy(&resources.join(&file), &prefix.join("lib/clang").join(file))?;
        }
    }
    Ok(work)
}

/// Makes CMake's graph lean, and gives the targets to make.
pub fn rewrite(workspace: &Workspace, graph: &mut Graph, inputs: &Listing, needs: &Needs) -> Result<Vec<String>> {
    if needs.tools.iter().all(|tool| graph.producer(tool.program()).is_none()) {
        let names: Vec<_> = needs.tools.iter().map(|tool| tool.program()).collect();
        return Err(workspace.does_not_build(&format!("it has no CMake target {}", names.join(" or "))));
    }
    let omitted = link::omitted_backends(inputs, needs);
    cut_off(graph, &omitted);
    let targets = needs.programs().map(|(_, target)| target.to_owned());
    let targets = Vec::from_iter(targets.filter(|target| graph.producer(target).is_some()));
    let tools = targets.iter().filter(|name| !name.ends_with("-tblgen"));
    let wanted: Vec<usize> = tools.filter_map(|name| Some(Program::named(graph, name, &omitted)?.link)).collect();
    let programs: Vec<Program> =
        graph.reachable(&targets).into_iter().filter_map(|edge| Program::at(graph, edge, &omitted)).collect();
    // The other programs are the build's own generators, and TableGen is too slow unoptimised.
    let generators = programs.iter().filter(|program| !wanted.contains(&program.link));
    for unit in generators.flat_map(Program::units).collect::<BTreeSet<_>>() {
        graph.edges[unit].add_flag("-O1");
    }
    let mut includes = workspace.includes(inputs.keys(), graph)?;
    let units = programs.iter().flat_map(Program::units).collect();
    let headers = pch::add(workspace, graph, &mut includes, &units, None)?;
    for &unit in &units {
        let reads = includes.of_unit(&graph.edges[unit]);
        shadows::guard(&mut graph.edges[unit], &mut includes, &reads);
    }
    let (for_tools, for_generators) = (Extras::omitting_backends(inputs, needs), Extras::default());
    for program in &programs {
        let extras = if wanted.contains(&program.link) { &for_tools } else { &for_generators };
        link::rewrite(workspace, graph, program, &headers, extras)?;
    }
    Ok(targets)
}

/// Removes every dependency on these back ends, so that not even their TableGen files are made.
fn cut_off(graph: &mut Graph, backends: &[Backend]) {
    let all = graph.edges.iter().flat_map(Edge::prerequisites);
    let theirs: HashSet<String> = all.filter(|path| belongs_to(graph, path, backends)).cloned().collect();
    for edge in graph.edges.iter_mut().filter(|edge| edge.rule == "phony" || edge.rule.contains("EXECUTABLE_LINKER")) {
        for list in [&mut edge.inputs, &mut edge.implicit, &mut edge.order_only] {
            list.retain(|path| !theirs.contains(path));
        }
    }
}
