//! Reports as people write them get their recorded verdicts, with no flags but those recorded.

use serde_json::Value;

use crate::import::{CRASH, STORE, assert_bad_on_19_alone, recipe};
use crate::miniature::Miniature;
use crate::sandbox::{Run, Sandbox, each, fixture};

#[test]
fn each_kind_of_report_gets_its_recorded_verdicts() {
    let sandbox = Sandbox::new();
    let folders = Vec::from_iter(std::fs::read_dir(fixture("issues")).unwrap().map(|entry| entry.unwrap().path()));
    assert_eq!(folders.len(), 15);
    for folder in folders {
        let name = folder.file_name().unwrap().to_str().unwrap();
        let expected: Value = serde_json::from_slice(&std::fs::read(folder.join("expected.json")).unwrap()).unwrap();
        let mut import = sandbox.command(&format!("import --out {name}"));
        import
            .arg(folder.join("issue.md"))
            .args(expected["import_args"].as_array().unwrap().iter().map(|it| it.as_str().unwrap()));
        let run = Run::from(import.output().unwrap());
        assert_eq!(run.code, 0, "{name}: {}{}", run.stdout, run.stderr);
        let verdicts = expected["verdicts"].as_object().unwrap();
        let releases = String::from_iter(verdicts.keys().map(|release| format!(" -t {release}")));
        let checked = sandbox.run(&format!("--json check {name}{releases}")).json();
        for (verdict, allowed) in each(&checked["results"], "verdict").into_iter().zip(verdicts.values()) {
            assert!(
                allowed.as_str().unwrap().split('|').any(|it| it == verdict),
                "{}{checked:#}",
                recipe(&sandbox, name)
            );
        }
    }
    let said = sandbox.run("bisect false-good -t 18..19").stdout;
    assert!(said.contains("19.1.7: other, failing in the same stage in other words: error in backend"), "{said}");
    assert!(sandbox.run("bisect host-side -t 13..14").stdout.contains("Bad on every release, 13.0"));
    assert!(sandbox.run("bisect chain -t 21..22").stdout.contains("Good on all"));
    assert_eq!(
        each(
            &sandbox.json(
                0,
                "import '{}' --out own -t 18 --bad-if crash"
                    .replace("{}", fixture("issues/false-good/issue.md").to_str().unwrap())
                    .as_str()
            )["results"],
            "verdict"
        ),
        ["bad"]
    );
    let own = sandbox.json(0, "bisect own -t 18..19");
    assert!(own["transitions"][0]["rejection"].as_str().unwrap().contains("no libcall"), "{own:#}");
}

const IR: &str = "define void @f(ptr %p) {\n  store atomic i32 1, ptr %p release, align 4\n  ret void\n}\n";

#[test]
fn other_wordings_reproduce_too() {
    let sandbox = Sandbox::new();
    let cuda = format!("__device__ {STORE}");
    sandbox.write("k.cu.txt", "#include \"sub/k.h\"\n");
    sandbox.write("k.h", &cuda);
    let reports = [
        format!(
            "NVPTX dies on an A100 with LLVM 19:\n\n{IR}\nLLVM ERROR: Cannot select: t5: ch = AtomicStore<(store release"
        ),
        format!(
            "<details><summary>a.ll</summary>\n``` text\n{IR}```\n</details>\n\n`cat a.ll | opt-19 -O1 | llc -march=nvptx64 -mcpu=sm_70`\n> {CRASH}"
        ),
        format!("```sh\nllc-19 -mtriple=nvptx64 \\\n  -mcpu=sm_70\n{IR}{CRASH}```"),
        format!("```c\nint fine;\n```\nWith clang 19, `clang++ --offload-arch=native k.cu` on sm_80 gives `{CRASH}`"),
        format!("Clang-19 and CUDA:\n\n`__device__ int a;\n\n{cuda}`\n\n<pre>{CRASH}</pre>"),
        format!("`llc-19 -mtriple=nvptx64 -mcpu=sm_70`\n```\n{IR}```\n```\n{CRASH}```").replace('\n', "\r"),
        format!("```cuda\n{cuda}```\n```\n$ clang-19 -fgpu-rdc --offload-arch=sm_80,sm_70 a.cu\n{CRASH}\n```"),
    ];
    for (index, report) in reports.iter().enumerate() {
        sandbox.write("a.md", report);
        assert_eq!(sandbox.json(0, &format!("import a.md --out r{index}"))["seen_on"], "19.1.7", "{report}");
        assert_bad_on_19_alone(&sandbox, &format!("r{index}"));
    }
}

