//! The commands that may compile each input: those that a report gives, their chains, and those that its words suggest.

use std::path::Path;

use super::clues::{Clues, stated_triple};
use super::read::command::{Command, Standing};
use super::read::{Input, Report};
use super::rules::RULES;
use super::sides::{self, Language};
use crate::base::{Result, distinct, patterns};
use crate::case::{Question, Target, Tool, loose, targets_in};

patterns! {
    NAMES_A_TRIPLE = r"^--?(m?triple|target|march)\b|^-fopenmp-targets";
    OPENMP = r"#\s*pragma\s+omp\b";
    NEW_PASS = r#"Running pass "([\w<>;-]+)" on"#;
}

/// Commands of which each reads what the one before it writes. The last is the one that fails.
pub type Chain = Vec<Command>;

/// The distinct ones that the report gives, or the one that the user chose.
pub fn given(report: &Report, number: Option<usize>) -> Result<Vec<Chain>> {
    let mut chains: Vec<Chain> = Vec::new();
    for command in &report.commands {
        let feeds = |chain: &&Chain| chain.last().is_some_and(|earlier| feeds(earlier, command));
        let earlier = if command.is_piped { chains.last() } else { chains.iter().rfind(feeds) };
        let earlier = earlier.filter(|chain| chain.len() < 4 && chain.last().is_some_and(Command::writes_ir));
        chains.push(earlier.into_iter().flatten().chain([command]).cloned().collect());
    }
    let key = |chain: &Chain| (describe(chain), chain[0].input.clone());
    let mut kept: Vec<Chain> = Vec::new();
    for chain in chains {
        match kept.iter_mut().find(|other| key(other) == key(&chain)).and_then(|other| other.last_mut()) {
            Some(last) => last.standing = last.standing.min(standing(&chain)),
            None => kept.push(chain),
        }
    }
    number.map_or(Ok(kept.clone()), |number| {
        Ok(vec![super::read::choose(kept, number, "command lines", "--command", describe)?])
    })
}

fn feeds(earlier: &Command, later: &Command) -> bool {
    let stem = |name: &str| name.split('.').next().unwrap_or_default().to_owned();
    match (&earlier.output, &earlier.input, &later.input) {
        (Some(output), _, Some(input)) => output == input,
        // Clang names its output after its input.
        (None, Some(source), Some(input)) => {
            earlier.tool == Tool::Clang
                && source != input
                && later.reads_ir() == Some(true)
                && input.starts_with(&stem(source))
        }
        _ => false,
    }
}

pub fn standing(chain: &Chain) -> Standing {
    chain.last().map_or(Standing::Guessed, |last| last.standing)
}

pub fn describe(chain: &Chain) -> String {
    Vec::from_iter(chain.iter().map(ToString::to_string)).join(" | ")
}

/// That of the flags after `--`.
pub fn the_users(question: &Question, given: &[Chain], input: &Input) -> Command {
    let fitting = given.iter().map(|chain| &chain[0]).find(|it| it.reads_ir().is_none_or(|ir| ir == input.is_ir()));
    let usual = loose::usual_tool(Path::new(&format!("input.{}", input.extension)));
    let command = Command::plain(
        question.tool.or(fitting.map(|it| it.tool)).unwrap_or(usual),
        question.flags.clone(),
        Standing::Typed,
    );
    Command { input: fitting.and_then(|it| it.input.clone()), ..command }
}

/// With `is_telling`, the symptom has a message, so that flags which nobody mentions can be tried too.
pub fn guessed(clues: &Clues, input: &Input, target: Target, is_telling: bool) -> Vec<Command> {
    let tools: &[Tool] = match &*input.extension {
        "mir" => &[Tool::Llc],
        _ if !input.is_ir() => &[Tool::Clang],
        _ if is_telling || NEW_PASS.is_match(&clues.words) || clues.words.contains("-passes=") => {
            &[Tool::Llc, Tool::Opt]
        }
        _ => &[Tool::Llc],
    };
    let text = input.text();
    let of_tool = |&tool: &Tool| {
        let (mut levels, mut mentioned) = clues.flags(tool);
        let usual: &[&str] = match tool {
            Tool::Opt => {
                let dumped = NEW_PASS.captures_iter(&clues.words).last().map(|found| format!("-passes={}", &found[1]));
                levels = std::mem::take(&mut mentioned).into_iter().chain(dumped).chain(levels).collect();
                &["-O3"]
            }
            Tool::Clang => &["", "-O3"],
            _ if is_telling => &["", "-O0"],
            _ => &[""],
        };
        let levels = distinct(levels.into_iter().chain(usual.iter().map(|&level| level.into())));
        let starts = starts(clues, tool, (&input.extension, &text), target, is_telling);
        let mut commands = Vec::new();
        // A flag may be mentioned as one that makes the bug go away.
        for others in distinct([&mentioned[..], &[]]) {
            for (level, start) in levels.iter().flat_map(|level| starts.iter().map(move |start| (level, start))) {
                let flags = start.iter().chain(others).chain([level]).filter(|flag| !flag.is_empty());
                commands.push(Command::plain(tool, flags.cloned().collect(), Standing::Guessed));
            }
        }
        commands
    };
    tools.iter().flat_map(of_tool).collect()
}

