//! The two promises: what commit 8c61216 stored still opens, and its flags and JSON fields still exist.
//!
//! `write_the_fixtures` has that commit's program write `tests/released`.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::github::{GitHub, NAME, WRITE_TOKEN};
use crate::miniature::{Miniature, host_sandbox};
use crate::patch::{CURE, with_the_bug};
use crate::sandbox::{Run, each, fixture, shared_store};

/// Stands for the sandbox's folder in the fixtures.
const HERE: &str = "@HERE@";
const STORED: [&str; 12] = [
    "store/format",
    "store/toolchains",
    "store/verdicts",
    "store/searches",
    "store/watch",
    "state.json",
    "pass",
    "out",
    "of-check",
    "of-search",
    "imported",
    "posts.json",
];
const SEARCH: &str = "word --repo repo --good good";

struct Scene {
    repo: Miniature,
    github: GitHub,
    program: String,
    /// Each is a command, and a flag or a path into its JSON.
    interface: BTreeSet<String>,
}

impl Scene {
    /// A history with the same hashes every time, whose branch `good` is before the bug.
    fn new(program: &str) -> Self {
        let repo = with_the_bug(Miniature::inside(host_sandbox().without_spaces()));
        for note in ["one", "two", "three"] {
            repo.commit(&[("llvm/notes.txt", note)]);
        }
        let undated = "git fast-export main | sed -E '/^(author|committer) test /s/> .*/> 1 +0000/' | git fast-import --quiet --force";
        assert!(repo.program("sh").args(["-c", &format!("cd repo && {undated}")]).status().unwrap().success());
        repo.git("branch good main~4");
        repo.git("branch bad main");
        let keys = "title = '[Sema] Cure it'\nports = { 1 = 'old' }\nmore-tests = ['clang/test']\ntests-matching = { 'clang/test' = 'table' }";
        repo.add_patch("cure", keys, &[("Cure it", &[CURE])]);
        repo.write("patches/cure/old/1.patch", "");
        // lit's utilities, which would take long to fetch again.
        fs::create_dir_all(repo.path("store/releases")).unwrap();
        let release = "releases/debian-22.1.8";
        std::os::unix::fs::symlink(shared_store().join(release), repo.store.join(release)).unwrap();
        let github = GitHub::start(&repo, "recipes = ['word']\nfork = 'self'");
        Self { repo, github, program: program.into(), interface: BTreeSet::new() }
    }

    fn run_in(&mut self, store: &Path, line: &str) -> Value {
        let (mut command, words) = (self.repo.program(&self.program), shlex::split(line).unwrap());
        command.arg("--json").args(&words).env("WARPWATCH_HOME", store);
        if ["respond", "restore", "publish"].contains(&&*words[0]) && !line.contains("--run") {
            command
                .env("GITHUB_API_URL", &self.github.url)
                .env("GITHUB_REPOSITORY", NAME)
                .env("GITHUB_TOKEN", WRITE_TOKEN);
        }
        let run = Run::from(command.output().unwrap());
        assert!(run.code <= 1, "{line}\n{}", run.stderr);
        let name = words[..if ["patch", "store", "round"].contains(&&*words[0]) { 2 } else { 1 }].join(" ");
        self.interface.extend(leaves(&run.json(), false).iter().map(|(path, _)| format!("{name} {path}")));
        run.json()
    }

    fn run(&mut self, line: &str) -> Value {
        self.run_in(&self.repo.store.clone(), line)
    }

    fn move_to(&self, branch: &str) {
        self.repo.git(&format!("reset --quiet --hard {branch}"));
    }

