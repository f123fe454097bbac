//! Reads and writes the subset of Ninja's syntax that CMake generates.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt::Write;
use std::path::Path;

use crate::base::quote;

/// One `build` statement. Paths are plain; variables are still in Ninja's syntax.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Edge {
    pub outputs: Vec<String>,
    pub implicit_outputs: Vec<String>,
    pub rule: String,
    pub inputs: Vec<String>,
    pub implicit: Vec<String>,
    pub order_only: Vec<String>,
    pub variables: BTreeMap<String, String>,
}

impl Edge {
    pub fn new(output: &str, rule: &str, input: &str) -> Self {
        Self { outputs: vec![output.into()], rule: rule.into(), inputs: vec![input.into()], ..Self::default() }
    }

    pub fn output(&self) -> &str {
        self.outputs.first().map_or("", String::as_str)
    }

    pub fn get(&self, variable: &str) -> &str {
        self.variables.get(variable).map_or("", String::as_str)
    }

    pub fn set(&mut self, variable: &str, value: impl Into<String>) {
        self.variables.insert(variable.into(), value.into());
    }

    pub fn add_flag(&mut self, flag: &str) {
        self.set("FLAGS", format!("{} {flag}", self.get("FLAGS")));
    }

    /// A variable as the words that the shell will see.
    pub fn words(&self, variable: &str) -> Vec<String> {
        shlex::split(&split_paths(self.get(variable), "").join(" ")).unwrap_or_default()
    }

