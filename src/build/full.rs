//! A build from source, of only the tools and back ends that are needed.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use super::link::{self, Extras};
use super::ninja::{Edge, Graph};
use super::pch::{self, Header};
use super::program::{OPTIMISED, Program, belongs_to};
use super::seldom::{self, Deferred};
use super::shadows;
use super::workspace::{Work, Workspace};
use crate::base::{Error, Result, files, patterns};
use crate::case::{Backend, Needs, Tool};
use crate::history::Listing;
use crate::tree::Tree;

patterns! {
    /// The files that TableGen spends its time in, by its profile for AMDGPU. Optimising any other costs more than it saves.
    HOT = r"(?x) /(
        Record | TGLexer | TGParser | CodeGen(DAGPatterns|Registers|Target) | InfoByHwMode |
        FoldingSet | SmallPtrSet | SmallVector | StringMap | StringRef | raw_ostream | xxhash
      )\.cpp\.o$";
}

pub fn build(workspace: &mut Workspace, tree: &Tree, inputs: &Listing, needs: &Needs, prefix: &Path) -> Result<Work> {
    let graph = workspace.move_to(tree, inputs)?;
    let work = pch::with_layers_or_without(workspace, || {
        let mut lean = graph.clone();
        rewrite(workspace, &mut lean, inputs, needs)?.make(workspace, &lean)
    })?;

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

/// What is left to decide when a graph has been made lean: the links of the tools.
pub struct Links {
    targets: Vec<String>,
    tools: Vec<Program>,
    headers: Vec<Header>,
    extras: Extras,
    pub deferred: Deferred,
}

impl Links {
    fn make(mut self, workspace: &Workspace, lean: &Graph) -> Result<Work> {
        let mut work = Work::default();
        loop {
            let mut graph = lean.clone();
            for tool in &self.tools {
                link::rewrite(workspace, &mut graph, &self.deferred.leave_out_of(tool), &self.headers, &self.extras)?;
            }
            if self.deferred.is_empty() {
                return Ok(work + workspace.make(&graph, &self.targets)?);
            }
            let objects = self.tools.iter().flat_map(|tool| graph.edges[tool.link].prerequisites());
            work = work + workspace.make(&graph, &Vec::from_iter(objects.cloned()))?;
            let earlier = workspace.log_text().len();
            match workspace.make(&graph, &self.targets) {
                Ok(rest) => return Ok(work + rest),
                Err(Error::DoesNotBuild { reason, .. }) if seldom::lacks_a_symbol(&reason) => {
                    self.deferred.recall(workspace.log_text().get(earlier..).unwrap_or_default(), &graph)?;
                }
                Err(error) => return Err(error),
            }
        }
    }
}

/// Makes CMake's graph lean.
pub fn rewrite(workspace: &Workspace, graph: &mut Graph, inputs: &Listing, needs: &Needs) -> Result<Links> {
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
    // The other programs are the build's own generators.
    let generators = programs.iter().filter(|program| !wanted.contains(&program.link));
    for unit in generators.flat_map(Program::units).collect::<BTreeSet<_>>() {
        if HOT.is_match(graph.edges[unit].output()) {
            graph.edges[unit].add_flag(OPTIMISED);
        }
    }
    let mut includes = workspace.includes(inputs.keys(), graph)?;
    let units = programs.iter().flat_map(Program::units).collect();
    let headers = pch::add(workspace, graph, &mut includes, &units, None)?;
    for &unit in &units {
        let reads = includes.of_unit(&graph.edges[unit]);
        shadows::guard(&mut graph.edges[unit], &mut includes, &reads);
    }
    let (tools, generators): (Vec<_>, _) = programs.into_iter().partition(|program| wanted.contains(&program.link));
    for generator in &generators {
        link::rewrite(workspace, graph, generator, &headers, &Extras::for_generators())?;
    }
    let extras = Extras { arguments: vec!["-Wl,--error-limit=0".into()], ..Extras::omitting_backends(inputs, needs) };
    Ok(Links { deferred: Deferred::among(&tools, workspace, graph, &includes)?, targets, tools, headers, extras })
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
