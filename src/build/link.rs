//! Rewrites a program's link to take objects directly, so that any of them can be swapped.

use std::collections::{BTreeMap, BTreeSet};

use super::ninja::{Edge, Graph, word};
use super::pch::Header;
use super::program::{Program, is_archive, is_optimised};
use super::workspace::{OWN_FOLDER, Workspace};
use crate::base::{Result, files};
use crate::case::{Backend, Needs};
use crate::history::Listing;
use crate::tree::reach;

/// Back ends are reached only through the functions that this header declares.
const BACKEND_INTERFACE: &str = "llvm/include/llvm/Support/TargetSelect.h";
const INITIALIZERS: [&str; 7] =
    ["TargetInfo", "Target", "TargetMC", "TargetMCA", "AsmPrinter", "AsmParser", "Disassembler"];

/// A base has Polly linked in as a plugin. It does nothing unless asked, so an empty one stands in.
const EMPTY_POLLY: &str = r#"#if __has_include("llvm/Plugins/PassPlugin.h")
#include "llvm/Plugins/PassPlugin.h"
#elif __has_include("llvm/Passes/PassPlugin.h")
#include "llvm/Passes/PassPlugin.h"
#endif
#ifdef LLVM_PLUGIN_API_VERSION
llvm::PassPluginLibraryInfo getPollyPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "Polly", "absent", [](llvm::PassBuilder &) {}};
}
#endif
"#;

/// A base's debuginfod client, which llvm-objdump links, calls these in libcurl. Tests fetch nothing, so empty ones stand in.
const CURL_FUNCTIONS: &str = "easy_cleanup easy_getinfo easy_init easy_perform easy_setopt easy_strerror global_cleanup \
    global_init slist_append slist_free_all";

/// What a link takes from elsewhere than its own units.
#[derive(Default)]
pub struct Extras {
    /// The base's objects, for the units that are not compiled.
    pub prebuilt: BTreeMap<usize, String>,
    pub arguments: Vec<String>,
    /// Source that defines what the omitted libraries would have.
    pub stand_ins: String,
    /// Whether the program's optimised objects come before all others.
    pub optimised_first: bool,
}

impl Extras {
    pub fn for_generators() -> Self {
        Self { optimised_first: true, ..Self::default() }
    }

    pub fn omitting_backends(inputs: &Listing, needs: &Needs) -> Self {
        let present: BTreeSet<&str> = inputs.keys().filter_map(|path| reach::backend_of(path)).collect();
        let is_identifier = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric());
        let absent = present
            .into_iter()
            .filter(|name| is_identifier(name) && !needs.backends.iter().any(|backend| backend.name() == *name));
        let stand_ins = absent
            .filter(|_| inputs.contains_key(BACKEND_INTERFACE))
            .flat_map(|name| INITIALIZERS.map(|what| format!("extern \"C\" void LLVMInitialize{name}{what}() {{}}\n")))
            .collect();
        Self { stand_ins, ..Self::default() }
    }

    pub fn omitting_polly_and_curl(mut self) -> Self {
        self.stand_ins += EMPTY_POLLY;
        self.stand_ins
            .extend(CURL_FUNCTIONS.split(' ').map(|name| format!("extern \"C\" long curl_{name}() {{ return 0; }}\n")));
        self
    }
}

/// The configured back ends that need not be built.
pub fn omitted_backends(inputs: &Listing, needs: &Needs) -> Vec<Backend> {
    Backend::ALL
        .into_iter()
        .filter(|backend| inputs.contains_key(BACKEND_INTERFACE) && !needs.backends.contains(backend))
        .collect()
}

pub fn rewrite(
    workspace: &Workspace,
    graph: &mut Graph,
    program: &Program,
    headers: &[Header],
    extras: &Extras,
) -> Result<()> {
    let mut link = graph.edges[program.link].clone();
    let stem = format!("{OWN_FOLDER}/link/{}", link.output().replace('/', "_"));
    let units: BTreeSet<usize> = program.units().collect();
    let used = headers.iter().filter(|header| header.users.iter().any(|unit| units.contains(unit)));
    link.inputs.extend(used.filter_map(|header| Some(graph.edges[header.object?].output().to_owned())));
    // Of an inline function's copies, the linker keeps the first.
    let is_first = |unit: &usize| extras.optimised_first && is_optimised(&graph.edges[*unit]);
    let first = Vec::from_iter(units.iter().copied().filter(is_first));
    let objects = Vec::from_iter(first.iter().map(|&unit| graph.edges[unit].output().to_owned()));
    link.inputs.retain(|object| !objects.contains(object));
    link.inputs.splice(..0, objects);
    if let Some(&donor) = program.own.first().filter(|_| !extras.stand_ins.is_empty()) {
        link.inputs.push(add_stand_ins(workspace, graph, donor, &stem, &extras.stand_ins)?);
    }
    link.implicit.retain(|path| !is_archive(graph, path));

    let mut arguments = Vec::new();
    let mut archives: BTreeMap<&str, _> =
        program.archives.iter().map(|archive| (archive.path.as_str(), archive)).collect();
    for argument in link.words("LINK_LIBRARIES") {
        if let Some(archive) = archives.remove(argument.as_str()) {
            arguments.push("-Wl,--start-lib".to_owned());
            for member in archive.members.iter().filter(|member| !first.contains(member)) {
                let compiled = graph.edges[*member].output().to_owned();
                link.implicit.extend((!extras.prebuilt.contains_key(member)).then(|| compiled.clone()));
                arguments.push(extras.prebuilt.get(member).cloned().unwrap_or(compiled));
            }
            arguments.push("-Wl,--end-lib".to_owned());
        } else if !is_archive(graph, &argument) {
            arguments.push(argument);
        }
    }
    arguments.extend(extras.arguments.iter().cloned());
    arguments.push("-Wl,--gc-sections,--no-export-dynamic".to_owned());
    let list = format!("{stem}.rsp");
    let text: String = arguments
        .iter()
        .map(|argument| format!("\"{}\"\n", argument.replace('\\', r"\\").replace('"', "\\\"")))
        .collect();
    files::write_if_changed(&workspace.build().join(&list), text.as_bytes())?;
    link.set("LINK_LIBRARIES", word(format!("@{list}")));
    // A toolchain shares the last program's file, and a linker may write in place.
    link.set("PRE_LINK", format!("rm -f {} && {}", word(link.output()), link.get("PRE_LINK")));
    link.implicit.push(list);
    // The linker's record of its last inputs would have Ninja make objects that this link does not take.
    link.set("depfile", "");
    link.set("deps", "");
    graph.edges[program.link] = link;
    Ok(())
}

fn add_stand_ins(workspace: &Workspace, graph: &mut Graph, donor: usize, stem: &str, text: &str) -> Result<String> {
    let (source, object) = (format!("{stem}.cpp"), format!("{stem}.o"));
    files::write_if_changed(&workspace.build().join(&source), text.as_bytes())?;
    let mut edge = Edge { outputs: vec![object.clone()], inputs: vec![source], ..graph.edges[donor].clone() };
    edge.set("DEP_FILE", format!("{object}.d"));
    graph.add(edge);
    Ok(object)
}
