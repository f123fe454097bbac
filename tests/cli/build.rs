//! Builds from source.

use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::miniature::{Miniature, SEMA, host_sandbox, sema_saying, words};
use crate::sandbox::{Run, each, eventually, path_in};

fn work(built: &Value) -> (u64, u64) {
    (built["made"]["compiles"].as_u64().unwrap(), built["made"]["links"].as_u64().unwrap())
}

#[test]
fn each_kind_of_change_reaches_the_compiler_and_only_its_dependents_are_compiled() {
    let repo = Miniature::new();
    let first = repo.build("HEAD");
    assert_eq!(words(&first), "sema-1 header-1 table-1");

    let built = repo.build(&repo.sema("sema-2"));
    assert_eq!((words(&built), work(&built)), ("sema-2 header-1 table-1".into(), (1, 1)));

    let built = repo.build(&repo.commit(&[("llvm/lib/Table.td", "table-2")]));
    assert_eq!((words(&built), work(&built)), ("sema-2 header-1 table-2".into(), (1, 1)));

    let header = repo.git("show HEAD:llvm/include/Core.h").replace("header-1", "header-2");
    assert_eq!(words(&repo.build(&repo.commit(&[("llvm/include/Core.h", &header)]))), "sema-2 header-2 table-2");

    repo.git(&format!("rm --quiet {SEMA}"));
    let moved = repo.commit(&[("llvm/lib/Moved.cpp", &sema_saying("sema-3"))]);
    assert_eq!(words(&repo.build(&moved)), "sema-3 header-2 table-2");

    // Older content, whose files would have older timestamps in a checkout.
    repo.git(&format!("checkout --quiet {}", repo.first));
    assert_eq!(words(&repo.build(&repo.sema("sema-4"))), "sema-4 header-1 table-1");
    assert_eq!(words(&first), "sema-1 header-1 table-1");
}

#[test]
fn commits_with_the_same_inputs_share_a_toolchain() {
    let repo = Miniature::new();
    let first = repo.build("HEAD");
    let files = ["llvm/docs/index.txt", "clang/test/Sema/a.c", "mlir/lib/a.cpp", "README.md"].map(|name| (name, "new"));
    let run = repo.run(&format!("--json build {} --repo repo", repo.commit(&files)));
    assert_eq!(run.json()["bin"], first["bin"]);
    assert!(!run.stderr.contains("building"), "{}", run.stderr);
}

#[test]
fn a_commit_that_does_not_compile_is_untestable_and_keeps_its_log() {
    let repo = Miniature::new();
    repo.build("HEAD");
    let broken = repo.commit(&[(SEMA, "int broken = undeclared_name; // Killed: out of memory")]);
    let document = repo.json(0, &format!("check input.c -t {broken} --repo repo --bad-if success"));
    let result = &document["results"][0];
    assert_eq!((&result["verdict"], &result["stage"]), (&json!("untestable"), &json!("build")));
    assert!(std::fs::read_to_string(path_in(&result["log"])).unwrap().contains("undeclared_name"));
    repo.fails(1, "build HEAD --repo repo", "does not build");
    assert_eq!(words(&repo.build(&repo.sema("sema-2"))), "sema-2 header-1 table-1");
}

#[test]
fn a_file_that_fails_with_the_precompiled_header_is_compiled_plainly() {
    let repo = Miniature::new();
    // This clashes with a name in Core.h, which the rest of its folder includes.
    repo.commit(&[(
        SEMA,
        "static const char *fromHeader = \"sema-plain\";\nconst char *sema() { return fromHeader; }\n",
    )]);
    assert_eq!(words(&repo.build("HEAD")), "sema-plain header-1 table-1");
    let log = logs_of(&repo);
    assert_eq!(log.matches("plainly").count(), 1, "{log}");
    assert!(log.contains("Precompiling"), "{log}");
}

#[test]
fn a_trees_own_precompiled_headers_are_left_off() {
    let repo = Miniature::new();
    let script = repo.git("show HEAD:llvm/CMakeLists.txt") + "target_precompile_headers(Core PRIVATE lib/Theirs.h)\n";
    repo.commit(&[("llvm/CMakeLists.txt", &script), ("llvm/lib/Theirs.h", "#error both were used\n")]);
    assert_eq!(words(&repo.build("HEAD")), "sema-1 header-1 table-1");
}

