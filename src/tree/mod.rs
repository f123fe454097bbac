//! A tree of LLVM's source: a release's or a commit's, with any patches on top.

mod apply;
pub mod carry;
pub mod diff;
pub mod mail;
mod manifest;
pub mod merge;
mod patch;
pub mod reach;

use std::collections::{BTreeMap, HashSet};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use fs_err as fs;
use git2::{ObjectType, Oid};

pub use self::apply::touched_by;
use self::mail::Mail;
pub use self::manifest::Manifest;
pub use self::patch::Patch;
use crate::base::{Context, Kind, Release, Result, Version, bad_input, digest, files, note, regex};
use crate::history::{Blob, Listing, Mode, Repository};
use crate::toolchain::debian;

const VERSION_FILES: [&str; 2] = ["cmake/Modules/LLVMVersion.cmake", "llvm/CMakeLists.txt"];

#[derive(Clone)]
enum Root {
    Folder(PathBuf),
    Commit(Rc<Repository>, Oid),
}

#[derive(Clone)]
pub struct Tree {
    root: Root,
    /// The version or the commit hash, without the patches.
    pub name: String,
    pub patches: Vec<String>,
    /// Their commits, less any that were left out.
    pub applied: Vec<Mail>,
    /// What the patches leave in each file that they touch. `None` is a deletion.
    edits: BTreeMap<String, Option<(Blob, Vec<u8>)>>,
}

impl Tree {
    pub fn of_commit(repository: &Rc<Repository>, commit: Oid) -> Self {
        Self::new(Root::Commit(Rc::clone(repository), commit), commit.to_string())
    }

    /// `HEAD`, with the checkout's changes as if they were a patch.
    pub fn of_worktree(repository: &Rc<Repository>) -> Result<Self> {
        let Some((folder, paths)) = repository.uncommitted()? else {
            bad_input!("{} has no worktree; give --repo a clone whose files are checked out", repository.name);
        };
        let mut tree = Self::of_commit(repository, repository.resolve("HEAD")?);
        tree.patches.push("worktree".into());
        tree.take_from(&folder, &paths).map(|()| tree)
    }

