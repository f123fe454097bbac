//! Which files a compilation reads, found without a compiler.
//!
//! Conditions are ignored, so the answer can hold too many files and never too few. A source file
//! is named by its path in the tree, and a file of the build folder by [`DERIVED`] and its path there.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::PathBuf;
use std::rc::Rc;

use super::ninja::{Edge, Graph};
use crate::base::{Result, files};

pub const DERIVED: &str = "<build>/";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FileId(usize);

/// One list of `-I` folders.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Search(usize);

#[derive(Debug, PartialEq, Eq)]
pub struct Include {
    /// With its quotes or angle brackets.
    pub spelling: String,
    /// Under no condition and after no `#define`, so it means the same at the very top of the file.
    pub leading: bool,
}

#[derive(Debug, Default)]
pub struct Directives {
    pub includes: Vec<Include>,
    /// The macros that are set or unset before the last include.
    pub macros: Vec<String>,
    /// Its first directive is no include guard, so a second reading may not be harmless.
    pub unguarded: bool,
}

#[derive(Default)]
pub struct Includes {
    source: PathBuf,
    build: PathBuf,
    names: Vec<String>,
    ids: HashMap<String, FileId>,
    directives: HashMap<FileId, Rc<Directives>>,
    searches: Vec<Vec<String>>,
    found: HashMap<(Search, FileId), Rc<[FileId]>>,
    /// For each search, every file that a name can mean, in order.
    on_path: Vec<HashMap<String, Rc<[FileId]>>>,
    /// For a file that includes a name with several meanings, the ones that win.
    winners: HashMap<(Search, FileId), Vec<FileId>>,
}

