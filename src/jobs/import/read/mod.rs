//! Brings any kind of report to one form: its inputs, its commands and the output that it quotes.

pub mod archive;
mod bundle;
pub mod command;
pub mod database;
mod explorer;
pub mod issue;
mod language;
mod links;
pub mod thread;
mod transcript;

use std::path::{Path, PathBuf};

use self::command::Command;
use self::thread::Thread;
use crate::base::{Context, Result, bad_input, note};
use crate::case::{Condition, loose};

#[derive(Default)]
pub struct Report {
    pub title: Option<String>,
    pub address: Option<String>,
    pub inputs: Vec<Input>,
    pub commands: Vec<Command>,
    /// What compilers said, piece by piece.
    pub outputs: Vec<String>,
    /// Its text outside any block.
    pub prose: String,
    pub condition: Option<Condition>,
    /// Why each attachment or link that was passed over was.
    pub unread: Vec<String>,
    /// Whether it is from a compilation database.
    pub is_an_entry: bool,
}

/// A source file or a header.
#[derive(Clone, Default)]
pub struct Input {
    /// Without its folder.
    pub name: Option<String>,
    pub extension: String,
    pub content: Vec<u8>,
    /// Whether a compiler printed it, which makes it the last thing to try.
    pub is_dump: bool,
    pub is_preprocessed: bool,
}

impl Input {
    pub fn is_header(&self) -> bool {
        !command::EXTENSIONS.contains(&&*self.extension)
    }

    pub fn is_ir(&self) -> bool {
        loose::is_ir(Path::new(&format!("input.{}", self.extension)))
    }

    pub fn text(&self) -> std::borrow::Cow<'_, str> {
        String::from_utf8_lossy(&self.content)
    }
}

/// Which entry of a compilation database to take. The number counts from 1.
pub struct Entry<'a> {
    pub file: Option<&'a PathBuf>,
    pub number: Option<usize>,
    pub gpu: Option<&'a str>,
}

pub fn source(cx: &Context, source: &str, entry: &Entry) -> Result<Report> {
    if source.starts_with("http://") || source.starts_with("https://") {
        return match Thread::fetch(source)? {
            Some(thread) => Ok(thread.read()),
            None => links::explorer_page(source),
        };
    }
    let (path, script) = (Path::new(source), Path::new(source).with_extension("sh"));
    if !path.is_file() {
        bad_input!("{source} is not a file or a URL; give a saved report, a crash's .sh, or a JSON file");
    }
    if path == script || (command::is_source(source) && script.is_file()) {
        return bundle::read(&script);
    }
    let mut report = Report::default();
    if let Some(files) = archive::unpack(source, &loose::read(path, false)?)? {
        report.add_files(files);
        return Ok(report);
    }
    let text = loose::text(path, false)?;
    match (path.extension().is_some_and(|it| it.eq_ignore_ascii_case("json")), text.trim_start().starts_with('[')) {
        (true, true) => return database::read(cx, path, &text, entry),
        (true, false) => explorer::add(&mut report, &text)?,
        _ if command::is_source(source) => {
            bad_input!("{source} is a source file with no .sh beside it; `check` takes it as it is")
        }
        _ if text.contains('\0') => bad_input!("{source} is not text, a .zip or a .tar; save the report as UTF-8"),
        _ => {
            issue::add(&mut report, &text);
            links::add_files_beside(&mut report, path, &text)?;
        }
    }
    Ok(report)
}

impl Report {
    /// What it says, in blocks or out of them.
    pub fn words(&self) -> String {
        let commands = self.commands.iter().map(|command| format!("{} {command}", command.program));
        Vec::from_iter([self.prose.clone()].into_iter().chain(commands).chain(self.outputs.iter().cloned())).join("\n")
    }

    /// Attached files, each with its name.
    fn add_files(&mut self, files: Vec<(String, Vec<u8>)>) {
        let first = self.inputs.len();
        let (scripts, others): (Vec<_>, _) = files.into_iter().partition(|(name, _)| name.ends_with(".sh"));
        for (name, content) in others.into_iter().chain(scripts) {
            let start =
                String::from_utf8_lossy(&content[..content.len().min(language::LOOKED_AT)]).replace("\r\n", "\n");
            if let Some(commands) = bundle::commands(&start) {
                for input in self.inputs[first..].iter_mut().filter(|input| input.name == commands[0].input) {
                    input.is_preprocessed = true;
                }
                self.commands.extend(commands);
                self.prose += &start;
                self.condition = Some(Condition::Crash);
            } else if let Some(extension) = language::of_file(&name, &start) {
                let content = content.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&content).to_vec();
                self.inputs.push(Input { name: Some(name), extension, content, ..Input::default() });
            } else if name.ends_with(".md") {
                issue::add(self, &start);
            } else if !start.contains('\0') {
                self.add_block("", None, &start);
            }
        }
    }

    fn pass_over(&mut self, why: String) {
        note!("not read: {why}");
        self.unread.push(why);
    }
}

/// The one that the user chose.
pub fn choose<T>(mut all: Vec<T>, number: usize, kind: &str, flag: &str, describe: impl Fn(&T) -> String) -> Result<T> {
    if !(1..=all.len()).contains(&number) {
        let listed: String =
            all.iter().zip(1..).map(|(item, number)| format!("\n  {number}: {:.200}", describe(item))).collect();
        bad_input!("there are {} {kind}; choose with {flag} NUMBER:{listed}", all.len())
    }
    Ok(all.swap_remove(number - 1))
}
