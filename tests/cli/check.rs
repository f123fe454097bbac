//! The verdicts of loose files.

use std::process::{Command, Stdio};

use serde_json::Value;

use crate::sandbox::{Sandbox, each, eventually, path_in};

const NVPTX: &str = "--target=nvptx64-nvidia-cuda -march=sm_70 -nogpulib -O2 -S -Xclang -target-feature -Xclang +ptx63";

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("fine.c", "int answer(void) { return 42; }\n");
    sandbox.write("wrong.c", "int answer(void) { return nonsense; }\n");
    sandbox.write("crash.c", "double wave(double x) { return __builtin_sin(x); }\n");
    sandbox
}

fn result(sandbox: &Sandbox, line: &str) -> Value {
    let run = sandbox.run(&format!("check --json {line}"));
    let result = run.json()["results"][0].clone();
    assert_eq!(run.code, i32::from(result["verdict"] == "bad"), "{line}\n{}", run.stderr);
    result
}

#[test]
fn each_condition_sorts_success_diagnostics_and_crashes() {
    let sandbox = sandbox();
    for (condition, expected) in [
        ("crash", ["good", "good", "bad"]),
        ("crash --matching unrelated", ["good", "good", "other"]),
        ("error", ["good", "bad", "other"]),
        ("error --matching unrelated", ["good", "other", "other"]),
        ("success", ["bad", "good", "other"]),
        ("match --matching 42", ["bad", "other", "other"]),
        ("no-match --matching 42", ["good", "other", "other"]),
        ("timeout", ["good", "other", "other"]),
    ] {
        let run = sandbox.run(&format!("check --json fine.c wrong.c crash.c -t 22 --bad-if {condition} -- {NVPTX}"));
        assert_eq!(each(&run.json()["results"], "verdict"), expected, "{condition}");
    }
}

#[test]
fn a_crash_is_known_whatever_the_exit_code_of_its_release() {
    let sandbox = sandbox();
    let flags = "--target=amdgcn-amd-amdhsa -mcpu=gfx906 -nogpulib -O2 -S";
    let results = &sandbox.json(1, &format!("check crash.c -t 13 -t 18 -t 23 --bad-if crash -- {flags}"))["results"];
    assert_eq!([each(results, "verdict"), each(results, "stage")], [["bad"; 3], ["backend"; 3]]);
}

#[test]
fn a_question_that_the_toolchain_cannot_ask_is_untestable() {
    let sandbox = sandbox();
    sandbox.write("new.ll", "define void @f(ptr %p) {\n  store i32 0, ptr %p\n  ret void\n}\n");
    sandbox.write("new.ll.txt", std::fs::read(sandbox.path("new.ll")).unwrap());
    sandbox.write("wrong.mir", "---\nname: f\nbody: |\n  bb.0:\n    NO_SUCH_INSTRUCTION\n...\n");
    sandbox.write("partial.c", "#include \"gone.h\"\n");
    for line in [
        "new.ll.txt -t 14 --tool llc --bad-if crash -- -mtriple=nvptx64",
        "wrong.mir -t 22 --bad-if crash -- -mtriple=amdgcn -run-pass=si-fold-operands",
        "new.ll -t 22 --bad-if crash -- -mtriple=nvptx64 -mattr=+ptx1",
        "partial.c -t 22 --bad-if crash -- -S",
        "fine.c -t 22 --bad-if error -- -S -fno-such-flag",
        "wrong.c -t 22 --bad-if success -- -S -fno-such-flag",
        "fine.c -t 16 --bad-if error -- --target=amdgcn-amd-amdhsa -mcpu=gfx942 -nogpulib -S",
        "new.ll -t 13 --bad-if crash -- -mtriple=nvptx64",
        "new.ll -t 14 --bad-if error -- -mtriple=nvptx64",
        "new.ll -t 22 --bad-if crash -- -mtriple=nvptx64 -mcpu=sm_1",
    ] {
        assert_eq!(result(&sandbox, line)["verdict"], "untestable", "{line}");
    }
}

#[test]
fn a_value_named_ptr_is_not_an_opaque_pointer() {
    let sandbox = sandbox();
    let body =
        "%x = load double, double* %ptr ; a ptr in a comment\n%y = call double @llvm.sin.f64(double %x)\nret double %y";
    sandbox.write(
        "old.ll",
        format!("declare double @llvm.sin.f64(double)\ndefine double @f(double* %ptr) {{\n{body}\n}}\n"),
    );
    assert_eq!(result(&sandbox, "old.ll -t 13 --bad-if crash -- -mtriple=nvptx64")["verdict"], "bad");
}