    pub fn prerequisites(&self) -> impl Iterator<Item = &String> {
        self.inputs.iter().chain(&self.implicit).chain(&self.order_only)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Graph {
    /// Rules, includes and global variables.
    pub preamble: String,
    pub edges: Vec<Edge>,
    /// The files whose change makes CMake's result out of date.
    pub cmake_inputs: Vec<String>,
    producers: HashMap<String, usize>,
}

impl Graph {
    pub fn parse(text: &str, folder: &Path) -> Self {
        let workdir = format!("{}/", folder.display());
        let mut graph = Self::default();
        let mut open: Option<Edge> = None;
        let mut lines = text.lines().filter(|line| !line.starts_with('#')).chain([""]);
        while let Some(first) = lines.next() {
            let mut line = std::borrow::Cow::from(first);
            while ends_in_an_escape(&line) {
                line = format!("{}{}", &line[..line.len() - 1], lines.next().unwrap_or_default().trim_start()).into();
            }
            if let (Some(edge), Some((name, value))) =
                (&mut open, line.strip_prefix(' ').and_then(|line| line.split_once('=')))
            {
                edge.set(name.trim(), value.trim_start());
                continue;
            }
            match open.take() {
                Some(edge) if edge.rule == "RERUN_CMAKE" => graph.cmake_inputs = edge.implicit,
                Some(edge) => graph.add(edge),
                None => {}
            }
            if let Some(statement) = line.strip_prefix("build ") {
                open = Some(parse_edge(statement, &workdir));
            } else if !line.is_empty() && !line.starts_with("default ") {
                graph.preamble += &format!("{line}\n");
            }
        }
        graph
    }

    pub fn add(&mut self, edge: Edge) {
        for output in edge.outputs.iter().chain(&edge.implicit_outputs) {
            self.producers.insert(output.clone(), self.edges.len());
        }
        self.edges.push(edge);
    }

    /// The index of the edge that makes the path.
    pub fn producer(&self, path: &str) -> Option<usize> {
        self.producers.get(path).copied()
    }

    /// The edges that making these targets can run.
    pub fn reachable(&self, targets: &[String]) -> BTreeSet<usize> {
        let mut found = BTreeSet::new();
        let mut queue: Vec<&String> = targets.iter().collect();
        while let Some(path) = queue.pop() {
            if let Some(index) = self.producer(path).filter(|&index| found.insert(index)) {
                queue.extend(self.edges[index].prerequisites());
            }
        }
        found
    }

    /// The files that commands other than compilers and linkers write: TableGen's, mostly.
    pub fn generated(&self) -> impl Iterator<Item = &String> {
        self.edges.iter().filter(|edge| edge.rule == "CUSTOM_COMMAND").flat_map(|edge| &edge.outputs)
    }

    pub fn text(&self) -> String {
        let mut text = self.preamble.clone();
        for edge in &self.edges {
            text += "build";
            push_paths(&mut text, "", &edge.outputs);
            push_paths(&mut text, " |", &edge.implicit_outputs);
            let _ = write!(text, ": {}", edge.rule);
            push_paths(&mut text, "", &edge.inputs);
            push_paths(&mut text, " |", &edge.implicit);
            push_paths(&mut text, " ||", &edge.order_only);
            text.push('\n');
            for (name, value) in &edge.variables {
                let _ = writeln!(text, "  {name} = {value}");
            }
        }
        text
    }
}

/// One word of a command, safe from both Ninja and the shell.
pub fn word(text: impl AsRef<std::ffi::OsStr>) -> String {
    quote(text).replace('$', "$$")
}

fn push_paths(text: &mut String, separator: &str, paths: &[String]) {
    if !paths.is_empty() {
        *text += separator;
    }
    for path in paths {
        text.push(' ');
        let mut start = 0;
        for special in memchr::memchr3_iter(b'$', b' ', b':', path.as_bytes()) {
            text.extend([&path[start..special], "$"]);
            start = special;
        }
        *text += &path[start..];
    }
}

fn ends_in_an_escape(text: &str) -> bool {
    (text.len() - text.trim_end_matches('$').len()) % 2 == 1
}

fn parse_edge(statement: &str, workdir: &str) -> Edge {
    let colon = memchr::memchr_iter(b':', statement.as_bytes()).find(|&at| !ends_in_an_escape(&statement[..at]));
    let (outputs, inputs) = statement.split_at(colon.unwrap_or(0));
    let mut edge = Edge::default();
    let mut list = &mut edge.outputs;
    for path in split_paths(outputs, workdir) {
        if path == "|" { list = &mut edge.implicit_outputs } else { list.push(path) }
    }
    let mut paths = split_paths(&inputs[1..], workdir).into_iter();
    edge.rule = paths.next().unwrap_or_default();
    let mut list = &mut edge.inputs;
    for path in paths {
        match path.as_str() {
            "|" => list = &mut edge.implicit,
            "||" => list = &mut edge.order_only,
            _ => list.push(path),
        }
    }
    edge
}

/// Splits at unescaped spaces. The one variable that CMake puts in paths is the build folder.
fn split_paths(text: &str, workdir: &str) -> Vec<String> {
    if !text.contains('$') {
        return text.split(' ').filter(|path| !path.is_empty()).map(str::to_owned).collect();
    }
    let mut paths = vec![String::new()];
    let mut chars = text.chars();
    while let Some(c) = chars.next() {
        let last = paths.len() - 1;
        match c {
            ' ' => paths.push(String::new()),
            '$' => match chars.next() {
                Some('{') => {
                    chars.find(|&c| c == '}');
                    paths[last] += workdir;
                }
                escaped => paths[last].extend(escaped),
            },
            _ => paths[last].push(c),
        }
    }
    paths.retain(|path| !path.is_empty());
    paths
}

#[test]
fn awkward_paths_survive_reading_and_writing() {
    let text = "include rules.ninja\n\
                build a$ b.o | ${cmake_ninja_workdir}a.o: CXX /my$ src/c$:$$.cpp | h $\n  h2 || gen\n  INCLUDES = -I\"/my src\" -I/x\n\n\
                build build.ninja: RERUN_CMAKE | CMakeLists.txt\n\ndefault all\n";
    let graph = Graph::parse(text, Path::new("/b"));
    let [edge] = &graph.edges[..] else { panic!("{graph:?}") };
    assert_eq!((edge.output(), &*edge.implicit_outputs[0], &*edge.inputs[0]), ("a b.o", "/b/a.o", "/my src/c:$.cpp"));
    assert_eq!(
        (&edge.implicit[..], &edge.order_only[..]),
        (&["h".to_owned(), "h2".into()][..], &["gen".to_owned()][..])
    );
    assert_eq!(edge.words("INCLUDES"), ["-I/my src", "-I/x"]);
    assert_eq!(graph.cmake_inputs, ["CMakeLists.txt"]);
    assert_eq!(Graph::parse(&graph.text(), Path::new("/b")).edges, graph.edges);
}
