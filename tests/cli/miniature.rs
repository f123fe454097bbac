//! A git repository of `tests/miniature`, which builds as LLVM does but in a second.

use std::ffi::OsString;
use std::ops::Deref;
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use serde_json::Value;

use crate::sandbox::{Sandbox, fixture, path_in, shared_store};

pub const SEMA: &str = "llvm/lib/Sema.cpp";

/// The host tools, fetched once into the shared store, so that an empty store finds them installed.
static PATH: LazyLock<OsString> = LazyLock::new(|| {
    let sandbox = Sandbox::new().env("WARPWATCH_ORIGINS", "debian");
    let compiler = path_in(&sandbox.json(0, "build 22.1.8")["bin"]);
    let repository = Miniature::inside(sandbox);
    // A tree that the store has not seen, so that whatever is missing is fetched.
    repository.commit(&[("llvm/unique.txt", &repository.path("").display().to_string())]);
    repository.build("HEAD");
    let tools = ["cmake", "ninja", "ccache-4.13"].map(|name| shared_store().join("tools").join(name).join("bin"));
    let inherited: Vec<PathBuf> = std::env::split_paths(&std::env::var_os("PATH").unwrap()).collect();
    std::env::join_paths([compiler].iter().chain(&tools).chain(&inherited)).unwrap()
});

pub struct Miniature {
    sandbox: Sandbox,
    pub first: String,
}

impl Deref for Miniature {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

pub fn host_sandbox() -> Sandbox {
    Sandbox::with_empty_store().env("PATH", &*PATH)
}

pub fn sema_saying(word: &str) -> String {
    format!("#include \"Core.h\"\n\nconst char *sema() {{ return \"{word}\"; }}\n")
}

/// It has the bug on two runs of three, which it counts in the sandbox's file `runs`.
pub fn flaky_sema(sandbox: &Sandbox) -> String {
    let count = format!("FILE *runs = fopen(\"{}\", \"a\");\n  fputc('.', runs);", sandbox.path("runs").display());
    format!(
        "#include <cstdio>\nconst char *sema() {{\n  {count}\n  return ftell(runs) % 3 ? \"sema-bug\" : \"sema-1\";\n}}\n"
    )
}

impl Miniature {
    pub fn new() -> Self {
        Self::inside(host_sandbox())
    }

    pub fn inside(sandbox: Sandbox) -> Self {
        assert!(
            Command::new("cp")
                .arg("-r")
                .arg(fixture("miniature"))
                .arg(sandbox.path("repo"))
                .status()
                .unwrap()
                .success()
        );
        sandbox.write("input.c", "");
        let mut repository = Self { sandbox, first: String::new() };
        repository.git("init --quiet --initial-branch=main");
        repository.first = repository.commit(&[]);
        repository
    }

    pub fn env(self, name: &'static str, value: &str) -> Self {
        Self { sandbox: self.sandbox.env(name, value), ..self }
    }

    /// A recipe named `word`, whose one case is bad when the compiler says `sema-bug`.
    pub fn add_recipe(&self) {
        self.write(
            "recipes/word/recipe.toml",
            r#"version = 1
            summary = "The wrong word"
            [target.nvptx64]
            [[case]]
            name = "sema"
            run = ["clang"]
            good = { result = "success", matching = ['sema-\d'] }
            bad = { result = "success", matching = ["sema-bug"] }"#,
        );
    }

    /// A patch that claims the `word` recipe's case. Each commit is a message and its files.
    pub fn add_patch(&self, name: &str, settings: &str, commits: &[(&str, &[(&str, &str)])]) {
        let folder = self.path(&format!("patches/{name}"));
        let _ = std::fs::remove_dir_all(&folder);
        let claims = "applies = [5, 6]\nrecipe = 'word'\nfixes = ['sema']\ntests = ['clang/test/Words']";
        self.write(&format!("patches/{name}/patch.toml"), format!("version = 1\nsummary = 'x'\n{claims}\n{settings}"));
        self.git("switch --quiet --detach");
        for (message, files) in commits {
            self.commit(files);
            self.git(&format!("commit --quiet --amend --cleanup=verbatim --message '{message}\n'"));
        }
        self.git(&format!("format-patch main --output-directory '{}'", folder.display()));
        self.git("switch --quiet main");
    }

    #[track_caller]
    pub fn git(&self, line: &str) -> String {
        let mut git = Command::new("git");
        git.current_dir(self.path("repo")).env("GIT_CONFIG_GLOBAL", "/dev/null");
        git.args(["-c", "user.name=test", "-c", "user.email=test@example.invalid"]);
        let output = git.args(shlex::split(line).unwrap()).output().unwrap();
        assert!(output.status.success(), "git {line}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    pub fn commit(&self, files: &[(&str, &str)]) -> String {
        for (name, content) in files {
            self.write(&format!("repo/{name}"), content);
        }
        self.git("add --all");
        self.git("commit --quiet --allow-empty --message 'Change something'");
        self.git("rev-parse HEAD").trim().to_owned()
    }

    pub fn sema(&self, word: &str) -> String {
        self.commit(&[(SEMA, &sema_saying(word))])
    }

    /// The diff that would make the compiler say this word.
    pub fn diff_to(&self, word: &str) -> String {
        self.write(&format!("repo/{SEMA}"), sema_saying(word));
        let diff = self.git("diff");
        self.git("checkout --quiet .");
        diff
    }

    #[track_caller]
    pub fn build(&self, revision: &str) -> Value {
        self.json(0, &format!("build git:{revision} --repo repo"))
    }
}

/// What a built compiler prints.
pub fn words(built: &Value) -> String {
    let output = Command::new(path_in(&built["bin"]).join("clang")).output().unwrap();
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}
