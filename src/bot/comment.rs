//! Finds the command and the code blocks in a comment's Markdown.

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};

use crate::base::regex;

pub const PREFIX: &str = "/warpwatch";

#[derive(Debug, Default, PartialEq)]
pub struct Comment {
    /// What follows the prefix, on each line that starts with it.
    pub commands: Vec<String>,
    /// The language and the text of each fenced block.
    pub blocks: Vec<(String, String)>,
}

/// Whatever is quoted is left out, and so is a command in code.
pub fn parse(markdown: &str) -> Comment {
    let markdown = markdown.replace("\r\n", "\n");
    let hiding = regex(r"(?i)<(/?)(?:blockquote|code|pre|q|samp|tt)\b");
    let (mut comment, mut block) = (Comment::default(), None);
    // How deep in Markdown's quotes and code, and in HTML's.
    let (mut depth, mut tags) = (0usize, 0usize);
    for (event, range) in Parser::new(&markdown).into_offset_iter() {
        let hidden = depth + tags;
        match event {
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info))) if hidden == 0 => {
                block = Some((info.split_whitespace().next().unwrap_or_default().to_lowercase(), String::new()));
            }
            Event::End(TagEnd::CodeBlock) if block.is_some() => comment.blocks.extend(block.take()),
            Event::Start(Tag::BlockQuote(_) | Tag::CodeBlock(_)) => depth += 1,
            Event::End(TagEnd::BlockQuote(_) | TagEnd::CodeBlock) => depth -= 1,
            Event::Html(html) | Event::InlineHtml(html) => {
                for tag in hiding.captures_iter(&html) {
                    tags = if tag[1].is_empty() { tags + 1 } else { tags.saturating_sub(1) };
                }
            }
            Event::Text(text) => match &mut block {
                Some((_, content)) => *content += &text,
                None if hidden == 0 => comment.commands.extend(command_at(&markdown, range.start)),
                None => {}
            },
            _ => {}
        }
    }
    comment
}

/// The line as it was typed, since Markdown would take a pattern's `*` for emphasis.
fn command_at(markdown: &str, start: usize) -> Option<String> {
    let (before, from) = markdown.split_at_checked(start)?;
    let starts_line = before.rsplit('\n').next()?.trim().is_empty();
    let mut lines = from.strip_prefix(PREFIX).filter(|_| starts_line)?.split('\n');
    let mut command = lines.next()?.to_owned();
    while command.ends_with('\\') {
        command.pop();
        command += lines.next().unwrap_or_default();
    }
    command.chars().next().is_none_or(char::is_whitespace).then(|| command.trim().to_owned())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_command_starts_a_line_and_is_taken_as_typed() {
        let found =
            parse("Hello.\r\n/warpwatch check --matching 'a*b*_c_' \\\r\n -- -S\r\n\r\n```CUDA x\r\nint a;\r\n```");
        assert_eq!(found.commands, ["check --matching 'a*b*_c_'  -- -S"]);
        assert_eq!(found.blocks, [("cuda".into(), "int a;\n".into())]);
    }

    #[test]
    fn a_command_in_a_quote_or_in_code_is_none() {
        for markdown in [
            "> /warpwatch check",
            "> A lazy quote\n/warpwatch check",
            "`/warpwatch check`",
            "`a span\n/warpwatch check`",
            "```\n/warpwatch check\n```",
            "    /warpwatch check",
            "<!--\n/warpwatch check\n-->",
            "<blockquote>\n\n/warpwatch check\n\n</blockquote>",
            "See <code>\n/warpwatch check\n</code>",
            "Try /warpwatch check",
            "/warpwatcher check",
        ] {
            assert_eq!(parse(markdown).commands, [""; 0], "{markdown}");
        }
        assert_eq!(parse("> ```c\n> int a;\n> ```\n\n/warpwatch").blocks, []);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn quoting_any_comment_hides_all_of_it(text in "(/warpwatch check|```|</code>|</blockquote>|[ \n>`é\\\\-]){0,30}") {
            let quoted: String = text.split('\n').map(|line| format!("> {line}\n")).collect();
            prop_assert_eq!(parse(&quoted), Comment::default());
        }
    }
}
