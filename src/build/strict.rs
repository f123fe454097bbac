//! Compiles the files that a patch changes as LLVM's own builds would: each alone, and with assertions.

use std::collections::BTreeSet;
use std::path::Path;
use std::rc::Rc;

use super::includes::{DERIVED, Includes};
use super::ninja::{Edge, Graph};
use super::workspace::{OWN_FOLDER, Workspace};
use super::{Adopted, BuildConfig, Job, full, options};
use crate::base::{Context, Result, files, note, patterns};
use crate::history::Listing;
use crate::toolchain::{BuildInfo, Profile};
use crate::tree::{Tree, reach};

/// Those that LLVM's CMake build compiles for the host, each with any other that it needs.
const PROJECTS: [&str; 9] =
    ["llvm", "clang", "lld", "bolt", "clang-tools-extra", "flang;mlir", "lldb", "mlir", "polly"];

patterns! {
    SOURCE = r"\.(c|cc|cpp|h|hpp|def|inc)$|^llvm/lib/Target/.+/.+\.td$";
    /// Clang's own headers are compiled by its tests and by real code.
    NOT_SOURCE = r"/(test|docs|www|examples)/|^clang/lib/Headers/|^llvm/utils/(gn|lit)/";
}

pub fn is_source(path: &str) -> bool {
    SOURCE.is_match(path) && !NOT_SOURCE.is_match(path)
}

/// `built` is how the tree's compiler was made, and `edited` is every path that the patch touches.
/// Gives the `sources` that no target of CMake's compiles.
pub fn compile(
    cx: &Context,
    tree: &Tree,
    built: &BuildInfo,
    adopted: Option<Rc<Adopted>>,
    sources: BTreeSet<String>,
    edited: &[&String],
) -> Result<BTreeSet<String>> {
    let config = BuildConfig { profile: built.profile, needs: built.provides.clone(), ..BuildConfig::default() };
    let job = Job::new(cx, tree, &config, adopted)?;
    let how = (&built.host_compiler, built.profile, &built.provides);
    let about = ("strict", &job.inputs, tree.list_under(&Vec::from_iter(&sources))?, edited, how);
    files::cached(&cx.store.verdict(&about), || {
        note!("compiling {} changed file(s) alone, with assertions", sources.len());
        files::remove_if_present(&job.log)?;
        let left = job.in_own_workspace(sources, edited)?;
        let projects = PROJECTS.into_iter().filter(|names| left.iter().any(|path| is_in(path, names)));
        let projects = Vec::from_iter(projects.flat_map(|names| names.split(';')));
        if projects.is_empty() { Ok(left) } else { job.in_wider_workspace(left, &projects) }
    })
}

fn is_header(path: &str) -> bool {
    ![".c", ".cc", ".cpp"].iter().any(|ending| path.ends_with(ending))
}

fn is_in(path: &str, projects: &str) -> bool {
    path.split('/').next() == projects.split(';').next()
}

