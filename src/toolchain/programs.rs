//! CMake, Ninja, ccache and Python.

use std::ops::Range;
use std::path::PathBuf;

use super::origins::conda;
use crate::base::{Context, Process, Result, regex};

const NEWEST: [u32; 3] = [u32::MAX; 3];

/// A build tool: the machine's own if its version is usable, and otherwise the package, kept in the store as `entry`.
pub struct Program<'a> {
    pub name: &'a str,
    pub entry: &'a str,
    usable: Range<[u32; 3]>,
    pub package: &'a str,
}

const CMAKE: Program =
    Program { name: "cmake", entry: "cmake", usable: [3, 20, 0]..NEWEST, package: "cmake >=3.20,<4" };
pub const NINJA: Program =
    Program { name: "ninja", entry: "ninja", usable: [1, 11, 0]..NEWEST, package: "ninja >=1.11" };
/// From 4.14 it caches no file that reads the word #embed, as all of Clang's do in a comment.
pub const CCACHE: Program =
    Program { name: "ccache", entry: "ccache-4.13", usable: [4, 7, 0]..[4, 14, 0], package: "ccache >=4.7,<4.14" };
pub const PYTHON: Program =
    Program { name: "python3", entry: "python", usable: [3, 8, 0]..NEWEST, package: "python 3.12.*" };
pub const ALL: [Program; 4] = [CMAKE, NINJA, CCACHE, PYTHON];

/// One that will do for a tree with this top `CMakeLists.txt`.
pub fn cmake_for(cx: &Context, script: &str) -> Result<PathBuf> {
    let least = version_after(r"(?im)^\s*cmake_minimum_required\s*\(\s*VERSION\s+", script);
    let least @ [major, minor, patch] = match least {
        Some(least) if least > CMAKE.usable.start => least,
        // CMake 4 drops policies that such a tree may ask for.
        Some(least) if least < CMAKE.usable.start => {
            return Program { usable: CMAKE.usable.start..[4, 0, 0], ..CMAKE }.get(cx);
        }
        _ => return CMAKE.get(cx),
    };
    let version = format!("{major}.{minor}.{patch}");
    let (entry, package) = (format!("cmake-{version}"), format!("cmake >={version},<{}", major.saturating_add(1)));
    Program { entry: &entry, usable: least..NEWEST, package: &package, ..CMAKE }.get(cx)
}

fn version_after(pattern: &str, text: &str) -> Option<[u32; 3]> {
    let found = regex(&format!(r"{pattern}(\d+)\.(\d+)(?:\.(\d+))?")).captures(text)?;
    Some([1, 2, 3].map(|part| found.get(part).and_then(|part| part.as_str().parse().ok()).unwrap_or(0)))
}

impl Program<'_> {
    pub fn installed(&self) -> Option<PathBuf> {
        which::which(self.name).ok().filter(|program| {
            let banner = Process::new(program).arg("--version").output().unwrap_or_default();
            version_after("", &banner).is_some_and(|version| self.usable.contains(&version))
        })
    }

    pub fn get(&self, cx: &Context) -> Result<PathBuf> {
        self.installed().map_or_else(|| Ok(conda::program(cx, self.entry, self.package)?.join(self.name)), Ok)
    }
}
