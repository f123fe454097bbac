//! A stand-in for the Actions service. It runs the workflows that `init` wrote, each job in an empty folder
//! with an empty store, and plays the part of the checkout, artifact and cache actions.

mod expression;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use self::expression::{expand, holds, text};
use crate::github::{GitHub, NAME, WRITE_TOKEN};
use crate::sandbox::Sandbox;

pub struct Actions<'a> {
    sandbox: &'a Sandbox,
    github: &'a GitHub,
    folders: usize,
    /// By name, each with its ID.
    artifacts: BTreeMap<String, (usize, PathBuf)>,
    pub caches: Vec<(String, PathBuf)>,
    /// How many jobs of matrices are yet to lose their runner.
    pub to_lose: usize,
    /// Each job of the last run, with its result.
    pub jobs: Vec<(String, &'static str)>,
    pub log: String,
    pub summary: String,
}

struct Job {
    folder: PathBuf,
    path: String,
    may_save: bool,
}

pub fn yaml(path: &Path) -> serde_yaml_ng::Value {
    serde_yaml_ng::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

fn entries(map: &Value) -> impl Iterator<Item = (&String, &Value)> {
    map.as_object().into_iter().flatten()
}

fn expanded(map: &Value, context: &Value) -> Value {
    entries(map).map(|(name, value)| (name.clone(), expand(value, context))).collect()
}

fn copy(from: &Path, to: &Path) {
    std::fs::create_dir_all(to).unwrap();
    assert!(Command::new("cp").arg("-a").arg(from.join(".")).arg(to).status().unwrap().success());
}

impl<'a> Actions<'a> {
    pub fn new(sandbox: &'a Sandbox, github: &'a GitHub) -> Self {
        // Building the program again would take minutes.
        let install = format!("mkdir -p \"$8/bin\" && ln -s '{}' \"$8/bin/$9\"", env!("CARGO_BIN_EXE_warpwatch"));
        sandbox.script("runner/cargo", &format!("echo cargo \"$@\" && {install}"));
        let (artifacts, caches, jobs, log, summary) = Default::default();
        Self { sandbox, github, folders: 0, artifacts, caches, to_lose: 0, jobs, log, summary }
    }

    pub fn run(&mut self, workflow: &str, event_name: &str, event: &Value) {
        (self.artifacts, self.jobs, self.log, self.summary) = Default::default();
        self.sandbox.write("runner/event.json", event.to_string());
        let github = json!({ "event_name": event_name, "event": event, "run_id": self.folders, "run_attempt": 1 });
        let context = json!({ "github": github, "runner": { "arch": "X64" }, "secrets": {}, "vars": {} });
        self.workflow(&format!(".github/workflows/warpwatch-{workflow}.yml"), context);
    }

    pub fn artifact(&self, name: &str) -> &Path {
        &self.artifacts[name].1
    }

    fn workflow(&mut self, path: &str, mut context: Value) -> bool {
        let (workflow, mut done) = (yaml(&self.sandbox.path(path)), json!({}));
        for (name, job) in workflow["jobs"].as_mapping().unwrap() {
            let (name, job) = (name.as_str().unwrap(), json!(job));
            let needs = job["needs"].as_array().cloned().unwrap_or(Vec::from_iter(job.get("needs").cloned()));
            context["needs"] = needs.iter().map(|need| (text(need), done[text(need)].clone())).collect();
            let succeeded = entries(&context["needs"]).all(|(_, need)| need["result"] == "success");
            done[name] = if !holds(&job["if"], succeeded, &context) {
                json!({ "result": "skipped" })
            } else if let Some(called) = job["uses"].as_str() {
                let mut inner = context.clone();
                inner["inputs"] = expanded(&job["with"], &context);
                json!({ "result": if self.workflow(called, inner) { "success" } else { "failure" } })
            } else {
                let matrix = expanded(&job["strategy"]["matrix"], &context);
                let each = entries(&matrix)
                    .flat_map(|(key, all)| all.as_array().unwrap().iter().map(move |it| json!({ key: it })));
                let each = if job["strategy"].is_null() { vec![Value::Null] } else { each.collect() };
                let mut results = each
                    .into_iter()
                    .map(|matrix| self.job(name, &job, &json!(workflow["env"]), matrix, context.clone()));
                results.by_ref().last().expect("a matrix may not be empty")
            };
        }
        entries(&done).all(|(_, job)| job["result"] != "failure")
    }

    fn job(&mut self, name: &str, job: &Value, env: &Value, matrix: Value, mut context: Value) -> Value {
        if !matrix.is_null() && self.to_lose > 0 {
            self.to_lose -= 1;
            self.jobs.push((name.into(), "lost"));
            return json!({ "result": "failure" });
        }
        let writes = entries(&job["permissions"]).any(|(_, level)| level == "write");
        (context["matrix"], context["env"]) = (matrix, env.clone());
        context["github"]["token"] = json!(if writes { WRITE_TOKEN } else { "token-that-reads" });
        let path = self.sandbox.path("runner").display().to_string();
        let mut state = Job { folder: self.new_folder(), path, may_save: job["cache-mode"] == "write" };
        let result = if self.steps(&job["steps"], &mut state, &mut context) { "success" } else { "failure" };
        let is_trusted = writes
            || job.to_string().contains("secrets.")
            || (state.may_save && context["github"]["event_name"] == "issue_comment");
        let has_compiler =
            ["toolchains", "releases"].iter().any(|kind| state.folder.join("warpwatch-store").join(kind).exists());
        assert!(!(is_trusted && has_compiler) && job["timeout-minutes"].is_number(), "{name}");
        self.jobs.push((name.into(), result));
        json!({ "result": result, "outputs": expanded(&job["outputs"], &context) })
    }

    fn steps(&mut self, steps: &Value, job: &mut Job, context: &mut Value) -> bool {
        let mut succeeded = true;
        context["steps"] = json!({});
        for step in steps.as_array().unwrap() {
            if holds(&step["if"], succeeded, context) {
                let outputs = match step["uses"].as_str() {
                    Some(action) => self.action(action, &expanded(&step["with"], context), job, context),
                    None => self.shell(step, job, context),
                };
                succeeded &= outputs.is_some();
                context["steps"][text(&step["id"])] = json!({ "outputs": outputs });
            }
        }
        succeeded
    }

    /// Gives the outputs, unless it fails.
    fn shell(&mut self, step: &Value, job: &mut Job, context: &Value) -> Option<Value> {
        let (script, files) = (text(&step["run"]), self.new_folder());
        assert!(!script.contains("${{"), "{script}");
        let mut bash = self.sandbox.program("bash");
        bash.args(["--noprofile", "--norc", "-eo", "pipefail", "-c", &format!("PATH=$ADDED_PATH:$PATH\n{script}")]);
        bash.current_dir(&job.folder)
            .env("ADDED_PATH", &job.path)
            .env("GITHUB_EVENT_PATH", self.sandbox.path("runner/event.json"));
        bash.env("GITHUB_ACTIONS", "true").env("GITHUB_API_URL", &self.github.url).env("GITHUB_REPOSITORY", NAME);
        bash.envs(["GITHUB_OUTPUT", "GITHUB_PATH", "GITHUB_STEP_SUMMARY"].map(|name| (name, files.join(name))));
        bash.envs(
            entries(&context["env"])
                .chain(entries(&step["env"]))
                .map(|(name, value)| (name, text(&expand(value, context)))),
        );
        let output = bash.output().unwrap();
        self.log += &format!(
            "$ {script}\n{}{}",
            String::from_utf8_lossy(&output.stderr),
            String::from_utf8_lossy(&output.stdout)
        );
        let read = |name| std::fs::read_to_string(files.join(name)).unwrap_or_default();
        job.path = read("GITHUB_PATH").replace('\n', ":") + &job.path;
        self.summary += &read("GITHUB_STEP_SUMMARY");
        output
            .status
            .success()
            .then(|| read("GITHUB_OUTPUT").lines().map(|line| line.split_once('=').unwrap()).collect())
    }

    fn action(&mut self, action: &str, with: &Value, job: &mut Job, context: &Value) -> Option<Value> {
        let path = job.folder.join(text(&with["path"]));
        match action.split_once('@').filter(|(_, pin)| pin.len() == 40).map(|(name, _)| name) {
            None => {
                let (action, mut inner) = (json!(yaml(&job.folder.join(action).join("action.yml"))), context.clone());
                let inputs = entries(&action["inputs"])
                    .map(|(name, input)| (name.clone(), with.get(name).unwrap_or(&input["default"]).clone()));
                inner["inputs"] = inputs.collect();
                self.steps(&action["runs"]["steps"], job, &mut inner).then_some(())?;
                return Some(
                    entries(&action["outputs"])
                        .map(|(name, output)| (name.clone(), expand(&output["value"], &inner)))
                        .collect(),
                );
            }
            Some("actions/checkout") => {
                std::fs::copy(self.sandbox.path("warpwatch.toml"), path.join("warpwatch.toml")).unwrap();
                let folders = text(&with["sparse-checkout"]);
                folders
                    .lines()
                    .filter(|it| self.sandbox.path(it).exists())
                    .for_each(|it| copy(&self.sandbox.path(it), &path.join(it)));
            }
            Some("actions/upload-artifact") if path.exists() => {
                let saved = self.new_folder();
                copy(&path, &saved);
                let replaced = self.artifacts.insert(text(&with["name"]), (self.folders, saved));
                return (replaced.is_none() || with["overwrite"] == true)
                    .then(|| json!({ "artifact-id": self.folders.to_string() }));
            }
            Some("actions/download-artifact") => {
                let start = with["pattern"].as_str().map(|pattern| pattern.strip_suffix('*').unwrap());
                let wanted = Vec::from_iter(self.artifacts.iter().filter(|(name, (id, _))| {
                    with["name"] == **name
                        || with["artifact-ids"].as_str() == Some(&id.to_string())
                        || start.is_some_and(|it| name.starts_with(it))
                }));
                wanted.iter().for_each(|(_, (_, saved))| copy(saved, &path));
                (start.is_some() || !wanted.is_empty()).then_some(())?;
            }
            Some("actions/cache/save") if path.exists() => {
                assert!(job.may_save);
                let saved = self.new_folder();
                copy(&path, &saved);
                self.caches.push((text(&with["key"]), saved));
            }
            Some("actions/cache/restore") => {
                let fits = |key: &String| {
                    with["key"] == **key || with["restore-keys"].as_str().is_some_and(|it| key.starts_with(it))
                };
                let found = self.caches.iter().rfind(|(key, _)| fits(key)).inspect(|(_, saved)| copy(saved, &path));
                return Some(json!({ "cache-hit": found.map(|(key, _)| (with["key"] == **key).to_string()) }));
            }
            Some("actions/upload-artifact" | "actions/cache/save") => {}
            Some(other) => panic!("{other} is not played"),
        }
        Some(json!({}))
    }

    fn new_folder(&mut self) -> PathBuf {
        self.folders += 1;
        let folder = self.sandbox.path(&format!("runner/{}", self.folders));
        std::fs::create_dir_all(&folder).unwrap();
        folder
    }
}
