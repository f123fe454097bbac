//! Trees that ask more of the machine than it has.

use crate::miniature::{Miniature, SEMA, sema_saying, words};
use crate::sandbox::{Sandbox, each};

fn with_script(repo: &Miniature, edit: impl Fn(String) -> String) {
    let script = repo.git(&format!("show {}:llvm/CMakeLists.txt", repo.first));
    repo.commit(&[("llvm/CMakeLists.txt", &edit(script))]);
}

#[test]
fn a_tree_gets_the_cmake_that_it_asks_for() {
    let repo = Miniature::inside(Sandbox::new());
    with_script(&repo, |script| script.replace("VERSION 3.20", "VERSION 4.2.1"));
    assert_eq!(words(&repo.build("HEAD")), "sema-1 header-1 table-1");
    with_script(&repo, |script| script.replace("VERSION 3.20", "VERSION 99.1"));
    repo.fails(3, "check input.c --repo repo --bad-if success", "cmake >=99.1.0");
}

#[test]
fn what_the_host_lacks_is_not_the_commits_fault() {
    let repo = Miniature::new();
    let check = "check input.c --repo repo --bad-if success";
    for (line, cause) in [
        ("find_package(Python3 99.0 REQUIRED)", "Could NOT find Python3"),
        ("message(FATAL_ERROR \"Host Clang version must be at least 99, your version is 1.\")", "at least 99"),
        ("cmake_minimum_required(VERSION 99.0)", "CMake 99.0 or higher"),
    ] {
        with_script(&repo, |script| format!("{script}{line}\n"));
        repo.fails(3, check, cause);
    }
    with_script(&repo, |script| script + "message(FATAL_ERROR \"A slip in the script\")\n");
    assert_eq!(each(&repo.json(0, check)["results"], "verdict"), ["untestable"]);
}

#[test]
fn an_old_tree_may_count_on_the_library_for_cstdint() {
    let repo = Miniature::new();
    let source = format!("std::uint64_t before_any_header;\n{}", sema_saying("sema-2"));
    for (major, code) in [(17, 0), (21, 1)] {
        let version =
            format!("set(LLVM_VERSION_MAJOR {major})\nset(LLVM_VERSION_MINOR 0)\nset(LLVM_VERSION_PATCH 0)\n");
        // With so few files there is no precompiled header to bring it in.
        repo.git("rm --quiet --ignore-unmatch llvm/lib/CodeGen.cpp");
        let whole = format!("{source}const char *codegen() {{ return \"\"; }}\n");
        repo.commit(&[("cmake/Modules/LLVMVersion.cmake", &version), (SEMA, &whole)]);
        repo.json(code, "build HEAD --repo repo");
    }
}