impl Includes {
    /// Generated files count as present before they are made.
    pub fn new<'a>(
        source: PathBuf,
        build: PathBuf,
        sources: impl Iterator<Item = &'a String>,
        graph: &Graph,
    ) -> Result<Self> {
        let configured = files::under(&build)?.into_iter().map(|path| path.to_string_lossy().into_owned());
        let derived = configured.chain(graph.generated().cloned()).map(|path| format!("{DERIVED}{path}"));
        let names: Vec<String> = sources.cloned().chain(derived).collect();
        let ids = names.iter().enumerate().map(|(index, name)| (name.clone(), FileId(index))).collect();
        Ok(Self { source, build, names, ids, ..Self::default() })
    }

    pub fn name(&self, file: FileId) -> &str {
        &self.names[file.0]
    }

    pub fn id(&self, name: &str) -> Option<FileId> {
        self.ids.get(name).copied()
    }

    pub fn path(&self, file: FileId) -> PathBuf {
        let name = self.name(file);
        name.strip_prefix(DERIVED).map_or_else(|| self.source.join(name), |derived| self.build.join(derived))
    }

    /// The name of a path as the build graph gives it.
    pub fn name_of(&self, path: &str) -> Option<String> {
        let path = PathBuf::from(&*normalised(&self.build.join(path).to_string_lossy()));
        let derived = path.strip_prefix(&self.build).map(|rest| format!("{DERIVED}{}", rest.display()));
        derived.or_else(|_| path.strip_prefix(&self.source).map(|rest| rest.display().to_string())).ok()
    }

    pub fn source_of(&self, unit: &Edge) -> Option<FileId> {
        self.id(&self.name_of(unit.inputs.first()?)?)
    }

    pub fn search_of(&mut self, unit: &Edge) -> Search {
        let words = [unit.words("INCLUDES"), unit.words("FLAGS")].concat();
        let separate = words.windows(2).filter(|pair| matches!(&*pair[0], "-I" | "-isystem")).map(|pair| &*pair[1]);
        let joined = words.iter().filter_map(|word| word.strip_prefix("-I")).filter(|folder| !folder.is_empty());
        let folders: Vec<String> = joined.chain(separate).filter_map(|folder| self.name_of(folder)).collect();
        Search(self.searches.iter().position(|known| *known == folders).unwrap_or_else(|| {
            self.searches.push(folders);
            self.on_path.push(HashMap::new());
            self.searches.len() - 1
        }))
    }

    /// The unit's source and all that it can include.
    pub fn of_unit(&mut self, unit: &Edge) -> HashSet<FileId> {
        let search = self.search_of(unit);
        self.closure(search, self.source_of(unit))
    }

    pub fn closure(&mut self, search: Search, roots: impl IntoIterator<Item = FileId>) -> HashSet<FileId> {
        let mut queue: Vec<FileId> = roots.into_iter().collect();
        let mut seen = vec![false; self.names.len()];
        let mut closure = HashSet::new();
        while let Some(file) = queue.pop() {
            if !std::mem::replace(&mut seen[file.0], true) {
                closure.insert(file);
                queue.extend(self.direct(search, file).iter().filter(|next| !seen[next.0]));
            }
        }
        closure
    }

    /// `None` for a system header.
    pub fn resolve(&mut self, search: Search, from: FileId, spelling: &str) -> Option<FileId> {
        self.meanings(search, from, spelling).next()
    }

    /// The files of a closure that hide another of the same name, in the tree or on the system.
    pub fn hiding_others(&self, search: Search, closure: &HashSet<FileId>) -> BTreeSet<&str> {
        let of_sources = |(used, from): &(Search, FileId)| {
            *used == search && closure.contains(from) && !self.name(*from).starts_with(DERIVED)
        };
        let winners = self.winners.iter().filter(|(key, _)| of_sources(key)).flat_map(|(_, files)| files);
        winners.map(|&file| self.name(file)).collect()
    }

    fn meanings(&mut self, search: Search, from: FileId, spelling: &str) -> impl Iterator<Item = FileId> + use<> {
        let name = &spelling[1..spelling.len() - 1];
        let within = |folder: &str| self.id(normalised(&format!("{folder}/{name}")).trim_start_matches('/'));
        let own_folder = self.name(from).rsplit_once('/').map_or("", |(folder, _)| folder);
        let sibling = spelling.starts_with('"').then(|| within(own_folder)).flatten();
        let on_path = match self.on_path[search.0].get(name) {
            Some(known) => Rc::clone(known),
            None => {
                let found: Rc<[FileId]> = self.searches[search.0].iter().filter_map(|folder| within(folder)).collect();
                self.on_path[search.0].insert(name.to_owned(), Rc::clone(&found));
                found
            }
        };
        sibling.into_iter().chain((0..on_path.len()).map(move |index| on_path[index]))
    }

    pub fn directives(&mut self, file: FileId) -> Rc<Directives> {
        if !self.directives.contains_key(&file) {
            let text = std::fs::read(self.path(file)).unwrap_or_default();
            self.directives.insert(file, Rc::new(parse(&text)));
        }
        Rc::clone(&self.directives[&file])
    }

    /// Forgets what the generated files said, after they have been made.
    pub fn reread_derived(&mut self) {
        let names = &self.names;
        self.directives.retain(|file, _| !names[file.0].starts_with(DERIVED));
        self.found.retain(|(_, file), _| !names[file.0].starts_with(DERIVED));
    }

    fn direct(&mut self, search: Search, file: FileId) -> Rc<[FileId]> {
        if let Some(found) = self.found.get(&(search, file)) {
            return Rc::clone(found);
        }
        let mut found = Vec::new();
        for Include { spelling, .. } in &self.directives(file).includes {
            let mut meanings = self.meanings(search, file, spelling);
            let Some(first) = meanings.next() else { continue };
            if meanings.any(|other| other != first) || (spelling.starts_with('<') && !spelling.contains('/')) {
                self.winners.entry((search, file)).or_default().push(first);
            }
            found.push(first);
        }
        let found: Rc<[FileId]> = found.into();
        self.found.insert((search, file), Rc::clone(&found));
        found
    }
}

fn normalised(path: &str) -> std::borrow::Cow<'_, str> {
    if !path.contains("/.") && !path.contains("//") {
        return path.into();
    }
    let mut parts = Vec::new();
    for (index, part) in path.split('/').enumerate() {
        match part {
            ".." => drop(parts.pop()),
            "." | "" if index > 0 => {}
            _ => parts.push(part),
        }
    }
    parts.join("/").into()
}

