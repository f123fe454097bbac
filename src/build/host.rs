//! The programs that build LLVM: this machine's where they will do, and fetched ones otherwise.

use std::ops::Range;
use std::path::{Path, PathBuf};

use regex::Regex;

use crate::Context;
use crate::config::variable;
use crate::error::{Result, bad_environment};
use crate::process::Process;
use crate::store::Kind;
use crate::toolchain::{Release, Tool, Toolchain, Version, conda, debian, machine, release};

/// The oldest Clang whose precompiled headers are known to work here.
const OLDEST_CLANG: u32 = 19;

/// Settings of the user's that would make two machines' builds differ.
const FOREIGN_SETTINGS: [&str; 9] = [
    "CFLAGS",
    "CXXFLAGS",
    "LDFLAGS",
    "CPATH",
    "CPLUS_INCLUDE_PATH",
    "CMAKE_GENERATOR",
    "CMAKE_TOOLCHAIN_FILE",
    "MAKEFLAGS",
    "CCC_OVERRIDE_OPTIONS",
];

const NEWEST: [u32; 3] = [u32::MAX; 3];

/// Clang and TableGen allocate much and exit soon, so glibc need not give memory back.
const ALLOCATOR: &str = "glibc.malloc.hugetlb=1:glibc.malloc.top_pad=0x4000000:glibc.malloc.trim_threshold=0x40000000:\
                         glibc.malloc.mmap_threshold=0x2000000:glibc.malloc.tcache_count=1024";

/// A host compiler, named without fetching it, so that a toolchain in the store is found offline.
pub enum Compiler {
    /// The one in `CXX`.
    Chosen {
        program: PathBuf,
        banner: String,
    },
    Installed(Toolchain),
    Debian(Version),
}

impl Compiler {
    /// An overlay is compiled by its own base.
    pub fn choose(base: Option<Version>) -> Result<Self> {
        if let Some(name) = variable("CXX") {
            let Ok(program) = which::which(&name) else {
                bad_environment!("the host compiler `{name}`, which CXX names, is missing; install it, or unset CXX");
            };
            let banner =
                Process::new(&program).arg("--version").output()?.lines().next().unwrap_or_default().to_owned();
            return Ok(Self::Chosen { program, banner });
        }
        let suitable =
            |toolchain: &Toolchain| toolchain.tools.contains_key(&Tool::Lld) && toolchain.bin.join("clang++").exists();
        let installed = || {
            (OLDEST_CLANG..=Release::NEWEST.major())
                .rev()
                .filter_map(|major| machine::find(Release::Major(major)))
                .find(suitable)
        };
        Ok(match base {
            Some(version) => Self::Debian(version),
            None => installed().map_or_else(|| Self::Debian(newest_base()), Self::Installed),
        })
    }

    pub fn name(&self) -> String {
        match self {
            Self::Chosen { banner, .. } => banner.clone(),
            Self::Installed(toolchain) => format!("clang {} (machine)", toolchain.label),
            Self::Debian(version) => format!("clang {version} (debian)"),
        }
    }
}

pub struct Host {
    pub name: String,
    pub cxx: PathBuf,
    pub cc: Option<PathBuf>,
    pub is_clang: bool,
    pub cmake: PathBuf,
    pub ninja: PathBuf,
    pub ccache: PathBuf,
    pub python: PathBuf,
    linker_folder: PathBuf,
    cache: PathBuf,
}

impl Host {
    /// `script` is the text of the tree's top `CMakeLists.txt`.
    pub fn prepare(cx: &Context, compiler: &Compiler, script: &str) -> Result<Self> {
        let (cxx, cc, is_clang, linker_folder) = match compiler {
            Compiler::Chosen { program, .. } => {
                let is_clang = machine::banner(program).is_some_and(|(version, _)| version.major >= OLDEST_CLANG);
                let linker = which::which("ld.lld").ok().and_then(|lld| lld.parent().map(Path::to_owned));
                (
                    program.clone(),
                    None,
                    is_clang,
                    linker.map_or_else(|| debian_release(cx, newest_base()).map(|release| release.bin), Ok)?,
                )
            }
            Compiler::Installed(Toolchain { bin, .. }) => {
                (bin.join("clang++"), Some(bin.join("clang")), true, bin.clone())
            }
            Compiler::Debian(version) => {
                let bin = debian_release(cx, *version)?.bin;
                (bin.join("clang++"), Some(bin.join("clang")), true, bin)
            }
        };
        let host = Self {
            name: compiler.name(),
            cxx,
            cc,
            is_clang,
            linker_folder,
            cmake: cmake_for(cx, script)?,
            ninja: NINJA.get(cx)?,
            ccache: CCACHE.get(cx)?,
            python: python(cx)?,
            cache: cx.store.hold(Kind::Cache, "ccache")?,
        };
        Ok(host)
    }

