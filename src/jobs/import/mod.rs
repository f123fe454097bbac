//! From somebody's report to a recipe that has been run: list its readings, try them, and keep the one that shows the bug.

pub mod clues;
mod commands;
mod compilers;
mod draft;
mod likeness;
mod miss;
mod pairs;
mod place;
pub mod read;
pub mod reading;
mod rules;
pub mod sides;
pub mod symptom;
mod trial;

use std::path::PathBuf;

use clap::Args;
use serde::{Deserialize, Serialize};

use self::clues::Clues;
use self::read::command::Standing;
use self::read::thread::Thread;
use self::reading::Reader;
use self::sides::Headers;
use self::trial::{Attempt, Trial, Tried};
use crate::base::{Context, Result, bad_input, files, note};
use crate::case::{Case, Cell, Condition, Question, Verdict};
use crate::lab::{self, Lab, Sources};
use crate::toolchain::Toolchain;

#[derive(Default, Serialize, Deserialize, Args)]
#[serde(default)]
pub struct Request {
    /// A GitHub issue's URL or saved Markdown, a crash's .sh or its archive, a Compiler Explorer link or its JSON, or a compile_commands.json
    pub source: String,
    /// The new recipe's folder
    #[arg(long, value_name = "RECIPE_FOLDER")]
    pub out: PathBuf,
    /// Which file of a compile_commands.json to take
    #[arg(long, value_name = "FILE")]
    pub entry: Option<PathBuf>,
    /// The source's text, if the bot has it already.
    #[arg(skip)]
    pub thread: Option<Thread>,
    #[command(flatten)]
    pub sources: Sources,
    #[command(flatten)]
    pub options: Options,
}

/// What the user says, which overrides the report.
#[derive(Default, Serialize, Deserialize, Args)]
#[serde(default)]
pub struct Options {
    /// Where to run it [default: the release that the report names, and then the others]
    #[arg(short, long, value_name = "TOOLCHAIN")]
    pub toolchain: Option<String>,
    /// Try only this one of several sources
    #[arg(long, value_name = "NUMBER")]
    pub block: Option<usize>,
    /// Try only this one of several command lines
    #[arg(long, value_name = "NUMBER")]
    pub command: Option<usize>,
    /// Fetch CUDA's or HIP's own headers, and compile with them
    #[arg(long)]
    pub sdk: bool,
    /// Build no compiler, even if no prebuilt one shows the bug
    #[arg(long)]
    pub no_build: bool,
    /// Then the report may give only the flags that a comment may.
    #[arg(skip)]
    pub is_for_a_comment: bool,
    #[command(flatten)]
    pub question: Question,
}

#[derive(Serialize)]
pub struct Imported {
    pub recipe: PathBuf,
    pub reproduces: bool,
    pub results: [Cell; 1],
    /// The recipe's steps, as they run in its folder.
    pub steps: Vec<String>,
    /// The toolchain that showed the bug, which need not be the one that the user named.
    pub seen_on: Option<String>,
    /// If none did, the one thing that is missing.
    pub missing: Option<String>,
    pub tried: Vec<Tried>,
    #[serde(skip)]
    pub out: PathBuf,
    #[serde(skip)]
    pub case: Case,
    #[serde(skip)]
    pub toolchain: Toolchain,
}

pub fn run(cx: &Context, request: &Request) -> Result<Imported> {
    let Request { options, out, .. } = request;
    if out.is_file() || !files::under(out)?.is_empty() {
        bad_input!("{} is there already; give --out a new folder", out.display());
    }
    if options.question.bad_if.and_then(Condition::exam).is_some() {
        bad_input!(
            "import takes no limit, wrong-result or ptxas-error; save the report's source, and give that file to `check`"
        );
    }
    let lab = &Lab::open(cx, &request.sources, &[])?;
    let gpu = options.question.targets.first().and_then(|target| target.arch.as_deref());
    let entry = read::Entry { file: request.entry.as_ref(), number: options.command, gpu };
    let report =
        &request.thread.as_ref().map_or_else(|| read::source(cx, &request.source, &entry), |it| Ok(it.read()))?;
    // That number has chosen the entry.
    let options = &Options {
        command: options.command.filter(|_| !report.is_an_entry),
        toolchain: options.toolchain.clone(),
        question: options.question.clone(),
        ..*options
    };
    let (clues, symptoms) = (&Clues::of(report.words()), &symptom::all(report, &options.question));
    let reader = Reader { report, clues, symptom: &symptoms[0], options };
    let readings = reader.readings()?;
    if readings.is_empty() {
        return reader.explain_none();
    }
    let mut trial = Trial::new(lab, &reader, symptoms, &readings, out)?;
    let (draft, missing) = match trial.search()? {
        Some(draft) => (draft, None),
        None => trial.miss().map(|(reading, missing)| (trial.draft(reading), Some(missing)))?,
    };
    let reading = draft.reading;
    if !reading.dropped.is_empty() {
        let why = if options.is_for_a_comment { "a comment cannot give them" } else { "they name files or programs" };
        note!("left out, since {why}: {}", reading.dropped.join(" "));
    }
    if matches!(reading.headers, Headers::Keywords | Headers::Prelude) {
        note!("{} stands in for the SDK", draft::PRELUDE);
    }
    if reading.standing == Standing::Guessed {
        note!("the flags are a guess from the report's words");
    }
    if missing.is_none() && (!symptoms[0].is_certain() || symptoms[0].basis == symptom::Basis::Dump) {
        note!("the report quotes no message, so {} is taken for its bug", draft.symptom.describe());
    }

    let case = draft.write(&std::path::absolute(out)?)?;
    let is_kept = |attempt: &&Attempt| std::ptr::eq(&readings[attempt.reading], reading);
    let last = trial.attempts.iter().rfind(is_kept).expect("the reading has been run");
    let own = trial.attempts.iter().filter(is_kept);
    let toolchain = match &options.toolchain {
        Some(name) => lab.toolchain(&lab.spec(Some(name))?, &lab.config_for(std::slice::from_ref(&case)))?,
        None if missing.is_none() || !last.toolchain.lacks_assertions() => last.toolchain.clone(),
        None => own.clone().min_by_key(|it| it.ran.failure.is_some()).unwrap_or(last).toolchain.clone(),
    };
    let ran = own.into_iter().find(|it| it.toolchain.record.id == toolchain.record.id).map(|it| it.ran.clone());
    let cell = lab::cell_of(cx, &case, &toolchain, ran)?;
    Ok(Imported {
        recipe: case.folder.clone(),
        reproduces: cell.seen.verdict == Verdict::Bad,
        results: [cell],
        steps: draft.lines(""),
        seen_on: missing.is_none().then(|| last.toolchain.label.clone()),
        missing,
        tried: trial.tried(),
        out: out.clone(),
        case,
        toolchain,
    })
}
