//! Reads a bug report in Markdown: its source, its command line and what the compiler said.

use std::path::Path;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};

use super::command::{Command, is_source};
use super::transcript::{self, Transcript};
use super::{Choices, Report, choose};
use crate::base::{Result, bad_input, patterns, regex};
use crate::case::lit::run_lines;
use crate::case::loose::extension_of;

patterns! {
    COMMENT = r"^\s*(?://+|;+|/\*+)(?:[\w ]+:)?";
    OUTPUT = r"(?m)^(.*(error|warning): |LLVM ERROR|Stack dump|PLEASE submit|\.version )";
    IR = r"(?m)^(define|declare|target triple) ";
}

#[derive(Default)]
struct Parts {
    title: Option<String>,
    /// Each with its name or, if only its language is known, a dot and an extension.
    sources: Vec<(String, String)>,
    commands: Vec<Command>,
    said: String,
    prose: String,
}

pub fn read(markdown: &str, choices: &Choices) -> Result<Report> {
    let Parts { title, mut sources, mut commands, said, prose } = parts(markdown);
    let headers = Vec::from_iter(sources.extract_if(.., |(name, _)| !name.is_empty() && !is_source(name)));
    if commands.is_empty() {
        let stated = sources.iter().flat_map(|(_, text)| run_lines(text));
        let dumped = said.lines().filter_map(|line| Some(line.split_once("Program arguments:")?.1.to_owned()));
        let comments = sources.iter().flat_map(|(_, text)| text.lines()).filter(|line| !line.contains("RUN:"));
        let noted = comments.filter_map(|line| Some(line[COMMENT.find(line)?.end()..].replace("*/", "")));
        commands.extend(stated.chain(noted).chain(dumped.take(1)).flat_map(|line| Command::all_in(&line)));
    }
    if sources.is_empty() {
        let link = regex(r"https?://[\w.:-]+/z/\w+").find(markdown);
        let advice =
            link.map_or("add it in a fenced block".into(), |link| format!("import its link, {}", link.as_str()));
        bad_input!("the report has no block of source; {advice}");
    }
    commands.dedup_by(|one, other| (one.tool, &one.flags) == (other.tool, &other.flags));
    let mut command = match (commands.is_empty(), choices.has_flags) {
        (_, true) => commands.into_iter().next(),
        (true, false) => bad_input!("the report has no command line of clang, llc or opt; give the flags after --"),
        (false, false) => Some(choose(commands, choices.command, "command lines", "--command", ToString::to_string)?),
    };
    // A report on source often shows the IR that it gives, and the other way round.
    let is_ir = |(name, text): &(String, String)| {
        name.ends_with(".ll") || name.ends_with(".mir") || (name.is_empty() && IR.is_match(text))
    };
    let fits = |source: &(String, String)| command.as_ref().is_none_or(|command| command.reads_ir() == is_ir(source));
    if sources.iter().any(fits) {
        sources.retain(fits);
    }
    let describe =
        |(_, text): &(String, String)| text.lines().find(|line| !line.trim().is_empty()).unwrap_or_default().to_owned();
    let source = choose(sources, choices.block, "blocks of source", "--block", describe)?;
    let is_known = |it: &Command| if it.reads_ir() { !source.0.is_empty() } else { it.input.is_some() };
    if let Some(misfit) = command.take_if(|it| it.reads_ir() != is_ir(&source) && is_known(it))
        && !choices.has_flags
    {
        let kind = if misfit.reads_ir() { "IR" } else { "source" };
        bad_input!("`{misfit}` reads {kind}, which the report does not have; add it in a fenced block");
    }
    let named = command.as_ref().and_then(|command| command.input.as_deref()).unwrap_or(&source.0);
    let extension = match named.rsplit_once('.') {
        Some((_, "bc")) | None if is_ir(&source) => "ll",
        Some((_, extension)) => extension,
        None if command.as_ref().is_some_and(|command| command.flags.iter().any(|flag| flag.starts_with("-x"))) => {
            "cpp"
        }
        None => bad_input!("nothing says what language the source is in; mark its block, as in ```cuda"),
    };
    let (extension, mut forced) = (extension.to_owned(), Vec::new());
    if let Some(Command { dropped, .. }) = &mut command {
        for (name, _) in &headers {
            let includes = |pair: &[String]| pair[0] == "-include" && Path::new(&pair[1]).ends_with(name);
            if let Some(index) = dropped.windows(2).position(includes) {
                dropped.drain(index..index + 2);
                forced.push(name.clone());
            }
        }
    }
    Ok(Report {
        title,
        extension,
        forced,
        source: source.1.into(),
        headers,
        commands: command.into_iter().collect(),
        said,
        prose,
        ..Report::default()
    })
}

fn parts(markdown: &str) -> Parts {
    let (mut parts, mut block, mut is_title) = (Parts::default(), None, false);
    for event in Parser::new(markdown) {
        match (event, &mut block) {
            (Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info))), _) => {
                block = Some((info.to_lowercase(), String::new()))
            }
            (Event::Start(Tag::CodeBlock(CodeBlockKind::Indented)), _) => block = Some(Default::default()),
            (Event::Text(text), Some((_, content))) => *content += &text,
            (Event::End(TagEnd::CodeBlock), _) => {
                block.take().into_iter().for_each(|(info, text)| parts.add_block(&info, &text))
            }
            (Event::Start(Tag::Heading { .. }), _) => is_title = parts.prose.is_empty(),
            (Event::Text(text), None) => parts.prose += &text,
            (Event::Code(code), _) => {
                parts
                    .commands
                    .extend(Command::all_in(&code).into_iter().filter(|it| it.input.is_some() || it.flags.len() > 1));
                parts.said.extend(OUTPUT.is_match(&code).then(|| format!("{code}\n")));
                parts.prose += &code;
            }
            (Event::End(TagEnd::Heading(_)), _) if is_title => parts.title = Some(parts.prose.clone()),
            (Event::SoftBreak | Event::HardBreak | Event::End(_), _) => parts.prose.push('\n'),
            _ => {}
        }
    }
    let typed = parts.prose.lines().filter(|line| transcript::has_prompt(line)).flat_map(Command::all_in);
    parts.commands.extend(Vec::from_iter(typed));
    parts
}

impl Parts {
    fn add_block(&mut self, info: &str, text: &str) {
        let extension = extension_of(info.split_whitespace().next().unwrap_or_default());
        let is_transcript = text.lines().any(|line| !COMMENT.is_match(line) && transcript::is_typed(line));
        let looks_like_source =
            info.is_empty() && !OUTPUT.is_match(text) && (IR.is_match(text) || text.contains(['{', ';']));
        // People mark a compiler's messages with the language of the source, for the colours.
        let is_only_output = text
            .lines()
            .next()
            .is_some_and(|line| OUTPUT.is_match(line) && !line.trim_start().starts_with(['/', ';', '#']));
        if !is_transcript && !is_only_output && (extension.is_some() || looks_like_source) {
            return self
                .sources
                .push((extension.map_or(String::new(), |extension| format!(".{extension}")), text.into()));
        }
        let Transcript { files, commands, said } = transcript::read(text);
        self.sources.extend(files);
        self.commands.extend(commands);
        self.said += &said;
    }
}
