//! A stand-in for GitHub on loopback: one repository, with its issues, pull requests and comments.

mod objects;
mod schema;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};
use tiny_http::{Header, Request, Response, Server};

use self::schema::Operation;
use crate::sandbox::{Run, Sandbox};

pub const NAME: &str = "team/llvm";
pub const BOT: &str = "github-actions[bot]";
pub const WRITE_TOKEN: &str = "ghs_that-writes";
pub const COMMENTED_AT: &str = "2026-02-02T00:00:00Z";
/// Whatever is asked for, so that every list has pages.
const PAGE: usize = 2;

pub enum Fault {
    /// The request has no effect.
    Refuse(u16, Vec<(&'static str, String)>),
    /// It has its effect, and the reply is a 500.
    Lose,
    /// It has its effect, and no reply comes.
    Stall,
}

#[derive(Default)]
pub struct Hub {
    repository: PathBuf,
    /// Issues and pull requests, by their number less one.
    pub threads: Vec<Value>,
    /// Each with its thread's number.
    pub comments: Vec<(u64, Value)>,
    /// The operations that changed something, in order.
    pub writes: Vec<&'static str>,
    /// The text of each post and edit, in order.
    pub bodies: Vec<String>,
    /// Each strikes once, at the next request of an operation; or, with no name, at a count of writes.
    pub faults: Vec<(Result<&'static str, usize>, Fault)>,
    pub stalled: Vec<Request>,
    /// The files of the one gist.
    pub gist: Option<Value>,
    pub author: Option<&'static str>,
    violations: Vec<String>,
}

pub struct GitHub {
    hub: Arc<Mutex<Hub>>,
    server: Arc<Server>,
    pub url: String,
    pub clone_url: String,
}

impl GitHub {
    /// Serves the sandbox's `repo`, and sets the bot up to watch it and post there.
    pub fn start(sandbox: &Sandbox, settings: &str) -> Self {
        let (server, repository) = (Arc::new(Server::http("127.0.0.1:0").unwrap()), sandbox.path("repo"));
        objects::git(&repository, &["config", "uploadpack.allowFilter", "true"], "").unwrap();
        let (url, clone_url) = (format!("http://{}", server.server_addr()), format!("file://{}", repository.display()));
        sandbox.write(
            "warpwatch.toml",
            format!("version = 1\n[bot]\nwatch = '{clone_url}'\npost-to = 'self'\n{settings}"),
        );
        let hub = Arc::new(Mutex::new(Hub { repository, ..Hub::default() }));
        let (shared, listener, base) = (Arc::clone(&hub), Arc::clone(&server), url.clone());
        std::thread::spawn(move || {
            listener.incoming_requests().for_each(|request| shared.lock().unwrap().serve(request, &base))
        });
        Self { hub, server, url, clone_url }
    }

    pub fn hub(&self) -> MutexGuard<'_, Hub> {
        self.hub.lock().unwrap()
    }

    /// With a token that writes.
    pub fn command(&self, sandbox: &Sandbox, line: &str) -> Command {
        let mut command = sandbox.command(line);
        command.env("GITHUB_API_URL", &self.url).env("GITHUB_REPOSITORY", NAME).env("GITHUB_TOKEN", WRITE_TOKEN);
        command
    }

    #[track_caller]
    pub fn run(&self, sandbox: &Sandbox, code: i32, line: &str) -> Run {
        let run = Run::from(self.command(sandbox, line).output().unwrap());
        assert_eq!(run.code, code, "{line}\n{}\n{}\n{:?}", run.stderr, run.stdout, self.hub().violations);
        assert!(!run.stdout.contains(WRITE_TOKEN) && !run.stderr.contains(WRITE_TOKEN));
        run
    }

    /// Those since this was last asked.
    pub fn writes(&self) -> Vec<&'static str> {
        std::mem::take(&mut self.hub().writes)
    }

    /// The bot's issues, or its pull requests.
    pub fn own(&self, pulls: bool) -> Vec<Value> {
        let is_wanted = |thread: &&Value| thread["user"]["login"] == BOT && thread["head"].is_object() == pulls;
        self.hub().threads.iter().filter(is_wanted).cloned().collect()
    }

    pub fn replies(&self) -> Vec<String> {
        let hub = self.hub();
        let own = hub.comments.iter().filter(|(_, comment)| comment["user"]["login"] == BOT);
        own.map(|(_, comment)| comment["body"].as_str().unwrap().to_owned()).collect()
    }

    /// Opens a person's issue or, with its base and head, a pull request.
    pub fn open(&self, body: &str, commits: Option<[&str; 2]>) -> u64 {
        let mut thread = json!({ "title": "A thread", "body": body });
        if let Some([base, head]) = commits {
            thread["base"] = json!({ "sha": base, "repo": { "clone_url": self.clone_url } });
            thread["head"] = json!({ "sha": head, "repo": { "pushed_at": "2026-01-01T00:00:00Z" } });
        }
        self.hub().add(thread, "stranger")["number"].as_u64().unwrap()
    }

    /// Adds a comment, and gives its event. The login is also the author's permission.
    pub fn comment(&self, number: u64, login: &str, body: &str) -> Value {
        let mut hub = self.hub();
        let mut comment = hub.add_comment(number, login, &json!(body));
        comment["author_association"] = json!(if login == "stranger" { "NONE" } else { "COLLABORATOR" });
        let issue = as_issue(&hub.threads[number as usize - 1]);
        json!({ "action": "created", "comment": comment, "issue": issue, "repository": { "full_name": NAME } })
    }
}

impl Drop for GitHub {
    fn drop(&mut self) {
        self.server.unblock();
        if !std::thread::panicking() {
            assert_eq!(self.hub().violations, [""; 0]);
        }
    }
}

impl Hub {
    fn serve(&mut self, mut request: Request, base: &str) {
        let (method, url) = (request.method().to_string(), request.url().to_owned());
        let (path, query) = url.split_once('?').unwrap_or((&url, ""));
        let query = BTreeMap::from_iter(query.split('&').filter_map(|pair| pair.split_once('=')));
        let body: Value = serde_json::from_reader(request.as_reader()).unwrap_or_default();
        let may_write = request.headers().iter().any(|header| header.value == format!("Bearer {WRITE_TOKEN}").as_str());
        let Some(operation) = Operation::find(&method, path) else {
            return self.violations.push(format!("{method} {url} is no operation"));
        };
        self.violations
            .extend(operation.check_request(&query, &body).err().map(|error| format!("{method} {url}: {error}")));
        let count = (method != "GET").then_some(self.writes.len());
        let strikes = |(when, _): &(Result<&str, usize>, Fault)| {
            *when == Ok(operation.id) || when.err().is_some_and(|it| Some(it) == count)
        };
        let fault = self.faults.iter().position(strikes).map(|index| self.faults.remove(index).1);
        if let Some(Fault::Refuse(status, headers)) = &fault {
            return respond(request, *status, &json!({ "message": "Refused" }), headers);
        }
        if method != "GET" && !may_write {
            return respond(request, 403, &json!({ "message": "Resource not accessible by integration" }), &[]);
        }
        self.writes.extend((method != "GET").then_some(operation.id));
        let refusal = (if method == "GET" { 404 } else { 422 }, json!({ "message": "Refused" }));
        let ((status, mut reply), mut headers) = (self.answer(&operation, &query, body).unwrap_or(refusal), Vec::new());
        if let Value::Array(all) = &mut reply {
            let page = query.get("page").map_or(1, |page| page.parse().unwrap());
            let others: String =
                query.iter().filter(|(name, _)| **name != "page").map(|(name, it)| format!("&{name}={it}")).collect();
            let link = |page: usize, kind: &str| format!("<{base}{path}?page={page}{others}>; rel=\"{kind}\"");
            headers.extend(
                (all.len() > page * PAGE)
                    .then(|| ("link", format!("{}, {}", link(1, "first"), link(page + 1, "next")))),
            );
            *all = all.drain(..).skip((page - 1) * PAGE).take(PAGE).collect();
        }
        match (operation.reply(status, reply), fault) {
            (Err(error), _) => self.violations.push(format!("the reply to {method} {url}: {error}")),
            (_, Some(Fault::Stall)) => self.stalled.push(request),
            (_, Some(_)) => respond(request, 500, &Value::Null, &[]),
            (Ok(reply), None) => respond(request, status, &reply, &headers),
        }
    }

