//! Commits and branches, made through the API. `git push` would need the token in a child process.

use http::Method;
use serde_json::{Value, json};

use super::{Place, string, text};
use crate::base::Result;
use crate::fix::commits::{Commit, File};
use crate::history::Mode;
use crate::tree::mail::{OWN_ADDRESS, OWN_USER};

/// The bytes of files that go inside a request for a tree, which GitHub fails from about 2.5 MB.
const INLINE_LIMIT: usize = 1_000_000;

pub struct Tip {
    pub commit: String,
    pub tree: String,
    /// Whether the bot made it.
    pub is_own: bool,
}

impl Tip {
    fn of(commit: &Value) -> Self {
        let is_own = commit["committer"]["email"] == OWN_ADDRESS;
        Self { commit: string(&commit["sha"]).into(), tree: string(&commit["tree"]["sha"]).into(), is_own }
    }
}

impl Place<'_> {
    pub(super) fn commit(&self, hash: &str) -> Result<Tip> {
        Ok(Tip::of(&self.client.get(&self.route(format_args!("git/commits/{hash}")))?))
    }

    pub(super) fn tip(&self, branch: &str) -> Result<Option<Tip>> {
        self.reference(branch)?.map(|found| self.commit(string(&found["object"]["sha"]))).transpose()
    }

    /// The commit's files go on top of the tree, if there is one.
    pub(super) fn add_commit(&self, commit: &Commit, parent: Option<&str>, tree: Option<&str>) -> Result<Tip> {
        let (mut listed, mut room) = (Vec::new(), INLINE_LIMIT);
        for File { path, mode, content } in &commit.files {
            let mut entry = json!({ "path": path, "mode": mode_of(*mode), "type": "blob" });
            match content {
                Some(content) if content.len() <= room => {
                    (entry["content"], room) = (json!(content), room - content.len())
                }
                Some(content) => {
                    entry["sha"] =
                        self.client.store(&self.route("git/blobs"), &json!({ "content": content }))?["sha"].clone()
                }
                None => entry["sha"] = Value::Null,
            }
            listed.push(entry);
        }
        let mut entries = json!({ "tree": listed });
        tree.inspect(|tree| entries["base_tree"] = json!(tree));
        let tree = self.client.store(&self.route("git/trees"), &entries)?;
        let author = json!({ "name": OWN_USER, "email": OWN_ADDRESS });
        let body = json!({
            "message": text::unlinked(format!("{}\n\n{}", commit.message.subject, commit.message.body).trim_end()),
            "tree": tree["sha"],
            "parents": Vec::from_iter(parent),
            "author": author,
            "committer": author,
        });
        Ok(Tip::of(&self.client.store(&self.route("git/commits"), &body)?))
    }

    pub(super) fn set_branch(&self, branch: &str, commit: &str) -> Result<()> {
        let what = format!("push the branch {branch} to {}", self.name);
        match self.reference(branch)? {
            Some(found) if found["object"]["sha"] == commit => Ok(()),
            Some(_) => {
                let route = self.route(format_args!("git/refs/heads/{branch}"));
                self.client.set(what, Method::PATCH, &route, &json!({ "sha": commit, "force": true }))
            }
            None => {
                let body = json!({ "ref": format!("refs/heads/{branch}"), "sha": commit });
                self.client.create(what, &self.route("git/refs"), &body, || self.reference(branch)).map(drop)
            }
        }
    }

    fn reference(&self, branch: &str) -> Result<Option<Value>> {
        self.client.find(&self.route(format_args!("git/ref/heads/{branch}")))
    }
}

fn mode_of(mode: Mode) -> &'static str {
    match mode {
        Mode::File => "100644",
        Mode::Executable => "100755",
        Mode::Link => "120000",
    }
}
