//! A patch: a `git am` series, with any for older releases.

use std::collections::BTreeMap;
use std::path::Path;

use super::diff::{self, Line};
use super::mail::{Mail, STANDARD_INPUT};
use super::{Manifest, Tree};
use crate::base::{Context, PATCHES, Release, Result, Version, bad_input, digest, files};
use crate::toolchain::debian;

#[derive(Clone, Debug)]
pub struct Patch {
    pub name: String,
    pub series: Vec<Mail>,
    /// The series for each older major release that has its own.
    ports: BTreeMap<u32, Vec<Mail>>,
    /// A loose file has none.
    pub manifest: Option<Manifest>,
}

impl Patch {
    pub fn of(name: &str, series: Vec<Mail>) -> Self {
        Self { name: name.into(), series, ports: BTreeMap::new(), manifest: None }
    }

    /// Those of every release.
    pub fn mails(&self) -> impl Iterator<Item = &Mail> {
        self.ports.values().flatten().chain(&self.series)
    }

    pub fn digest(&self) -> String {
        digest::of_bytes(&Vec::from_iter(self.mails().flat_map(Mail::bytes).copied()))
    }

    /// By name, by folder, or from a file, a pipe or standard input with the output of `git format-patch` or `git diff`.
    pub fn find(cx: &Context, name: &str) -> Result<Self> {
        let path = Path::new(name);
        match PATCHES.find(cx, name)? {
            Some(folder) => Self::load(&folder),
            None if path.is_file() || is_a_pipe(name) => {
                let name = if is_a_pipe(name) { "piped".into() } else { stem(path.file_stem()) };
                Ok(Self::of(&name, vec![Mail::read(path, &name)?]))
            }
            None => bad_input!("unknown patch `{name}`; give a patch file, or one of: {}", PATCHES.names(cx)?),
        }
    }

    /// Whether the word means a patch, where it could also mean a case.
    pub fn is_meant_by(cx: &Context, name: &str) -> Result<bool> {
        let is_a_diff = |text: &[u8]| diff::lines(text).any(|(kind, _)| matches!(kind, Line::File | Line::Hunk));
        let is_named_so = Path::new(name).extension().is_some_and(|it| it == "diff" || it == "patch");
        Ok(is_named_so
            || is_a_pipe(name)
            || PATCHES.find(cx, name)?.is_some()
            || std::fs::read(name).is_ok_and(|text| is_a_diff(&text)))
    }

    pub fn all(cx: &Context) -> Result<Vec<Self>> {
        PATCHES.entries(cx)?.values().map(|folder| Self::load(folder)).collect()
    }

    fn load(folder: &Path) -> Result<Self> {
        let manifest = Manifest::read(&folder.join(PATCHES.manifest))?;
        let is_port = |file: &Path| manifest.ports.values().any(|port| file.starts_with(port));
        let is_commit = |name: &str| name.ends_with(".patch") && !name.ends_with("cover-letter.patch");
        let series_in = |folder: &Path| -> Result<Vec<Mail>> {
            let files = files::under(folder)?.into_iter();
            let files = files.filter(|file| is_commit(&file.to_string_lossy()) && !is_port(file));
            let series = files.map(|file| Mail::read(&folder.join(file), &manifest.summary));
            let series = series.collect::<Result<Vec<_>>>()?;
            if series.is_empty() {
                bad_input!("{} holds no .patch file; add the output of `git format-patch`", folder.display());
            }
            Ok(series)
        };
        let ports = manifest.ports.iter().map(|(&major, port)| Ok((major, series_in(&folder.join(port))?)));
        Ok(Self {
            name: stem(folder.file_name()),
            series: series_in(folder)?,
            ports: ports.collect::<Result<_>>()?,
            manifest: Some(manifest),
        })
    }

    /// The port for the tree's release or the next one that has a port, and otherwise the main series.
    pub fn series_for(&self, tree: &Tree) -> Result<&[Mail]> {
        let version = if self.ports.is_empty() { None } else { tree.stated_version()? };
        let port = version.and_then(|version| self.ports.range(version.major..).next());
        Ok(port.map_or(&self.series, |(_, series)| series))
    }

    /// The newest release with a source that the patch is meant for.
    pub fn newest_source(&self) -> Option<Release> {
        let is_meant = |source: &Version| self.manifest.iter().all(|manifest| source.major <= manifest.applies[1]);
        debian::sources().into_iter().rfind(is_meant).map(Release::Exact)
    }

    pub fn stated_manifest(&self) -> Result<&Manifest> {
        match &self.manifest {
            Some(manifest) => Ok(manifest),
            None => bad_input!(
                "nothing says what {} should fix; name a lit test after it, or a file with --bad-if, or put it in a folder with a patch.toml",
                self.name
            ),
        }
    }
}

fn is_a_pipe(name: &str) -> bool {
    name == STANDARD_INPUT || Path::new(name).metadata().is_ok_and(|file| !file.is_file() && !file.is_dir())
}

fn stem(name: Option<&std::ffi::OsStr>) -> String {
    name.unwrap_or_default().to_string_lossy().into_owned()
}