fn parse(text: &[u8]) -> Directives {
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    let mut found = Directives::default();
    let (mut depth, mut macros, mut is_first) = (0_u32, Vec::new(), true);
    for hash in memchr::memchr_iter(b'#', text) {
        if text[..hash].iter().rev().find(|byte| !b" \t".contains(byte)).is_some_and(|&byte| byte != b'\n') {
            continue;
        }
        let end = memchr::memchr(b'\n', &text[hash..]).map_or(text.len(), |length| hash + length);
        let line = String::from_utf8_lossy(&text[hash + 1..end]);
        let (directive, rest) = identifier(&line);
        found.unguarded |= std::mem::take(&mut is_first) && !matches!(directive, "ifndef" | "if" | "pragma");
        match directive {
            "if" | "ifdef" | "ifndef" => depth += 1,
            "endif" => depth = depth.saturating_sub(1),
            "include" | "include_next" => {
                found.macros.append(&mut macros);
                let leading = depth == 0 && found.macros.is_empty();
                found.includes.extend(header_name(rest).map(|spelling| Include { spelling, leading }));
            }
            "define" | "undef" => {
                let (name, value) = identifier(rest);
                macros.push(name.to_owned());
                // Back ends name their pass list this way, for `#include GET_PASS_REGISTRY`.
                found.includes.extend(header_name(value).map(|spelling| Include { spelling, leading: false }));
            }
            _ => {}
        }
    }
    found
}

fn identifier(text: &str) -> (&str, &str) {
    let text = text.trim_start();
    text.split_at(text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(text.len()))
}

fn header_name(text: &str) -> Option<String> {
    let text = text.trim_start();
    let close = match text.chars().next()? {
        '"' => '"',
        '<' => '>',
        _ => return None,
    };
    Some(text[..text[1..].find(close)? + 2].to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_unconditional_includes_before_any_macro_lead() {
        let found = parse(b"#include \"a.h\"\r\n#if X\n # include <b.h>\n#endif\n#include <c>\n#define GET_X\n#include \"d.inc\"\n#define LATE\n");
        let seen: Vec<_> = found.includes.iter().map(|include| (&*include.spelling, include.leading)).collect();
        assert_eq!(seen, [("\"a.h\"", true), ("<b.h>", false), ("<c>", true), ("\"d.inc\"", false)]);
        assert_eq!(found.macros, ["GET_X"]);
    }

    #[test]
    fn a_header_that_refuses_a_second_reading_is_unguarded() {
        assert!(parse(b"/* config */\n#ifdef A_H\n#error once only\n#else\n#define A_H\n#endif\n").unguarded);
        assert!(!parse(b"// a.h\n#ifndef A_H\n#define A_H\n#endif\n").unguarded);
    }

    #[test]
    fn a_closure_follows_siblings_search_paths_macros_and_files_yet_to_be_generated() {
        let root = tempfile::tempdir().unwrap();
        let (source, build) = (root.path().join("src"), root.path().join("build"));
        let tree = [
            ("lib/a.cpp", "#include \"sub/b.h\"\n#define LIST \"list.def\"\n#include LIST\n"),
            ("lib/sub/b.h", "#include \"../c.h\"\n#include <x/d.h>\n#include <vector>\n"),
            ("lib/c.h", "#include \"Gen.inc\"\n"),
            ("lib/list.def", ""),
            ("lib/unused.h", ""),
            ("include/x/d.h", "#include \"d.h\"\n"),
        ];
        for (name, text) in tree {
            files::write_atomically(&source.join(name), text.as_bytes()).unwrap();
        }
        let mut graph = Graph::default();
        graph.add(Edge::new("lib/Gen.inc", "CUSTOM_COMMAND", "a.td"));
        let mut unit = Edge::new("a.o", "CXX", source.join("lib/a.cpp").to_str().unwrap());
        unit.set("INCLUDES", format!("-I{0}/lib -I{1}/include", build.display(), source.display()));
        let names = tree.map(|(name, _)| name.to_owned());
        let mut includes = Includes::new(source, build, names.iter(), &graph).unwrap();
        let closure = includes.of_unit(&unit);
        let mut found: Vec<_> = closure.iter().map(|&file| includes.name(file)).collect();
        found.sort_unstable();
        assert_eq!(
            found,
            ["<build>/lib/Gen.inc", "include/x/d.h", "lib/a.cpp", "lib/c.h", "lib/list.def", "lib/sub/b.h"]
        );
    }
}