    /// Makes these files what they are in the folder, which may lack some.
    fn take_from<'a>(&mut self, folder: &Path, paths: impl IntoIterator<Item = &'a String>) -> Result<()> {
        for path in paths {
            let file = folder.join(path);
            let present = file.is_symlink() || file.is_file();
            self.edits.insert(path.clone(), present.then(|| read_file(&file)).transpose()?);
        }
        Ok(())
    }

    pub fn of_release(cx: &Context, wanted: Release) -> Result<Self> {
        let Some(version) = debian::sources().into_iter().find(|&version| wanted.admits(version)) else {
            let known: Vec<_> = debian::sources().iter().map(Version::to_string).collect();
            bad_input!(
                "the source of release {wanted} is not on offer; use {}, or its tag with --repo",
                known.join(", ")
            );
        };
        let folder = cx.store.ensure(Kind::Source, &version.to_string(), |folder| {
            note!("fetching the source of LLVM {version}");
            debian::unpack_source(cx, version, &folder.join("tree"))
        })?;
        Ok(Self::new(Root::Folder(folder.join("tree")), version.to_string()))
    }

    fn new(root: Root, name: String) -> Self {
        Self { root, name, patches: Vec::new(), applied: Vec::new(), edits: BTreeMap::new() }
    }

    /// The one that it was patched from, unless it is a release's.
    pub fn commit(&self) -> Option<(&Rc<Repository>, Oid)> {
        match &self.root {
            Root::Commit(repository, commit) => Some((repository, *commit)),
            Root::Folder(_) => None,
        }
    }

    /// Whether the patch applies.
    pub fn takes(&self, cx: &Context, patch: &Patch) -> bool {
        self.with(cx, patch).is_ok()
    }

    pub fn with(&self, cx: &Context, patch: &Patch) -> Result<Self> {
        self.clone().patched(cx, std::slice::from_ref(patch))
    }

    pub fn label(&self) -> String {
        [std::slice::from_ref(&self.name), &self.patches].concat().join("+")
    }

    /// The paths that differ from the tree that it was patched from, each with whether this one has the file.
    pub fn edits_since(&self, from: &Self) -> BTreeMap<String, bool> {
        let edits = self.edits.iter().filter(|(path, edit)| from.edits.get(*path) != Some(edit));
        edits.map(|(path, edit)| (path.clone(), edit.is_some())).collect()
    }

    /// With some files as they are in the tree that it was patched from.
    pub fn restoring(&self, from: &Self, which: impl Fn(&str) -> bool) -> Self {
        let edits = self.edits.iter().filter(|(path, _)| !which(path));
        let edits = edits.chain(from.edits.iter().filter(|(path, _)| which(path)));
        Self { edits: edits.map(|(path, edit)| (path.clone(), edit.clone())).collect(), ..self.clone() }
    }

    /// The files that can reach the compiler.
    pub fn inputs(&self) -> Result<Listing> {
        let Root::Folder(folder) = &self.root else { return self.list(&reach::is_input) };
        // A release never changes, and hashing it takes seconds.
        let saved = folder.with_file_name(format!("inputs-{}.json", digest::of(&reach::RULES_TEXT)));
        let listing = files::cached(&saved, || list_folder(folder, &reach::is_input))?;
        Ok(self.edited(listing, &reach::is_input))
    }

    /// The files that `keep` accepts. It is asked about each folder first, with a `/` at the end.
    pub fn list(&self, keep: &dyn Fn(&str) -> bool) -> Result<Listing> {
        let listing = match &self.root {
            Root::Folder(folder) => list_folder(folder, keep)?,
            Root::Commit(repository, commit) => repository.list(*commit, keep)?,
        };
        Ok(self.edited(listing, keep))
    }

    /// The files at or under these paths, and any link on the way to one, which git will not write through.
    pub fn list_under(&self, paths: &[impl AsRef<str>]) -> Result<Listing> {
        let wanted = HashSet::<&Path>::from_iter(paths.iter().map(|path| Path::new(path.as_ref())));
        let on_the_way = HashSet::<&Path>::from_iter(wanted.iter().flat_map(|path| path.ancestors()));
        self.list(&|path| {
            on_the_way.contains(Path::new(path)) || Path::new(path).ancestors().any(|above| wanted.contains(above))
        })
    }

    /// The paths of the files in a folder, none of which is read.
    pub fn names_in(&self, folder: &str) -> Result<Vec<String>> {
        let Root::Folder(root) = &self.root else { return Ok(self.list_under(&[folder])?.into_keys().collect()) };
        let names = files::under(&root.join(folder))?.into_iter().map(|file| format!("{folder}/{}", file.display()));
        let unread = names.map(|path| (path, Blob(String::new(), Mode::File))).collect();
        Ok(self.edited(unread, &|path| Path::new(path).starts_with(folder)).into_keys().collect())
    }

    /// The content of each file, fetched in one request.
    pub fn contents<'a>(&'a self, listing: &'a Listing) -> Result<impl Iterator<Item = Result<(&'a String, Vec<u8>)>>> {
        self.prefetch(listing)?;
        Ok(listing.iter().map(|(path, blob)| Ok((path, self.read(path, blob)?))))
    }

    fn edited(&self, mut listing: Listing, keep: &dyn Fn(&str) -> bool) -> Listing {
        for (path, edit) in self.edits.iter().filter(|(path, _)| keep(path)) {
            match edit {
                Some((blob, _)) => listing.insert(path.clone(), blob.clone()),
                None => listing.remove(path),
            };
        }
        listing
    }

    /// Writes files of this tree into a folder, as new files.
    pub fn write(&self, listing: &Listing, folder: &Path) -> Result<()> {
        self.prefetch(listing)?;
        for (path, blob) in listing {
            let (content, to) = (self.read(path, blob)?, folder.join(path));
            files::make_parent(&to)?;
            files::remove_if_present(&to)?;
            match blob.1 {
                Mode::Link => files::symlink(std::ffi::OsStr::from_bytes(&content), &to)?,
                Mode::File => fs::write(&to, content)?,
                Mode::Executable => files::write_executable(&to, &content)?,
            }
        }
        Ok(())
    }

    /// Makes sure that the files can be read, in one request.
    pub fn prefetch(&self, listing: &Listing) -> Result<()> {
        match &self.root {
            Root::Folder(_) => Ok(()),
            Root::Commit(repository, _) => {
                let unedited = listing.iter().filter(|(path, _)| !self.edits.contains_key(*path));
                repository.need(&unedited.map(|(_, blob)| Oid::from_str(&blob.0)).collect::<Result<Vec<_>, _>>()?)
            }
        }
    }

    pub fn read(&self, path: &str, blob: &Blob) -> Result<Vec<u8>> {
        match (self.edits.get(path), &self.root) {
            (Some(Some((_, content))), _) => Ok(content.clone()),
            (_, Root::Folder(folder)) => Ok(read_file(&folder.join(path))?.1),
            (_, Root::Commit(repository, _)) => repository.read(Oid::from_str(&blob.0)?),
        }
    }

    /// That of a file, if the listing has it.
    pub fn text(&self, path: &str, listing: &Listing) -> Result<Option<String>> {
        let Some(blob) = listing.get(path) else { return Ok(None) };
        self.prefetch(&Listing::from([(path.to_owned(), blob.clone())]))?;
        Ok(Some(String::from_utf8_lossy(&self.read(path, blob)?).into_owned()))
    }

    pub fn stated_version(&self) -> Result<Option<Version>> {
        self.version(&self.list_under(&VERSION_FILES)?)
    }

    /// The version that the tree gives itself, which needs no tags.
    pub fn version(&self, inputs: &Listing) -> Result<Option<Version>> {
        let setting = regex(r"set\s*\(\s*LLVM_VERSION_(MAJOR|MINOR|PATCH)\s+(\d+)\s*\)");
        for path in VERSION_FILES {
            let Some(text) = self.text(path, inputs)? else { continue };
            let part = |name| {
                setting.captures_iter(&text).find(|found| &found[1] == name).and_then(|found| found[2].parse().ok())
            };
            if let (Some(major), Some(minor), Some(patch)) = (part("MAJOR"), part("MINOR"), part("PATCH")) {
                return Ok(Some(Version { major, minor, patch }));
            }
        }
        Ok(None)
    }
}

