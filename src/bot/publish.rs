//! `warpwatch restore` and `warpwatch publish`.

use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use super::{Place, memory, pulls, tracking};
use crate::base::github::Client;
use crate::base::{Context, Result, note};
use crate::fix::commits;
use crate::jobs::rounds::WorkFolder;
use crate::report::Output;
use crate::report::document::Document;

#[derive(Args)]
pub struct Request {
    /// The --out of `watch`
    #[arg(value_name = "DIR", default_value = "warpwatch-out")]
    pub out: PathBuf,
    /// The --work of `watch`, whose state is then kept on a branch
    #[arg(long, value_name = "DIR")]
    pub work: Option<PathBuf>,
    /// Print what would be posted, and post nothing
    #[arg(long)]
    pub dry_run: bool,
}

pub fn restore(cx: &Context, work: &WorkFolder) -> Result<Output> {
    let client = Client::new(true, None)?;
    let files = memory::restore(&Place::new(&client, "post-to", cx.config.bot.post_to.as_deref())?, &work.folder)?;
    let text = format!("Restored {} file(s) from the branch {}.\n", files.len(), memory::BRANCH);
    Ok(Output::new(text, json!({ "files": files })))
}

pub fn run(cx: &Context, request: &Request) -> Result<Output> {
    let (bot, report) = (&cx.config.bot, request.out.join("report.json"));
    let client = Client::new(request.dry_run, bot.login.as_deref())?;
    let place = Place::new(&client, "post-to", bot.post_to.as_deref())?;
    let fork = bot.fork.as_deref().map(|fork| Place::new(&client, "fork", Some(fork))).transpose()?;
    request.work.iter().try_for_each(|work| memory::save(&place, work))?;
    if request.work.is_some() && !report.exists() {
        note!("the pass has not reached its report, so only its state is kept");
    } else {
        let document = Document::read(&report)?;
        tracking::publish(&place, &document)?;
        fork.iter().try_for_each(|fork| pulls::publish(fork, &document.patches, &commits::read(&request.out)?))?;
    }
    Ok(changes(client, request.dry_run))
}

/// What the client did. A dry run shows the text too.
pub fn changes(client: Client, dry_run: bool) -> Output {
    let changes = client.into_changes();
    let lines = changes.iter().map(|change| match (dry_run, &change.body) {
        (false, _) => format!("Done: {}\n", change.what),
        (true, None) => format!("Would {}\n", change.what),
        (true, Some(body)) => {
            body.lines().fold(format!("Would {}:\n", change.what), |text, line| format!("{text}  | {line}\n"))
        }
    });
    let text = if changes.is_empty() { "Nothing to post.\n".into() } else { lines.collect() };
    Output::new(text, json!({ "changes": changes, "dry_run": dry_run }))
}