    /// `None` is what GitHub refuses.
    fn answer(&mut self, operation: &Operation, query: &BTreeMap<&str, &str>, body: Value) -> Option<(u16, Value)> {
        let parameter = |name: &str| operation.parameters.get(name).map(String::as_str);
        let number = ["issue_number", "pull_number", "comment_id"]
            .into_iter()
            .find_map(parameter)
            .map(|it| it.parse::<usize>().unwrap());
        self.bodies.extend(body["body"].as_str().map(String::from));
        if body["body"].as_str().is_some_and(|text| text.chars().count() > 65_536) {
            return None;
        }
        let author = self.author.unwrap_or(BOT);
        let listed =
            self.threads.iter().filter(|thread| query.get("state") == Some(&"all") || thread["state"] == "open");
        Some(match operation.id {
            "users/get-authenticated" => (403, json!({ "message": "Resource not accessible by integration" })),
            "repos/get" if parameter("repo") == Some("former-name") => {
                (200, json!({ "full_name": "llvm/llvm-project" }))
            }
            "gists/get" => (200, json!({ "files": self.gist.take()? })),
            _ if format!("{}/{}", parameter("owner")?, parameter("repo")?) != NAME => return None,
            "repos/get" => (200, json!({ "full_name": NAME })),
            "repos/get-collaborator-permission-level" => {
                (200, json!({ "permission": parameter("username").filter(|login| *login != "stranger")? }))
            }
            "reactions/create-for-issue-comment" => (201, body),
            "issues/list-for-repo" => (200, listed.map(as_issue).collect()),
            "pulls/list" => (200, listed.filter(|thread| thread["head"].is_object()).cloned().collect()),
            "issues/get" => (200, as_issue(self.threads.get(number? - 1)?)),
            "pulls/get" => (200, self.threads.get(number? - 1)?.clone()),
            "issues/create" => (201, self.add(body, author)),
            "pulls/create" => {
                let mut pull = body;
                for side in ["base", "head"] {
                    let sha = objects::git(&self.repository, &["rev-parse", "--verify", pull[side].as_str()?], "")?;
                    pull[side] = json!({ "ref": pull[side], "sha": sha.trim() });
                }
                (201, self.add(pull, author))
            }
            "issues/update" | "pulls/update" => {
                let thread = self.threads.get_mut(number? - 1)?;
                thread.as_object_mut()?.extend(body.as_object()?.clone());
                (200, thread.clone())
            }
            "issues/list-comments" => (
                200,
                self.comments.iter().filter(|(on, _)| Some(*on as usize) == number).map(|(_, it)| it.clone()).collect(),
            ),
            "issues/create-comment" => (201, self.add_comment(number? as u64, author, &body["body"])),
            "issues/update-comment" => {
                let (_, comment) = self.comments.get_mut(number? - 1)?;
                comment["body"] = body["body"].clone();
                (200, comment.clone())
            }
            _ => objects::answer(&self.repository, operation, &body)?,
        })
    }