/// The paths that one listing has and the other has not, or has otherwise.
pub fn differences<'a>(one: &'a Listing, other: &'a Listing) -> impl Iterator<Item = &'a String> {
    let changed = one.iter().filter(|(path, blob)| other.get(*path) != Some(blob)).map(|(path, _)| path);
    changed.chain(other.keys().filter(|path| !one.contains_key(*path)))
}

fn list_folder(folder: &Path, keep: &dyn Fn(&str) -> bool) -> Result<Listing> {
    let name = |entry: &walkdir::DirEntry| {
        let relative = entry.path().strip_prefix(folder).unwrap_or(entry.path()).to_string_lossy();
        format!("{relative}{}", if entry.file_type().is_dir() { "/" } else { "" })
    };
    let mut listing = Listing::new();
    for entry in walkdir::WalkDir::new(folder).min_depth(1).into_iter().filter_entry(|entry| keep(&name(entry))) {
        let entry = entry.map_err(std::io::Error::from)?;
        if !entry.file_type().is_dir() {
            listing.insert(name(&entry), read_file(entry.path())?.0);
        }
    }
    Ok(listing)
}

fn read_file(path: &Path) -> Result<(Blob, Vec<u8>)> {
    let metadata = fs::symlink_metadata(path)?;
    let (mode, content) = if metadata.is_symlink() {
        (Mode::Link, fs::read_link(path)?.as_os_str().as_bytes().to_vec())
    } else {
        (if metadata.permissions().mode() & 0o100 == 0 { Mode::File } else { Mode::Executable }, fs::read(path)?)
    };
    Ok((Blob(Oid::hash_object(ObjectType::Blob, &content)?.to_string(), mode), content))
}
