//! `respond`: three steps, so that the one which builds needs no write token.

use std::path::PathBuf;

use clap::Args;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::command::{Order, USAGE, Verb};
use super::comment::Comment;
use super::thread::{Event, Thread};
use super::{Place, publish};
use crate::base::github::Client;
use crate::base::{Context, Error, PATCHES, Result, actions, bad_input, files, note, process};
use crate::jobs::rounds::{self, Work, WorkFolder};
use crate::jobs::{self, Answer};
use crate::report::document::Document;
use crate::report::{Output, WRITER, reply, with_schema};

const VERSION: u32 = 2;
const REQUEST: &str = "request.json";
const REPLY: &str = "reply.json";
const EARLY_REPLY: &str = "early-reply.json";
const RECIPE: &str = "report";
const SEARCH: &str = "comment";

#[derive(Args)]
pub struct Request {
    /// The second step: do what the comment asked, with no token
    #[arg(long, conflicts_with_all = ["post", "dry_run"])]
    pub run: bool,
    /// The third step: put the result in the reply
    #[arg(long)]
    pub post: bool,
    /// With either of those, before any round: only look for a revert that cures the bad end, or post that
    #[arg(long)]
    pub early: bool,
    /// GitHub's issue_comment event
    #[arg(long, value_name = "FILE", env = "GITHUB_EVENT_PATH")]
    pub event: Option<PathBuf>,
    #[command(flatten)]
    pub work: WorkFolder,
    /// Print what would be posted, and post nothing
    #[arg(long)]
    pub dry_run: bool,
}

/// What `--run` is to do. The folder's search, if it has one, replaces the job's own.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Accepted {
    Typed {
        version: u32,
        job: Box<jobs::Request>,
    },
    /// Version 1: the words after `warpwatch`, less those of the folder's search.
    Words {
        words: Vec<String>,
    },
}

pub fn run(cx: &Context, request: &Request) -> Result<Output> {
    let (bot, folder) = (&cx.config.bot, &request.work.folder);
    if request.run {
        process::refuse_write_tokens("--run")?;
        return if request.early { revert_first(cx, Work(folder)) } else { obey(cx, Work(folder)) };
    }
    let Some(path) = &request.event else {
        bad_input!("nothing names the comment; give --event, or set GITHUB_EVENT_PATH")
    };
    let event = Event::read(path)?;
    let comment = match event.command() {
        Ok(comment) => comment,
        Err(why) => return Ok(ignored(why)),
    };
    let client = Client::new(request.dry_run, bot.login.as_deref())?;
    let place = Place::new(&client, "post-to", bot.post_to.as_deref())?;
    let (thread, mut accepted) = (Thread::new(&place, &event)?, false);
    if request.post {
        let result = |name: &str| Document::read(&folder.join(name)).map(|document| reply::result(&document));
        let text = if request.early {
            result(EARLY_REPLY)? + reply::GOES_ON
        } else {
            let last = result(REPLY).inspect_err(|error| note!("{error}"));
            last.or_else(|_| result(EARLY_REPLY).map(|text| text + reply::CUT_SHORT)).unwrap_or(reply::NO_RESULT.into())
        };
        thread.reply(&text, false)?;
    } else if thread.author_may_command(bot)? {
        thread.react()?;
        let text = match accept(cx, &thread, comment, Work(folder)) {
            Ok(true) => reply::WORKING.into(),
            Ok(false) => reply::usage(USAGE, None),
            Err(Error::Input(mistake)) => reply::usage(USAGE, Some(&mistake)),
            Err(error) => return Err(error),
        };
        thread.reply(&text, true)?;
        accepted = text == reply::WORKING;
        actions::set_output("accepted", accepted && !request.dry_run)?;
        actions::set_output("searches", accepted && !request.dry_run && Work(folder).tickets()?.len() == 1)?;
    } else {
        return Ok(ignored("its author may not command the bot"));
    }
    let mut output = publish::changes(client, request.dry_run);
    output.json["accepted"] = json!(accepted);
    Ok(output)
}

