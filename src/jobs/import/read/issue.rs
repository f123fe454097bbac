//! Reads a bug report's Markdown, or a comment's.

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};

use super::command::{Command, file_name};
use super::{Report, language, transcript};
use crate::base::patterns;

patterns! {
    /// Markdown sees no fence that follows one of these without a blank line.
    FOLDING = r"(?im)^[ \t]*(?:</?(?:details|p)[^>]*>\s*)*<summary>(.*?)</summary>|^[ \t]*</?(?:details|p)(?: open)?>";
    PREFORMATTED = r"(?i)<pre>(?:<code>)?|(?:</code>)?</pre>";
    /// A fence that shares its line with the start of a block's text, or with the end.
    CROWDED_START = r"(?m)^```([^`\s]+[ \t]+[^`\s]*[^`\w\s][^`\n]*)$";
    CROWDED_END = r"(?m)^([^`\n]*[^`\s>])```[ \t]*$";
    /// Single backticks that were meant as a fence, and that a blank line defeats.
    LONG_SPAN = r"(?m)^`([^`]*\n\n[^`]*[};])\s*`[ \t]*$";
    FILE = r"[\w./+-]+\.(?:c|cc|cpp|cxx|cu|hip|cl|ll|mir|h|hpp|cuh)\b";
    /// From the first line that starts a module or a source to the last that can end one.
    UNFENCED = r"(?ms)^(?:(?:define|declare) [^\n]*@|target (?:triple|datalayout) =|#include\b|__(?:global|device)__ |template ?<).*^(?:\};?|(?:declare|attributes|!\S+ =) [^\n]*|[^\n]*\{[^\n]*\};?)[ \t]*$";
}

pub fn add(report: &mut Report, markdown: &str) {
    // CommonMark ends a line in any of three ways, and the patterns know one.
    let markdown = markdown.replace("\r\n", "\n").replace('\r', "\n");
    let markdown = FOLDING.replace_all(&markdown, "\n$1\n\n");
    let markdown = CROWDED_END.replace_all(&PREFORMATTED.replace_all(&markdown, "\n```\n"), "$1\n```").into_owned();
    let markdown = LONG_SPAN.replace_all(&markdown, "```\n$1\n```");
    let markdown = CROWDED_START.replace_all(&markdown, "```\n$1");
    let (mut block, mut outside, mut from) = (None, String::new(), 0);
    let mut whole = None;
    for (event, range) in Parser::new(&markdown).into_offset_iter() {
        match (event, &mut block) {
            (Event::Start(Tag::CodeBlock(kind)), _) => {
                let CodeBlockKind::Fenced(info) = kind else {
                    // Text with no fence has indented lines of its own.
                    let loose = whole.get_or_insert_with(|| unfenced(&markdown));
                    block = loose.as_ref().is_none_or(|it| !it.contains(&range.start)).then(Default::default);
                    continue;
                };
                block = Some((info.split_whitespace().next().unwrap_or_default().to_lowercase(), String::new()));
            }
            (Event::Text(text), Some((_, content))) => *content += &text,
            (Event::End(TagEnd::CodeBlock), Some((mark, text))) => {
                let before = markdown.get(from..range.start).unwrap_or_default();
                add_prose(report, before);
                let last_line = before.trim_end().rsplit('\n').next().filter(|line| Command::all_in(line).is_empty());
                let name = last_line.and_then(|line| FILE.find_iter(line).last()).map(|name| file_name(name.as_str()));
                report.add_block(mark, name.as_deref(), text);
                (block, from) = (None, range.end);
                outside.extend([before, "\n"]);
            }
            (Event::Start(Tag::Heading { .. }), _)
                if report.title.is_none() && markdown[..range.start].trim().is_empty() =>
            {
                report.title = markdown[range].lines().next().map(|line| line.trim_matches(['#', ' ']).into());
            }
            (Event::Code(_), _) => add_span(report, markdown[range].trim_matches('`')),
            _ => {}
        }
    }
    add_prose(report, &markdown[from..]);
    outside += &markdown[from..];
    if let Some(text) = UNFENCED.find(&outside).map(|found| found.as_str())
        && let Some(extension) = language::of("", text)
    {
        report.add_input(None, extension, &format!("{text}\n"), false);
    }
    report.prose += &outside;
}

/// Where a report with no fence at all has its source, if that is not an indented block.
fn unfenced(markdown: &str) -> Option<std::ops::Range<usize>> {
    UNFENCED.find(markdown).filter(|_| !markdown.contains("```")).map(|found| found.range())
}

/// Code within a line, or between single backticks that were meant as a fence.
fn add_span(report: &mut Report, code: &str) {
    if code.trim().contains('\n') || (code.contains('{') && code.trim_end().ends_with(['}', ';'])) {
        report.add_block("", None, code);
    } else {
        report.commands.extend(Command::all_in(code));
    }
}

/// The commands and the output that were pasted among the words.
fn add_prose(report: &mut Report, text: &str) {
    let mut output = String::new();
    for line in text.lines().map(|line| line.trim_start_matches(['>', ' '])) {
        let typed = [line, line.split_once(": ").map_or("", |(_, rest)| rest)].map(Command::all_in).concat();
        if language::is_output(line) || !output.is_empty() && !line.is_empty() {
            output.extend([line, "\n"]);
        } else if !line.contains('`') {
            report.commands.extend(typed.into_iter().filter(|it| it.input.is_some() || transcript::has_prompt(line)));
        }
    }
    report.add_output(&output);
}
