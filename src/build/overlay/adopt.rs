//! Copies into the store what an overlay needs of somebody's build, which may then change or go.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::foreign::{Foreign, Options};
use super::parts::unpack_members;
use crate::base::{
    Context, Kind, Process, Release, Result, Version, bad_environment, bad_input, digest, files, note, patterns,
};
use crate::build::BuildConfig;
use crate::history::Repository;
use crate::toolchain::{Profile, debian};
use crate::tree::Tree;

const GENERATORS: [&str; 2] = ["llvm-tblgen", "clang-tblgen"];
const CXX_LIBRARY: &str = "libstdc++.so.6";

patterns! {
    /// A line of `ldd`.
    LOADED = r"(?m)^\s*(\S+) => (/.*) \(0x";
    /// The host's own, and those that the objects replace.
    NOT_COPIED = r"^lib(c|m|dl|rt|pthread|util|resolv|gcc_s|LLVM|clang)[.-]";
}

pub struct Adopted {
    pub label: String,
    /// That of its entry in the store.
    pub name: String,
    pub folder: PathBuf,
    pub tree: Tree,
    pub options: Options,
}

impl Adopted {
    /// With no `revision`, it is the commit that the build names or else its release. `called` is for reports.
    pub fn of(
        cx: &Context,
        (place, called): (&Path, &str),
        revision: Option<&str>,
        repository: Option<&Rc<Repository>>,
    ) -> Result<Self> {
        let foreign = Foreign::read(place)?;
        let commit = |name: &str| repository.map(|it| it.resolve(name).map(|commit| Tree::of_commit(it, commit)));
        let stated = foreign.revision().and_then(|name| commit(&name)?.ok());
        let version = foreign.options.version;
        let tree = match (revision, &stated) {
            (Some(name), _) => match (Release::parse(name), commit(name.trim_start_matches("git:"))) {
                (Some(release), _) => Tree::of_release(cx, release)?,
                (None, Some(tree)) => tree?,
                (None, None) => bad_input!("{name} is a git revision; add --repo to say of which repository"),
            },
            (None, Some(stated)) => stated.clone(),
            (None, None) if foreign.is_a_release() && debian::sources().contains(&version) => {
                Tree::of_release(cx, Release::Exact(version))?
            }
            (None, None) => bad_input!("the commit of {called} is not known; give --repo, and --base DIR@REV"),
        };
        let (inputs, stamp) = (tree.inputs()?, foreign.stamp()?);
        let id = digest::of(&(&stamp, &inputs));
        let name = format!("{version}-adopted-{id:.12}");
        let folder = cx.store.ensure(Kind::Base, &name, |folder| {
            foreign.check(&tree, &inputs, stated.as_ref())?;
            note!("taking the headers and static libraries of {called} into the store");
            copy(&foreign, folder)?;
            if Foreign::read(place)?.stamp()? != stamp {
                bad_environment!("{called} changed while it was read; let its build end first");
            }
            Ok(())
        })?;
        let label = format!("{called} ({:.12}, copy {id:.6})", tree.name);
        Ok(Self { label, name, folder, tree, options: foreign.options })
    }

    /// Why it cannot serve a tree of this version.
    pub(in crate::build) fn misfit(&self, version: Option<Version>, config: &BuildConfig) -> Option<String> {
        let why = if version != Some(self.options.version) {
            "is of another version"
        } else if config.profile == Profile::Asserts && !self.options.has_assertions {
            "has no assertions"
        } else if self.options.part_of(&config.needs) != config.needs {
            "lacks Clang or a back end that is needed"
        } else {
            return None;
        };
        Some(format!("the base {} {why}", self.label))
    }
}

fn copy(foreign: &Foreign, to: &Path) -> Result<()> {
    let from = &foreign.folder;
    let copy_all = |folder: &str, place: &str, is_wanted: fn(&Path) -> bool| {
        let (from, to) = (from.join(folder), to.join(place));
        let mut wanted = files::under(&from)?.into_iter().filter(|file| is_wanted(file) && from.join(file).is_file());
        wanted.try_for_each(|file| files::copy(&from.join(&file), &to.join(&file)))
    };
    for folder in ["include", "tools/clang/include", "tools/lld/include"] {
        copy_all(folder, "include", is_a_header)?;
    }
    copy_all("lib/clang", "lib/clang", |file| file.iter().nth(1).is_some_and(|part| part == "include"))?;
    for name in GENERATORS.iter().filter(|name| from.join("bin").join(name).exists()) {
        files::copy(&from.join("bin").join(name), &to.join("bin").join(name))?;
    }
    for (name, library) in shared_libraries(from)? {
        files::copy(&library, &to.join("lib").join(name))?;
    }
    for archive in &foreign.archives {
        let objects = to.join("objects").join(archive.file_name().unwrap_or_default());
        if !unpack_members(&from.join(archive), &objects).is_ok_and(|are_objects| are_objects) {
            bad_input!(
                "{} is thin, damaged, or made for LTO or libc++; give --base a plain build",
                from.join(archive).display()
            );
        }
    }
    Ok(())
}

/// A shared prefix has other projects' headers too, and a build folder has CMake's files.
fn is_a_header(file: &Path) -> bool {
    let is_ours = ["llvm", "llvm-c", "clang", "clang-c", "lld"].iter().any(|top| file.starts_with(top));
    is_ours && file.extension().is_some_and(|it| ["h", "inc", "def", "gen"].iter().any(|known| it == *known))
}

/// Those that its own programs load, by name.
fn shared_libraries(prefix: &Path) -> Result<BTreeMap<String, PathBuf>> {
    let programs = ["clang", "llc", "opt", "lld"].into_iter().chain(GENERATORS).map(|it| prefix.join("bin").join(it));
    let mut found = BTreeMap::new();
    for program in programs.filter(|program| program.exists()) {
        let listed = Process::new("ldd").arg(program).run()?.stdout;
        let loaded = LOADED.captures_iter(&listed).filter(|it| !NOT_COPIED.is_match(&it[1]));
        found.extend(loaded.map(|it| (it[1].to_owned(), PathBuf::from(&it[2]))));
    }
    // The objects of both compilers are linked with one, which has to be the newer.
    let hosts = Process::new("g++").arg(format!("-print-file-name={CXX_LIBRARY}")).output()?;
    let age = |file: &Path| file.canonicalize().ok()?.extension()?.to_str()?.parse::<u32>().ok();
    found.retain(|name, file| name != CXX_LIBRARY || age(file) > age(Path::new(hosts.trim())));
    Ok(found)
}