#[test]
fn a_run_that_never_reaches_the_bug_is_not_good() {
    let sandbox = Sandbox::new();
    let verdicts =
        |line: &str| each(&sandbox.run(&format!("--json check {line}")).json()["results"], "verdict").join(" ");
    sandbox.write("a.ll", "declare float @llvm.tan.f32(float)\ndefine float @f(float %x) {\n  %r = call float @llvm.tan.f32(float %x)\n  ret float %r\n}\n");
    for triple in ["nvptx64", "amdgcn-amd-amdhsa"] {
        assert_eq!(verdicts(&format!("a.ll -t 16 --bad-if crash -- -mtriple={triple}")), "untestable");
    }
    assert_eq!(verdicts("a.ll -t 16 --bad-if match --matching llvm.tan -- -mtriple=nvptx64"), "bad");

    let source = "void k(float *p, long q) { int *r = q; p[0] = __builtin_sinf(p[*r]); }";
    let said = "$ clang --target=nvptx64 -fno-math-errno -O2 -S k.c\nfatal error: error in backend: Cannot select: t9: f32 = fsin t8";
    sandbox.write("a.md", format!("```c\n{source}\n```\n```\n{said}\n```"));
    sandbox.json(0, "import a.md --out hidden -t 14");
    assert_eq!(verdicts("hidden -t 14 -t 15"), "bad other");
}

#[test]
fn the_input_that_fits_more_of_the_message_is_taken_and_so_is_a_flag_in_the_words() {
    let sandbox = Sandbox::new();
    let block = |of: &str, short: &str| {
        format!(
            "```llvm\ndefine {of} @f({of} %a) {{\n  %r = call {of} @llvm.canonicalize.{short}({of} %a)\n  ret {of} %r\n}}\n```\n"
        )
    };
    let said = "$ llc -mtriple=nvptx64 -mcpu=sm_70 t.ll\nLLVM ERROR: Cannot select: t3: bf16 = fcanonicalize t2";
    sandbox.write("a.md", format!("{}{}```\n{said}\n```", block("half", "f16"), block("bfloat", "bf16")));
    sandbox.json(0, "import a.md --out second -t 19");
    assert_eq!(each(&sandbox.json(0, "check second -t 22.1.8")["results"], "verdict"), ["bad"]);

    let ir = "define <2 x half> @f(<2 x half> %a, i32 %b) {\n  %r = call <2 x half> @llvm.powi.v2f16.i32(<2 x half> %a, i32 %b)\n  ret <2 x half> %r\n}";
    sandbox.write(
        "a.md",
        format!("`llc -mtriple=amdgcn -mcpu=gfx1100 a.ll` works. With GlobalISel it segfaults.\n```\n{ir}\n```"),
    );
    assert!(sandbox.json(0, "import a.md --out flag -t 22.1.8")["steps"].to_string().contains("-global-isel"));
}

#[test]
fn what_no_run_bears_out_gets_no_verdict() {
    let sandbox = Sandbox::new();
    let assertion = "```\nllc: ArrayRef.h:1: void f(): Assertion `N' failed.\n```";
    let mir = "```\nname: f\nbody: |\n  bb.0:\n    G_INTRINSIC\n```\n`llc -mtriple=amdgcn -mcpu=gfx1100 -run-pass=none a.mir`";
    let header = "```hip\n#include <absent/header.h>\n```\n`clang --offload-arch=gfx906 -c a.hip`";
    for (name, input, code, release) in [("rejected", mir, 0, "16"), ("header", header, 1, "19")] {
        sandbox.write("a.md", format!("{input}\n{assertion}"));
        sandbox.json(code, &format!("import a.md --out {name} -t 19"));
        let checked = sandbox.run(&format!("--json check {name} -t {release}")).json();
        assert_eq!(each(&checked["results"], "verdict"), ["untestable"], "{checked:#}");
    }
    let dump = "Stack dump:\n1.\tRunning pass 'NVPTX Assembly Printer' on function '@f'";
    sandbox.write("a.md", format!("```\n{IR}```\n`llc-19 -mtriple=nvptx64 -mcpu=sm_70`\n```\n{dump}\n```"));
    let run = sandbox.run("import a.md --out elsewhere -t 19");
    assert!(
        run.code != 0 && (run.stdout.clone() + &run.stderr).contains("in the place of"),
        "{}{}",
        run.stdout,
        run.stderr
    );
}

#[test]
fn a_shader_is_not_given_a_triple_that_later_releases_refuse() {
    let sandbox = Sandbox::new();
    let shader = "define amdgpu_vs <2 x i64> @sum(<2 x i64> %a) {\n  %b = add <2 x i64> %a, %a\n  ret <2 x i64> %b\n}";
    sandbox
        .write("a.md", format!("# [AMDGPU] illegal VGPR to SGPR copy\nllc fails to compile it:\n```\n{shader}\n```\n"));
    sandbox.json(0, "import a.md --out shader -t 19");
    assert_eq!(each(&sandbox.json(0, "check shader -t 19 -t 22.1.8")["results"], "verdict"), ["bad", "good"]);
}

