//! What must hold of the parsers written here, whatever they are given.

#[cfg_attr(not(fuzzing), expect(dead_code, reason = "it is compiled so that it is checked"))]
mod fuzzed;
mod seeded;

use crate::base::Exit;
use crate::bot::command::Order;
use crate::bot::comment;
use crate::case::{self, Tool, lit};
use crate::jobs::import::clues::Clues;
use crate::jobs::import::read::command::Command;
use crate::jobs::import::read::{Report, archive, issue};
use crate::jobs::import::reading::{self, Reader};
use crate::jobs::import::{Options, symptom};
use crate::run::failure::{self, Failure};
use crate::run::{assembly, ptx};

/// It is read, or refused with its path.
fn recipe(text: &str) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("recipe.toml"), text).unwrap();
    if let Err(error) = case::recipe::load(folder.path(), &[]) {
        assert!(error.exit_code() == 2 && error.to_string().contains("recipe.toml"), "{error}");
    }
}

/// It is read, or refused as bad input.
fn comment(text: &str) {
    if let Err(error) = Order::parse(comment::parse(text)) {
        assert_eq!(error.exit_code(), 2, "{error}");
    }
}

/// It has readings or is refused as bad input, and its commands name no path but in a macro.
fn report(text: &str) {
    let (mut report, options) = (Report::default(), Options::default());
    issue::add(&mut report, text);
    let (clues, symptoms) = (Clues::of(report.words()), symptom::all(&report, &options.question));
    symptoms.iter().for_each(|it| drop(it.condition.evidence(it.matching.as_deref()).unwrap()));
    clues.commit();
    match (Reader { report: &report, clues: &clues, symptom: &symptoms[0], options: &options }).readings() {
        Ok(readings) => assert!(readings.len() <= reading::MOST && readings.iter().all(|it| !it.steps.is_empty())),
        Err(error) => assert_eq!(error.exit_code(), 2, "{error}"),
    }
    let lines = [format!("clang -S {text}")].into_iter().chain(lit::run_lines(text));
    for Command { flags, .. } in lines.flat_map(|line| Command::all_in(&line)) {
        for (index, flag) in flags.iter().enumerate() {
            let is_macro = flag.starts_with("-D") || flags[..index].iter().rev().take(2).any(|flag| flag == "-D");
            assert!(is_macro || !(flag.contains('/') || flag == "-load"), "{flags:?}");
        }
    }
}

/// It has a signature of one line, and a valid pattern.
fn output(said: &str) {
    let failure = Failure::of(Tool::Clang, Exit::Code(1), &failure::without_echoes(said)).unwrap();
    assert!(!failure.signature().contains('\n'));
    let reported = symptom::of(said).and_then(|symptom| symptom.matching);
    for pattern in reported.into_iter().chain([symptom::matching(&failure.message)]) {
        case::pattern(&pattern).unwrap();
    }
}

/// Whatever it holds, it is cut into functions, compared and run without a panic.
fn assembly(text: &str) {
    for function in assembly::functions(text) {
        assert!(assembly::change::hunks(&function.code, &function.code).unwrap().is_empty());
        assembly::change::hunks(&function.code, text).unwrap();
    }
    let _ =
        ptx::Machine::new(&ptx::Module::parse(&format!(".func f() {{ .reg .b32 %r<3>; {text} }}")), 0).call("f", &[]);
}

/// It is refused as bad input, or gives files whose names are no paths.
fn archive(bytes: &[u8]) {
    match archive::unpack("a.gz", bytes) {
        Ok(files) => assert!(files.iter().flatten().all(|(name, _)| !name.contains('/') && name != "..")),
        Err(error) => assert_eq!(error.exit_code(), 2, "{error}"),
    }
}
