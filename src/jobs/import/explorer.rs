//! Reads the state of a Compiler Explorer page.

use serde::Deserialize;

use super::command::Command;
use super::{Choices, Report, choose};
use crate::base::{Error, Result, bad_input, regex};
use crate::case::Tool;
use crate::case::loose::extension_of;

#[derive(Deserialize)]
struct State {
    sessions: Vec<Session>,
}

#[derive(Deserialize)]
struct Session {
    language: String,
    source: String,
    #[serde(default)]
    compilers: Vec<Compiler>,
}

#[derive(Deserialize)]
struct Compiler {
    id: String,
    #[serde(default)]
    options: String,
}

pub fn read(json: &str, choices: &Choices) -> Result<Report> {
    let State { sessions } = serde_json::from_str(json)
        .map_err(|error| Error::Input(format!("this is not Compiler Explorer's JSON ({error})")))?;
    let first_line = |session: &Session| session.source.trim().lines().next().unwrap_or_default().to_owned();
    let Session { language, source, compilers } = choose(sessions, choices.block, "editors", "--block", first_line)?;
    let Some(extension) = extension_of(&language) else {
        bad_input!("the page's language is {language}, which Clang and LLVM do not read")
    };
    let mut commands = Vec::new();
    let release = regex(r"(?:clang|llc|opt)(\d\d)\d\d$");
    for Compiler { id, options } in &compilers {
        let tool = match id {
            _ if id.starts_with("llc") => Tool::Llc,
            _ if id.starts_with("opt") => Tool::Opt,
            _ if id.contains("clang") || id == "cltrunk" => Tool::Clang,
            _ => continue,
        };
        let Some(mut words) = shlex::split(options) else { bad_input!("the options of {id} have an unclosed quote") };
        // What the site adds to every command.
        words.extend(match (tool, &*extension) {
            (Tool::Llc, _) => vec![],
            (Tool::Clang, "cu") if id.contains("hip") => vec!["-xhip".into(), "--cuda-device-only".into(), "-S".into()],
            (Tool::Clang, "cu") => vec!["--cuda-device-only".into(), "-S".into()],
            _ => vec!["-S".into()],
        });
        let command = Command::with(tool, &words);
        if commands.iter().all(|(other, _)| *other != command) {
            commands.push((command, release.captures(id).map(|found| format!("LLVM version {}.0.0", &found[1]))));
        }
    }
    if commands.is_empty() && !choices.has_flags {
        bad_input!("the page has no clang, llc or opt; give the flags after --");
    }
    if !choices.has_flags {
        commands =
            vec![choose(commands, choices.command, "compilers", "--command", |(command, _)| command.to_string())?];
    }
    let prose = commands.iter().find_map(|(_, banner)| banner.clone()).unwrap_or_default();
    let commands = commands.into_iter().map(|(command, _)| command).collect();
    Ok(Report { extension, source: source.into(), commands, prose, ..Report::default() })
}