    /// Runs every command, and leaves searches, a pass and two comments half done.
    fn visit(&mut self) {
        for (branch, flag) in [("good", ""), ("bad", "--hand-out")] {
            self.move_to(branch);
            self.run("watch word --repo repo --out out");
            self.run(&format!("watch --work pass {flag}"));
        }
        let next = self.run("round plan --work pass --probes 3")["next"].clone();
        self.run(&format!("round probe {} --work pass", next[2]));
        self.run("publish out");
        assert_eq!([false, true].map(|pulls| self.github.own(pulls).len()), [1, 1]);
        self.repo.write("posts.json", json!(self.github.hub().threads).to_string());
        let number = self.github.open("", None);
        for (work, order) in [("of-check", "check word --target nvptx64"), ("of-search", "bisect word --good good")] {
            self.repo
                .write("event.json", self.github.comment(number, "write", &format!("/warpwatch {order}")).to_string());
            self.run(&format!("respond --event event.json --work {work}"));
        }
        self.run("respond --run --work of-check");
        self.run(&format!("bisect {SEARCH} --state state.json"));
        self.run(&format!("bisect {SEARCH} --state other.json --probe bad"));
        let id = self.run("build bad --repo repo")["id"].clone();
        self.repo.git("config user.name Sender");
        self.repo.git("config user.email sender@example.invalid");
        for line in [
            "check word --repo repo",
            &format!("patch generate {SEARCH}"),
            "patch list",
            "patch verify cure --repo repo",
            "patch port cure --repo repo --from bad --to bad --no-build",
            "patch port cure --repo repo --from bad --to good --no-build --out conflicting",
            "patch propose cure --repo repo --clone repo --branch mine",
            "report out --out pages",
            "restore",
            "init",
            "doctor",
            "completions bash",
            "store list",
            "store gc",
            &format!("store export {id} archive"),
            "store import archive",
        ] {
            self.run(line);
        }
        let crash = fs::read_to_string(fixture("reports/nvptx-infer-addrspace-constant-select/input.ll")).unwrap();
        self.repo.write("issue.md", format!("```llvm\n{crash}```\n`llc -mtriple=nvptx64 -mcpu=sm_70 a.ll`\n"));
        for line in
            ["import issue.md --out imported -t 22.1.8", "reduce imported -t 22.1.8", "bisect imported -t 21..22"]
        {
            self.run_in(&shared_store(), line);
        }
        self.read_help("");
    }

    /// Notes the flags of a command and of those under it, with the values that they list.
    fn read_help(&mut self, command: &str) {
        let help =
            Run::from(self.repo.program(&self.program).args(command.split_whitespace()).arg("-h").output().unwrap());
        let mut section = "";
        for line in help.stdout.lines() {
            let words = Vec::from_iter(line.split([' ', ',', '[', ']', '=']).filter(|word| !word.is_empty()));
            match (section, &words[..]) {
                _ if !line.starts_with(' ') => section = line,
                ("Commands:", [name, ..]) if *name != "help" => self.read_help(format!("{command} {name}").trim()),
                ("Options:", _) => {
                    let flags = words.iter().take_while(|word| word.starts_with('-'));
                    let values = words.iter().skip_while(|word| **word != "values:").skip(1);
                    self.interface
                        .extend(flags.chain(values).map(|word| format!("{command} takes {word}").trim().into()));
                }
                _ => {}
            }
        }
    }

    fn here(&self) -> String {
        self.repo.path("").display().to_string().trim_end_matches('/').into()
    }
}

/// Each value with its path, in which items are numbered or not.
fn leaves(value: &Value, is_numbered: bool) -> Vec<(String, Value)> {
    let children: Vec<(String, &Value)> = match value {
        Value::Object(fields) => fields.iter().map(|(name, value)| (format!(".{name}"), value)).collect(),
        Value::Array(items) => {
            let place = |index: usize| if is_numbered { format!("[{index}]") } else { "[]".into() };
            items.iter().enumerate().map(|(index, item)| (place(index), item)).collect()
        }
        _ => Vec::new(),
    };
    let under = |(step, child): &(String, &Value)| {
        Vec::from_iter(leaves(child, is_numbered).into_iter().map(|(path, leaf)| (format!("{step}{path}"), leaf)))
    };
    if children.is_empty() { vec![(String::new(), value.clone())] } else { children.iter().flat_map(under).collect() }
}

/// Copies the files under `from` that are text, with one string in place of another.
fn copy(from: &Path, to: &Path, edit: impl Fn(String) -> String) {
    for file in walkdir::WalkDir::new(from).into_iter().map(Result::unwrap).filter(|file| file.file_type().is_file()) {
        let copy: std::path::PathBuf = to.iter().chain(file.path().strip_prefix(from).unwrap()).collect();
        if let Ok(text) = fs::read_to_string(file.path()) {
            fs::create_dir_all(copy.parent().unwrap()).unwrap();
            fs::write(copy, edit(text)).unwrap();
        }
    }
}

#[test]
#[ignore = "WARPWATCH_RELEASED must name the program that commit 8c61216 builds"]
fn write_the_fixtures() {
    let mut scene = Scene::new(&std::env::var("WARPWATCH_RELEASED").unwrap());
    scene.visit();
    let (here, _) = (scene.here(), fs::remove_dir_all(fixture("released")));
    let toolchains = fs::read_dir(scene.repo.store.join("toolchains")).unwrap();
    toolchains.skip(1).for_each(|entry| fs::remove_dir_all(entry.unwrap().path()).unwrap());
    for name in STORED {
        copy(&scene.repo.path(name), &fixture("released/files").join(name), |text| text.replace(&here, HERE));
    }
    fs::remove_file(scene.repo.path("warpwatch.toml")).unwrap();
    scene.run("init");
    fs::copy(scene.repo.path("warpwatch.toml"), fixture("released/warpwatch.toml")).unwrap();
    fs::write(fixture("released/interface.txt"), String::from_iter(scene.interface.iter().map(|it| format!("{it}\n"))))
        .unwrap();
}

