//! Tells when a back end's tables cannot differ from the base's, so that TableGen need not run to compare them.
//! For AMDGPU that takes minutes.

use std::collections::BTreeSet;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::parts::file_name;
use crate::base::{digest, patterns};
use crate::build::includes::{DERIVED, Includes};
use crate::build::ninja::{Edge, Graph};
use crate::build::program::belongs_to;
use crate::case::Backend;
use crate::history::Listing;
use crate::tree::reach;

patterns! {
    /// In a `.td` file, or in C++ that TableGen prints.
    INCLUDE = r#"include\s+\\?"([^"\\]+)"#;
    /// TableGen reads none of these unless a `.td` file names it. What CMake makes of a list shows in the commands.
    NO_INPUT = r"\.(c|cpp|h|def)$|/CMakeLists\.txt$|^(clang|lld|llvm/tools/clang|llvm/lib/clang)/";
}

/// What one back end's tables depend on, in the base's tree.
#[derive(Serialize, Deserialize)]
pub struct Tables {
    pub backend: Backend,
    commands: String,
    /// All that its `.td` files include, and that the tables may, at any remove.
    included: BTreeSet<String>,
}

impl Tables {
    /// For each back end that the graph has. `source` is the folder of the inputs.
    pub fn all(source: &Path, inputs: &Listing, graph: &Graph, includes: &mut Includes) -> Vec<Self> {
        let named_in = |folder: &str, ending: &str| {
            let mut names = BTreeSet::new();
            for path in inputs.keys().filter(|path| path.starts_with(folder) && path.ends_with(ending)) {
                let text = std::fs::read(source.join(path)).unwrap_or_default();
                names.extend(INCLUDE.captures_iter(&String::from_utf8_lossy(&text)).map(|found| found[1].to_owned()));
            }
            names
        };
        let for_all = &named_in("llvm/utils/TableGen/", "") | &named_in("llvm/include/", ".td");
        let of = |backend: Backend| {
            let unit = edges_of(graph, backend, "CXX_COMPILER").next()?;
            let (search, from) = (includes.search_of(unit), includes.source_of(unit)?);
            let mut included = &for_all | &named_in(&format!("llvm/lib/Target/{}/", backend.name()), ".td");
            let roots =
                Vec::from_iter(included.iter().filter_map(|it| includes.resolve(search, from, &format!("\"{it}\""))));
            let closure = includes.closure(search, roots);
            included.extend(closure.iter().map(|&file| file_name(includes.name(file)).to_owned()));
            Some(Self { backend, commands: commands(graph, backend), included })
        };
        Backend::ALL.into_iter().filter_map(of).collect()
    }

    /// Whether a change to this file, of the tree or the build folder, leaves the tables and all that they include alone.
    pub fn ignore(&self, path: &str) -> bool {
        let path = path.replace(DERIVED, "llvm/");
        let is_apart = |other: &str| {
            other != self.backend.name() && !self.included.iter().any(|name| name.split('/').any(|part| part == other))
        };
        // By name alone, since a new file can hide another.
        !self.included.iter().any(|name| file_name(name) == file_name(&path))
            && (NO_INPUT.is_match(&path) || reach::backend_of(&path).is_some_and(is_apart))
    }

    pub fn are_made_alike_in(&self, graph: &Graph) -> bool {
        self.commands == commands(graph, self.backend)
    }
}

fn edges_of<'a>(graph: &'a Graph, backend: Backend, rule: &'a str) -> impl Iterator<Item = &'a Edge> {
    graph.edges.iter().filter(move |edge| edge.rule.starts_with(rule) && belongs_to(graph, edge.output(), &[backend]))
}

fn commands(graph: &Graph, backend: Backend) -> String {
    digest::of(&Vec::from_iter(edges_of(graph, backend, "CUSTOM_COMMAND").map(|edge| edge.get("COMMAND"))))
}

#[test]
fn only_what_tablegen_cannot_read_and_no_table_includes_is_ignored() {
    let root = tempfile::tempdir().unwrap();
    let tree = [
        ("llvm/utils/TableGen/Emitter.cpp", r##"OS << "#include \"llvm/Printed.h\"\n";"##),
        ("llvm/include/llvm/Printed.h", "#include \"llvm/Deeper.h\""),
        ("llvm/include/llvm/Deeper.h", ""),
        ("llvm/lib/Target/NVPTX/NVPTX.td", "include \"X86/Borrowed.td\"\ninclude \"List.def\""),
        ("llvm/lib/Target/NVPTX/A.cpp", ""),
    ];
    let mut inputs = Listing::new();
    for (name, text) in tree {
        crate::base::files::write_atomically(&root.path().join(name), text.as_bytes()).unwrap();
        inputs.insert(name.into(), crate::history::Blob(String::new(), crate::history::Mode::File));
    }
    let graph_with = |flag: &str| {
        let text = format!(
            "build lib/Target/NVPTX/A.o: CXX_COMPILER {0}/llvm/lib/Target/NVPTX/A.cpp\n  INCLUDES = -I{0}/llvm/include\n\
             build lib/Target/NVPTX/Gen.inc: CUSTOM_COMMAND\n  COMMAND = tblgen {flag}\n",
            root.path().display()
        );
        Graph::parse(&text, Path::new("/b"))
    };
    let graph = graph_with("-one");
    let mut includes = Includes::new(root.path().into(), root.path().join("build"), inputs.keys(), &graph).unwrap();
    let [tables] = &Tables::all(root.path(), &inputs, &graph, &mut includes)[..] else { panic!() };
    assert!(tables.are_made_alike_in(&graph) && !tables.are_made_alike_in(&graph_with("-other")));
    for (path, is_ignored) in [
        ("llvm/include/llvm/Other.h", true),
        ("llvm/lib/Target/NVPTX/Passes.def", true),
        ("llvm/lib/CodeGen/CMakeLists.txt", true),
        ("llvm/lib/Target/AMDGPU/AMDGPU.td", true),
        ("<build>/lib/Target/AMDGPU/Gen.inc", true),
        ("clang/include/clang/Basic/Attr.td", true),
        ("llvm/include/llvm/Deeper.h", false),
        ("llvm/lib/Target/NVPTX/llvm/Printed.h", false),
        ("llvm/include/llvm/IR/Intrinsics.td", false),
        ("llvm/lib/Target/NVPTX/New.td", false),
        ("llvm/lib/Target/NVPTX/List.def", false),
        ("llvm/lib/Target/X86/Beyond.td", false),
        ("<build>/lib/Target/NVPTX/Gen.inc", false),
        ("llvm/cmake/modules/TableGen.cmake", false),
    ] {
        assert_eq!(tables.ignore(path), is_ignored, "{path}");
    }
}