#[test]
fn a_library_that_a_target_only_waits_for_is_not_built() {
    let repo = Miniature::new();
    let script = repo.git("show HEAD:llvm/CMakeLists.txt")
        + "add_library(Unused STATIC tools/unused.cpp)\nadd_dependencies(Core Unused)\n";
    repo.commit(&[("llvm/CMakeLists.txt", &script), ("llvm/tools/unused.cpp", "#error it was compiled\n")]);
    assert_eq!(words(&repo.build("HEAD")), "sema-1 header-1 table-1");
}

#[test]
fn gcc_can_be_the_host_compiler() {
    let repo = Miniature::inside(host_sandbox().env("CXX", "g++"));
    let built = repo.build("HEAD");
    assert_eq!(words(&built), "sema-1 header-1 table-1");
    assert!(built["made"]["host_compiler"].as_str().unwrap().starts_with("g++"), "{built:#}");
}

#[test]
fn a_bug_that_is_an_assertion_gets_a_compiler_with_assertions() {
    let repo = Miniature::new();
    repo.sema("unexpected");
    let line = "check input.c --repo repo --bad-if crash --matching 'Assertion.*sema'";
    let document = repo.json(1, line);
    assert_eq!(document["toolchains"][0]["made"]["method"], "asserts");
    assert_eq!(each(&repo.json(0, &format!("{line} --profile full"))["results"], "verdict"), ["untestable"]);
}

#[test]
fn a_patch_is_built_and_the_users_checkout_is_only_read() {
    let repo = Miniature::new();
    repo.write("fix.diff", format!("\u{feff}{}", repo.diff_to("sema-fixed").trim_end().replace('\n', "\r\n")));
    repo.write(&format!("repo/{SEMA}"), "uncommitted work");
    let listing = || Command::new("find").arg(repo.path("repo")).args(["-printf", "%p %T@\n"]).output().unwrap().stdout;
    let before = listing();
    let built = repo.json(0, "build HEAD --repo repo --patch fix.diff");
    assert_eq!((words(&built), &built["made"]["patches"]), ("sema-fixed header-1 table-1".into(), &json!(["fix"])));
    assert_eq!(words(&repo.build("HEAD")), "sema-1 header-1 table-1");
    assert_eq!(listing(), before);
}

#[test]
fn two_runs_at_once_build_once() {
    let repo = Miniature::new();
    let start = || repo.command("--json build HEAD --repo repo").stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let runs = [start(), start()].map(|child| Run::from(child.unwrap().wait_with_output().unwrap()));
    assert_eq!(runs.iter().filter(|run| run.stderr.contains("building")).count(), 1);
    assert_eq!(runs.map(|run| words(&run.json())), ["sema-1 header-1 table-1"; 2]);
}

/// Has a shell script run just before the link.
fn before_the_link(repo: &Miniature, body: &str) {
    repo.script("hook", &format!("cd '{}'\n{body}", repo.path("").display()));
    let hook = format!("add_custom_command(TARGET clang PRE_LINK COMMAND \"{}\")\n", repo.path("hook").display());
    repo.commit(&[("llvm/CMakeLists.txt", &(repo.git("show HEAD:llvm/CMakeLists.txt") + &hook))]);
}

#[test]
fn a_killed_build_is_not_a_toolchain_and_resumes() {
    let repo = Miniature::new();
    before_the_link(&repo, "[ -e reached ] || { touch reached; sleep 600; }");
    let mut child = repo.command("build HEAD --repo repo").stderr(Stdio::null()).spawn().unwrap();
    eventually("the build reaches the link", || repo.path("reached").exists());
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(!each(&repo.json(0, "store list")["entries"], "kind").contains(&"toolchain"));
    let built = repo.build("HEAD");
    assert_eq!((words(&built), work(&built)), ("sema-1 header-1 table-1".into(), (0, 1)));
}

#[test]
fn a_full_disk_is_not_blamed_on_the_commit() {
    let repo = Miniature::new();
    before_the_link(&repo, "[ -e freed ] || cp hook /dev/full");
    repo.fails(3, "check input.c --repo repo --bad-if success", "the disk is full");
    repo.write("freed", "");
    assert_eq!(words(&repo.build("HEAD")), "sema-1 header-1 table-1");
}

