//! The bot's dealings with GitHub. Only `respond --run` starts a job, and it refuses a write token.

pub mod command;
pub mod comment;
pub mod init;
mod memory;
mod objects;
mod posts;
pub mod publish;
mod pulls;
pub mod respond;
mod text;
mod thread;
mod tracking;

use crate::base::github::{Client, string};
use crate::base::{Result, bad_input, variable};

/// The setting's value for the repository that the workflow runs in.
const THIS_REPOSITORY: &str = "self";
/// Its policy forbids posts that no person has read.
const UPSTREAM: &str = "llvm/llvm-project";

/// A repository that the bot may post to.
pub struct Place<'a> {
    client: &'a Client,
    pub name: String,
}

impl<'a> Place<'a> {
    /// `setting` is the key of `[bot]` that gave the name.
    pub fn new(client: &'a Client, setting: &str, name: Option<&str>) -> Result<Self> {
        let name = match (name, variable("GITHUB_REPOSITORY")) {
            (None, _) => bad_input!("nothing says where to post; set `{setting}` in [bot] of warpwatch.toml"),
            (Some(THIS_REPOSITORY), None) => {
                bad_input!("`{setting}` is \"self\", which needs GITHUB_REPOSITORY; set that, or write OWNER/NAME")
            }
            (Some(THIS_REPOSITORY), Some(name)) => name,
            (Some(name), _) => name.to_owned(),
        };
        if !name.split_once('/').is_some_and(|(owner, own)| is_name(owner) && is_name(own)) {
            bad_input!("`{setting}` is `{name}`, which is no repository; write it as OWNER/NAME");
        }
        refuse_upstream(&name)?;
        // GitHub still answers to a repository's former names.
        let found = client.get(&format!("/repos/{name}"))?;
        let name = found["full_name"].as_str().unwrap_or(&name).to_owned();
        refuse_upstream(&name)?;
        Ok(Self { client, name })
    }

    fn route(&self, rest: impl std::fmt::Display) -> String {
        format!("/repos/{}/{rest}", self.name)
    }
}

fn refuse_upstream(name: &str) -> Result<()> {
    if name.eq_ignore_ascii_case(UPSTREAM) {
        bad_input!("the bot never posts to {UPSTREAM}, where a person must send each change; name a fork");
    }
    Ok(())
}

/// Whether the text can be one part of a route, of a branch's name or of a path.
fn is_name(text: &str) -> bool {
    !text.is_empty()
        && !text.starts_with('-')
        && text != "."
        && !text.contains("..")
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "_.+-".contains(c))
}

fn is_hash(text: &str) -> bool {
    text.len() == 40 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}