impl Job<'_> {
    /// There the generated headers exist already.
    fn in_own_workspace(&self, sources: BTreeSet<String>, edited: &[&String]) -> Result<BTreeSet<String>> {
        let (profile, needs) = (self.config.profile, &self.config.needs);
        let (host, name) = (self.host(profile)?, self.workspace_name(profile)?);
        let mut workspace = Workspace::open(self.cx, &host, &[name], self.cmake_options(profile)?, &self.log)?;
        let plain = workspace.move_to(self.tree, &self.inputs)?;
        let mut graph = plain.clone();
        let mut uncompiled = BTreeSet::new();
        // Any other command for TableGen's own files would have Ninja make it again.
        if profile != Profile::Overlay {
            let deferred = full::rewrite(&workspace, &mut graph, &self.inputs, needs)?.deferred;
            uncompiled = deferred.reached_by(edited, &plain, &mut workspace.includes(self.inputs.keys(), &plain)?);
        }
        self.compile_in(&workspace, &self.inputs, [plain, graph], sources, uncompiled)
    }

    /// One that is configured with the other back ends, the unit tests and these projects.
    fn in_wider_workspace(&self, sources: BTreeSet<String>, projects: &[&str]) -> Result<BTreeSet<String>> {
        let projects = BTreeSet::from_iter(projects.iter().copied().chain(["llvm", "clang", "lld", "third-party"]));
        let inputs = self.tree.list(&|path| {
            let is_lit_test = ["llvm/test/", "clang/test/"].iter().any(|tests| path.starts_with(tests))
                && !["/", "CMakeLists.txt", ".cmake", ".in", ".py"].iter().any(|ending| path.ends_with(ending));
            reach::is_input(path) || (projects.iter().any(|project| is_in(path, project)) && !is_lit_test)
        })?;
        let enabled = projects.iter().copied().filter(|name| !matches!(*name, "llvm" | "third-party"));
        let backends = BTreeSet::from_iter(sources.iter().filter_map(|path| reach::backend_of(path)));
        let mut options = self.cmake_options(self.config.profile)?;
        options.extend(
            ["LLVM_INCLUDE_TESTS", "LLVM_INCLUDE_UTILS", "CLANG_ENABLE_STATIC_ANALYZER"].map(|it| format!("-D{it}=ON")),
        );
        options.push(format!("-DLLVM_ENABLE_PROJECTS={}", Vec::from_iter(enabled).join(";")));
        options.push(format!("-DLLVM_EXPERIMENTAL_TARGETS_TO_BUILD={}", Vec::from_iter(backends).join(";")));
        let (host, name) = (self.host(self.config.profile)?, self.workspace_name(self.config.profile)?);
        let mut workspace = Workspace::open(self.cx, &host, &[format!("wide-{name}")], options, &self.log)?;
        let graph = workspace.move_to(self.tree, &inputs)?;
        self.compile_in(&workspace, &inputs, [graph.clone(), graph], sources, BTreeSet::new())
    }

    /// Takes the commands from CMake's `plain` graph, and runs them in the other. It compiles the `units` besides.
    fn compile_in(
        &self,
        workspace: &Workspace,
        inputs: &Listing,
        [plain, mut graph]: [Graph; 2],
        sources: BTreeSet<String>,
        mut units: BTreeSet<usize>,
    ) -> Result<BTreeSet<String>> {
        let mut includes = workspace.includes(inputs.keys(), &plain)?;
        let (mut tables, mut left) = (BTreeSet::new(), BTreeSet::new());
        let mut readers = Vec::new();
        // A header needs no unit of its own if a changed file reads it.
        let (compiled, read): (Vec<_>, Vec<_>) = sources.into_iter().partition(|path| !is_header(path));
        for path in compiled.into_iter().chain(read) {
            if let Some(backend) = reach::backend_of(&path).filter(|_| path.ends_with(".td")) {
                let folder = format!("lib/Target/{backend}/");
                tables.extend(plain.generated().filter(|file| file.starts_with(&folder)).cloned());
                left.extend(tables.iter().all(|file: &String| !file.starts_with(&folder)).then_some(path));
            } else if let Some(unit) = reader_of(&path, &plain, &units, &mut includes) {
                units.insert(unit);
                readers.push((path, unit));
            } else {
                left.insert(path);
            }
        }
        workspace.make_what_is_read(&graph, &mut includes, &units, tables, &[])?;
        let (mut targets, object_of) = (Vec::new(), |unit: &Edge| format!("{OWN_FOLDER}/strict/{}", unit.output()));
        for unit in units.into_iter().map(|unit| &plain.edges[unit]) {
            let object = object_of(unit);
            let mut edge = Edge { outputs: vec![object.clone()], order_only: Vec::new(), ..unit.clone() };
            edge.set("DEP_FILE", format!("{object}.d"));
            // Ninja then leaves that list of what was read in place.
            edge.set("deps", "");
            ["-UNDEBUG"].into_iter().chain(options::extra_flag(self.version)).for_each(|flag| edge.add_flag(flag));
            graph.add(edge);
            targets.push(object);
        }
        workspace.make(&graph, &targets)?;
        // A condition may have kept the compiler from a header, as from those for Windows.
        for (path, unit) in readers {
            let list = fs_err::read_to_string(workspace.build().join(object_of(&plain.edges[unit]) + ".d"))?;
            let files = shlex::split(&list.replace("\\\n", " ")).unwrap_or_default();
            let was_read = files.iter().any(|file| includes.name_of(file).as_ref() == Some(&path));
            left.extend((is_header(&path) && !was_read).then_some(path));
        }
        Ok(left)
    }
}

/// A compilation that reads the file: one of those `chosen`, or else one of its name, or else any.
fn reader_of(path: &str, graph: &Graph, chosen: &BTreeSet<usize>, includes: &mut Includes) -> Option<usize> {
    let file = includes.id(path)?;
    let mut units =
        Vec::from_iter((0..graph.edges.len()).filter(|&unit| graph.edges[unit].rule.contains("_COMPILER_")));
    units.sort_by_cached_key(|unit| {
        let source = includes.source_of(&graph.edges[*unit]).map_or(DERIVED, |source| includes.name(source));
        let has_another_name = Path::new(source).file_stem() != Path::new(path).file_stem();
        // A back end's files wait minutes for its tables.
        (source != path, !chosen.contains(unit), has_another_name, reach::backend_of(source).is_some())
    });
    units.into_iter().find(|&unit| includes.of_unit(&graph.edges[unit]).contains(&file))
}
