//! A verified series as whole files, from which a job that has no clone can make its commits.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::base::{Context, Result, digest, files};
use crate::history::Mode;
use crate::tree::diff::{self, Line};
use crate::tree::mail::{Mail, Message};
use crate::tree::{Patch, Tree, touched_by};

const FILE: &str = "commits.json";
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Saved<S> {
    version: u32,
    series: S,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Series {
    pub name: String,
    pub title: String,
    /// The commit that it was verified on.
    pub base: String,
    /// A digest of its messages and changed lines, which is the same wherever its hunks land.
    pub gist: String,
    pub commits: Vec<Commit>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Commit {
    pub message: Message,
    pub files: Vec<File>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct File {
    pub path: String,
    pub mode: Mode,
    /// `None` deletes it.
    pub content: Option<String>,
}

impl Series {
    /// `None` if a file is not text.
    pub fn of(cx: &Context, name: &str, title: Option<String>, mails: &[Mail], base: &Tree) -> Result<Option<Self>> {
        let (mut tree, mut commits) = (base.clone(), Vec::new());
        for mail in mails {
            tree = tree.patched(cx, &[Patch::of(name, vec![mail.clone()])])?;
            let touched = Vec::from_iter(touched_by(cx, name, mail)?);
            let (listing, mut files) = (tree.list_under(&touched)?, Vec::new());
            for path in touched {
                let blob = listing.get(&path);
                let bytes = blob.map(|blob| tree.read(&path, blob)).transpose()?;
                let Ok(content) = bytes.map(String::from_utf8).transpose() else { return Ok(None) };
                files.push(File { path, mode: blob.map_or(Mode::File, |blob| blob.1), content });
            }
            commits.push(Commit { message: mail.message(cx)?, files });
        }
        let lines = mails.iter().flat_map(|mail| diff::lines(mail.diff()));
        let changed = lines.filter(|(kind, _)| matches!(kind, Line::Name | Line::Added | Line::Removed));
        let changed = Vec::from_iter(changed.map(|(_, line)| line.strip_suffix(b"\n").unwrap_or(line)));
        let title = title.or_else(|| Some(commits.first()?.message.subject.clone())).unwrap_or_default();
        let gist = digest::of(&(&title, Vec::from_iter(commits.iter().map(|commit| &commit.message)), changed));
        Ok(Some(Self { name: name.into(), title, base: base.name.clone(), gist, commits }))
    }
}

pub fn write(out: &Path, series: &[Series]) -> Result<()> {
    files::write_json(&out.join(FILE), &Saved { version: VERSION, series })
}

pub fn read(out: &Path) -> Result<Vec<Series>> {
    Ok(files::read_versioned::<Saved<_>>(&out.join(FILE), VERSION)?.map_or(Vec::new(), |saved| saved.series))
}