#[test]
fn a_url_is_cloned_without_the_files_that_no_build_reads() {
    let repo = Miniature::new();
    repo.git("config uploadpack.allowFilter true");
    repo.git("config uploadpack.allowAnySHA1InWant true");
    let build = || words(&repo.json(0, &format!("build main --repo 'file://{}'", repo.path("repo").display())));
    assert_eq!(build(), "sema-1 header-1 table-1");
    repo.sema("sema-2");
    assert_eq!(build(), "sema-2 header-1 table-1");

    let clone = std::fs::read_dir(repo.store.join("repositories")).unwrap().next().unwrap().unwrap().path();
    let fetched = repo.git(&format!("-C '{}' cat-file --batch-check --batch-all-objects", clone.display()));
    let has = |path: &str| fetched.contains(repo.git(&format!("rev-parse HEAD:{path}")).trim());
    assert_eq!((has(SEMA), has("llvm/docs/index.txt")), (true, false));
}

#[test]
fn two_stores_share_objects_through_ccaches_remote_storage() {
    let remote = tempfile::tempdir().unwrap();
    let stored =
        || walkdir::WalkDir::new(remote.path()).into_iter().flatten().filter(|entry| entry.path().is_file()).count();
    let counts = [(); 2].map(|()| {
        let repo = Miniature::new();
        repo.write(
            "warpwatch.toml",
            format!("version = 1\nccache-remote-storage = 'file:{}'", remote.path().display()),
        );
        let before = stored();
        repo.build("HEAD");
        stored() - before
    });
    assert!(counts[1] < counts[0], "the stores added {counts:?} files");
}

#[test]
fn content_seen_before_is_not_compiled_again_though_a_comment_names_embed() {
    let sandbox = host_sandbox();
    let log = sandbox.path("ccache.log");
    let repo = Miniature::inside(sandbox.env("CCACHE_STATSLOG", &log));
    let sema = sema_saying("sema-1") + "// As in Clang's Expr.h: #embed <file>\n";
    for files in [&[(SEMA, &*sema)][..], &[(SEMA, &sema_saying("sema-2"))], &[(SEMA, &sema), ("llvm/new.txt", "")]] {
        std::fs::write(&log, "").unwrap();
        repo.commit(files);
        repo.build("HEAD");
    }
    let log = std::fs::read_to_string(log).unwrap();
    assert!(log.contains("Sema.cpp\ndirect_cache_hit"), "{log}");
}

#[test]
fn a_new_header_that_hides_another_is_noticed_coming_and_going() {
    let repo = Miniature::new();
    repo.build("HEAD");
    let header = repo.git("show HEAD:llvm/include/Core.h").replace("header-1", "header-nearer");
    assert_eq!(words(&repo.build(&repo.commit(&[("llvm/lib/Core.h", &header)]))), "sema-1 header-nearer table-1");
    repo.git("rm --quiet llvm/lib/Core.h");
    assert_eq!(words(&repo.build(&repo.sema("sema-2"))), "sema-2 header-1 table-1");
}

#[test]
fn a_killed_or_broken_host_compiler_is_not_blamed_on_the_commit() {
    let sandbox = host_sandbox();
    sandbox.script("c++", &format!(". '{}'\nexec g++ \"$@\"", sandbox.path("fault").display()));
    let compiler = sandbox.path("c++");
    let repo = Miniature::inside(sandbox.env("CXX", compiler));
    repo.write("fault", "");
    repo.build("HEAD");
    repo.sema("sema-2");
    repo.write("fault", "[ \"$1\" = --version ] || exit 1");
    repo.fails(3, "build HEAD --repo repo", "cannot build a C++ program");
    repo.write("fault", "case \"$*\" in *Sema.cpp*) kill -9 $$;; esac");
    repo.fails(3, "build HEAD --repo repo", "was killed");
}

#[test]
fn a_patch_that_does_not_compile_is_a_finding() {
    let repo = Miniature::new();
    repo.write("broken.diff", repo.diff_to("\""));
    let document = repo.json(1, "check input.c --repo repo --patch broken.diff --bad-if crash");
    assert_eq!(each(&document["results"], "verdict"), ["untestable"]);
}

