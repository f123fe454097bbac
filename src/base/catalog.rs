//! Finds recipes and patches by name: those built in, and those in the working folder.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use include_dir::{Dir, DirEntry, include_dir};

use super::{Context, Kind, Result, digest, files};

pub struct Catalog {
    /// The name of the folder, in the project and in the working folder.
    folder: &'static str,
    /// The file that makes a folder an entry.
    pub manifest: &'static str,
    built_in: Dir<'static>,
}

pub static RECIPES: Catalog =
    Catalog { folder: "recipes", manifest: "recipe.toml", built_in: include_dir!("$CARGO_MANIFEST_DIR/recipes") };
pub static PATCHES: Catalog =
    Catalog { folder: "patches", manifest: "patch.toml", built_in: include_dir!("$CARGO_MANIFEST_DIR/patches") };

impl Catalog {
    /// Each entry's folder. A local entry hides a built-in one of the same name.
    pub fn entries(&self, cx: &Context) -> Result<BTreeMap<String, PathBuf>> {
        let mut entries = BTreeMap::new();
        for root in [self.unpacked(cx)?, std::path::absolute(self.folder)?] {
            let folders =
                std::fs::read_dir(root).into_iter().flatten().flatten().filter(|entry| self.is_entry(&entry.path()));
            entries.extend(folders.map(|entry| (entry.file_name().to_string_lossy().into_owned(), entry.path())));
        }
        Ok(entries)
    }

    /// The folder of an entry given by its name, its folder or its manifest.
    pub fn find(&self, cx: &Context, name: &str) -> Result<Option<PathBuf>> {
        let path = Path::new(name);
        let folder = if path.file_name().is_some_and(|file| file == self.manifest) {
            path.with_file_name(".")
        } else {
            path.into()
        };
        if self.is_entry(&folder) {
            Ok(Some(fs_err::canonicalize(folder)?))
        } else {
            Ok(self.entries(cx)?.remove(name))
        }
    }

    pub fn names(&self, cx: &Context) -> Result<String> {
        Ok(Vec::from_iter(self.entries(cx)?.into_keys()).join(", "))
    }

    fn is_entry(&self, folder: &Path) -> bool {
        folder.join(self.manifest).is_file()
    }

    /// Compilers, and the commands that people paste, need real files.
    pub fn unpacked(&self, cx: &Context) -> Result<PathBuf> {
        let mut contents = Vec::new();
        let mut queue = vec![&self.built_in];
        while let Some(folder) = queue.pop() {
            for entry in folder.entries() {
                match entry {
                    DirEntry::Dir(inner) => queue.push(inner),
                    DirEntry::File(file) => contents.push((file.path(), file.contents())),
                }
            }
        }
        cx.store.ensure(Kind::Cache, &format!("{}-{}", self.folder, digest::of(&contents)), |folder| {
            contents.iter().try_for_each(|(path, bytes)| files::write_atomically(&folder.join(path), bytes))
        })
    }
}
