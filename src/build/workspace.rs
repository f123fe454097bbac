//! A source folder and its build folder, moved from tree to tree by content.
//!
//! Only files whose content differs are rewritten, so Ninja's timestamps follow the content.

use std::collections::BTreeSet;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use fs_err as fs;
use serde::{Deserialize, Serialize};

use super::host::Host;
use super::includes::{DERIVED, Includes};
use super::ninja::Graph;
use super::program;
use crate::base::{
    Context, Counter, Error, Exit, Kind, Lock, Process, Result, bad_environment, digest, files, note, patterns,
    variable,
};
use crate::case::Backend;
use crate::history::{Blob, Listing, Mode};
use crate::tree::{Tree, differences};

/// Where warpwatch keeps its own files in the build folder, apart from CMake's.
pub const OWN_FOLDER: &str = "warpwatch";

const SOURCES: &str = "sources.json";
const LAST_BUILT: &str = "built.json";

/// How Clang, GCC, the shell and Ninja say so. LLVM's source, which diagnostics quote, has these words too.
const SIGNS_OF_A_KILL: [&str; 6] = [
    r"\S+: error: unable to execute command: (Killed|Terminated)",
    r"\S+: fatal error: (Killed|Terminated) signal",
    r"(\S*sh: .*)?\bKilled\s*($|\S*ccache )",
    r"(LLVM ERROR|cc1plus): out of memory",
    r"FAILED: \[code=(137|143)\]",
    r"ninja: build stopped: interrupted",
];

patterns! {
    /// A line of a script that only names a source file.
    LISTED_SOURCE = r"(?m)^[ \t]*[\w/.-]+\.(c|cpp|h)[ \t]*\r?\n";
    KILLED = &format!("^({})", SIGNS_OF_A_KILL.join("|"));
    /// How CMake and LLVM's scripts say that this machine's tools will not do for a tree.
    UNFIT_HOST = r"^  (CMake [\d.]+ or higher is required|Compatibility with CMake|Policy CMP\d+ may not be set|Could NOT find |Host compiler |(Host \w+|libstdc\+\+) version (must|should) be)";
}

/// What CMake last ran on.
#[derive(Default, Serialize, Deserialize)]
struct Configured {
    scripts: Vec<String>,
    scripts_digest: String,
    /// Of the scripts without their lists of sources, which decide nothing that CMake keeps in its cache.
    #[serde(default)]
    settings_digest: String,
    /// LLVM's CMake code globs, so the names of all files count too.
    names_digest: String,
    generated: BTreeSet<String>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Work {
    pub compiles: u64,
    pub links: u64,
}

impl std::ops::Add for Work {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { compiles: self.compiles + other.compiles, links: self.links + other.links }
    }
}

pub struct Workspace<'a> {
    cx: &'a Context,
    pub host: &'a Host,
    pub root: PathBuf,
    options: Vec<String>,
    /// The tree that the source folder holds.
    label: String,
    log: PathBuf,
    _lock: Lock,
}

impl<'a> Workspace<'a> {
    /// Any of the names will do, and the first is the best.
    pub fn open(cx: &'a Context, host: &'a Host, names: &[String], options: Vec<String>, log: &Path) -> Result<Self> {
        let (name, lock) = cx.store.lock_one_of(Kind::Workspace, names)?;
        let root = cx.store.hold(Kind::Workspace, name)?;
        fs::create_dir_all(root.join("build"))?;
        Ok(Self { cx, host, root, options, label: String::new(), log: log.to_owned(), _lock: lock })
    }

    pub fn source(&self) -> PathBuf {
        self.root.join("src")
    }

    pub fn build(&self) -> PathBuf {
        self.root.join("build")
    }

    /// The inputs of the last build that finished in a workspace's folder.
    pub fn last_built(root: &Path) -> Result<Option<Listing>> {
        files::read_json(&root.join(LAST_BUILT))
    }

    pub fn finished(&self) -> Result<()> {
        files::share(&self.root.join(SOURCES), &self.root.join(LAST_BUILT))
    }

    /// Moves to a tree, and gives its build graph.
    pub fn move_to(&mut self, tree: &Tree, inputs: &Listing) -> Result<Graph> {
        self.label = tree.label();
        self.write_sources(tree, inputs)?;
        let mut graph = self.configure(inputs)?;
        program::stop_waiting_for_archives(&mut graph);
        Ok(graph)
    }