#[test]
fn a_precompiled_headers_object_that_was_killed_is_made_again() {
    let sandbox = host_sandbox();
    sandbox.script("c++", &format!(". '{}'\nexec clang++ \"$@\"", sandbox.path("fault").display()));
    let compiler = sandbox.path("c++");
    let repo = Miniature::inside(sandbox.env("CXX", compiler));
    repo.write("fault", "case \"$*\" in *building-pch-with-obj*) kill -9 $$;; esac");
    repo.fails(3, "build HEAD --repo repo", "was killed");
    repo.write("fault", "");
    assert_eq!(words(&repo.build("HEAD")), "sema-1 header-1 table-1");
}

#[test]
fn a_back_end_that_is_not_needed_is_not_built_and_its_initializer_does_nothing() {
    let repo = Miniature::new();
    let script = repo.git("show HEAD:llvm/CMakeLists.txt")
        + "add_subdirectory(lib/Target/NVPTX)\nadd_subdirectory(lib/Target/AMDGPU)\n\
           target_link_libraries(clang NVPTX AMDGPU)\n";
    let declare = |name| format!("extern \"C\" void LLVMInitialize{name}Target()");
    let main = "#include \"llvm/Support/TargetSelect.h\"\n\
                int main() { LLVMInitializeNVPTXTarget(); LLVMInitializeAMDGPUTarget(); }\n";
    for name in ["NVPTX", "AMDGPU"] {
        repo.write(&format!("repo/llvm/lib/Target/{name}/CMakeLists.txt"), format!("add_library({name} STATIC A.cpp)"));
        let source = format!("#include <cstdio>\n{} {{ std::puts(\"{name}\"); }}\n", declare(name));
        repo.write(&format!("repo/llvm/lib/Target/{name}/A.cpp"), source);
    }
    repo.commit(&[
        ("llvm/CMakeLists.txt", &script),
        ("llvm/include/llvm/Support/TargetSelect.h", &format!("{};\n{};\n", declare("NVPTX"), declare("AMDGPU"))),
        ("llvm/tools/clang.cpp", main),
    ]);
    assert_eq!(words(&repo.json(0, "build HEAD --repo repo --target amdgcn")), "AMDGPU");
    assert_eq!(words(&repo.build("HEAD")), "NVPTX\nAMDGPU");
    repo.commit(&[("llvm/lib/Target/AMDGPU/A.cpp", "#error it was compiled\n"), (SEMA, &sema_saying("sema-2"))]);
    assert_eq!(words(&repo.json(0, "build HEAD --repo repo --target nvptx64")), "NVPTX");
}

#[test]
fn no_build_compiler_or_script_gets_a_token() {
    let tokens = ["GITHUB_TOKEN", "GH_TOKEN", "ACTIONS_RUNTIME_TOKEN", "WARPWATCH_GIT_TOKEN"];
    let repo = Miniature::inside(tokens.iter().fold(host_sandbox(), |sandbox, name| sandbox.env(name, "s3cret")));
    let keep = |name: &str| format!("env >'{}'", repo.path(name).display());
    before_the_link(&repo, &keep("of-build"));
    repo.script("clang", &keep("of-compiler"));
    repo.script("judge", &keep("of-script"));
    repo.build("HEAD");
    repo.run("check input.c -t ./clang --bad-if crash");
    repo.run(&format!("bisect input.c --repo repo --good {} --script ./judge --no-build --confidence 0", repo.first));
    for name in ["of-build", "of-compiler", "of-script"] {
        let variables = std::fs::read_to_string(repo.path(name)).unwrap();
        assert!(variables.contains("PATH=") && !variables.contains("s3cret"), "{name}");
    }
}

/// Two libraries whose files all include one large header, and a third of one file. The program prints a word from each.
fn with_a_shared_header(large: &str) -> Miniature {
    let repo = Miniature::new();
    let mut script = repo.git("show HEAD:llvm/CMakeLists.txt");
    let mut main = String::from("#include <cstdio>\nint main() {\n");
    for (library, files) in [("one", 3), ("two", 3), ("small", 1)] {
        let header = format!("#pragma once\ntemplate <class T> T own_{library}(T it) {{ return it; }}\n");
        repo.write(&format!("repo/llvm/{library}/Own.h"), header);
        for n in 0..files {
            let source = format!(
                "#include \"Own.h\"\n#include \"Large.h\"\nconst char *{library}{n}() {{ return own_{library}(SHARED); }}\n"
            );
            repo.write(&format!("repo/llvm/{library}/{n}.cpp"), source);
        }
        script += &format!(
            "file(GLOB {library} {library}/*.cpp)\nadd_library({library} STATIC ${{{library}}})\n\
             target_link_libraries(clang {library})\n"
        );
        main += &format!("const char *{library}0(); std::printf(\"%s \", {library}0());\n");
    }
    repo.commit(&[("llvm/CMakeLists.txt", &script), ("llvm/tools/clang.cpp", &(main + "}\n")), (LARGE, large)]);
    repo
}

