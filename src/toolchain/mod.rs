//! From a spec to a runnable compiler.

pub mod archive;
pub mod heads;
pub mod origins;
pub mod programs;
mod record;
pub mod release;
pub mod sdk;
mod spec;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

pub use self::origins::{debian, machine};
pub use self::record::{BuildInfo, Profile, Provenance, Record};
pub use self::spec::Spec;
use crate::base::{Process, Result, bad_environment, files};
use crate::case::Tool;

const RECORD_FILE: &str = "toolchain.json";

#[derive(Clone, Debug)]
pub struct Toolchain {
    /// What reports call it: a version, a path or a commit, and any patches.
    pub label: String,
    pub bin: PathBuf,
    pub tools: BTreeMap<Tool, PathBuf>,
    pub record: Record,
}

impl Toolchain {
    /// Opens an entry of the store.
    pub fn stored(folder: &Path) -> Result<Self> {
        let record = match files::read_json::<Record>(&folder.join(RECORD_FILE))? {
            Some(record) if record.format == Record::FORMAT => record,
            _ => bad_environment!("{} has no {RECORD_FILE} of format {}", folder.display(), Record::FORMAT),
        };
        let bin = folder.join("bin");
        let tools =
            Tool::ALL.into_iter().map(|tool| (tool, bin.join(tool.name()))).filter(|(_, path)| path.exists()).collect();
        let label = record.version.map_or_else(|| record.id.clone(), |version| version.to_string());
        Ok(Self { label, bin, tools, record })
    }

    pub fn labelled(self, label: &str) -> Self {
        Self { label: label.to_owned(), ..self }
    }

    /// What `--version` says, or for Clang alone the flag given.
    pub fn banner(&self, clang_flag: &str) -> String {
        let asked = [(Tool::Llc, "--version"), (Tool::Clang, clang_flag), (Tool::Opt, "--version")].into_iter();
        let said = asked.filter_map(|(tool, flag)| Process::new(self.tools.get(&tool)?).arg(flag).output().ok()).next();
        said.unwrap_or_default()
    }

    /// The user's own compiler is asked. `llc` and `opt` always say, and Clang does from 19 on.
    pub fn lacks_assertions(&self) -> bool {
        if !matches!(self.record.provenance, Provenance::Path { .. }) {
            return self.record.lacks_assertions();
        }
        let banner = self.banner("--version");
        let would_say =
            self.record.version.is_some_and(|version| version.major >= 19) && banner.contains("InstalledDir");
        !banner.contains("assertions") && (would_say || banner.contains(" build."))
    }

    /// The architectures that it has a back end for.
    pub fn targets(&self) -> BTreeSet<String> {
        let listed = self.banner("--print-targets");
        listed.lines().filter_map(|line| Some(line.split_once(" - ")?.0.trim().to_owned())).collect()
    }

    /// Whether the two have the same programs and headers, whatever they were built from.
    pub fn has_the_files_of(&self, other: &Self) -> Result<bool> {
        for folder in ["bin", "lib/clang"] {
            let folders = [self, other].map(|toolchain| toolchain.prefix().join(folder));
            let names = files::under(&folders[0])?;
            if names != files::under(&folders[1])? {
                return Ok(false);
            }
            for name in names {
                if !files::are_equal(&folders[0].join(&name), &folders[1].join(&name))? {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    /// The folder above `bin`.
    pub fn prefix(&self) -> &Path {
        self.bin.parent().unwrap_or(&self.bin)
    }
}