    pub fn includes<'n>(&self, sources: impl Iterator<Item = &'n String>, graph: &Graph) -> Result<Includes> {
        Includes::new(self.source(), self.build(), sources, graph)
    }

    fn write_sources(&self, tree: &Tree, inputs: &Listing) -> Result<()> {
        let state = self.root.join(SOURCES);
        let mut present: Listing = files::read_json(&state)?.unwrap_or_default();
        let stale: Vec<String> = differences(&present, inputs).cloned().collect();
        if stale.is_empty() {
            return Ok(());
        }
        // Marked first, so that a run killed half way leaves no file looking up to date.
        present.extend(stale.iter().map(|path| (path.clone(), Blob("unknown".into(), Mode::File))));
        files::write_json(&state, &present)?;
        let source = self.source();
        for gone in stale.iter().filter(|path| !inputs.contains_key(*path)).map(|path| source.join(path)) {
            if gone.is_symlink() || gone.is_file() {
                fs::remove_file(&gone)?;
            }
            // A file may be about to take the name of an emptied folder.
            let _ = gone.ancestors().skip(1).take_while(|folder| *folder != source).try_for_each(std::fs::remove_dir);
        }
        tree.write(
            &stale.into_iter().filter_map(|path| Some((path.clone(), inputs.get(&path)?.clone()))).collect(),
            &source,
        )?;
        files::write_json(&state, inputs)
    }

    fn configure(&self, inputs: &Listing) -> Result<Graph> {
        let (state, build, host) = (self.root.join("configured.json"), self.build(), self.host);
        let mut command =
            vec!["-G".into(), "Ninja".into(), "-S".into(), self.source().join("llvm").display().to_string()];
        let mut set = |name: &str, path: &Path| command.push(format!("-D{name}={}", path.display()));
        set("CMAKE_MAKE_PROGRAM", &host.ninja);
        set("Python3_EXECUTABLE", &host.python);
        set("CMAKE_CXX_COMPILER", &host.cxx);
        host.cc.iter().for_each(|cc| set("CMAKE_C_COMPILER", cc));
        set("CMAKE_CXX_COMPILER_LAUNCHER", &host.ccache);
        set("CMAKE_C_COMPILER_LAUNCHER", &host.ccache);
        set("CMAKE_EXE_LINKER_FLAGS", Path::new("-fuse-ld=lld"));
        command.extend(self.options.iter().cloned());
        let scripts_digest = |scripts: &[String]| {
            digest::of(&(&host.cmake, &command, Vec::from_iter(scripts.iter().map(|path| inputs.get(path)))))
        };
        let settings_digest = |scripts: &[String]| {
            let text = |path: &String| std::fs::read(self.source().join(path)).unwrap_or_default();
            let settings = |path| LISTED_SOURCE.replace_all(&String::from_utf8_lossy(&text(path)), "").into_owned();
            digest::of(&(&host.cmake, &command, Vec::from_iter(scripts.iter().map(settings))))
        };
        let names_digest = digest::of(&Vec::from_iter(inputs.keys()));
        let read_graph =
            || -> Result<Graph> { Ok(Graph::parse(&fs::read_to_string(build.join("build.ninja"))?, &build)) };

        let last: Configured = files::read_json(&state)?.unwrap_or_default();
        if last.scripts_digest == scripts_digest(&last.scripts) {
            if last.names_digest == names_digest {
                return read_graph();
            }
        } else if last.settings_digest != settings_digest(&last.scripts) {
            // The cache would keep the old tree's default for every option.
            files::remove_if_present(&build.join("CMakeCache.txt"))?;
        }
        files::write_json(&state, &Configured { generated: last.generated.clone(), ..Configured::default() })?;
        note!("configuring {}", self.label);
        self.logged(host.process(self.cx, &host.cmake, &self.root).args(&command).arg("-B").arg(&build), |_| {})?;
        let graph = read_graph()?;
        let generated: BTreeSet<String> = graph.generated().filter(|path| !path.starts_with('/')).cloned().collect();
        for orphan in last.generated.difference(&generated).map(|path| build.join(path)).filter(|path| path.is_file()) {
            fs::remove_file(orphan)?;
        }
        let prefix = format!("{}/", self.source().display());
        let scripts: Vec<String> =
            graph.cmake_inputs.iter().filter_map(|path| path.strip_prefix(&prefix)).map(str::to_owned).collect();
        files::write_json(
            &state,
            &Configured {
                scripts_digest: scripts_digest(&scripts),
                settings_digest: settings_digest(&scripts),
                scripts,
                names_digest,
                generated,
            },
        )?;
        Ok(graph)
    }

    fn ninja(&self, graph: &Graph, targets: &[String]) -> Result<Process> {
        // CMake prunes the logs in the build folder itself of every edge that it does not know.
        let manifest = format!("builddir = {OWN_FOLDER}\n{}", graph.text());
        let file = self.build().join(OWN_FOLDER).join("lean.ninja");
        files::write_if_changed(&file, manifest.as_bytes())?;
        let ninja = self.host.process(self.cx, &self.host.ninja, &self.root).within(&self.build());
        Ok(ninja
            .env("NINJA_STATUS", "[%f/%t] ")
            .arg("-f")
            .arg(&file)
            .arg(format!("-j{}", self.cx.config.jobs))
            .args(targets))
    }

    /// How many compilations [`Self::make`] would run.
    pub fn pending(&self, graph: &Graph, targets: &[String]) -> Result<usize> {
        if targets.is_empty() {
            return Ok(0);
        }
        Ok(self.ninja(graph, targets)?.arg("-n").run()?.stdout.lines().filter(|line| is_compilation(line)).count())
    }

    /// Has Ninja make the targets.
    pub fn make(&self, graph: &Graph, targets: &[String]) -> Result<Work> {
        let mut work = Work::default();
        if targets.is_empty() {
            return Ok(work);
        }
        let counter = Counter::new("files", 0);
        let own = self.build().join(OWN_FOLDER).join("ccache.log");
        files::remove_if_present(&own)?;
        let statistics = variable("CCACHE_STATSLOG").map_or(own, Into::into);
        let earlier = std::fs::read(&statistics).unwrap_or_default().len();
        let outcome = self.logged(self.ninja(graph, targets)?.env("CCACHE_STATSLOG", &statistics), |line| {
            let Some((count, what)) = line.strip_prefix('[').and_then(|line| line.split_once("] ")) else { return };
            if let Some((Ok(done), Ok(total))) =
                count.split_once('/').map(|(done, total)| (done.parse(), total.parse()))
            {
                counter.set(done, total);
                work.compiles += u64::from(is_compilation(line));
                work.links += u64::from(what.starts_with("Linking") && what.contains(" executable "));
            }
        });
        let hits = std::fs::read_to_string(statistics).unwrap_or_default();
        let hits = hits
            .get(earlier..)
            .unwrap_or_default()
            .split("# ")
            .filter(|entry| entry.contains("_cache_hit") && !entry.contains(".h\n"))
            .count();
        COMPILED.fetch_add(work.compiles.saturating_sub(hits as u64), Ordering::Relaxed);
        outcome.map(|()| work)
    }

    /// Makes the `wanted` files of the build folder and all that the units read, but for the tables of some back ends,
    /// and gives them.
    pub fn make_what_is_read(
        &self,
        graph: &Graph,
        includes: &mut Includes,
        units: &BTreeSet<usize>,
        mut wanted: BTreeSet<String>,
        but_for: &[Backend],
    ) -> Result<BTreeSet<String>> {
        let mut made = None;
        // A generated file can include others, which shows only once it exists.
        loop {
            for &unit in units {
                let closure = includes.of_unit(&graph.edges[unit]);
                let derived = closure.iter().filter_map(|&file| includes.name(file).strip_prefix(DERIVED));
                wanted.extend(derived.filter(|path| !program::belongs_to(graph, path, but_for)).map(str::to_owned));
            }
            if made.replace(wanted.len()) == Some(wanted.len()) {
                return Ok(wanted);
            }
            self.make(graph, &Vec::from_iter(wanted.iter().filter(|path| graph.producer(path).is_some()).cloned()))?;
            includes.reread_derived();
        }
    }

    pub fn log_text(&self) -> String {
        std::fs::read_to_string(&self.log).unwrap_or_default()
    }

    pub fn does_not_build(&self, reason: &str) -> Error {
        Error::DoesNotBuild { tree: self.label.clone(), reason: reason.to_owned(), log: self.log.clone() }
    }

    /// Runs a step of the build, and says whose fault a failure is.
    fn logged(&self, process: Process, mut on_line: impl FnMut(&str) + Send) -> Result<()> {
        files::make_parent(&self.log)?;
        let mut log = fs::OpenOptions::new().create(true).append(true).open(&self.log)?;
        let (mut first_error, mut disk_full, mut killed, mut compile_failed) = (None, false, false, false);
        let mut unfit = None;
        let exit = process.stream(|line| {
            let line = console::strip_ansi_codes(line);
            disk_full |= writeln!(log, "{line}").is_err() || line.contains("No space left on device");
            killed |= KILLED.is_match(&line);
            compile_failed |= line.starts_with("FAILED: ") && line.trim_end().ends_with(".o");
            if first_error.is_none() && (line.contains("error: ") || line.starts_with("CMake Error")) {
                first_error = Some(line.replace(&format!("{}/", self.source().display()), "").replace("../src/", ""));
            }
            // CMake indents the text of an error, and of a warning too.
            if first_error.as_ref().is_some_and(|error| error.starts_with("CMake Error")) && UNFIT_HOST.is_match(&line)
            {
                unfit.get_or_insert(line.trim().to_owned());
            }
            on_line(&line);
        })?;
        match exit {
            Exit::Code(0) => Ok(()),
            _ if disk_full => Err(Error::DiskFull(format!("while building {}", self.label))),
            Exit::Code(_) if !killed => {
                self.host.check(self.cx)?;
                if let Some(cause) = unfit {
                    bad_environment!(
                        "this machine cannot build {} ({cause}); the log is {}",
                        self.label,
                        self.log.display()
                    );
                }
                match first_error {
                    // A compiler that rejects a file says why.
                    None if compile_failed => self.was_killed(),
                    reason => Err(self.does_not_build(reason.as_deref().unwrap_or("a step failed"))),
                }
            }
            _ => self.was_killed(),
        }
    }

    fn was_killed(&self) -> Result<()> {
        bad_environment!(
            "the build of {} was killed, perhaps for lack of memory; lower `jobs` and run again to resume (the log is {})",
            self.label,
            self.log.display()
        )
    }
}

fn is_compilation(status: &str) -> bool {
    status.contains("] Building ") && status.contains(" object ")
}

static COMPILED: AtomicU64 = AtomicU64::new(0);

/// How many files this process has had compiled, cache hits aside.
pub fn compiles() -> u64 {
    COMPILED.load(Ordering::Relaxed)
}