#[test]
fn every_released_flag_and_field_still_exists() {
    let mut scene = Scene::new(env!("CARGO_BIN_EXE_warpwatch"));
    scene.visit();
    let released = fs::read_to_string(fixture("released/interface.txt")).unwrap();
    // A list that was empty, or a value that was null, may now have fields.
    let has_fields = |line: &str| {
        scene.interface.iter().any(|it| it.strip_prefix(line).is_some_and(|it| it.starts_with(['.', '['])))
    };
    // A command's help leaves out the flags that it has no use for.
    let is_accepted = |line: &str| {
        line.contains(" takes -")
            && !scene.repo.run(&line.replace(" takes ", " ")).stderr.contains("unexpected argument")
    };
    assert!(!is_accepted("check takes --nothing"));
    let is_lost = |line: &&str| !scene.interface.contains(*line) && !has_fields(line) && !is_accepted(line);
    let lost = Vec::from_iter(released.lines().filter(is_lost));
    assert!(released.lines().count() > 500 && lost.is_empty(), "{lost:#?}");
}

#[test]
fn what_the_release_stored_opens_whole() {
    let mut scene = Scene::new(env!("CARGO_BIN_EXE_warpwatch"));
    let (here, culprit) = (scene.here(), scene.repo.git("rev-parse bad~3").trim().to_owned());
    copy(&fixture("released/files"), Path::new(&here), |text| text.replace(HERE, &here));
    let read = |name: &str| serde_json::from_slice::<Value>(&fs::read(Path::new(&here).join(name)).unwrap()).unwrap();

    // The toolchain's record is read, and then has to go, since the fixture has no program.
    let toolchain = fs::read_dir(scene.repo.store.join("toolchains")).unwrap().next().unwrap().unwrap();
    scene.run(&format!("store export {} archive", toolchain.file_name().display()));
    assert_eq!(scene.run("store import archive")["id"], toolchain.file_name().to_str().unwrap());
    fs::remove_dir_all(toolchain.path()).unwrap();

    let saved = ["store/watch/state.json", "state.json"].map(|name| (name, leaves(&read(name), true)));
    assert_eq!(each(&scene.run("watch word --repo repo --out new")["bisections"], "culprit"), [&culprit]);
    assert_eq!(scene.run(&format!("bisect {SEARCH} --state state.json --hand-out 1"))["culprit"], culprit);
    for (name, before) in saved {
        let after = leaves(&read(name), true);
        let lost = Vec::from_iter(before.iter().filter(|leaf| !after.contains(leaf)));
        assert!(lost.is_empty(), "{name}: {lost:#?}");
    }

    scene.github.hub().threads = serde_json::from_value(read("posts.json")).unwrap();
    for out in ["out", "new"] {
        assert_eq!(scene.run(&format!("publish {out}"))["changes"], json!([]));
    }
    scene.run("report out");
    assert!(fs::read_to_string(scene.repo.path("out/report.html")).unwrap().contains(&culprit));

    let probed = fs::read_dir(scene.repo.path("pass/probes")).unwrap().next().unwrap().unwrap().file_name();
    let next = scene.run("round plan --work pass --probes 9")["next"].clone();
    let next = Vec::from_iter(next.as_array().unwrap().iter().map(|commit| commit.as_str().unwrap()));
    assert!(!next.is_empty() && next.iter().all(|commit| !probed.to_str().unwrap().contains(commit)), "{next:?}");
    assert_eq!(each(&scene.run("watch --work pass")["bisections"], "culprit"), [&culprit]);

    scene.run("report of-check/reply.json");
    assert_eq!(each(&scene.run("respond --run --work of-check")["results"], "verdict"), ["bad"]);
    assert_eq!(scene.run("respond --run --work of-search")["culprit"], culprit);
    let result = &scene.run_in(&shared_store(), "check imported -t 22.1.8")["results"][0];
    assert_eq!((&result["verdict"], &result["known"]), (&json!("bad"), &json!("bad")));
    fs::copy(fixture("released/warpwatch.toml"), scene.repo.path("warpwatch.toml")).unwrap();
    assert_eq!(scene.run("doctor")["items"][0]["present"], true);
}
