//! The host compiler, and the environment in which it builds LLVM.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use crate::base::{Context, Kind, Process, Release, Result, Version, bad_environment, variable};
use crate::case::Tool;
use crate::toolchain::programs::{CCACHE, NINJA, PYTHON, cmake_for};
use crate::toolchain::{Toolchain, debian, machine};

/// The oldest Clang whose precompiled headers are known to work here.
const OLDEST_CLANG: u32 = 19;

/// Settings of the user's that would make two machines' builds differ.
const FOREIGN_SETTINGS: [&str; 2] = ["CPATH", "CPLUS_INCLUDE_PATH"];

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
        // Each look starts every clang and llc on `PATH`.
        static INSTALLED: OnceLock<Option<Toolchain>> = OnceLock::new();
        let look = || {
            (OLDEST_CLANG..=Release::NEWEST.major())
                .rev()
                .filter_map(|major| machine::find(Release::Major(major)))
                .find(suitable)
        };
        Ok(match base {
            Some(version) => Self::Debian(version),
            None => {
                INSTALLED.get_or_init(look).clone().map_or_else(|| Self::Debian(debian::newest_base()), Self::Installed)
            }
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
        let linker_folder = match compiler {
            Compiler::Chosen { .. } => {
                match which::which("ld.lld").ok().and_then(|lld| lld.parent().map(Path::to_owned)) {
                    Some(folder) => folder,
                    None => debian::release(cx, debian::newest_base())?.bin,
                }
            }
            Compiler::Installed(toolchain) => toolchain.bin.clone(),
            Compiler::Debian(version) => debian::release(cx, *version)?.bin,
        };
        let is_clang = |program: &Path| machine::banner(program).is_some_and(|(it, _)| it.major >= OLDEST_CLANG);
        let (cxx, cc, is_clang) = match compiler {
            Compiler::Chosen { program, .. } => (program.clone(), None, is_clang(program)),
            _ => (linker_folder.join("clang++"), Some(linker_folder.join("clang")), true),
        };
        Ok(Self {
            name: compiler.name(),
            cxx,
            cc,
            is_clang,
            linker_folder,
            cmake: cmake_for(cx, script)?,
            ninja: NINJA.get(cx)?,
            ccache: CCACHE.get(cx)?,
            python: PYTHON.get(cx)?,
            cache: cx.store.hold(Kind::Cache, "ccache")?,
        })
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
