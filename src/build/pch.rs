//! Infers a precompiled header for each folder, from what its files include.
//!
//! The header's inline functions and template instances are compiled once, into an object of its
//! own, which is where most of the saving comes from at `-O0`.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::Path;

use super::host::Host;
use super::includes::{FileId, Includes, Search};
use super::ninja::{Edge, Graph, word};
use super::program::flags;
use super::shadows;
use super::workspace::{OWN_FOLDER, Workspace};
use crate::base::{Result, digest, files};

/// A header costs about two plain compilations.
const FEWEST_FILES: usize = 3;
/// A header goes in when at least two files, and one in this many, include it.
const ONE_IN: usize = 12;

/// The include lines of each folder's header. Kept from tree to tree: a list that changed with
/// every commit would recompile its whole folder each time.
type Choices = BTreeMap<String, Vec<String>>;

/// One header, and the units that use it.
pub struct Header {
    /// The edges that make the header and its object.
    pub edges: [usize; 2],
    pub contents: HashSet<FileId>,
    pub users: Vec<usize>,
}

/// Rewrites the units to use precompiled headers, and adds the edges that make those.
///
/// An overlay gives the files that it takes from the tree. A source among them is likely to change
/// again, so it gets a header even where it is the only unit of its folder.
pub fn add(
    workspace: &Workspace,
    graph: &mut Graph,
    includes: &mut Includes,
    units: &BTreeSet<usize>,
    from_tree: Option<&BTreeSet<String>>,
) -> Result<Vec<Header>> {
    if !workspace.host.is_clang {
        return Ok(Vec::new());
    }
    graph.preamble += &rules(workspace.host, from_tree.is_some());
    let saved = workspace.root.join("headers.json");
    let mut choices: Choices = files::read_json(&saved)?.unwrap_or_default();
    let known = choices.len();
    let mut headers = Vec::new();
    for ((folder, _), group) in groups(graph) {
        let is_edited = |unit: &usize| {
            let source = includes.source_of(&graph.edges[*unit]).map(|source| includes.name(source));
            source.is_some_and(|source| from_tree.is_none_or(|files| files.contains(source)))
        };
        let mut compiled = group.iter().filter(|unit| units.contains(unit));
        if group.len() < FEWEST_FILES || (compiled.clone().count() <= FEWEST_FILES && !compiled.any(is_edited)) {
            continue;
        }
        let donor = graph.edges[group[0]].clone();
        let (search, Some(source)) = (includes.search_of(&donor), includes.source_of(&donor)) else { continue };
        let chosen = choices.entry(folder.clone()).or_insert_with(|| choose(graph, includes, &group));
        let resolved = chosen.iter().map(|spelling| (spelling, includes.resolve(search, source, spelling)));
        // A header of the tree may have been deleted since the choice was made.
        let lines: Vec<_> = resolved.filter(|(spelling, file)| file.is_some() || spelling.starts_with('<')).collect();
        let contents = includes.closure(search, lines.iter().filter_map(|(_, file)| *file));
        let is_user = |unit: &usize| {
            units.contains(unit) && !is_steered_by_macros(includes, search, &graph.edges[*unit], &contents)
        };
        let users: Vec<usize> = group.iter().copied().filter(is_user).collect();
        if lines.is_empty() || users.is_empty() {
            continue;
        }
        let stem = format!(
            "{OWN_FOLDER}/pch/{}-{}",
            folder.replace("CMakeFiles/", "").replace('/', "_"),
            &digest::of(&flags(&donor))[..6]
        );
        // The comment makes the header stale when a name comes to mean another file.
        let meaning = |file: &Option<FileId>| file.map_or("the system's", |file| includes.name(file));
        let text: String =
            lines.iter().map(|(spelling, file)| format!("#include {spelling} // {}\n", meaning(file))).collect();
        files::write_if_changed(&workspace.build().join(format!("{stem}.h")), text.as_bytes())?;
        files::write_if_changed(&workspace.build().join(format!("{stem}.cpp")), b"")?;
        let own_folder = includes.path(source).parent().map(Path::to_owned).unwrap_or_default();
        let edges = add_edges(graph, &donor, &stem, &own_folder);
        shadows::guard(&mut graph.edges[edges[0]], includes, &contents);
        for &unit in &users {
            graph.edges[unit].rule = "compile_with_header".into();
            depend_on_header(&mut graph.edges[unit], &stem);
        }
        headers.push(Header { edges, contents, users });
    }
    if choices.len() != known {
        files::write_json(&saved, &choices)?;
    }
    Ok(headers)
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

/// The C++ units, by object folder (which names the target too) and flags.
fn groups(graph: &Graph) -> BTreeMap<(String, String), Vec<usize>> {
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (index, unit) in graph.edges.iter().enumerate().filter(|(_, edge)| edge.rule.starts_with("CXX_COMPILER")) {
        let folder = unit.output().rsplit_once('/').map_or("", |(folder, _)| folder);
        groups.entry((folder.to_owned(), flags(unit))).or_default().push(index);
    }
    groups
}

fn choose(graph: &Graph, includes: &mut Includes, group: &[usize]) -> Vec<String> {
    let mut order = Vec::new();
    let mut counts: HashMap<String, usize> = HashMap::new();
    for &unit in group {
        let Some(source) = includes.source_of(&graph.edges[unit]) else { continue };
        let search = includes.search_of(&graph.edges[unit]);
        for include in includes.directives(source).includes.iter().filter(|include| include.leading) {
            // Lists such as `.def` and `.inc` files are meant to be read more than once.
            let is_header = include.spelling.ends_with(".h\"")
                || (include.spelling.starts_with('<') && !include.spelling.contains('.'));
            let file = includes.resolve(search, source, &include.spelling);
            if is_header && !file.is_some_and(|file| includes.directives(file).unguarded) {
                let count = counts.entry(include.spelling.clone()).or_default();
                order.extend((*count == 0).then(|| include.spelling.clone()));
                *count += 1;
            }
        }
    }
    order.retain(|spelling| counts[spelling] >= group.len().div_ceil(ONE_IN).max(2));
    order
}

/// Whether the unit sets a macro and then includes, for the first time, a precompiled header that
/// mentions it. The header would already have been read without the macro.
fn is_steered_by_macros(includes: &mut Includes, search: Search, unit: &Edge, contents: &HashSet<FileId>) -> bool {
    let Some(source) = includes.source_of(unit) else { return true };
    let directives = includes.directives(source);
    if directives.macros.is_empty() {
        return false;
    }
    let mut reached = |leading: bool| {
        let chosen = directives.includes.iter().filter(|include| include.leading == leading);
        let roots: Vec<_> = chosen.filter_map(|include| includes.resolve(search, source, &include.spelling)).collect();
        includes.closure(search, roots)
    };
    let (early, late) = (reached(true), reached(false));
    late.difference(&early).filter(|&file| contents.contains(file) && includes.name(*file).ends_with(".h")).any(
        |&header| {
            let text = std::fs::read(includes.path(header)).unwrap_or_default();
            // Such a header may pass the macro on to a generated file, which is not there to be read yet.
            let passes_on = memchr::memmem::find(&text, b".inc\"").is_some();
            directives.macros.iter().any(|name| {
                (passes_on && name.starts_with("GET_")) || memchr::memmem::find(&text, name.as_bytes()).is_some()
            })
        },
    )
}

fn add_edges(graph: &mut Graph, donor: &Edge, stem: &str, own_folder: &Path) -> [usize; 2] {
    let like_donor = |output: &str, rule, input: &str| {
        let mut edge = Edge {
            variables: donor.variables.clone(),
            order_only: donor.order_only.clone(),
            ..Edge::new(output, rule, input)
        };
        edge.set("DEP_FILE", format!("{output}.d"));
        edge
    };
    let mut header = like_donor(&format!("{stem}.pch"), "precompile", &format!("{stem}.h"));
    header.set("EXTRA", format!("-iquote {}", word(own_folder)));
    let mut object = like_donor(&format!("{stem}.o"), "compile_header", &format!("{stem}.cpp"));
    depend_on_header(&mut object, stem);
    // The linker drops what no unit calls, along with its references to libraries that are not linked.
    object.set("EXTRA", "-Xclang -building-pch-with-obj -ffunction-sections -fdata-sections");
    graph.add(header);
    graph.add(object);
    [graph.edges.len() - 2, graph.edges.len() - 1]
}

fn depend_on_header(edge: &mut Edge, stem: &str) {
    edge.implicit.push(format!("{stem}.pch"));
    edge.set("HEADER", word(format!("{stem}.pch")));
}

/// A header that does not compile leaves an empty file, and a unit that fails with its header is
/// compiled plainly. The header's own object has no such way out, since the units count on what it
/// holds. A header records absolute paths, so ccache must not share it between stores at other paths.
/// The local cache keeps only an overlay's few, since a full build's would take two thirds of it.
fn rules(host: &Host, is_overlay: bool) -> String {
    let keeping = if is_overlay { "" } else { "CCACHE_REMOTE_ONLY=1 " };
    let compile = format!(
        "{} {} $DEFINES $INCLUDES $FLAGS -MD -MT $out -MF $DEP_FILE -o $out",
        word(&host.ccache),
        word(&host.cxx)
    );
    format!(
        r#"rule precompile
  command = said=$$(CCACHE_BASEDIR= {keeping}{compile} $EXTRA -fpch-instantiate-templates -fpch-codegen -Xclang -fno-pch-timestamp -x c++-header -c $in 2>&1) || {{ echo "$$said" | sed 's/error/problem/'; case $$said in *"No space left"*) exit 1;; esac; rm -f $out; : >$out; }}
  description = Precompiling $in
  depfile = $DEP_FILE
  deps = gcc
rule compile_header
  command = if [ -s $HEADER ]; then {compile} $EXTRA -Xclang -fno-pch-timestamp -include-pch $HEADER -c $in; else {compile} -c $in; fi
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