#[test]
fn words_stand_in_for_a_message_where_a_run_can_bear_them_out() {
    let sandbox = Sandbox::new();
    let cuda = |body: &str| format!("```cuda\nint host();\n__device__ int f() {{ {body} }}\n```\n");
    let asm = "```hip\n__global__ void k() { asm(\"s_mov_b32 v0, 0\"); }\n```\n`clang --offload-arch=gfx906 -c a.hip`";
    let mir = "```\nname: f\nbody: |\n  bb.0:\n    G_INTRINSIC\n```\n`llc -mtriple=amdgcn -mcpu=gfx1100 -run-pass=none a.mir`";
    for (index, (report, code, result)) in [
        (format!("Clang rejects this CUDA:\n{}", cuda("return host();")), 0, "result = \"error\", matching = [\"no matching function"),
        (format!("Clang rejects this CUDA:\n{}", cuda("return 1 +;")), 2, ""),
        (format!("It says \"error: expected expression\".\n{}", cuda("return 1 +;")), 0, "expected expression"),
        (format!("# Clang does not diagnose a missing return\n{}", cuda("")), 0, "bad = { result = \"success\""),
        (format!("# [AMDGPU] Invalid operand for instruction, from inline assembly\n{asm}"), 0, "(?i)Invalid operand for instruction"),
        (format!("# [AMDGPU] Invalid code for inline assembly\n{asm}"), 2, ""),
        (format!("```\n~> cat a.cu\n__device__ {STORE}\n~/bug> clang --offload-arch=sm_70 a.cu\n{CRASH}```"), 0, "Cannot select"),
        ("llc crashes:\n```\ntarget triple = \"nvptx64\"\n```".into(), 1, "bad = { result = \"crash\""),
        (String::from("```\n$ touch a.cu\n$ clang -std=c89 -x cu a.cu\nerror: invalid argument '-std=c89' not allowed with 'CUDA'\n```"), 0, "-x cu"),
        (format!("{mir}\n```\nllc: ArrayRef.h:1: void f(): Assertion `N' failed.\n```"), 0, "signal = "),
    ].into_iter().enumerate() {
        sandbox.write("a.md", &report);
        let run = sandbox.run(&format!("import a.md --out r{index} -t 19"));
        assert!(run.code == code && (code == 2 || recipe(&sandbox, &format!("r{index}")).contains(result)), "{report}\n{}{}", run.stdout, run.stderr);
    }
}

#[test]
fn a_failure_that_only_resembles_the_reports_is_not_taken_for_it() {
    let sandbox = Sandbox::new();
    let mfma = "```hip\ntypedef double V __attribute__((ext_vector_type(4)));\n__device__ V f(V v) { return __builtin_amdgcn_mfma_f64_16x16x4f64(1, 1, v, 0, 0, 0); }\n```\n\
                ```\nerror: '__builtin_amdgcn_mfma_f64_16x16x4f64' needs target feature \n```\n";
    let far = "```hip\n__device__ int far();\n__global__ void k(int *p) { *p = far(); }\n```\n```\nlld: error: undefined symbol: far()\n```\n";
    let failing = format!(
        "`llc -mtriple=nvptx64 -mcpu=sm_70`\n```\n{CRASH}\n```\nThis works:\n```\ndefine void @g() {{\n ret void\n}}\n```\n"
    );
    let alloca = "```opencl\nint f(int n) { return *(volatile private int *)__builtin_alloca(n); }\n```\nWith amdgcn:";
    for (index, (report, code, said)) in [
        (format!("{mfma}`clang-19 --offload-arch=gfx90a -S a.hip`"), 1, "is good"),
        (mfma.into(), 2, "the right GPU"),
        (format!("{far}`hipcc -fgpu-rdc --offload-arch=gfx906 a.hip`"), 0, "undefined hidden symbol"),
        (format!("{far}`hipcc -fgpu-rdc --offload-arch=gfx906 b.hip a.hip`"), 2, "other files"),
        (format!("{failing}This does not:\n```\ndefine void @f() {{\n ...\n}}\n```"), 2, "--block"),
        (format!("{failing}https://github.com/user-attachments/files/1/bad.txt"), 2, "beside it"),
        (format!("{alloca}\n```\nerror: k.cl:3:0: local memory exceeds limit\n```"), 2, "local memory"),
        (String::from("```hip\n__global__ void k() { asm(\"v_none\"); }\n```\n`clang --offload-arch=gfx906 -c a.hip`: `error: invalid instruction`"), 0, "invalid"),
        (format!("```\n{IR}```\n`llc -mtriple=nvptx64 -mcpu=${{GPU}} a.ll` gives `error: never`"), 1, "${GPU}"),
    ].into_iter().enumerate() {
        sandbox.write("a.md", &report);
        let run = sandbox.run(&format!("import a.md --out r{index} -t 19"));
        assert!(run.code == code && (run.stdout.clone() + &run.stderr).contains(said), "{report}\n{}{}", run.stdout, run.stderr);
    }
    sandbox.json(0, "build 19 --tool llc");
    sandbox.write("a.md", format!("With LLVM 22 it dies:\n```\n{IR}```\n`llc -mtriple=nvptx64 -mcpu=sm_70 a.ll`"));
    sandbox.fails(2, "import a.md --out old -t 22", "older bug");
}