const LARGE: &str = "llvm/include/Large.h";

fn large_saying(word: &str) -> String {
    format!("#pragma once\n#define SHARED \"{word}\"\n{}", "// Weight.\n".repeat(50_000))
}

fn logs_of(repo: &Miniature) -> String {
    let logs = std::fs::read_dir(repo.store.join("logs")).unwrap();
    logs.map(|log| std::fs::read_to_string(log.unwrap().path()).unwrap()).collect()
}

#[test]
fn a_header_that_folders_share_is_precompiled_once_and_each_change_to_it_reaches_them() {
    let repo = with_a_shared_header(&large_saying("first"));
    assert_eq!(words(&repo.build("HEAD")), "first first first");
    let log = logs_of(&repo);
    assert_eq!((log.matches("Precompiling warpwatch/pch/layer-").count(), log.matches("plainly").count()), (1, 0));

    // Of one length, so that a header which is chained to it need not change.
    assert_eq!(words(&repo.build(&repo.commit(&[(LARGE, &large_saying("other"))]))), "other other other");
    let hidden = repo.commit(&[("llvm/two/Large.h", &large_saying("nearer"))]);
    assert_eq!(words(&repo.build(&hidden)), "other nearer other");
    repo.git("rm --quiet llvm/two/Large.h");
    assert_eq!(words(&repo.build(&repo.commit(&[(LARGE, &large_saying("first"))]))), "first first first");
}

#[test]
fn a_layer_may_rest_on_another_and_call_what_only_its_folders_define() {
    let calling = |body: &str| {
        large_saying("unused")
            + &format!(
                "#undef SHARED\n#define SHARED low()\ninline const char *late();\ninline const char *low() {{ return {body}; }}\n"
            )
    };
    let repo = with_a_shared_header(&calling("\"low\""));
    // A third large library, so that two of them share more.
    let more = "file(GLOB three three/*.cpp)\nadd_library(three STATIC ${three})\n";
    let script = repo.git("show HEAD:llvm/CMakeLists.txt") + more;
    (0..3).for_each(|n| repo.write(&format!("repo/llvm/three/{n}.cpp"), "#include \"Large.h\"\n"));
    repo.write("repo/llvm/include/Upper.h", format!("#pragma once\n{}", "// Weight.\n".repeat(50_000)));
    for path in ["one/0", "one/1", "two/0", "two/1"].map(|name| format!("llvm/{name}.cpp")) {
        repo.write(
            &format!("repo/{path}"),
            format!("#include \"Upper.h\"\n{}", repo.git(&format!("show HEAD:{path}"))),
        );
    }
    repo.commit(&[(
        "llvm/CMakeLists.txt",
        &script.replace("STATIC ${small})", "STATIC ${small})\ntarget_compile_definitions(small PRIVATE APART)"),
    )]);
    assert_eq!(words(&repo.build("HEAD")), "low low low");
    let log = logs_of(&repo);
    let made = ["Precompiling warpwatch/pch/layer-", "object warpwatch/pch/layer-"].map(|it| log.matches(it).count());
    assert_eq!(made, [2, 1], "{log}");

    let has_given_up = || {
        let workspaces = std::fs::read_dir(repo.store.join("workspaces")).unwrap();
        workspaces.flatten().any(|workspace| workspace.path().join("without-layers").exists())
    };
    repo.commit(&[(LARGE, &calling("late()"))]);
    repo.fails(1, "build HEAD --repo repo", "undefined symbol: late()");
    assert!(!has_given_up(), "no build links this commit, so the layers are not to blame");

    let own = repo.git("show HEAD:llvm/one/Own.h") + "inline const char *late() { return \"late\"; }\n";
    let apart = "const char *small0() { return \"apart\"; }\n";
    repo.commit(&[("llvm/one/Own.h", &own), ("llvm/small/0.cpp", apart)]);
    assert_eq!(words(&repo.build("HEAD")), "late late apart");
    assert!(has_given_up());
}