/// The chain with the flags that the words mention, if it lacks any. People show what works, and say what to add.
pub fn with_mentioned(clues: &Clues, chain: &Chain) -> Option<Chain> {
    let (last, earlier) = chain.split_last()?;
    let added = Vec::from_iter(clues.flags(last.tool).1.into_iter().filter(|flag| !last.flags.contains(flag)));
    let guess = Command { flags: [&last.flags[..], &added].concat(), standing: Standing::Guessed, ..last.clone() };
    (!added.is_empty()).then(|| [earlier, &[guess]].concat())
}

/// The flags that say what the input is, in each way that it may be meant.
fn starts(
    clues: &Clues,
    tool: Tool,
    (extension, text): (&str, &str),
    target: Target,
    is_telling: bool,
) -> Vec<Vec<String>> {
    let triple = &RULES.target[&target].triple;
    let (offload, name) = if target == Target::Amdgcn { ("-xhip", "HIP") } else { ("-xcuda", "CUDA") };
    let language = match (tool, extension) {
        (Tool::Opt, _) => vec!["-S".into()],
        // AMDGPU's code differs with the operating system.
        (Tool::Llc, _) if is_telling && target == Target::Amdgcn && stated_triple(text).is_none() => {
            return vec![Vec::new(), vec![format!("-mtriple={target}")]];
        }
        (Tool::Clang, "cu" | "hip") => vec![offload.into()],
        (Tool::Clang, _) if OPENMP.is_match(text) => vec!["-fopenmp".into(), format!("-fopenmp-targets={triple}")],
        (Tool::Clang, "c" | "cpp") if clues.words.contains(name) => vec![offload.into()],
        _ => Vec::new(),
    };
    let is_cxx = language.iter().any(|flag| flag == offload) || extension == "cpp";
    let standards: &[&str] =
        if is_cxx && !clues.words.contains("-std=") { &["-std=c++17", "-std=c++20"] } else { &[""] };
    standards.iter().map(|&standard| [&language[..], &[standard.into()]].concat()).collect()
}

/// The targets that a chain compiles for by itself, or `None` if nothing in it or in its input says.
pub fn targets_of(chain: &Chain, input: &Input, extension: &str) -> Option<Vec<Target>> {
    let flags = Vec::from_iter(chain.iter().flat_map(|command| command.flags.iter().cloned()));
    let text = input.text();
    let triple = stated_triple(&text).filter(|_| input.is_ir());
    let is_settled = triple.is_some()
        || flags.iter().any(|flag| NAMES_A_TRIPLE.is_match(flag))
        || Language::of(&chain[0], extension).is_some();
    is_settled
        .then(|| targets_in(&[flags, Vec::from_iter(triple.map(Into::into)), vec![format!(".{extension}")]].concat()))
}

pub fn with_triple(mut command: Command, target: Target, input: &Input) -> Command {
    let rules = &RULES.target[&target];
    let is_a_shader = rules.shaders.as_ref().is_some_and(|shaders| shaders.is_match(&input.text()));
    let triple = if is_a_shader { target.to_string() } else { rules.triple.clone() };
    command.flags.extend(match command.tool {
        Tool::Clang if command.has(&["-cc1"]) => vec!["-triple".into(), triple],
        Tool::Clang => vec![format!("--target={triple}")],
        _ => vec![format!("-mtriple={triple}")],
    });
    command
}

pub fn with_gpu(mut command: Command, language: Option<Language>, target: Target, gpu: &str) -> Command {
    if !sides::gpus_in(&command.flags).is_empty() {
        sides::aim(&mut command.flags, gpu);
        return command;
    }
    command.flags.extend(match (command.tool, language, target) {
        (Tool::Clang, ..) if command.has(&["-cc1"]) => vec!["-target-cpu".into(), gpu.into()],
        (Tool::Clang, Some(_), _) => vec![format!("--offload-arch={gpu}")],
        (Tool::Clang, None, Target::Nvptx64) => vec![format!("-march={gpu}")],
        _ => vec![format!("-mcpu={gpu}")],
    });
    command
}
