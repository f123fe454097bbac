//! Each command's example, the flags that it only accepts, and the tip for a forgotten `--`.

use std::ffi::OsString;
use std::path::Path;

use clap::Command;

use crate::base::quote;

const CRASH: &str = "--bad-if crash -- -mtriple=nvptx64";

/// A command, its example with `CRASH` for the words above, and the flags that it has no use for.
const COMMANDS: [(&str, &str, &[&str]); 29] = [
    ("watch", "cuda-builtin-address -t 22.1.8", &[]),
    ("check", "bug.ll -t 19..23 CRASH", &[]),
    ("diff", "kernel.hip --good 22 --bad 23 --out code -- --offload-arch=gfx90a -O3", &[]),
    ("sweep", "-t 23 --against 22 --target nvptx64", &[]),
    ("bisect", "bug.ll --repo llvm-project --good main~100 CRASH", &[]),
    ("locate", "bug.ll --bad 22.1.8 --good 21.1.8 CRASH", &[]),
    ("import", "issue.md --out bug", &[]),
    ("triage", "issue.md --out bug", &[]),
    ("reduce", "bug.ll -t 22 CRASH", &[]),
    ("build", "main --repo llvm-project --tool llc --target nvptx64", &[]),
    ("patch", "verify fix.diff test.ll", &[]),
    (
        "patch generate",
        "bug.ll --repo llvm-project --good main~100 CRASH",
        &["script", "no_build", "range", "hand_out", "probe"],
    ),
    ("patch repair", "bug.ll -t 22.1.8 CRASH", &[]),
    ("patch list", "--json", &[]),
    ("patch verify", "fix.diff bug.ll CRASH", &[]),
    ("patch port", "gpu-math-libcalls --to main --repo llvm-project", &[]),
    ("patch propose", "fix.diff test.ll --title '[NVPTX] Expand lrint' --clone llvm-project", &[]),
    ("store", "gc --limit 10", &[]),
    ("store list", "--json", &[]),
    ("store gc", "--limit 10", &[]),
    ("store export", "NAME toolchain.tar.zst", &[]),
    ("store import", "toolchain.tar.zst", &[]),
    ("round", "plan --probes 8", &[]),
    ("respond", "--event event.json --dry-run", &[]),
    ("restore", "--work warpwatch-work", &[]),
    ("publish", "warpwatch-out --dry-run", &[]),
    ("report", "warpwatch-out", &[]),
    ("init", "--from https://github.com/OWNER/warpwatch@v1", &[]),
    ("completions", "bash", &[]),
];

pub fn with_examples(command: Command) -> Command {
    fn adjust(command: Command, path: &str) -> Command {
        let (_, example, hidden) = COMMANDS.into_iter().find(|(name, ..)| *name == path.trim()).unwrap_or_default();
        let example = format!("Example:\n  warpwatch{path} {}", example.replace("CRASH", CRASH));
        let command = if path.is_empty() { command } else { command.after_help(example.trim_end().to_owned()) };
        let command =
            command.mut_args(|flag| if hidden.contains(&flag.get_id().as_str()) { flag.hide(true) } else { flag });
        command.mut_subcommands(|inner| {
            let path = format!("{path} {}", inner.get_name());
            adjust(inner, &path)
        })
    }
    adjust(command, "")
}

/// The line with the compiler's flags moved after `--`, if that makes it valid.
pub fn corrected(mut command: Command, arguments: &[OsString]) -> Option<String> {
    command.build();
    let mut words = arguments.iter().skip(1).map(|word| word.to_string_lossy().into_owned()).peekable();
    let (mut inner, mut own, mut flags) = (&command, vec!["warpwatch".to_owned()], Vec::new());
    while let Some(word) = words.next_if(|word| word != "--") {
        let name = word.split('=').next().unwrap_or_default();
        let is_it = |flag: &&clap::Arg| {
            flag.get_long().is_some_and(|long| name == format!("--{long}"))
                || flag.get_short().is_some_and(|short| name == format!("-{short}"))
        };
        if let Some(flag) = inner.get_arguments().find(is_it) {
            let has_a_value = flag.get_action().takes_values() && !flag.is_require_equals_set() && name == word;
            own.extend([word].into_iter().chain(words.next_if(|_| has_a_value)));
        } else if word.starts_with('-') {
            let may_be_a_value = |next: &String| name == word && !next.starts_with('-') && !Path::new(next).is_file();
            let value = words.next_if(may_be_a_value);
            flags.extend([word].into_iter().chain(value));
        } else {
            inner = inner.find_subcommand(&word).unwrap_or(inner);
            own.push(word);
        }
    }
    // A mistyped flag of warpwatch's own is better served by clap's suggestion.
    flags.iter().find(|flag| !flag.starts_with("--") || flag.contains("arch=") || flag.starts_with("--target="))?;
    let line = Vec::from_iter(own.into_iter().chain(["--".into()]).chain(flags).chain(words.skip(1)));
    command.try_get_matches_from(&line).ok().map(|_| Vec::from_iter(line.iter().map(quote)).join(" "))
}

#[test]
fn every_example_is_a_valid_command() {
    for (name, example, _) in COMMANDS {
        let line = format!("warpwatch {name} {}", example.replace("CRASH", CRASH));
        assert_eq!(
            super::command().try_get_matches_from(shlex::split(&line).unwrap()).err().map(|it| it.to_string()),
            None
        );
    }
}
