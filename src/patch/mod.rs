//! Fixes: `git am` series, and the evidence that they work.

mod branch;
pub mod carry;
pub mod commits;
pub mod comparison;
pub mod lit;
pub mod mail;
mod manifest;
pub mod port;
pub mod propose;
pub mod selection;
pub mod verify;

use std::collections::BTreeMap;
use std::path::Path;

use self::mail::Mail;
pub use self::manifest::Manifest;
use crate::Context;
use crate::catalog::PATCHES;
use crate::error::{Result, bad_input};
use crate::recipe::{self, Case};
use crate::source::Tree;
use crate::store::files;
use crate::toolchain::{Release, Version, debian};

#[derive(Clone, Debug)]
pub struct Patch {
    pub name: String,
    series: Vec<Mail>,
    /// The series for each older major release that has its own.
    ports: BTreeMap<u32, Vec<Mail>>,
    /// A loose file has none.
    pub manifest: Option<Manifest>,
    /// For a generated patch, what stands for [`Self::cases`] of a recipe.
    own_cases: Vec<(Case, bool)>,
}

impl Patch {
    pub fn of(name: &str, series: Vec<Mail>) -> Self {
        Self { name: name.into(), series, ports: BTreeMap::new(), manifest: None, own_cases: Vec::new() }
    }

    pub fn claiming(self, manifest: Manifest, own_cases: Vec<(Case, bool)>) -> Self {
        Self { manifest: Some(manifest), own_cases, ..self }
    }

    /// This patch, as it was carried to another tree.
    pub fn with_series_of(&self, carried: Self) -> Self {
        Self { series: carried.series, ports: BTreeMap::new(), ..self.clone() }
    }

    pub fn series(&self) -> &[Mail] {
        &self.series
    }

    pub fn digest(&self) -> String {
        let mails = self.ports.values().flatten().chain(&self.series);
        crate::digest::of_bytes(&Vec::from_iter(mails.flat_map(Mail::bytes).copied()))
    }

    /// By name, by folder, or from a file of `git format-patch` or `git diff`.
    pub fn find(cx: &Context, name: &str) -> Result<Self> {
        let path = Path::new(name);
        match PATCHES.find(cx, name)? {
            Some(folder) => Self::load(&folder),
            None if path.is_file() => {
                let name = stem(path.file_stem());
                Ok(Self::of(&name, vec![Mail::read(path, &name)?]))
            }
            None => bad_input!("unknown patch `{name}`; give a patch file, or one of: {}", PATCHES.names(cx)?),
        }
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
            own_cases: Vec::new(),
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
                "nothing says what {} should fix; put it in a folder with a patch.toml, and name that folder",
                self.name
            ),
        }
    }

    /// Every case of its recipe, each with whether the patch claims to fix it.
    fn cases(&self, cx: &Context) -> Result<Vec<(Case, bool)>> {
        if !self.own_cases.is_empty() {
            return Ok(self.own_cases.clone());
        }
        let manifest = self.stated_manifest()?;
        let cases = recipe::select(cx, std::slice::from_ref(&manifest.recipe), &[])?;
        let exists = |fix: &&String| cases.iter().any(|case| case.name.rsplit('/').next() == Some(fix));
        if let Some(unknown) = manifest.fixes.iter().find(|fix| !exists(fix)) {
            bad_input!(
                "patch {} fixes `{unknown}`, which is no case of {}; correct its patch.toml",
                self.name,
                manifest.recipe
            );
        }
        Ok(cases.iter().map(|case| (case.clone(), manifest.claims(&case.name))).collect())
    }
}

fn stem(name: Option<&std::ffi::OsStr>) -> String {
    name.unwrap_or_default().to_string_lossy().into_owned()
}
