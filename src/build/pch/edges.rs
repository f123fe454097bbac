//! The steps of the build graph that make a precompiled header, and that use one.

use std::collections::HashSet;
use std::path::Path;

use super::groups::{Group, Text};
use crate::base::{Result, digest, files};
use crate::build::host::Host;
use crate::build::includes::{FileId, Includes};
use crate::build::ninja::{Edge, Graph, word};
use crate::build::program::{flags, is_optimised};
use crate::build::shadows;
use crate::build::workspace::{OWN_FOLDER, Workspace};

/// One header, and the units that count on its object, if it has one.
pub struct Header {
    pub edge: usize,
    /// The edge that compiles its inline functions, if its users leave those out.
    pub object: Option<usize>,
    pub contents: HashSet<FileId>,
    pub users: Vec<usize>,
}

impl Header {
    pub fn add(
        workspace: &Workspace,
        graph: &mut Graph,
        includes: &mut Includes,
        (name, group, text): (&str, &Group, &Text),
        below: Option<&Self>,
        is_layer: bool,
    ) -> Result<Self> {
        let donor = &group.donor;
        let name = name.replace("CMakeFiles/", "").replace('/', "_");
        let stem = format!("{OWN_FOLDER}/pch/{name}-{}", &digest::of(&flags(donor))[..6]);
        // The comment makes the header stale when a name comes to mean another file.
        let meaning = |file: &Option<FileId>| file.map_or("the system's", |file| includes.name(file));
        let lines: String =
            text.lines.iter().map(|(spelling, file)| format!("#include {spelling} // {}\n", meaning(file))).collect();
        files::write_if_changed(&workspace.build().join(format!("{stem}.h")), lines.as_bytes())?;
        files::write_if_changed(&workspace.build().join(format!("{stem}.cpp")), b"")?;
        let like_donor = |output: &str, rule, input: &str| {
            let mut edge = Edge {
                variables: donor.variables.clone(),
                order_only: donor.order_only.clone(),
                ..Edge::new(output, rule, input)
            };
            edge.set("DEP_FILE", format!("{output}.d"));
            edge
        };

        // An optimised file compiles the functions that it may inline anyway. An object repeats all that the layers
        // below hold, which costs one folder more than it saves. Clang can make one without that, from the header as its
        // only input, but then instantiates templates as if there were no `std::initializer_list`.
        let has_object = !is_optimised(donor) && (is_layer || below.is_none());
        let own_folder = includes.path(group.source).parent().map(Path::to_owned).unwrap_or_default();
        let mut edge = like_donor(&format!("{stem}.pch"), "precompile", &format!("{stem}.h"));
        edge.set("EXTRA", format!("-iquote {}{}", word(own_folder), if has_object { " -fpch-codegen" } else { "" }));
        below.inspect(|below| depend_on(&mut edge, graph.edges[below.edge].output()));
        shadows::guard(&mut edge, includes, &text.contents);
        let mut header = Self { edge: graph.edges.len(), object: None, contents: text.contents.clone(), users: vec![] };
        graph.add(edge);
        if has_object {
            let mut object = like_donor(&format!("{stem}.o"), "compile_header", &format!("{stem}.cpp"));
            depend_on(&mut object, graph.edges[header.edge].output());
            // The linker drops what no unit calls, along with its references to libraries that are not linked.
            object.set("EXTRA", "-ffunction-sections -fdata-sections");
            header.object = Some(graph.edges.len());
            graph.add(object);
        }
        Ok(header)
    }

    pub fn edges(&self) -> impl Iterator<Item = usize> + use<> {
        [self.edge].into_iter().chain(self.object)
    }

    pub fn give_to(&self, graph: &mut Graph, unit: usize) {
        let file = graph.edges[self.edge].output().to_owned();
        graph.edges[unit].rule = "compile_with_header".into();
        depend_on(&mut graph.edges[unit], &file);
    }
}

fn depend_on(edge: &mut Edge, header: &str) {
    edge.implicit.push(header.to_owned());
    edge.set("HEADER", word(header));
}

/// Removes the stand-ins of headers that did not compile, so that the next tree tries them again.
pub fn forget_failures(workspace: &Workspace) -> Result<()> {
    let folder = workspace.build().join(OWN_FOLDER).join("pch");
    for file in files::under(&folder)?.iter().map(|file| folder.join(file)) {
        if file.extension().is_some_and(|extension| extension == "pch") && fs_err::metadata(&file)?.len() == 0 {
            fs_err::remove_file(file)?;
        }
    }
    Ok(())
}

/// A header that does not compile leaves an empty file. One that is chained to it then stands alone, and a
/// unit that fails with its header is compiled plainly. The header's own object has no such way out, since
/// the units count on what it holds.
///
/// A header records absolute paths, so ccache must not share it between stores at other paths.
/// The local cache keeps only an overlay's few, since a full build's would take two thirds of it.
pub fn rules(host: &Host, is_overlay: bool) -> String {
    let keeping = if is_overlay { "" } else { "CCACHE_REMOTE_ONLY=1 " };
    let compile = format!(
        "{} {} $DEFINES $INCLUDES $FLAGS -MD -MT $out -MF $DEP_FILE -o $out",
        word(&host.ccache),
        word(&host.cxx)
    );
    format!(
        r#"rule precompile
  command = set -- $HEADER; if [ -s "$$1" ]; then set -- -include-pch "$$1"; else set --; fi; said=$$(CCACHE_BASEDIR= {keeping}{compile} $EXTRA "$$@" -fpch-instantiate-templates -Xclang -fno-pch-timestamp -x c++-header -c $in 2>&1) || {{ echo "$$said" | sed 's/error/problem/'; case $$said in *"No space left"*) exit 1;; esac; rm -f $out; : >$out; }}
  description = Precompiling $in
  depfile = $DEP_FILE
  deps = gcc
rule compile_header
  command = if [ -s $HEADER ]; then {compile} $EXTRA -Xclang -building-pch-with-obj -Xclang -fno-pch-timestamp -include-pch $HEADER -c $in; else {compile} -c $in; fi
  description = Building CXX object $out
  depfile = $DEP_FILE
  deps = gcc
rule compile_with_header
  command = {compile} $EXTRA -Xclang -fno-pch-timestamp -include-pch $HEADER -c $in 2>/dev/null || {{ echo compiling $in plainly; {compile} -c $in; }}
  description = Building CXX object $out
  depfile = $DEP_FILE
  deps = gcc
"#
    )
}
