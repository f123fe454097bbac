//! What a report's output and words say that the bug looks like.

use crate::base::{Exit, Release, regex};
use crate::case::{Condition, Ending, Tool};
use crate::run::failure::{self, Failure};

/// With the message, if there is one.
pub fn of(tool: Tool, said: &str, prose: &str) -> Option<(Condition, Option<String>)> {
    let failure = Failure::of(tool, Exit::Code(1), &failure::without_echoes(said))?;
    let hangs = regex(r"(?i)\b(hangs|hanging|infinite loop|loops? forever|never (finishes|ends|terminates|returns))\b");
    match failure.ending {
        Some(Ending::Crash) => Some((Condition::Crash, Some(failure.message).filter(|message| message != "signal"))),
        _ if is_segfault(said) || said.contains("core dumped") => Some((Condition::Crash, None)),
        // With such words the message may be the one that is wanted, or another compiler's.
        Some(Ending::Error)
            if regex(r"(?i)\b(should (be rejected|reject|be an error|not compile)|accepts?[- ]invalid)\b")
                .is_match(prose) =>
        {
            None
        }
        Some(Ending::Error) => Some((Condition::Error, Some(failure.message))),
        _ => hangs.is_match(prose).then_some((Condition::Timeout, None)),
    }
}

pub fn is_segfault(said: &str) -> bool {
    regex("(?i)segmentation fault|SIGSEGV").is_match(said)
}

/// A pattern for a signature's message that holds from release to release.
pub fn matching(message: &str) -> String {
    if let Some(node) = regex(r"^Cannot select: .*?(?:= |intrinsic %)([\w.:]+)").captures(message) {
        return format!("Cannot select.*{}", regex::escape(&node[1]));
    }
    // The rest of a long message is what gets reworded, and a signature has `_` for what varies.
    let start = regex(r" \[-W|\(in function|\b_\b").split(message).next().unwrap_or_default();
    // The input gets another name, and a byte that was not UTF-8 is lost.
    let varies = regex(r"\.\w+:\d|\.(c|cc|cpp|cu|hip|ll)\b|<source>|\x{fffd}");
    let words = Vec::from_iter(start.split(' ').take(10).take_while(|word| !varies.is_match(word)));
    regex::escape(words.join(" ").trim_end_matches(['.', ',', ' ']))
}

/// The release in a pasted banner. A development build's number is that of a release yet to branch.
pub fn release(text: &str) -> Option<Release> {
    let found = regex(r"(?:clang|LLVM) version (\d+)\.\d+\.\d+(git)?").captures(text)?;
    let major =
        found[1].parse().ok().filter(|major| (Release::OLDEST.major()..=Release::NEWEST.major()).contains(major))?;
    Some(Release::Major(major))
}
