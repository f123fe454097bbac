//! The built-in recipes, on every release.

use serde_json::json;

use crate::sandbox::{Sandbox, each};

#[test]
fn every_case_is_as_its_recipe_knows_it_on_every_release() {
    let document = Sandbox::new().json(0, "check -t 13..23");
    assert_eq!(document["toolchains"].as_array().unwrap().len(), 11);
    for result in document["results"].as_array().unwrap() {
        let lacks_a_linker = result["case"].as_str().unwrap().contains("static-lto")
            && result["reason"].as_str().is_some_and(|reason| reason.starts_with("the toolchain has no"))
            && !result["toolchain"].as_str().unwrap().starts_with("22.");
        assert!(result["verdict"] == result["known"] || lacks_a_linker, "{result:#}");
    }
}

#[test]
fn sin_on_nvptx_broke_between_15_and_16() {
    let found = Sandbox::new().json(0, "bisect gpu-math-libcalls/sin --target nvptx64");
    let expected = json!([{
        "case": "gpu-math-libcalls/sin", "target": "nvptx64", "from": "15.0.7", "to": "16.0.6", "before": "good", "after": "bad"
    }]);
    assert_eq!(
        (&found["outcome"], &found["culprit"], &found["transitions"]),
        (&json!("found"), &json!(null), &expected)
    );
}

#[test]
fn the_guard_calls_went_away_between_19_and_20() {
    let found = Sandbox::new().json(0, "bisect cuda-local-statics/guard-calls --good 21 --bad 18");
    let transitions = &found["transitions"];
    assert_eq!(each(transitions, "target"), ["nvptx64", "amdgcn"]);
    assert_eq!([each(transitions, "from"), each(transitions, "to")], [["19.1.7"; 2], ["20.1.8"; 2]]);
    assert_eq!(each(transitions, "after"), ["good"; 2]);
}

#[test]
fn an_end_that_cannot_ask_the_question_is_not_taken_to_agree() {
    let found = Sandbox::new().json(1, "bisect gpu-math-libcalls/static-lto-nvlink --good 18 --bad 20");
    assert_eq!(found["outcome"], "range");
}

/// The link cases are bad on every release, so this is what shows that they can be good.
#[test]
fn a_static_link_is_good_once_the_library_is_used() {
    let sandbox = Sandbox::new();
    let built_in = crate::sandbox::fixture("../recipes/gpu-math-libcalls");
    for name in std::fs::read_dir(&built_in).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()) {
        let text = std::fs::read_to_string(built_in.join(&name)).unwrap();
        sandbox.write(&format!("mine/{name}"), text.replace("-nogpulib", "-nogpulib -fmath-errno"));
    }
    let document = sandbox.json(0, "check mine/static-lto-lld mine/static-lto-nvlink -t 22");
    assert_eq!(each(&document["results"], "verdict"), ["good", "good"], "{document:#}");
}

#[test]
fn a_recipe_saved_on_windows_works_and_a_change_from_its_known_state_is_a_finding() {
    let sandbox = Sandbox::new();
    let recipe = |known: &str| {
        let text = format!(
            "\u{feff}version = 1\nsummary = 'x'\n[target.amdgcn]\n[[case]]\nname = 'one'\n\
             run = ['clang -fsyntax-only ${{dir}}/a.c']\ngood = {{ result = 'success' }}\n\
             bad = {{ result = 'error', matching = ['undeclared'] }}\nknown = {{ 13 = '{known}' }}"
        );
        sandbox.write("recipes/mine/recipe.toml", text.replace('\n', "\r\n"));
    };
    sandbox.write("recipes/mine/a.c", "int x = y;");
    for (known, code) in [("bad", 0), ("good", 1)] {
        recipe(known);
        assert_eq!(each(&sandbox.json(code, "check mine -t 22")["results"], "verdict"), ["bad"]);
    }
}
