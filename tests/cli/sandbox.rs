//! A working folder and a store to run the program in.

use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

/// Nothing listens here.
pub const CLOSED_PORT: &str = "http://127.0.0.1:1";

pub struct Sandbox {
    folder: TempDir,
    pub store: PathBuf,
    variables: Vec<(&'static str, OsString)>,
}

pub struct Run {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

/// Fetched compilers are kept from test to test and from run to run.
pub fn shared_store() -> PathBuf {
    std::env::var_os("WARPWATCH_HOME").map_or_else(|| Path::new(env!("CARGO_TARGET_TMPDIR")).join("store"), Into::into)
}

pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(name)
}

impl Sandbox {
    pub fn new() -> Self {
        let folder = tempfile::Builder::new().prefix("warp wätch ").tempdir().unwrap();
        Self { folder, store: shared_store(), variables: Vec::new() }
    }

    pub fn with_empty_store() -> Self {
        let sandbox = Self::new();
        Self { store: sandbox.path("store"), ..sandbox }
    }

    /// With an empty store in which lit can run: it takes no path that has a space.
    pub fn without_spaces(self) -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { store: folder.path().join("store"), folder, ..self }
    }

    pub fn env(mut self, name: &'static str, value: impl Into<OsString>) -> Self {
        self.variables.push((name, value.into()));
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn script(&self, name: &str, body: &str) {
        self.write(name, format!("#!/bin/sh\n{body}\n"));
        fs::set_permissions(self.path(name), PermissionsExt::from_mode(0o755)).unwrap();
    }

    /// The line is split as a shell would split it.
    pub fn command(&self, line: &str) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_warpwatch"));
        command.args(shlex::split(line).unwrap());
        command
    }

    pub fn program(&self, name: &str) -> Command {
        let mut command = Command::new(name);
        command.current_dir(self.folder.path());
        // The tests may themselves run in Actions.
        let of_actions = std::env::vars().map(|(name, _)| name).filter(|name| name.starts_with("GITHUB_"));
        for name in of_actions.chain(["CXX", "GH_TOKEN", "WARPWATCH_CONFIG"].map(String::from)) {
            command.env_remove(name);
        }
        command.env("WARPWATCH_HOME", &self.store);
        command.envs(
            ["GITHUB_API_URL", "GITHUB_SERVER_URL", "WARPWATCH_EXPLORER_URL", "WARPWATCH_NIGHTLIES_URL"]
                .map(|name| (name, CLOSED_PORT)),
        );
        command.env("WARPWATCH_ORIGINS", "conda-forge,debian").envs(self.variables.iter().cloned());
        command
    }

    pub fn run(&self, line: &str) -> Run {
        self.command(line).output().unwrap().into()
    }

    /// Runs with `--json`, and expects this exit code.
    #[track_caller]
    pub fn json(&self, code: i32, line: &str) -> Value {
        let run = self.run(&format!("--json {line}"));
        assert_eq!(run.code, code, "{line}\n{}\n{}", run.stderr, run.stdout);
        run.json()
    }

    /// Expects one message, which holds the cause.
    #[track_caller]
    pub fn fails(&self, code: i32, line: &str, cause: &str) {
        let run = self.run(line);
        assert_eq!((run.code, &*run.stdout), (code, ""), "{line}\n{}", run.stderr);
        let messages: Vec<_> = run.stderr.lines().filter(|line| line.starts_with("error: ")).collect();
        assert!(matches!(messages[..], [message] if message.contains(cause)), "{line}\n{}", run.stderr);
    }
}

impl From<Output> for Run {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code().unwrap_or(-1), stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}

impl Run {
    #[track_caller]
    pub fn json(&self) -> Value {
        let document: Value = serde_json::from_str(&self.stdout).expect(&self.stderr);
        assert_eq!(document["schema"], 1);
        document
    }
}

/// One text field of each item of a list.
#[track_caller]
pub fn each<'a>(list: &'a Value, field: &str) -> Vec<&'a str> {
    list.as_array().unwrap().iter().map(|item| item[field].as_str().unwrap_or("null")).collect()
}

pub fn path_in(value: &Value) -> PathBuf {
    value.as_str().unwrap().into()
}

#[track_caller]
pub fn eventually(what: &str, happened: impl Fn() -> bool) {
    for _ in 0..6000 {
        if happened() {
            return;
        }
        std::thread::sleep(std::time::Duration::from_millis(50));
    }
    panic!("gave up waiting until {what}");
}
