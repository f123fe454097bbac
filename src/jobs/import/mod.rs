//! From somebody's report to a recipe that has been run.

mod bundle;
pub mod command;
mod database;
mod draft;
mod explorer;
pub mod issue;
mod sdk;
pub mod symptom;
mod transcript;
mod trial;

use std::path::{Path, PathBuf};

use clap::Args;

use self::command::Command;
use self::trial::Import;
use super::Answer;
use crate::base::github::Client;
use crate::base::{Context, Result, bad_input, download, files, regex};
use crate::case::{Cell, Condition, Question, Verdict, loose};
use crate::lab::{Lab, Sources};

#[derive(Args)]
pub struct Request {
    /// A GitHub issue's URL or saved Markdown, a crash's .sh, a Compiler Explorer link or its JSON, or a compile_commands.json
    source: String,
    /// The new recipe's folder
    #[arg(long, value_name = "RECIPE_FOLDER")]
    out: PathBuf,
    /// Where to run it [default: the release that the report names, or as for `check`]
    #[arg(short, long, value_name = "TOOLCHAIN")]
    toolchain: Option<String>,
    /// Which of several sources to take
    #[arg(long, value_name = "NUMBER")]
    block: Option<usize>,
    /// Which of several command lines to take
    #[arg(long, value_name = "NUMBER")]
    command: Option<usize>,
    /// Which file of a compile_commands.json to take
    #[arg(long, value_name = "FILE")]
    entry: Option<PathBuf>,
    #[command(flatten)]
    sources: Sources,
    #[command(flatten)]
    question: Question,
}

#[derive(serde::Serialize)]
pub struct Imported {
    pub recipe: PathBuf,
    pub reproduces: bool,
    pub results: [Cell; 1],
    #[serde(skip)]
    pub out: PathBuf,
}

pub fn run(cx: &Context, request: &Request) -> Result<Answer> {
    let Request { question, out, .. } = request;
    if out.is_file() || !files::under(out)?.is_empty() {
        bad_input!("{} is there already; give --out a new folder", out.display());
    }
    let lab = &Lab::open(cx, &request.sources, &[])?;
    let choices = Choices {
        block: request.block,
        command: request.command,
        entry: request.entry.clone(),
        arch: question.targets.first().and_then(|target| target.arch.clone()),
        has_flags: !question.flags.is_empty(),
    };
    let mut report = read(cx, &request.source, &choices)?;
    for command in report.commands.iter_mut().filter(|_| !choices.has_flags) {
        sdk::choose_gpu(&mut command.flags, choices.arch.as_deref())?;
    }
    let cell = Import { lab, report: &report, question }.write(request.toolchain.as_deref(), out)?;
    let (recipe, reproduces) = (std::path::absolute(out)?, cell.seen.verdict == Verdict::Bad);
    Ok(Answer::Imported(Imported { recipe, reproduces, results: [cell], out: out.clone() }))
}

/// What any kind of source comes to.
#[derive(Default)]
pub struct Report {
    title: Option<String>,
    address: Option<String>,
    extension: String,
    source: Vec<u8>,
    /// Other files that it lists, by name.
    headers: Vec<(String, String)>,
    /// Those of them that its command includes.
    forced: Vec<String>,
    is_preprocessed: bool,
    /// Ways to compile it, the most portable first.
    commands: Vec<Command>,
    /// The output that it quotes, and its other words.
    said: String,
    prose: String,
    condition: Option<Condition>,
}

/// The user's answers to what a report leaves open. Numbers count from 1.
#[derive(Default)]
pub struct Choices {
    pub block: Option<usize>,
    pub command: Option<usize>,
    pub entry: Option<PathBuf>,
    pub arch: Option<String>,
    /// Whether the user's flags replace the report's.
    pub has_flags: bool,
}

fn read(cx: &Context, source: &str, choices: &Choices) -> Result<Report> {
    if source.starts_with("http://") || source.starts_with("https://") {
        return Ok(Report { address: Some(source.into()), ..fetch(cx, source, choices)? });
    }
    let (path, script) = (Path::new(source), Path::new(source).with_extension("sh"));
    if !path.is_file() {
        bad_input!("{source} is not a file or a URL; give a saved report, a crash's .sh, or a JSON file");
    }
    if path == script || (command::is_source(source) && script.is_file()) {
        return bundle::read(&script);
    }
    let text = loose::text(path, false)?;
    match (
        path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json")),
        text.trim_start().starts_with('['),
    ) {
        (true, true) => database::read(cx, path, &text, choices),
        (true, false) => explorer::read(&text, choices),
        _ if command::is_source(source) => {
            bad_input!("{source} is a source file with no .sh beside it; `check` takes it as it is")
        }
        _ if text.contains('\0') => bad_input!("{source} is not text; if it is an archive, unpack it and give its .sh"),
        _ => issue::read(&text, choices),
    }
}

fn fetch(cx: &Context, url: &str, choices: &Choices) -> Result<Report> {
    let parts = |pattern| regex(pattern).captures(url);
    if let Some(found) =
        parts(r"^https?://(?:www\.)?github\.com/([\w-]+/[\w.-]+)/(?:issues|pull)/(\d+)/?(?:\?.*|#issue-\d+)?$")
    {
        let Some(issue) = Client::new(true, None)?.find(&format!("/repos/{}/issues/{}", &found[1], &found[2]))? else {
            bad_input!("GitHub has no {url}; check it, or set GITHUB_TOKEN if it is private");
        };
        let report = issue::read(&issue["body"].as_str().unwrap_or_default().replace("\r\n", "\n"), choices)?;
        let title = issue["title"].as_str().unwrap_or_default();
        Ok(Report { title: Some(title.into()), prose: format!("{title}\n{}", report.prose), ..report })
    } else if let Some(found) = parts(r"^(https?://[^/]+)/z/(\w+)/?$") {
        let scratch = cx.store.scratch()?;
        let file = scratch.path().join("state.json");
        download(&format!("{}/api/shortlinkinfo/{}", &found[1], &found[2]), None, &file)?;
        explorer::read(&loose::text(&file, false)?, choices)
    } else {
        bad_input!(
            "{url} is neither a GitHub issue nor a short link of Compiler Explorer; save a comment as Markdown, and shorten a full link"
        );
    }
}

/// The only one, or the one that the user chose.
fn choose<T>(
    mut all: Vec<T>,
    chosen: Option<usize>,
    kind: &str,
    flag: &str,
    describe: impl Fn(&T) -> String,
) -> Result<T> {
    match chosen.or((all.len() == 1).then_some(1)) {
        Some(number) if (1..=all.len()).contains(&number) => Ok(all.swap_remove(number - 1)),
        _ => {
            let listed: String =
                all.iter().zip(1..).map(|(item, number)| format!("\n  {number}: {:.200}", describe(item))).collect();
            bad_input!("there are {} {kind}; choose with {flag} NUMBER:{listed}", all.len())
        }
    }
}