fn ignored(why: &str) -> Output {
    Output::new(format!("Ignored: {why}.\n"), json!({ "accepted": false, "ignored": why }))
}

/// Leaves the request in the folder, unless it is for help. What is wrong with it is found before a runner is spent.
fn accept(cx: &Context, thread: &Thread, comment: Comment, work: Work) -> Result<bool> {
    [REQUEST, REPLY, EARLY_REPLY].iter().try_for_each(|name| files::remove_if_present(&work.0.join(name)))?;
    work.remove_searches()?;
    let order = Order::parse(comment)?;
    if order.verb == Verb::Help {
        return Ok(false);
    } else if order.verb == Verb::Triage {
        let job = Box::new(order.triage(thread.report()?, &work.0.join(RECIPE)));
        actions::set_output("reduces", true)?;
        return files::write_json(&work.0.join(REQUEST), &Accepted::Typed { version: VERSION, job }).map(|()| true);
    }
    let scope = order.needs_scope().then(|| thread.scope(&cx.config.bot, order.head.as_deref())).transpose()?;
    let patches = PATCHES.entries(cx)?;
    let mut job = Box::new(order.request(scope, work.0, |name| patches.contains_key(name))?);
    let cases = match &mut *job {
        jobs::Request::Check(check) => check.question.cases(cx, &check.subjects)?,
        other => other.search().map_or(Ok(Vec::new()), |search| search.cases(cx))?,
    };
    if cases.iter().any(|case| case.is_lit_test) {
        bad_input!("a lit test runs shell commands, so a comment cannot name one");
    }
    match job.search().filter(|search| search.sources.repo.is_some()) {
        Some(search) if cases.len() == 1 => work.write(SEARCH, search)?,
        // Of several cases, only builds can tell which to search, so one runner does it all.
        Some(search) => search.search.state = Some(work.state(SEARCH)),
        None => {}
    }
    files::write_json(&work.0.join(REQUEST), &Accepted::Typed { version: VERSION, job }).map(|()| true)
}

fn revert_first(cx: &Context, work: Work) -> Result<Output> {
    let found = rounds::revert_first(cx, work)?;
    actions::set_output("proved", found.is_some())?;
    let Some(answer) = found.map(Answer::OverCommits) else {
        return Ok(Output::new("No revert is proved.\n".into(), json!({ "proof": null })));
    };
    files::write_json(&work.0.join(EARLY_REPLY), &with_schema(json!(Document::of(&answer))))?;
    Ok(Output::of(&answer))
}

fn obey(cx: &Context, work: Work) -> Result<Output> {
    let ticket = work.tickets()?.pop();
    let mut job = match files::read_versioned(&work.0.join(REQUEST), VERSION)? {
        None => bad_input!("{} holds no request; run `warpwatch respond` first", work.0.display()),
        Some(Accepted::Typed { job, .. }) => *job,
        Some(Accepted::Words { mut words }) => {
            words.extend(ticket.iter().map(|(_, search)| search.subject.clone()));
            jobs::Request::of_words(&words)?
        }
    };
    if let (Some(search), Some((id, ticket))) = (job.search(), ticket) {
        *search = work.resuming(&id, ticket)?;
    }
    // An earlier run of the job has left its recipe.
    if matches!(job, jobs::Request::Triage(_)) && work.0.join(RECIPE).exists() {
        fs_err::remove_dir_all(work.0.join(RECIPE))?;
    }
    let result = jobs::run(cx, &job, &WRITER);
    let failed = |error: &Error| Document { error: Some(error.to_string()), ..Document::default() };
    let document = result.as_ref().map_or_else(failed, Document::of).with_diffs();
    files::write_json(&work.0.join(REPLY), &with_schema(json!(document)))?;
    Ok(Output::of(&result?))
}
