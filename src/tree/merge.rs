//! Carries a series to another tree by three-way merge, in a scratch repository that holds only
//! the files that the series touches.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::diff::{self, Line};
use super::mail::is_release_note;
use super::{Patch, Tree, touched_by};
use crate::base::{Context, Process, Result, bad_input, files, note};

/// Longer than any run of these characters in a heading of LLVM's documents.
const MARKER_SIZE: usize = 200;

#[derive(Debug, Serialize)]
#[serde(rename_all = "kebab-case", tag = "state")]
pub enum Outcome {
    Ported { files: Vec<PathBuf> },
    Conflicts { conflicts: Vec<Conflict> },
    AlreadyFixed,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Conflict {
    /// The subject of the series' commit.
    pub commit: String,
    pub file: String,
    /// The header of that commit's hunk, or `None` when the whole file is in the way.
    pub hunk: Option<String>,
    /// Where the other tree has changed the same lines.
    pub line: Option<usize>,
}

pub fn series(cx: &Context, patch: &Patch, from: &Tree, to: &Tree, out: &Path) -> Result<Outcome> {
    let series = from.with(cx, patch)?.applied;
    let mut touched = BTreeSet::new();
    for mail in &series {
        touched.extend(touched_by(cx, &patch.name, mail)?);
    }
    let scratch = cx.store.scratch()?;
    let repository = ScratchRepository(scratch.path().join("work"));
    let mailbox = scratch.path().join("series");
    fs_err::write(&mailbox, super::mail::mailbox(&series))?;
    fs_err::create_dir(&repository.0)?;
    repository.git(&["init", "--quiet", "--template="]).output()?;
    let attributes = format!("* -text conflict-marker-size={MARKER_SIZE}\n");
    files::write_atomically(&repository.0.join(".git/info/attributes"), attributes.as_bytes())?;

    repository.start("from", from, &touched)?;
    repository
        .git(&["am", "--quiet", "--keep-cr", "--keep-non-patch", "--whitespace=nowarn"])
        .arg(&mailbox)
        .output()?;
    let commits = repository.git(&["rev-list", "--reverse", "from..HEAD"]).output()?;
    repository.start("to", to, &touched)?;
    let (mut conflicts, mut changes_code) = (Vec::new(), false);
    for (index, commit) in commits.lines().enumerate() {
        let is_note = index > 0 && is_release_note(repository.paths(&["show", "--format=", commit])?.iter());
        if !repository.git(&["cherry-pick", "--no-commit", commit]).run()?.succeeded() {
            if is_note {
                note!("leaving out the release note of {}, which conflicts with {}", patch.name, to.label());
                repository.git(&["reset", "--quiet", "--hard"]).output()?;
                continue;
            }
            conflicts.extend(repository.conflicts(commit)?);
        }
        if !repository.paths(&["diff", "--cached"])?.is_empty() {
            changes_code |= !is_note;
            repository.git(&["commit", "--quiet", "--cleanup=verbatim", "--reuse-message", commit]).output()?;
        }
    }
    if !conflicts.is_empty() {
        return Ok(Outcome::Conflicts { conflicts });
    }
    if !changes_code {
        return Ok(Outcome::AlreadyFixed);
    }
    let format = repository.git(&["format-patch", "--zero-commit", "--no-signature", "to", "--output-directory"]);
    let files = format.arg(std::path::absolute(out)?).output()?.lines().map(PathBuf::from).collect();
    Ok(Outcome::Ported { files })
}

/// Old and new commits in one folder would read as one series.
pub fn require_no_series_in(out: &Path) -> Result<()> {
    let entries = std::fs::read_dir(out).into_iter().flatten().flatten();
    if entries.into_iter().any(|entry| entry.path().extension().is_some_and(|extension| extension == "patch")) {
        bad_input!("{} holds .patch files already; give --out a new folder", out.display());
    }
    Ok(())
}

struct ScratchRepository(PathBuf);

impl ScratchRepository {
    fn git(&self, arguments: &[&str]) -> Process {
        let settings = ["user.name=warpwatch", "user.email=warpwatch@example.invalid", "merge.conflictStyle=diff3"];
        Process::git_alone(&self.0).args(settings.iter().flat_map(|setting| ["-c", setting])).args(arguments)
    }

    fn paths(&self, arguments: &[&str]) -> Result<Vec<String>> {
        let listed = self.git(arguments).args(["--name-only", "--no-renames", "-z"]).output()?;
        Ok(listed.split_terminator('\0').map(str::to_owned).collect())
    }

    /// Starts a history whose first commit, tagged with the name, holds these files of the tree.
    fn start(&self, name: &str, tree: &Tree, paths: &BTreeSet<String>) -> Result<()> {
        self.git(&["switch", "--quiet", "--orphan", &format!("on-{name}")]).output()?;
        tree.write(&tree.list_under(&Vec::from_iter(paths))?, &self.0)?;
        self.git(&["add", "--all", "--force"]).output()?;
        self.git(&["commit", "--quiet", "--allow-empty", "--message", name]).output()?;
        self.git(&["tag", name]).output().map(drop)
    }

    /// Lists the commit's conflicts, and takes its side of each so that the next commit can be tried.
    fn conflicts(&self, commit: &str) -> Result<Vec<Conflict>> {
        let subject = self.git(&["log", "-1", "--format=%s", commit]).output()?.trim().to_owned();
        let mut conflicts = Vec::new();
        for file in self.paths(&["diff", "--diff-filter=U"])? {
            let merged = String::from_utf8_lossy(&std::fs::read(self.0.join(&file)).unwrap_or_default()).into_owned();
            let shown = self.git(&["--literal-pathspecs", "show", "--format=", commit, "--", &file]).output()?;
            let conflict = |hunk, line| Conflict { commit: subject.clone(), file: file.clone(), hunk, line };
            let regions = regions(&merged);
            conflicts.extend(regions.is_empty().then(|| conflict(None, None)));
            conflicts.extend(regions.iter().map(|region| conflict(hunk_of(&shown, region), Some(region.line))));
        }
        self.git(&["reset", "--quiet", "--hard"]).output()?;
        self.git(&["cherry-pick", "--no-commit", "--strategy-option=theirs", commit]).run()?;
        self.git(&["add", "--all", "--force"]).output()?;
        Ok(conflicts)
    }
}

/// One conflict of a merged file.
struct Region<'a> {
    line: usize,
    /// What the patch expected there, and what it puts there.
    lines: BTreeSet<&'a str>,
}

fn regions(merged: &str) -> Vec<Region<'_>> {
    let [start, base, end] = ["<", "|", ">"].map(|mark| mark.repeat(MARKER_SIZE));
    let (mut regions, mut kept, mut of_patch) = (Vec::new(), 0, false);
    for line in merged.lines() {
        if line.starts_with(&start) {
            regions.push(Region { line: kept + 1, lines: BTreeSet::new() });
        } else if line.starts_with(&base) || line.starts_with(&end) {
            of_patch = line.starts_with(&base);
        } else if let Some(region) = regions.last_mut().filter(|_| of_patch) {
            region.lines.insert(line);
        } else {
            kept += 1;
        }
    }
    regions
}

/// The header of the hunk that changes most of the region's lines.
fn hunk_of(text: &str, region: &Region) -> Option<String> {
    let shared = |hunk: &diff::Hunk| {
        diff::texts(hunk.text, &[Line::Added, Line::Removed]).filter(|line| region.lines.contains(&**line)).count()
    };
    diff::split(text.as_bytes()).into_iter().max_by_key(shared)?.place()
}