#[test]
fn words_in_a_folders_name_or_in_a_diagnostic_do_not_sway_the_verdict() {
    let sandbox = sandbox();
    std::fs::create_dir(sandbox.path("fsin")).unwrap();
    std::fs::copy(sandbox.path("fine.c"), sandbox.path("fsin/fine.c")).unwrap();
    assert_eq!(
        result(&sandbox, "fsin/fine.c -t 22 --bad-if match --matching fsin -- -S -emit-llvm")["verdict"],
        "good"
    );
    sandbox.write("thrown.c", "#error std::bad_alloc\n");
    assert_eq!(result(&sandbox, "thrown.c -t 22 --bad-if error -- -S")["verdict"], "bad");
}

#[test]
fn a_neighbour_from_another_release_is_not_used() {
    let sandbox = sandbox();
    let bin = |release| path_in(&sandbox.json(0, &format!("build {release} --tool clang --tool llc"))["bin"]);
    sandbox.script("bin/clang", &format!("exec '{}/clang' \"$@\"", bin(17).display()));
    std::os::unix::fs::symlink(bin(22).join("llc"), sandbox.path("bin/llc")).unwrap();
    sandbox.write("empty.ll", "");
    assert_eq!(result(&sandbox, "empty.ll -t ./bin/clang --bad-if crash")["reason"], "the toolchain has no llc");
}

#[test]
fn the_command_can_be_pasted() {
    let sandbox = sandbox();
    sandbox.write("it's $HOME.c", "int x = WORD;\n");
    let result = result(&sandbox, r#""it's \$HOME.c" -t 22 --bad-if error -- -S '-DWORD=no such'"#);
    let mut shell = Command::new("sh");
    let output =
        shell.args(["-c", result["command"].as_str().unwrap()]).current_dir(sandbox.path("")).output().unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("undeclared identifier 'no'"), "{output:?}");
}

#[test]
fn a_path_finds_its_other_tools_beside_the_file_that_it_links_to() {
    let sandbox = sandbox();
    let bin = path_in(&sandbox.json(0, "build 22 --tool clang --tool llc")["bin"]);
    std::os::unix::fs::symlink(bin.join("clang"), sandbox.path("my-clang")).unwrap();
    sandbox.write("empty.ll", "define void @f() {\n  ret void\n}\n");
    for toolchain in ["./my-clang".into(), bin.parent().unwrap().display().to_string()] {
        let line = format!("empty.ll -t '{toolchain}' --bad-if match --matching func -- -mtriple=nvptx64");
        assert_eq!(result(&sandbox, &line)["verdict"], "bad");
    }
}

/// A compiler that forks, and then hangs on any input but the control's.
fn hanging() -> Sandbox {
    let sandbox = sandbox();
    sandbox.script("clang", "case \"$*\" in *wätch*fine.c*) sleep 600 & echo $! >pid.new; mv pid.new pid; wait;; esac");
    sandbox
}

fn child_is_gone(sandbox: &Sandbox) -> bool {
    let pid = std::fs::read_to_string(sandbox.path("pid")).unwrap();
    std::fs::read_to_string(format!("/proc/{}/stat", pid.trim())).map_or(true, |state| state.contains(") Z "))
}

#[test]
fn a_hang_is_stopped_with_its_children() {
    let sandbox = hanging();
    assert_eq!(result(&sandbox, "fine.c -t ./clang --bad-if timeout --timeout 3")["verdict"], "bad");
    eventually("the child has gone", || child_is_gone(&sandbox));
}

#[test]
fn an_interrupt_leaves_no_process_and_no_verdict() {
    let sandbox = hanging();
    let mut command = sandbox.command("check fine.c -t ./clang --bad-if crash --timeout 600");
    let child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    eventually("the compiler has started", || sandbox.path("pid").exists());
    Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), &output.stdout[..]), (Some(130), &b""[..]));
    eventually("the child has gone", || child_is_gone(&sandbox));
}

#[test]
fn a_compiler_stopped_by_the_memory_limit_has_not_crashed() {
    let sandbox = sandbox();
    sandbox.write("warpwatch.toml", "version = 1\ncase-memory-mb = 400\n");
    sandbox.write("huge.c", "char big[1 << 30] = {[(1 << 30) - 1] = 1};\n");
    let result = result(&sandbox, "huge.c -t 22 --bad-if crash -- -S");
    assert_eq!(result["verdict"], "other", "{result:#}");
    assert!(result["signature"].as_str().unwrap().contains("out of memory"), "{result:#}");
}