    /// Tells a broken machine from a broken commit, before a commit is blamed.
    pub fn check(&self, cx: &Context) -> Result<()> {
        let scratch = cx.store.scratch()?;
        fs_err::write(scratch.path().join("probe.cpp"), "#include <new>\nint main() { delete new int; }\n")?;
        let probe = self
            .process(cx, &self.cxx, scratch.path())
            .args(["-std=c++17", "-fuse-ld=lld", "probe.cpp"])
            .within(scratch.path())
            .run()?;
        if !probe.succeeded() {
            bad_environment!(
                "the host compiler {} cannot build a C++ program ({}); install g++, whose standard library it uses",
                self.cxx.display(),
                probe.stderr.lines().next().unwrap_or("it said nothing")
            );
        }
        Ok(())
    }

    /// A program that builds under `root`, with the linker on its path and ccache set up.
    pub fn process(&self, cx: &Context, program: &Path, root: &Path) -> Process {
        let mut path = self.linker_folder.clone().into_os_string();
        path.push(":");
        path.push(std::env::var_os("PATH").unwrap_or_default());
        let process = Process::new(program)
            .without_env(&FOREIGN_SETTINGS)
            .env("PATH", path)
            .env("LC_ALL", "C")
            .env("GLIBC_TUNABLES", ALLOCATOR)
            .env("CCACHE_DIR", &self.cache)
            .env("CCACHE_BASEDIR", root)
            .env("CCACHE_COMPILERCHECK", format!("string:{}", self.name))
            .env("CCACHE_DEPEND", "1")
            .env("CCACHE_MAXSIZE", format!("{}M", (cx.config.store_limit_gb * 1000.0 / 6.0).ceil()))
            .env("CCACHE_SLOPPINESS", "pch_defines,time_macros,include_file_ctime,include_file_mtime");
        match &cx.config.ccache_remote_storage {
            Some(remote) => process.env("CCACHE_REMOTE_STORAGE", remote),
            None => process,
        }
    }
}

/// CMake and lit both need it.
pub fn python(cx: &Context) -> Result<PathBuf> {
    PYTHON.get(cx)
}

pub fn newest_base() -> Version {
    *debian::bases().last().expect("a base is pinned")
}

pub fn debian_release(cx: &Context, version: Version) -> Result<Toolchain> {
    match debian::offer(Release::Exact(version)) {
        Some(offer) => release::install(cx, &offer),
        None => bad_environment!("building LLVM needs an x86-64 Linux host"),
    }
}

/// A build tool: the machine's own if its version is usable, and otherwise the package, kept in the store as `entry`.
pub struct Program<'a> {
    pub name: &'a str,
    pub entry: &'a str,
    usable: Range<[u32; 3]>,
    pub package: &'a str,
}

/// CMake 4 drops policies that older trees ask for.
const CMAKE: Program =
    Program { name: "cmake", entry: "cmake", usable: [3, 20, 0]..NEWEST, package: "cmake >=3.20,<4" };
const NINJA: Program = Program { name: "ninja", entry: "ninja", usable: [1, 11, 0]..NEWEST, package: "ninja >=1.11" };
/// From 4.14 it caches no file that reads the word #embed, as all of Clang's do in a comment.
const CCACHE: Program =
    Program { name: "ccache", entry: "ccache-4.13", usable: [4, 7, 0]..[4, 14, 0], package: "ccache >=4.7,<4.14" };
const PYTHON: Program =
    Program { name: "python3", entry: "python", usable: [3, 8, 0]..NEWEST, package: "python 3.12.*" };
pub const PROGRAMS: [Program; 4] = [CMAKE, NINJA, CCACHE, PYTHON];

fn cmake_for(cx: &Context, script: &str) -> Result<PathBuf> {
    let least = version_after(r"(?im)^\s*cmake_minimum_required\s*\(\s*VERSION\s+", script);
    let Some(least @ [major, minor, patch]) = least.filter(|least| *least > CMAKE.usable.start) else {
        return CMAKE.get(cx);
    };
    let version = format!("{major}.{minor}.{patch}");
    let (entry, package) = (format!("cmake-{version}"), format!("cmake >={version},<{}", major.saturating_add(1)));
    Program { entry: &entry, usable: least..NEWEST, package: &package, ..CMAKE }.get(cx)
}

fn version_after(pattern: &str, text: &str) -> Option<[u32; 3]> {
    let found =
        Regex::new(&format!(r"{pattern}(\d+)\.(\d+)(?:\.(\d+))?")).expect("a constant pattern").captures(text)?;
    Some([1, 2, 3].map(|part| found.get(part).and_then(|part| part.as_str().parse().ok()).unwrap_or(0)))
}

impl Program<'_> {
    pub fn installed(&self) -> Option<PathBuf> {
        which::which(self.name).ok().filter(|program| {
            let banner = Process::new(program).arg("--version").output().unwrap_or_default();
            version_after("", &banner).is_some_and(|version| self.usable.contains(&version))
        })
    }

    fn get(&self, cx: &Context) -> Result<PathBuf> {
        self.installed().map_or_else(|| Ok(conda::program(cx, self.entry, self.package)?.join(self.name)), Ok)
    }
}
