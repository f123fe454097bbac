//! Which paths of llvm-project can reach the compiler.

use std::sync::LazyLock;

use serde::Deserialize;

use crate::base::format;
use crate::case::{Backend, Needs};

pub const RULES_TEXT: &str = include_str!("../../recipes/build/reach.toml");

static RULES: LazyLock<Rules> = LazyLock::new(|| format::built_in(RULES_TEXT));

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Rules {
    outside: Vec<String>,
    inside: Vec<String>,
    outside_suffixes: Vec<String>,
}

/// Whether a build is given the file or, for a folder (which ends in `/`), anything in it.
pub fn is_input(path: &str) -> bool {
    let longest =
        |prefixes: &[String]| prefixes.iter().filter(|prefix| path.starts_with(*prefix)).map(String::len).max();
    if path.ends_with('/') && RULES.inside.iter().any(|prefix| prefix.starts_with(path)) {
        return true;
    }
    longest(&RULES.outside) <= longest(&RULES.inside)
        && !RULES.outside_suffixes.iter().any(|suffix| path.ends_with(suffix))
        && !is_code_of_backend(path, |name| !Backend::ALL.iter().any(|backend| backend.name() == name))
}

/// Whether an input can change one of the needed tools.
pub fn matters(path: &str, needs: &Needs) -> bool {
    let project = path.split('/').next().unwrap_or_default();
    let unused_project = matches!(project, "clang" | "lld") && !needs.uses(project);
    !unused_project && !is_code_of_backend(path, |name| !needs.backends.iter().any(|backend| backend.name() == name))
}

/// The back end whose folder holds the path.
pub fn backend_of(path: &str) -> Option<&str> {
    Some(path.strip_prefix("llvm/lib/Target/")?.split_once('/')?.0)
}

/// A back end's `.td` files do not count as its own: the target parser is generated from some.
fn is_code_of_backend(path: &str, which: impl Fn(&str) -> bool) -> bool {
    (path.ends_with(".cpp") || path.ends_with(".h")) && backend_of(path).is_some_and(which)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::case::Tool;

    #[test]
    fn documents_tests_and_other_projects_are_not_inputs() {
        for path in [
            "README.md",
            "clang/docs/a.txt",
            "llvm/test/a.ll",
            "mlir/",
            "libc/src/stdio/a.cpp",
            "llvm/lib/Target/ARM/A.cpp",
        ] {
            assert!(!is_input(path), "{path}");
        }
        for path in [
            "clang/lib/Sema/Sema.cpp",
            "libc/",
            "libc/shared/math.h",
            "llvm/lib/Target/ARM/ARM.td",
            "new-project/a.cpp",
        ] {
            assert!(is_input(path), "{path}");
        }
    }

    #[test]
    fn only_the_needed_tools_and_back_ends_matter() {
        let needs = Needs::new([Tool::Llc], [Backend::Nvptx]);
        assert!(matters("llvm/lib/Target/NVPTX/A.cpp", &needs) && matters("llvm/lib/Target/TargetMachine.cpp", &needs));
        assert!(!matters("llvm/lib/Target/AMDGPU/A.cpp", &needs) && !matters("clang/lib/Sema/Sema.cpp", &needs));
    }
}