    fn add(&mut self, mut thread: Value, login: &str) -> Value {
        (thread["number"], thread["state"], thread["user"]) =
            (json!(self.threads.len() + 1), json!("open"), user(login));
        self.threads.push(thread.clone());
        thread
    }

    fn add_comment(&mut self, number: u64, login: &str, body: &Value) -> Value {
        let comment = json!({ "id": self.comments.len() + 1, "body": body, "user": user(login), "created_at": COMMENTED_AT, "updated_at": COMMENTED_AT });
        self.comments.push((number, comment.clone()));
        comment
    }
}

fn user(login: &str) -> Value {
    json!({ "login": login, "type": if login.ends_with("[bot]") { "Bot" } else { "User" } })
}

fn as_issue(thread: &Value) -> Value {
    let mut issue = thread.as_object().unwrap().clone();
    issue.remove("base");
    if issue.remove("head").is_some() {
        issue.insert("pull_request".into(), json!({}));
    }
    issue.into()
}

fn respond(request: Request, status: u16, body: &Value, headers: &[(&str, String)]) {
    let response = Response::from_string(body.to_string()).with_status_code(status);
    let headers = headers.iter().map(|(name, value)| Header::from_bytes(*name, value.as_str()).unwrap());
    // The client may have been killed.
    let _ = request.respond(headers.fold(response, Response::with_header));
}
