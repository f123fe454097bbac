//! A base's headers and objects, which stand in for every file that a tree has not changed.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::path::{Path, PathBuf};

use fs_err as fs;

use super::diagnostics::{self, APPENDED};
use crate::base::{Context, Kind, Result, Version, files, note};
use crate::build::includes::DERIVED;
use crate::build::ninja::Graph;
use crate::build::workspace::Workspace;
use crate::history::Listing;
use crate::toolchain::debian;

pub struct Parts {
    pub folder: PathBuf,
}

impl Parts {
    pub fn fetch(cx: &Context, version: Version) -> Result<Self> {
        let folder = cx.store.ensure(Kind::Base, &debian::base_name(version), |folder| {
            note!("fetching the headers and static libraries of LLVM {version}");
            debian::unpack_development_files(cx, version, folder)?;
            for archive in files::under(&folder.join("lib"))? {
                unpack_members(&folder.join("lib").join(&archive), &folder.join("objects").join(&archive))?;
            }
            Ok(fs::remove_dir_all(folder.join("lib"))?)
        })?;
        Ok(Self { folder })
    }

    pub fn object(&self, member: &str) -> PathBuf {
        self.folder.join("objects").join(member)
    }

    /// The base's object for each object of the release's own build graph.
    ///
    /// An archive may hold several files of one name, which only their order tells apart.
    pub fn members(&self, graph: &Graph) -> BTreeMap<String, String> {
        let mut members = BTreeMap::new();
        for archive in graph.edges.iter().filter(|edge| edge.rule.contains("_STATIC_LIBRARY_LINKER")) {
            let mut by_name: BTreeMap<&str, Vec<&String>> = BTreeMap::new();
            archive.inputs.iter().for_each(|object| by_name.entry(file_name(object)).or_default().push(object));
            for (name, objects) in by_name {
                let member = |occurrence: usize| format!("{}/{occurrence}/{name}", file_name(archive.output()));
                if self.object(&member(objects.len() - 1)).exists() && !self.object(&member(objects.len())).exists() {
                    members.extend(
                        objects
                            .into_iter()
                            .enumerate()
                            .map(|(occurrence, object)| (object.clone(), member(occurrence))),
                    );
                }
            }
        }
        members
    }

    /// The base's own copy of a file of the tree or of the build folder, if it has one.
    pub fn header(&self, name: &str) -> Option<PathBuf> {
        Some(self.folder.join("include").join(installed_as(name)?)).filter(|header| header.is_file())
    }

    /// Brings up to date, and gives, one folder of headers: the tree's where it changed them, and
    /// otherwise the base's, packaging patches and configuration included. A folder of the changed
    /// ones in front of the base's would not do, since a header finds its siblings first.
    /// For the same reason it gets the tree's copy of any that the base does not install.
    pub fn merge_headers(
        &self,
        workspace: &Workspace,
        inputs: &Listing,
        from_tree: &BTreeSet<String>,
    ) -> Result<PathBuf> {
        let (merged, state) = (workspace.root.join("include"), workspace.root.join("replaced.json"));
        let replaced: BTreeSet<String> = match files::read_json(&state)? {
            Some(replaced) => replaced,
            None => files::share_folder(&self.folder.join("include"), &merged).map(|()| BTreeSet::new())?,
        };
        let locate = |name: &str| match (name.strip_suffix(APPENDED), name.strip_prefix(DERIVED)) {
            (Some(table), _) => diagnostics::place(workspace, table),
            (None, Some(derived)) => workspace.build().join(derived),
            (None, None) => workspace.source().join(name),
        };
        let is_header = |name: &str| [".h", ".inc", ".def"].iter().any(|suffix| name.ends_with(suffix));
        let uninstalled = inputs.keys().filter(|name| is_header(name) && self.header(name).is_none());
        let wanted: BTreeMap<&str, PathBuf> = from_tree
            .iter()
            .chain(uninstalled)
            .filter_map(|name| Some((installed_as(name.trim_end_matches(APPENDED))?, locate(name))))
            .collect();
        let touched: BTreeSet<&str> = replaced.iter().map(String::as_str).chain(wanted.keys().copied()).collect();
        files::write_json(&state, &touched)?;
        for header in touched {
            let from = wanted.get(header).cloned().unwrap_or_else(|| self.folder.join("include").join(header));
            if from.exists() {
                files::write_if_changed(&merged.join(header), &fs::read(from)?)?;
            } else {
                files::remove_if_present(&merged.join(header))?;
            }
        }
        files::write_json(&state, &Vec::from_iter(wanted.keys()))?;
        Ok(merged)
    }
}

/// Where a public header goes under an install prefix's `include`.
pub fn installed_as(name: &str) -> Option<&str> {
    let (project, header) = name.split_once("/include/")?;
    let project =
        project.rsplit_once("/tools/").filter(|_| name.starts_with(DERIVED)).map_or(project, |(_, tool)| tool);
    ["llvm", "clang", "lld", DERIVED.trim_end_matches('/')].contains(&project).then_some(header)
}

/// Says whether they are all machine code for libstdc++.
pub fn unpack_members(archive: &Path, to: &Path) -> Result<bool> {
    let mut archive = ar::Archive::new(std::io::BufReader::new(fs::File::open(archive)?));
    let mut seen: BTreeMap<String, usize> = BTreeMap::new();
    let mut are_plain = true;
    while let Some(mut member) = archive.next_entry().transpose()? {
        let name = file_name(&String::from_utf8_lossy(member.header().identifier())).to_owned();
        let occurrence = seen.entry(name.clone()).or_default();
        let path = to.join(occurrence.to_string()).join(name);
        *occurrence += 1;
        files::make_parent(&path)?;
        let mut content = Vec::new();
        member.read_to_end(&mut content)?;
        let has = |text: &[u8]| memchr::memmem::find(&content, text).is_some();
        are_plain &= content.starts_with(b"\x7fELF") && !has(b"\0_ZNSt3__112basic_string") && !has(b"\0__gnu_lto_slim");
        fs::write(path, content)?;
    }
    Ok(are_plain)
}

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

#[test]
fn only_the_public_headers_of_the_three_projects_are_installed() {
    for (name, installed) in [
        ("llvm/include/llvm/IR/New.h", Some("llvm/IR/New.h")),
        ("lld/include/lld/Common/New.h", Some("lld/Common/New.h")),
        ("<build>/include/llvm/IR/New.inc", Some("llvm/IR/New.inc")),
        ("<build>/tools/clang/include/clang/AST/New.inc", Some("clang/AST/New.inc")),
        ("<build>/lib/clang/22/include/stddef.h", None),
        ("libc/include/llvm-libc-types/size_t.h", None),
        ("llvm/lib/Target/NVPTX/NVPTX.h", None),
    ] {
        assert_eq!(installed_as(name), installed, "{name}");
    }
}
