//! Leaves uncompiled the library files that a compiler seldom calls, until its link says that it does.
//!
//! The linker drops unreachable code anyway, and refuses a program that reaches a missing function.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::PathBuf;

use super::includes::{DERIVED, Includes};
use super::ninja::Graph;
use super::program::Program;
use super::workspace::Workspace;
use crate::base::{Result, files, patterns};
use crate::tree::reach;

/// After this many links that name what they lack, all is compiled.
const MOST_GUESSES: usize = 5;

patterns! {
    /// Folders in which much serves only other tools and back ends.
    SELDOM = r"(?x) ^lib/(
        CodeGen/GlobalISel | DebugInfo/(BTF|DWARF|GSYM|MSF|PDB|Symbolize) | MC/MCDisassembler | Object | ObjectYAML |
        Passes | ProfileData | TextAPI
      )/ | ^tools/clang/lib/(Analysis/FlowSensitive | Format | Index | InstallAPI | Tooling)/";
    /// A file that may do something at start-up, though nothing calls it.
    REGISTERS = r"\bcl::|Registry::Add|\bRegister\w+<|DEBUG_COUNTER|\(constructor";
    /// A change to one reaches only the units that include it.
    CODE = r"\.(c|cc|cpp|h|hpp|def|inc)$|^clang/lib/Headers/";
    UNDEFINED = r"undefined (?:\w+ )?symbol: (vtable for )?([\w:~]*)";
}

pub fn is_seldom(object: &str) -> bool {
    SELDOM.is_match(object)
}

pub fn lacks_a_symbol(error: &str) -> bool {
    UNDEFINED.is_match(error)
}

/// The units that are left out, with the text of each.
pub struct Deferred {
    units: BTreeMap<usize, String>,
    /// Those too that an earlier build of the workspace may have left out.
    optional: Vec<usize>,
    /// The objects that earlier links of the workspace have lacked.
    called: BTreeSet<String>,
    saved: PathBuf,
    guesses: usize,
}

impl Deferred {
    pub fn among(programs: &[Program], workspace: &Workspace, graph: &Graph, includes: &Includes) -> Result<Self> {
        let saved = workspace.root.join("called.json");
        let called: BTreeSet<String> = files::read_json(&saved)?.unwrap_or_default();
        let members = programs.iter().flat_map(|program| &program.archives).flat_map(|archive| &archive.members);
        let with_text = |&unit: &usize| {
            let edge = Some(&graph.edges[unit]).filter(|it| is_seldom(it.output()))?;
            let text = std::fs::read_to_string(includes.path(includes.source_of(edge)?)).ok()?;
            (!REGISTERS.is_match(&text)).then_some((unit, text))
        };
        let mut units = BTreeMap::from_iter(members.filter_map(with_text));
        let optional = units.keys().copied().collect();
        units.retain(|&unit, _| !called.contains(graph.edges[unit].output()));
        Ok(Self { units, optional, called, saved, guesses: 0 })
    }

    pub fn is_empty(&self) -> bool {
        self.units.is_empty()
    }

    /// The units that a build may have left out, and that edits to these paths could break.
    pub fn reached_by(&self, edited: &[&String], graph: &Graph, includes: &mut Includes) -> BTreeSet<usize> {
        let mut changed = HashSet::new();
        for path in edited.iter().filter(|path| reach::is_input(path)) {
            let Some(files) = changed_by(path, graph, includes) else { return self.optional.iter().copied().collect() };
            changed.extend(files.iter().filter_map(|file| includes.id(file)));
        }
        let is_reached = |&unit: &usize| !includes.of_unit(&graph.edges[unit]).is_disjoint(&changed);
        self.optional.iter().copied().filter(is_reached).collect()
    }

    pub fn leave_out_of(&self, program: &Program) -> Program {
        let mut lean = program.clone();
        lean.archives.iter_mut().for_each(|archive| archive.members.retain(|unit| !self.units.contains_key(unit)));
        lean
    }

    /// Takes back the units that seem to define what a failed link names, or else all.
    pub fn recall(&mut self, said: &str, graph: &Graph) -> Result<()> {
        self.guesses += 1;
        let mut wanted = definers(said, &self.units);
        if wanted.is_empty() || self.guesses > MOST_GUESSES {
            // The link may be broken whatever it is given, so the next tree owes it nothing.
            self.units.clear();
            return Ok(());
        }
        wanted.retain(|unit| self.units.remove(unit).is_some());
        self.called.extend(wanted.iter().map(|&unit| graph.edges[unit].output().to_owned()));
        files::write_json(&self.saved, &self.called)
    }
}

/// The files whose content an edit can change, or `None` if it can do more: to flags, to TableGen, or by a deletion.
fn changed_by(path: &str, graph: &Graph, includes: &Includes) -> Option<Vec<String>> {
    if CODE.is_match(path) && !path.contains("/TableGen/") {
        return includes.id(path).map(|_| vec![path.to_owned()]);
    }
    let folder = match reach::backend_of(path) {
        Some(backend) => format!("/lib/Target/{backend}/"),
        None if path.starts_with("clang/") && path.ends_with(".td") => "/clang/".to_owned(),
        None => return None,
    };
    let makers = graph.edges.iter().filter(|edge| edge.get("COMMAND").contains(&folder));
    Some(makers.flat_map(|edge| &edge.outputs).map(|file| format!("{DERIVED}{file}")).collect())
}

fn definers(said: &str, texts: &BTreeMap<usize, String>) -> BTreeSet<usize> {
    let having = |words: &str| Vec::from_iter(texts.iter().filter(|it| it.1.contains(words)).map(|it| *it.0));
    let mut found = BTreeSet::new();
    for symbol in UNDEFINED.captures_iter(said).filter(|symbol| !symbol[2].is_empty()) {
        let mut names = symbol[2].rsplit("::");
        let (name, scope) = (names.next().unwrap_or_default(), names.next().unwrap_or_default());
        let spellings = match symbol.get(1) {
            Some(_) => [format!("{name}::"), name.to_owned()],
            None => [format!("{scope}::{name}"), name.to_owned()],
        };
        found.extend(spellings.iter().map(|words| having(words)).find(|units| !units.is_empty()).unwrap_or_default());
    }
    found
}

#[test]
fn a_symbol_is_traced_to_the_files_that_spell_it_most_fully() {
    let texts = ["void Reader::read() {}", "void read() {} int count;", "Writer::~Writer() {}", "Writer *made;"];
    let texts = BTreeMap::from_iter(texts.map(str::to_owned).into_iter().enumerate());
    for (said, units) in [
        ("ld.lld: error: undefined symbol: llvm::Reader::read(int)", &[0][..]),
        ("undefined hidden symbol: llvm::object::count", &[1]),
        ("undefined symbol: vtable for llvm::Writer\nundefined symbol: llvm::read()", &[0, 1, 2]),
        ("undefined symbol: llvm::absent()\nduplicate symbol: read", &[]),
    ] {
        assert_eq!(Vec::from_iter(definers(said, &texts)), units, "{said}");
    }
}
