//! Arguments in, exit code out.

mod help;

use std::ffi::OsString;
use std::io::Write;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use serde_json::{Value, json};

use crate::base::{Error, Result, actions, process};
use crate::bisect::shrink::desk;
use crate::bot::{init, publish, respond};
use crate::jobs::rounds::WorkFolder;
use crate::jobs::{self, doctor};
use crate::report::{Output, WRITER, pages, with_schema};

/// Builds, checks, bisects and patches LLVM's GPU support, with no GPU.
#[derive(Parser)]
#[command(name = "warpwatch", version)]
struct Cli {
    /// Print one JSON document on standard output
    #[arg(long, global = true)]
    json: bool,
    /// Also print what the compiler said wherever it failed
    #[arg(short = 'v', long, global = true)]
    show_output: bool,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    Job(Box<jobs::Request>),
    /// Take a /warpwatch comment: check its author, react, and leave the request in the work folder
    Respond(respond::Request),
    /// Fetch the state that `publish` kept, into the work folder
    Restore(WorkFolder),
    /// Post a pass of `watch`: its tracking issues and its draft pull requests
    Publish(publish::Request),
    /// Write a job summary, JUnit and an HTML page from a command's JSON
    Report(pages::Request),
    /// Install the bot's workflows and settings in this folder
    Init(init::Request),
    /// Say what is present, what is missing and how to get it
    Doctor,
    /// Print the completions for a shell
    Completions { shell: clap_complete::Shell },
}

fn command() -> clap::Command {
    help::with_examples(Cli::command())
}

/// Runs a command line, whose first word is the program's name, and gives its exit code.
pub fn run(arguments: impl IntoIterator<Item = impl Into<OsString>>) -> ExitCode {
    let arguments: Vec<OsString> = arguments.into_iter().map(Into::into).collect();
    // A reducer runs this thousands of times.
    if let [_, step, socket, candidate] = &arguments[..]
        && step == desk::STEP
    {
        return ExitCode::from(u8::from(!desk::ask(socket.as_ref(), candidate.as_ref()).unwrap_or(false)));
    }
    let cli = match command().try_get_matches_from(&arguments).and_then(|matches| Cli::from_arg_matches(&matches)) {
        Ok(cli) => cli,
        Err(error) => {
            match help::corrected(command(), &arguments).filter(|_| error.use_stderr()) {
                Some(line) => {
                    eprintln!("error: the compiler's flags go last, after --; run this:\n  {}", actions::inert(&line))
                }
                None => drop(error.print()),
            }
            if error.use_stderr() && arguments.iter().take_while(|word| *word != "--").any(|word| word == "--json") {
                print_json(json!({ "error": error.to_string() }));
            }
            return ExitCode::from(if error.use_stderr() { 2 } else { 0 });
        }
    };
    process::stop_children_on_interrupt();
    match execute(cli.command, cli.show_output) {
        Ok(output) => {
            if cli.json {
                print_json(output.json)
            } else {
                print(&output.text)
            }
            ExitCode::from(u8::from(output.is_finding))
        }
        Err(error) => {
            eprintln!("error: {}", actions::inert(&error.to_string()));
            if cli.json {
                let mut document = json!({ "error": error.to_string() });
                if let Error::DoesNotBuild { log, .. } = &error {
                    document["verdict"] = json!("untestable");
                    document["log"] = json!(log);
                }
                print_json(document);
            }
            ExitCode::from(error.exit_code())
        }
    }
}

fn execute(command: Command, shows_output: bool) -> Result<Output> {
    match command {
        Command::Job(request) => {
            let answer = jobs::run(&jobs::open()?, &request, &WRITER)?;
            let mut output = if shows_output { Output::with_evidence(&answer) } else { Output::of(&answer) };
            if let Some(folder) = request.page_folder() {
                output.text += &format!("The page is {}\n", pages::draw(&answer, folder)?.display());
            }
            Ok(output)
        }
        Command::Respond(request) => respond::run(&jobs::open()?, &request),
        Command::Restore(work) => publish::restore(&jobs::open()?, &work),
        Command::Publish(request) => publish::run(&jobs::open()?, &request),
        // These work even if the settings or the store do not.
        Command::Report(request) => pages::write(&request),
        Command::Init(request) => init::run(&request),
        Command::Doctor => Ok(Output::of(&doctor::run())),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut self::command(), "warpwatch", &mut script);
            let text = String::from_utf8_lossy(&script).into_owned();
            Ok(Output::new(text.clone(), json!({ "script": text })))
        }
    }
}

fn print_json(document: Value) {
    // The same JSON, in which an Actions runner finds no command.
    print(&format!("{:#}\n", with_schema(document)).replace("##[", r"##\u005b"));
}

fn print(text: &str) {
    // A reader that has gone away, such as `head`, is no failure.
    let _ = std::io::stdout().write_all(actions::inert(text).as_bytes());
}
