//! `diff`, and the numbers of a kernel as a condition.

use serde_json::{Value, json};

use crate::browser::seen_in;
use crate::sandbox::{Sandbox, each, fixture};

const GEMM: &str = "gemm.hip --good 22.1.8 --bad 23 --out code -- --offload-arch=gfx90a -O3";

fn with_gemm() -> Sandbox {
    let sandbox = Sandbox::new();
    std::fs::copy(fixture("kernels/gemm.hip"), sandbox.path("gemm.hip")).unwrap();
    sandbox
}

fn changed(compared: &Value) -> Vec<&str> {
    let kernels = compared["kernels"].as_array().unwrap().iter().filter(|kernel| kernel["changed"] == true);
    kernels.map(|kernel| kernel["name"].as_str().unwrap()).collect()
}

#[test]
fn a_growth_in_registers_is_shown_and_is_a_condition() {
    let sandbox = with_gemm();
    let worst = &sandbox.json(0, &format!("diff {GEMM}"))["kernels"][0];
    assert_eq!(json!([worst["name"], worst["before"]["vgprs"], worst["after"]["vgprs"]]), json!(["gemm", 58, 100]));
    for limit in ["vgprs > 64", "vgprs > good + 10%", "occupancy < good"] {
        let line = format!("check gemm.hip -t 22.1.8 -t 23 --bad-if '{limit}' -- --offload-arch=gfx90a -O3");
        assert_eq!(each(&sandbox.json(1, &line)["results"], "verdict"), ["good", "bad"], "{limit}");
    }
    let matrix = sandbox.run("check gemm.hip -t 22.1.8 --bad-if 'vgprs > 64' -- --offload-arch=gfx90a -O3").stdout;
    assert!(matrix.contains("58"), "{matrix}");
    sandbox.fails(2, "diff gemm.hip --good 22.1.8", "say what to compare");
}

#[test]
fn a_folder_lists_what_stopped_compiling_first_and_nothing_that_is_the_same() {
    let sandbox = Sandbox::new();
    let test = |body: &str| format!("; RUN: llc < %s -mtriple=nvptx64 -mcpu=sm_70 -mattr=+ptx63\n{body}\n");
    sandbox.write("all/a.ll", test("define void @same() {\n  ret void\n}"));
    sandbox.write(
        "all/b.ll",
        test("define void @lost(ptr %p) {\n  store atomic i32 1, ptr %p release, align 4\n  ret void\n}"),
    );
    sandbox.write("all/c.ll", test("define void @never() {"));
    let compared = sandbox.json(1, "diff all --good 22.1.8 --bad 19");
    assert_eq!((changed(&compared), &compared["skipped"][0]["files"]), (vec!["lost"], &json!(["all/c.ll"])));
    assert!(compared["kernels"][0]["output"].as_str().unwrap().contains("Cannot select"), "{compared:#}");
    assert_eq!(changed(&sandbox.json(0, "diff all --good 22.1.8 --bad 22.1.8")), [""; 0]);
}

#[test]
fn a_compilation_database_gives_each_gpu_and_its_build_folder_is_only_read() {
    let sandbox = with_gemm();
    let command = "clang++ -x hip -nogpuinc -nogpulib --offload-arch=gfx906 --offload-arch=gfx90a -O1 -MD -MF a.d -o a.o -c ../gemm.hip";
    let entry = json!({ "directory": sandbox.path("build"), "file": "../gemm.hip", "command": command });
    sandbox.write("build/compile_commands.json", json!([entry]).to_string());
    let compared = sandbox.json(0, "diff build/compile_commands.json --good 22.1.8 --bad 22.1.8");
    let files = std::collections::BTreeSet::from_iter(each(&compared["kernels"], "file"));
    assert_eq!(files, ["../gemm.hip (gfx906)", "../gemm.hip (gfx90a)"].into());
    assert_eq!(std::fs::read_dir(sandbox.path("build")).unwrap().count(), 1);
}

#[test]
#[ignore = "needs chromium on PATH; .ci/run runs it"]
fn the_table_sorts_and_names_stay_text_in_a_browser() {
    let sandbox = with_gemm();
    let marked = "<img src=x onerror=alert(1)>.hip";
    sandbox.write(marked, "__attribute__((global)) void k(long *p) { p[0] /= p[1]; }");
    sandbox.json(0, &format!("diff '{marked}' {GEMM}"));
    let seen = seen_in(&sandbox, "code");
    let expected = json!({ "foreign": 0, "scripts": 1, "overflows": false, "isDark": [false, true], "faintText": [], "sorts": true });
    expected.as_object().unwrap().iter().for_each(|(name, value)| assert_eq!(&seen[name], value, "{name}"));
    assert!(seen["text"].as_str().unwrap().contains(marked) && seen["points"].as_u64() > Some(2), "{seen:#}");
}

#[test]
fn the_real_code_for_hip_parses_with_the_newest_releases() {
    let (sandbox, corpus) = (Sandbox::new(), "../recipes/build/corpus/hip");
    for name in ["prelude.h", "small-types.hip"] {
        sandbox.write(&format!("hip/{name}"), std::fs::read(fixture(corpus).join(name)).unwrap());
    }
    let sdk = "--rocm-path=${sdk-hip} --hip-version=5.2.21153 -isystem${sdk-hip}/include -nogpulib";
    let own = "--offload-arch=gfx906 --cuda-device-only -fsyntax-only -include ${dir}/prelude.h ${dir}/small-types.hip";
    let case = format!("run = ['clang {sdk} {own}']\ngood.result = 'success'\nbad.result = 'error'");
    sandbox
        .write("hip/recipe.toml", format!("version = 1\nsummary = 'x'\n[target.amdgcn]\n[[case]]\nname = 'a'\n{case}"));
    assert_eq!(each(&sandbox.json(0, "check ./hip -t 22.1.8 -t 23")["results"], "verdict"), ["good"; 2]);
}
