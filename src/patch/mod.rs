//! Fixes: `git am` series, and the evidence that they work.

pub mod comparison;
mod lit;
pub mod verify;

use std::path::Path;

use fs_err as fs;
use serde::Deserialize;

use crate::Context;
use crate::catalog::PATCHES;
use crate::error::{Result, bad_input};
use crate::store::files;

/// `patch.toml`.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Manifest {
    #[serde(rename = "version")]
    _version: u32,
    pub summary: String,
    /// The first and last major release that it is meant for.
    pub applies: [u32; 2],
    /// The recipe whose other cases must lose nothing.
    pub recipe: String,
    /// The cases of that recipe that it turns good.
    pub fixes: Vec<String>,
    /// Upstream's related lit tests: files or folders of the tree.
    pub tests: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Patch {
    pub name: String,
    /// The series, in order.
    pub commits: Vec<Vec<u8>>,
    /// A loose file has none.
    pub manifest: Option<Manifest>,
}

impl Patch {
    /// By name, by folder, or from a file of `git format-patch` or `git diff`.
    pub fn find(cx: &Context, name: &str) -> Result<Self> {
        let path = Path::new(name);
        match PATCHES.find(cx, name)? {
            Some(folder) => Self::load(&folder),
            None if path.is_file() => {
                Ok(Self { name: stem(path.file_stem()), commits: vec![read_commit(path)?], manifest: None })
            }
            None => bad_input!("unknown patch `{name}`; give a patch file, or one of: {}", PATCHES.names(cx)?),
        }
    }

    pub fn all(cx: &Context) -> Result<Vec<Self>> {
        PATCHES.entries(cx)?.values().map(|folder| Self::load(folder)).collect()
    }

    fn load(folder: &Path) -> Result<Self> {
        let file = folder.join(PATCHES.manifest);
        let mut manifest: Manifest = crate::format::read(&file)?;
        if manifest.fixes.is_empty() || manifest.tests.is_empty() {
            bad_input!("{}: name at least one case in `fixes` and one lit test or folder in `tests`", file.display());
        }
        for suite in &mut manifest.tests {
            *suite = suite.split('/').filter(|part| !matches!(*part, "" | ".")).collect::<Vec<_>>().join("/");
        }
        let is_commit = |name: &str| name.ends_with(".patch") && !name.ends_with("cover-letter.patch");
        let series = files::under(folder)?.into_iter().filter(|file| is_commit(&file.to_string_lossy()));
        let commits = series.map(|file| read_commit(&folder.join(file))).collect::<Result<Vec<_>>>()?;
        if commits.is_empty() {
            bad_input!("{} holds no .patch file; add the output of `git format-patch`", folder.display());
        }
        Ok(Self { name: stem(folder.file_name()), commits, manifest: Some(manifest) })
    }

    /// The whole series as one file for `git am`, which takes no bare diff.
    pub fn mailbox(&self) -> Vec<u8> {
        let subject = self.manifest.as_ref().map_or(&self.name, |manifest| &manifest.summary).replace('\n', " ");
        let header = format!(
            "From {:040} Mon Sep 17 00:00:00 2001\nFrom: warpwatch <warpwatch@example.invalid>\nSubject: [PATCH] {subject}\n\n---\n",
            0
        );
        let as_mail =
            |commit: &Vec<u8>| [if commit.starts_with(b"From") { b"" } else { header.as_bytes() }, commit].concat();
        self.commits.iter().flat_map(as_mail).collect()
    }
}

fn stem(name: Option<&std::ffi::OsStr>) -> String {
    name.unwrap_or_default().to_string_lossy().into_owned()
}

/// Undoes what an editor or a browser does to a saved patch.
fn read_commit(path: &Path) -> Result<Vec<u8>> {
    let bytes = fs::read(path)?;
    let lines = || bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).split_inclusive(|&byte| byte == b'\n');
    // git ends its own first line with a bare line feed, even in a patch to a CRLF file.
    let converted = lines().next().is_some_and(|line| line.ends_with(b"\r\n"));
    let mut commit = Vec::new();
    for line in lines().map(|line| line.strip_suffix(b"\n").unwrap_or(line)) {
        commit.extend(line.strip_suffix(b"\r").filter(|_| converted).unwrap_or(line));
        commit.push(b'\n');
    }
    let unprefixed = |line: &[u8]| {
        let names = String::from_utf8_lossy(line.strip_prefix(b"diff --git ")?).into_owned();
        names.trim().split_once(' ').map(|(old, new)| old == new)
    };
    if lines().find_map(unprefixed) == Some(true) {
        bad_input!(
            "{} was made with --no-prefix, which `git am` misreads; make it again with --default-prefix",
            path.display()
        );
    }
    Ok(commit)
}
