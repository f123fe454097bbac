//! Preprocesses one entry of a `compile_commands.json`, so that it needs no SDK.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::command::Command;
use super::{Input, Report};
use crate::base::{Context, Error, Process, Result, bad_input, note};
use crate::case::loose;
use crate::jobs::import::sides;

/// More would bury the message.
const LISTED: usize = 10;

#[derive(Deserialize)]
pub struct Entry {
    directory: PathBuf,
    pub file: PathBuf,
    arguments: Option<Vec<String>>,
    command: Option<String>,
}

impl Entry {
    pub fn words(&self) -> Vec<String> {
        self.arguments.clone().or_else(|| shlex::split(self.command.as_deref()?)).unwrap_or_default()
    }

    /// Where its command runs.
    pub fn folder(&self, database: &Path) -> Result<PathBuf> {
        Ok(std::path::absolute(database.with_file_name(".").join(&self.directory))?)
    }
}

pub fn entries(path: &Path, json: &str) -> Result<Vec<Entry>> {
    serde_json::from_str(json)
        .map_err(|error| Error::Input(format!("{} is not a compilation database ({error})", path.display())))
}

pub fn read(cx: &Context, path: &Path, json: &str, wanted: &super::Entry) -> Result<Report> {
    let mut entries = entries(path, json)?;
    let names = Vec::from_iter(entries.iter().take(LISTED).map(|entry| entry.file.display().to_string())).join(", ");
    let is_named = |file: PathBuf, name: &PathBuf| {
        file.ends_with(name) || file.canonicalize().is_ok_and(|file| Some(file) == name.canonicalize().ok())
    };
    entries.retain(|entry| wanted.file.is_none_or(|name| is_named(entry.directory.join(&entry.file), name)));
    if entries.is_empty() || entries.iter().any(|entry| entry.file != entries[0].file) {
        bad_input!("name one of its files with --entry, such as: {names}");
    }
    let number = wanted.number.unwrap_or((entries.len() == 1).into());
    let entry = super::choose(entries, number, "entries for that file", "--command", |entry| entry.words().join(" "))?;
    let mut words = entry.words();
    match (wanted.gpu, &sides::gpus_in(&words)[..]) {
        (Some(gpu), [_, ..]) => sides::aim(&mut words, gpu),
        (None, gpus @ [_, _, ..]) => {
            bad_input!("the entry compiles for {}; choose one with --target TARGET:ARCH", gpus.join(","))
        }
        _ => {}
    }
    let Some(mut command) = Command::of(&words, false) else {
        bad_input!("the entry's compiler is not clang: {}", words.join(" "))
    };
    let extension = entry.file.extension().unwrap_or_default().to_string_lossy().into_owned();
    let is_for_device = sides::Language::of(&command, &extension).is_some_and(sides::Language::has_an_sdk)
        && !command.has(&sides::HOST_ONLY);
    if is_for_device {
        note!("the device side alone is taken; for the host's, add {} to the entry", sides::HOST_ONLY[0]);
        command.flags.push(sides::DEVICE_ONLY[0].into());
    }

    let scratch = cx.store.scratch()?;
    let (output, folder) = (scratch.path().join("preprocessed"), entry.folder(path)?);
    // Macros stay, since their expansions draw warnings that the source does not.
    // The last -o and -MF win, so the user's own objects and dependency files are left alone.
    let preprocessor =
        Process::new(if words[0].contains('/') { folder.join(&words[0]) } else { PathBuf::from(&words[0]) })
            .args(words[1..].iter().filter(|word| !word.contains("-save-temps")))
            .args(is_for_device.then_some(sides::DEVICE_ONLY[0]))
            .args(["-E", "-frewrite-includes", "-w", "-Qunused-arguments", "-MD", "-MF", "/dev/null", "-o"])
            .arg(&output);
    let finished = preprocessor.within(&folder).run()?;
    if !finished.succeeded() {
        bad_input!(
            "the entry does not preprocess: {}",
            finished.stderr.lines().find(|line| line.contains("error")).unwrap_or_default()
        );
    }
    if command.flags.iter().any(|flag| flag.contains("pedantic") || flag == "-Weverything") {
        // The copy has line markers. Older releases do not know the warning's name.
        command.flags.extend(["-Wno-unknown-warning-option", "-Wno-gnu-line-marker"].map(String::from));
    }
    Ok(Report {
        title: Some(format!("A bug in compiling {}", entry.file.display())),
        inputs: vec![Input {
            extension,
            content: loose::read(&output, false)?,
            is_preprocessed: true,
            ..Input::default()
        }],
        commands: vec![command],
        is_an_entry: true,
        ..Report::default()
    })
}
