//! Reads what someone copied from a terminal: the files that they listed, their commands, and the output.

use super::command::Command;
use crate::base::patterns;

const TO_FILE: &str = r"> *(?:\S*/)?([\w.+-]+)";
const UNTIL: &str = r#"<<-? *['"]?(\w+)['"]?"#;

patterns! {
    /// A prompt that no line of source starts with.
    PROMPT = r"^\s*(?:\(\S+\) +)?(?:\[[^\]]*@[^\]]*\][$#]|\S+@\S+[#>]|\S+@\S+ \S+ %|\S*[$❯]|%) +";
    LISTING = r"^cat +(?:\S*/)?([\w.+-]+) *$";
    HERE_DOCUMENT = &format!("^cat *(?:{TO_FILE} *{UNTIL}|{UNTIL} *{TO_FILE}) *$");
}

#[derive(Default)]
pub struct Transcript {
    /// Each with its name.
    pub files: Vec<(String, String)>,
    pub commands: Vec<Command>,
    pub said: String,
}

pub fn has_prompt(line: &str) -> bool {
    PROMPT.is_match(line)
}

/// The prompt, which may be empty, and what was typed after it.
pub fn split_prompt(line: &str) -> (&str, &str) {
    let bare = ["# ", "> "].iter().find(|prompt| line.starts_with(**prompt)).map(|prompt| prompt.len());
    line.split_at(PROMPT.find(line).map(|prompt| prompt.end()).or(bare).unwrap_or(0))
}

/// Whether the line runs a compiler, or shows a file.
pub fn is_typed(line: &str) -> bool {
    let typed = split_prompt(line).1;
    LISTING.is_match(typed) || HERE_DOCUMENT.is_match(typed) || !Command::all_in(typed).is_empty()
}

pub fn read(text: &str) -> Transcript {
    let (mut transcript, text) = (Transcript::default(), text.replace('\u{a0}', " "));
    let (mut lines, mut held) = (text.lines(), None);
    while let Some(line) = held.take().or_else(|| lines.next()) {
        let (prompt, typed) = split_prompt(line);
        if let Some(found) = LISTING.captures(typed) {
            let mut listed = String::new();
            for line in lines.by_ref() {
                let (last, next) = line.split_at(end_of_listing(line, prompt).unwrap_or(line.len()));
                listed.extend((next.is_empty() || !last.is_empty()).then(|| format!("{last}\n")));
                held = Some(next).filter(|next| !next.is_empty());
                if held.is_some() {
                    break;
                }
            }
            transcript.files.push((found[1].into(), listed));
        } else if let Some(found) = HERE_DOCUMENT.captures(typed) {
            let (name, end) = if found.get(1).is_some() { (&found[1], &found[2]) } else { (&found[4], &found[3]) };
            let body = lines.by_ref().map(|line| line.strip_prefix("> ").unwrap_or(line));
            let body = body.take_while(|line| line.trim() != end).flat_map(|line| [line, "\n"]);
            transcript.files.push((name.into(), body.collect()));
        } else {
            let mut whole = typed.to_owned();
            while let Some(start) = whole.trim_end().strip_suffix('\\') {
                whole = format!("{start} {}", lines.next().unwrap_or_default().trim_start_matches("> "));
            }
            let commands = Command::all_in(&whole);
            transcript.said.extend(commands.is_empty().then(|| format!("{prompt}{whole}\n")));
            transcript.commands.extend(commands);
        }
    }
    transcript
}

/// Where the next prompt starts. After a file with no final newline, that is in the middle of a line.
fn end_of_listing(line: &str, prompt: &str) -> Option<usize> {
    let again = line.find(prompt).filter(|&start| is_typed(&line[start..]));
    again.or(has_prompt(line).then_some(0))
}

#[test]
fn a_listing_ends_at_the_next_prompt_whatever_that_looks_like() {
    for prompt in ["$ ", "# ", "% ", "root@box:/# ", "[me@box build]$ ", "(base) me@box:~$ ", "me@mac w % "] {
        let source = "# define A\nint a;\n}";
        let shown = ["cat a.c\n{}\n", "cat x/a.c\n{}", "cat > a.c <<'END'\n{}\nEND\n", "cat <<END >a.c\n{}\n> END\n"];
        for shown in shown.map(|shown| shown.replace("{}", source)) {
            let Transcript { files, commands, said } = read(&format!("{prompt}{shown}{prompt}clang -S a.c\nerror: e"));
            assert_eq!(files, [("a.c".into(), format!("{source}\n"))], "{prompt}{shown}");
            assert_eq!((&*commands[0].to_string(), &*said), ("clang -S", "error: e\n"));
        }
    }
}