#[test]
fn nvidias_tools_and_the_real_headers_are_used_where_a_report_needs_them() {
    let sandbox = Sandbox::new();
    let call = "```cuda\n__device__ int far();\n__global__ void k(int *p) { *p = far(); }\n```\n`clang-19 --offload-arch=sm_70 a.cu`";
    for (name, said, stage) in [
        ("ptxas", "ptxas fatal   : Unresolved extern function '_Z3farv'", "assembler"),
        ("nvlink", "nvlink error   : Undefined reference to '_Z3farv' in '/tmp/a-1.o'", "link"),
    ] {
        sandbox.write("a.md", format!("{call}\n```\n{said}\n```"));
        assert_eq!(each(&sandbox.json(0, &format!("import a.md --out {name}"))["results"], "stage"), [stage]);
        sandbox.write(&format!("{name}/input.cu"), "__global__ void k() {}");
        assert_eq!(each(&sandbox.json(0, &format!("check {name} -t 19"))["results"], "verdict"), ["good"]);
    }
    let source = "__global__ void k(int *p) { __atomic_store_n(p, atomicAdd(p, 1), __ATOMIC_RELEASE); }";
    sandbox.write("a.md", format!("```cuda\n{source}\n```\n`clang-19 --offload-arch=sm_70 a.cu`\n```\n{CRASH}\n```"));
    sandbox.json(0, "import a.md --out cuda --sdk");
    assert_bad_on_19_alone(&sandbox, "cuda");
    sandbox.write(
        "a.md",
        "```hip\n#include <hip/hip_runtime.h>\n__global__ void k(int *p) { atomicAdd(p, 1); }\n```\n`hipcc a.hip`",
    );
    sandbox.json(0, "import a.md --out hip --sdk -t 19 --bad-if match --matching global_atomic");
}

#[test]
fn a_signal_elsewhere_is_no_assertion_and_a_build_with_them_comes_next() {
    let (sandbox, issue) = (Sandbox::new(), std::fs::read_to_string(fixture("issues/assertion/issue.md")).unwrap());
    sandbox.write("a.md", issue.replace("AMDGPUResourceUsageAnalysis", "SIFoldOperands"));
    assert_eq!(each(&sandbox.json(1, "import a.md --out a -t 19")["results"], "verdict"), ["other"]);
    assert_eq!(each(&sandbox.run("--json check a -t 22").json()["results"], "verdict"), ["untestable"]);

    // The report's command does not crash, and a guess at another crashes in another pass.
    let mir = "```\nname: f\nbody: |\n  bb.0:\n    %0:_(s32) = COPY $vgpr0\n    $vgpr0 = COPY %0\n```\n`llc -mtriple=amdgcn -run-pass=legalizer a.mir`";
    sandbox.write("a.md", format!("{mir}\n```\nllc: ArrayRef.h:1: void f(): Assertion `N' failed.\n```"));
    assert_eq!(sandbox.json(1, "import a.md --out astray -t 15")["seen_on"], Value::Null);

    // The miniature's own assertion, as macOS words it, and a head that lacks it.
    let repo = Miniature::inside(Sandbox::new());
    let commit = repo
        .commit(&[(crate::miniature::SEMA, &format!("// {}\nconst char *sema() {{ return \"x\"; }}\n", repo.first))]);
    repo.sema("sema-2");
    let said = "Assertion failed: (sema()[0] == 's'), function main, file clang.cpp, line 7.";
    repo.write(
        "b.md",
        format!(
            "On trunk ({commit:.12}):\n```c\nint a;\n```\n```\n$ clang --target=nvptx64 -fsyntax-only a.c\n{said}\n```"
        ),
    );
    assert!(repo.json(1, "import b.md --out not --repo repo --no-build")["missing"].to_string().contains("assertions"));
    let run = repo.run("import b.md --out b --repo repo");
    assert!(
        run.code == 0 && run.stderr.contains("one is built with assertions: up to"),
        "{}{}",
        run.stdout,
        run.stderr
    );
    assert_eq!(each(&repo.json(0, "check b --repo repo")["results"], "verdict"), ["good"]);
}
