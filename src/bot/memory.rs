//! Keeps the state of `watch` on a branch, which outlives any cache and which a person can correct.

use std::collections::BTreeMap;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use git2::{ObjectType, Oid};

use super::objects::Tip;
use super::{Place, is_name, string};
use crate::base::{Result, bad_input, files};
use crate::fix::commits::{Commit, File};
use crate::history::Mode;
use crate::tree::mail::Message;

pub const BRANCH: &str = "warpwatch-state";
/// Holds the commit that the folder's state came from.
const RESTORED: &str = "restored";

/// Gives the names of the files.
pub fn restore(place: &Place, folder: &Path) -> Result<Vec<String>> {
    let (tip, mut contents) = (place.tip(BRANCH)?, BTreeMap::new());
    for (name, hash) in stored(place, tip.as_ref())? {
        let blob = place.client.get(&place.route(format_args!("git/blobs/{hash}")))?;
        let bytes = BASE64_STANDARD.decode(string(&blob["content"]).replace('\n', ""));
        contents.insert(name, bytes.map_err(std::io::Error::other)?);
    }
    // Only now, since a part of the state would later be saved as the whole.
    contents.iter().try_for_each(|(name, bytes)| files::write_atomically(&folder.join(name), bytes))?;
    files::write_atomically(&folder.join(RESTORED), commit_of(&tip).as_bytes())?;
    Ok(contents.into_keys().collect())
}

/// Does nothing if the folder has no state, or the branch has the same.
pub fn save(place: &Place, folder: &Path) -> Result<()> {
    let (mut hashes, mut files) = (BTreeMap::new(), Vec::new());
    for path in files::under(folder)?.iter().filter_map(|path| path.to_str()).filter(|path| is_state(path)) {
        let content = fs_err::read_to_string(folder.join(path))?;
        hashes.insert(path.to_owned(), Oid::hash_object(ObjectType::Blob, content.as_bytes())?.to_string());
        files.push(File { path: path.into(), mode: Mode::File, content: Some(content) });
    }
    let tip = place.tip(BRANCH)?;
    if files.is_empty() || hashes == stored(place, tip.as_ref())? {
        return Ok(());
    }
    if tip.is_some() && std::fs::read_to_string(folder.join(RESTORED)).is_ok_and(|restored| restored != commit_of(&tip))
    {
        bad_input!("the branch {BRANCH} has changed since this pass began, so its results are stale; start a new pass");
    }
    let commit = Commit { message: Message { subject: "Keep the state of watch".into(), body: String::new() }, files };
    let made = place.add_commit(&commit, tip.as_ref().map(|tip| &*tip.commit), None)?;
    place.set_branch(BRANCH, &made.commit)?;
    // The folder is now as new as the branch, and may be saved again.
    files::write_atomically(&folder.join(RESTORED), commit_of(&place.tip(BRANCH)?).as_bytes())
}

fn commit_of(tip: &Option<Tip>) -> &str {
    tip.as_ref().map_or("", |tip| &tip.commit)
}

/// The hash of each file.
fn stored(place: &Place, tip: Option<&Tip>) -> Result<BTreeMap<String, String>> {
    let Some(Tip { tree, .. }) = tip else { return Ok(BTreeMap::new()) };
    let tree = place.client.get(&place.route(format_args!("git/trees/{tree}")))?;
    let entries = tree["tree"].as_array().into_iter().flatten().filter(|entry| is_state(string(&entry["path"])));
    Ok(entries.map(|entry| (string(&entry["path"]).into(), string(&entry["sha"]).into())).collect())
}

fn is_state(path: &str) -> bool {
    is_name(path) && path.ends_with(".json")
}
