//! Overlays on somebody's own build, and on nightlies.

use std::path::Path;
use std::process::Command;
use std::sync::{Arc, Mutex};

use serde_json::json;

use crate::miniature::{Miniature, SEMA, host_sandbox, sema_saying, words};
use crate::origins::serve;
use crate::sandbox::each;

/// What LLVM's own scripts leave in a build folder, and install.
const AS_LLVM: &str = r##"
set(LLVM_VERSION_MAJOR 5)
set(LLVM_VERSION_MINOR 0)
set(LLVM_VERSION_PATCH 0)
set_target_properties(Core PROPERTIES OUTPUT_NAME LLVMCore ARCHIVE_OUTPUT_DIRECTORY lib)
file(CONFIGURE OUTPUT lib/cmake/llvm/LLVMConfig.cmake CONTENT "
set(LLVM_VERSION_MAJOR ${LLVM_VERSION_MAJOR})
set(LLVM_VERSION_MINOR 0)
set(LLVM_VERSION_PATCH 0)
set(LLVM_VERSION_SUFFIX git)
set(LLVM_TARGETS_TO_BUILD AMDGPU;NVPTX;X86)
set(LLVM_ENABLE_ASSERTIONS ${LLVM_ENABLE_ASSERTIONS})
set(LLVM_USE_SANITIZER ${LLVM_USE_SANITIZER})
")
file(CONFIGURE OUTPUT lib/clang/5/include/stddef.h CONTENT "")
if(REVISION)
  file(CONFIGURE OUTPUT include/llvm/Support/VCSRevision.h CONTENT "#define LLVM_REVISION \"${REVISION}\"")
endif()
install(TARGETS Core clang ARCHIVE DESTINATION lib)
install(DIRECTORY include ${CMAKE_BINARY_DIR}/include DESTINATION . OPTIONAL)
install(DIRECTORY ${CMAKE_BINARY_DIR}/lib/cmake ${CMAKE_BINARY_DIR}/lib/clang DESTINATION lib)
"##;

const HEADER: &str = "llvm/include/llvm/Word.h";

fn header(word: &str) -> String {
    format!("inline const char *word() {{ return \"{word}\"; }}\n")
}

fn like_llvm(repo: Miniature) -> Miniature {
    (0..20).for_each(|number| repo.write(&format!("repo/llvm/include/llvm/Unused{number}.h"), ""));
    let script = std::fs::read_to_string(repo.path("repo/llvm/CMakeLists.txt")).unwrap() + AS_LLVM;
    let codegen = "#include \"llvm/Word.h\"\nconst char *codegen() { return word(); }\n";
    repo.commit(&[("llvm/CMakeLists.txt", &script), (HEADER, &header("word-1")), ("llvm/lib/CodeGen.cpp", codegen)]);
    repo
}

#[track_caller]
fn shell(repo: &Miniature, line: &str) -> String {
    let output = repo.program("sh").args(["-ec", line]).output().unwrap();
    assert!(output.status.success(), "{line}: {output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// Builds the checkout in `mine` as a maintainer would, with g++, and installs it.
fn build_by_hand(repo: &Miniature, options: &str, prefix: &str) {
    let configure =
        format!("cmake -GNinja -S repo/llvm -B mine -DCMAKE_BUILD_TYPE=Release -DCMAKE_CXX_COMPILER=g++ {options}");
    shell(repo, &format!("{configure}; ninja -C mine; cmake --install mine --prefix {prefix}"));
}

#[test]
fn a_build_folder_or_its_prefix_is_only_read_and_agrees_with_a_full_build() {
    let repo = like_llvm(Miniature::new());
    repo.git("tag built");
    build_by_hand(&repo, "", "prefix");
    let listing = || shell(&repo, "find mine prefix -printf '%p %s %T@\\n' | sort");
    let before = listing();
    shell(&repo, "git clone --quiet repo other");
    for (file, content, compiled) in [
        (SEMA, sema_saying("sema-2"), "llvm/lib/Sema.cpp"),
        (HEADER, header("word-2"), "llvm/lib/CodeGen.cpp"),
        ("llvm/lib/Table.td", "table-2\n".into(), "llvm/lib/Table.cpp"),
    ] {
        // The folder's own source stays as it was built.
        repo.write(&format!("other/{file}"), &content);
        repo.write("change.diff", shell(&repo, "git -C other diff; git -C other checkout --quiet ."));
        let build = |options: &str| repo.json(0, &format!("build git:built --repo repo --patch change.diff {options}"));
        let full = words(&build("--profile full"));
        assert!(full.contains("-2"), "{full}");
        for base in ["mine", "prefix"] {
            let overlay = build(&format!("--profile overlay --base {base}@built"));
            assert_eq!((words(&overlay), &overlay["made"]["recompiled"]), (full.clone(), &json!([compiled])), "{base}");
        }
    }
    assert_eq!(listing(), before);
}

#[test]
fn a_base_that_is_not_what_it_is_said_to_be_is_refused() {
    let repo = like_llvm(Miniature::new());
    let built = repo.git("rev-parse HEAD");
    build_by_hand(&repo, "", "prefix");
    build_by_hand(&repo, &format!("-DREVISION={}", built.trim()), "stamped");
    let refuses = |base: &str, cause: &str| repo.fails(2, &format!("build git:HEAD --repo repo --base {base}"), cause);
    refuses("repo", "has no lib/cmake/llvm/LLVMConfig.cmake");
    refuses("prefix", "the commit of prefix is not known");
    refuses(&format!("prefix@{}", repo.first), "its version is 5.0.0");

    repo.sema("sema-2");
    refuses("mine@HEAD~", "its source has another llvm/lib/Sema.cpp");
    refuses("mine@HEAD", "is out of date");
    refuses("stamped@HEAD", &format!("it says it is of {}", built.trim()));
    repo.commit(&[(HEADER, &header("word-2"))]);
    refuses("prefix@HEAD", "it has another llvm/include/llvm/Word.h");
    assert_eq!(
        words(&repo.json(0, "build git:HEAD --repo repo --profile overlay --base stamped")),
        "sema-2 word-2 table-1"
    );
    repo.fails(2, "build git:HEAD --repo repo --profile overlay --base absent", "absent has no");

    let with_assertions = repo.json(0, "build git:HEAD --repo repo --profile asserts --base stamped");
    assert!(with_assertions["made"]["reason"].as_str().unwrap().contains("has no assertions"), "{with_assertions}");
    build_by_hand(&repo, "-DCMAKE_CXX_FLAGS=-flto", "lto");
    shell(&repo, "rm -r lto/include/llvm/Support");
    refuses("lto@HEAD", "made for LTO");
    build_by_hand(&repo, "-DLLVM_USE_SANITIZER=Address", "sanitized");
    refuses("sanitized@HEAD", "LLVM_USE_SANITIZER");
}

/// Serves each install as the nightly of its day, and notes what is asked for.
fn bucket(folder: &Path, asked: Arc<Mutex<Vec<String>>>) -> String {
    let folder = folder.to_owned();
    serve(move |path, _| {
        asked.lock().unwrap().push(path.to_owned());
        let names =
            std::fs::read_dir(folder.join("opt")).unwrap().map(|it| it.unwrap().file_name().into_string().unwrap());
        let body = match path.split_once("&prefix=opt/") {
            Some((_, start)) => {
                let keys = names
                    .filter(|it| it.starts_with(start))
                    .map(|it| format!("<Contents><Key>opt/{it}</Key></Contents>"));
                format!("<ListBucketResult>{}</ListBucketResult>", String::from_iter(keys)).into_bytes()
            }
            None => std::fs::read(folder.join(&path[1..])).unwrap(),
        };
        (body.len(), body)
    })
}

#[test]
fn nightlies_check_the_head_narrow_a_range_and_serve_as_bases() {
    let (sandbox, asked) = (host_sandbox(), Arc::default());
    let address = bucket(&sandbox.path(""), Arc::clone(&asked));
    let repo = like_llvm(Miniature::inside(sandbox.env("WARPWATCH_NIGHTLIES_URL", address)));
    let commit = |day: u32, word: &str| {
        repo.sema(word);
        let mut amend = Command::new("git");
        amend.current_dir(repo.path("repo")).env("GIT_COMMITTER_DATE", format!("2090-03-0{day}T12:00:00Z"));
        amend.args(["-c", "user.name=t", "-c", "user.email=t@example.invalid", "commit", "--amend", "--no-edit"]);
        assert!(amend.output().unwrap().status.success());
        repo.git("rev-parse HEAD").trim().to_owned()
    };
    let good = commit(1, "sema-0");
    let mut commits = Vec::new();
    for day in 1..=3 {
        commits.extend(
            (0..3).map(|it| commit(day, &format!("sema-{}{day}{it}", if (day, it) >= (3, 1) { "bug" } else { "" }))),
        );
        let name = format!("clang-trunk-2090030{}", day + 1);
        build_by_hand(&repo, &format!("-DREVISION={}", commits[commits.len() - 1]), &name);
        shell(&repo, &format!("mkdir -p opt; tar -cJf opt/{name}.tar.xz ./{name}"));
    }
    let question = "input.c --bad-if match --matching sema-bug";
    repo.fails(2, &format!("check {question} -t nightly"), "add `compiler-explorer` to the `origins`");
    assert_eq!(*asked.lock().unwrap(), [""; 0]);

    let repo = repo.env("WARPWATCH_ORIGINS", "debian,compiler-explorer");
    let head = repo.json(1, &format!("check {question} -t nightly"));
    assert_eq!(
        (each(&head["results"], "toolchain"), each(&head["results"], "verdict")),
        (vec![&*commits[8]], vec!["bad"])
    );

    let found = repo.json(0, &format!("bisect {question} --repo repo --good {good} --profile overlay"));
    assert_eq!((&found["culprit"], &found["proof"]), (&json!(commits[7]), &json!("pair")));
    assert_eq!(each(&found["hints"], "nightly")[0], "clang-trunk-20900303", "{found:#}");
    let probed = each(&found["probes"], "toolchain");
    assert!(commits[..5].iter().all(|commit| !probed.contains(&&**commit)), "{found:#}");
    assert!(each(&found["probes"], "made").iter().all(|made| made.contains("overlay on clang-trunk-")), "{found:#}");
}