#[test]
fn folders_keep_their_headers_when_the_shared_one_does_not_compile_alone() {
    let needy = large_saying("first") + "#ifndef OWN\n#error alone\n#endif\n";
    let repo = with_a_shared_header(&needy);
    for library in ["one", "two", "small"] {
        let path = format!("llvm/{library}/Own.h");
        repo.commit(&[(&path, &(repo.git(&format!("show HEAD:{path}")) + "#define OWN\n"))]);
    }
    assert_eq!(words(&repo.build("HEAD")), "first first first");
    let log = logs_of(&repo);
    assert!(log.contains("problem: alone") && log.contains("small/0.cpp plainly"), "{log}");
    assert_eq!(log.matches("plainly").count(), 1, "{log}");
}

#[test]
fn cmakes_cache_outlives_a_list_of_sources_but_not_an_options_default() {
    let repo = Miniature::new();
    let script = repo.git("show HEAD:llvm/CMakeLists.txt");
    let with = |word: &str, listed: &str| {
        let script = format!(
            "{script}set(WORD {word} CACHE STRING \"\")\ntarget_compile_definitions(Core PRIVATE WORD=\"${{WORD}}\")\n\
             if(DEFINED SEEN)\nmessage(\"the cache was kept\")\nendif()\nset(SEEN 1 CACHE STRING \"\")\n\
             target_sources(clang PRIVATE\n  tools/clang.cpp\n{listed})\n"
        );
        let sema = "const char *sema() { return WORD; }\n";
        let commit = repo.commit(&[("llvm/CMakeLists.txt", &script), (SEMA, sema), ("llvm/tools/more.cpp", "")]);
        (words(&repo.build(&commit)), logs_of(&repo).matches("the cache was kept").count())
    };
    assert_eq!(with("first", ""), ("first header-1 table-1".into(), 0));
    assert_eq!(with("first", "  tools/more.cpp\n"), ("first header-1 table-1".into(), 1));
    assert_eq!(with("second", ""), ("second header-1 table-1".into(), 1));
}

#[test]
fn a_file_that_is_seldom_called_is_compiled_once_the_link_lacks_it_or_if_it_registers_something() {
    let repo = Miniature::new();
    let script = repo.git("show HEAD:llvm/CMakeLists.txt")
        + "add_subdirectory(lib/Object)\ntarget_link_libraries(Core Object)\n";
    let calling = |name: &str| format!("const char *{name}();\nconst char *sema() {{ return {name}(); }}\n");
    let compiled = |name: &str| logs_of(&repo).contains(&format!("Object.dir/{name}.cpp.o\n"));
    repo.write(
        "repo/llvm/lib/Object/CMakeLists.txt",
        "file(GLOB sources *.cpp)\nadd_library(Object STATIC ${sources})",
    );
    repo.commit(&[
        ("llvm/CMakeLists.txt", &script),
        ("llvm/lib/Object/Near.cpp", "const char *far();\nconst char *near() { return far(); }\n"),
        ("llvm/lib/Object/Far.cpp", "const char *far() { return \"far\"; }\n"),
        ("llvm/lib/Object/Pasted.cpp", "#define NAME(a, b) a##b\nconst char *NAME(pas, ted)() { return \"glued\"; }\n"),
        ("llvm/lib/Object/Option.cpp", "namespace cl { struct opt {}; }\ncl::opt option;\n"),
    ]);
    assert_eq!(words(&repo.build("HEAD")), "sema-1 header-1 table-1");
    assert_eq!(["Near", "Far", "Pasted", "Option"].map(compiled), [false, false, false, true]);

    assert_eq!(words(&repo.build(&repo.commit(&[(SEMA, &calling("near"))]))), "far header-1 table-1");
    assert_eq!(["Near", "Far", "Pasted"].map(compiled), [true, true, false]);
    let built = repo.build(&repo.commit(&[(SEMA, &(calling("near") + "int more;\n"))]));
    assert_eq!((work(&built), logs_of(&repo).matches("FAILED").count()), ((1, 1), 2));

    assert_eq!(words(&repo.build(&repo.commit(&[(SEMA, &calling("pasted"))]))), "glued header-1 table-1");
    repo.commit(&[(SEMA, &calling("nowhere"))]);
    repo.fails(1, "build HEAD --repo repo", "undefined symbol: nowhere");
}
