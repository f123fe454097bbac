//! A pass as Markdown, and the pieces of all other Markdown. Whatever a user or a compiler wrote goes in code.

use super::document::Document;
use super::{KEEP_THE_AREA, evidence, findings, kernels, news, portable, short, sweep};
use crate::base::regex;
use crate::case::Cell;
use crate::fix::Verification;

const CUT_NOTICE: &str = "This is cut short to fit. The workflow's artifact has all of it.\n\n";

/// GitHub's renderer knows no code span with more backticks, and miscounts those of a block past 255.
const LONGEST_FENCE: usize = 80;

pub fn summary(document: &Document) -> String {
    let changed = document.results.iter().filter(|cell| cell.is_news() || document.is_finding(cell));
    let describe = |cell: &Cell| {
        let facts = cell.seen.reason.iter().chain(&cell.seen.signature).chain([&cell.command]);
        format!("- {}\n{}{}", code(&news(cell)), bullets("  ", facts), proof(cell))
    };
    let made = document.toolchains.iter().map(|it| format!("{}: {}", short(&it.toolchain), it.description));
    let has_cases = !document.results.is_empty();
    let or = |body: String, if_empty: &str| if body.is_empty() && has_cases { if_empty.into() } else { body };
    let sections = [
        ("Error", document.error.iter().map(|error| block(error)).collect()),
        ("News", or(changed.map(describe).collect(), "Every verdict is as its recipe knows it.")),
        ("Where verdicts changed", bullets("", document.bisections.iter().flat_map(findings))),
        ("Code", document.compared.iter().map(kernels::markdown).collect()),
        ("Sweep", document.sweep.iter().map(sweep::markdown).collect()),
        (
            "Patches",
            Vec::from_iter(document.patches.iter().map(|patch| verification(patch) + &way_to_apply(patch))).join("\n"),
        ),
        ("Verdicts", if has_cases { matrix(document) } else { String::new() }),
        ("Toolchains", bullets("", made)),
    ];
    let sections = sections.into_iter().filter(|(_, body)| !body.is_empty());
    sections.fold("# warpwatch report\n".into(), |text, (title, body)| {
        format!("{text}\n## {title}\n\n{}\n", body.trim_end())
    })
}

/// At most so many bytes, and without the backport command: LLVM's release workflow, which every fork has,
/// obeys it even inside code.
pub fn for_github(markdown: &str, limit: usize) -> String {
    let markdown = regex("(?i)(/cherry)-(pick)").replace_all(markdown, "$1\u{2011}$2");
    if markdown.len() <= limit {
        return markdown.into();
    }
    // Half a line could be half a code span, and a notice at the end could fall inside a code block.
    let fits = markdown.floor_char_boundary(limit.saturating_sub(CUT_NOTICE.len()));
    format!("{CUT_NOTICE}{}", &markdown[..markdown[..fits].rfind('\n').map_or(0, |end| end + 1)])
}

pub(super) fn matrix(document: &Document) -> String {
    let labels = document.toolchains.iter().map(|it| code(&short(&it.toolchain)));
    let verdict = |cell: &Cell| if cell.is_news() { format!("**{}**", cell.word()) } else { cell.word() };
    let rows = document
        .rows()
        .map(|row| [code(&row[0].case), code(&row[0].target)].into_iter().chain(row.iter().map(verdict)).collect());
    table(["Case".into(), "Target".into()].into_iter().chain(labels).collect(), rows)
}

/// What the compiler said and what it was given, folded away.
pub(super) fn proof(cell: &Cell) -> String {
    let files = cell.reproducer.iter().map(|(name, text)| format!("{}\n\n{}", code(name), block(text.trim_end())));
    let parts = Vec::from_iter(cell.seen.output.iter().map(|text| block(text)).chain(files)).join("\n");
    if parts.is_empty() {
        parts
    } else {
        format!("\n<details><summary>Output and input</summary>\n\n{parts}\n</details>\n\n")
    }
}

/// Only a summary has the file beside it.
fn way_to_apply(patch: &Verification) -> String {
    let name = patch.path.as_ref().and_then(|path| path.file_name());
    name.map_or(String::new(), |name| {
        format!("\n{}\n", code(&format!("git am patches/{} {KEEP_THE_AREA}", name.display())))
    })
}

pub(super) fn verification(patch: &Verification) -> String {
    let summary = Some(patch.summary.clone()).filter(|summary| !summary.is_empty());
    let facts = [summary, patch.reason.clone(), patch.made.clone()].into_iter().flatten();
    let cases = if patch.after.is_empty() { String::new() } else { format!("\n{}", cases(patch)) };
    format!(
        "### {} on {}: {}\n\n{}{cases}",
        code(&patch.name),
        code(&short(&patch.toolchain)),
        patch.state,
        bullets("", facts.chain(evidence(patch)))
    )
}

pub(super) fn cases(patch: &Verification) -> String {
    let row = |(before, after): (&Cell, &Cell)| {
        vec![code(&after.case), code(&after.target), before.seen.verdict.to_string(), after.seen.verdict.to_string()]
    };
    let heading = ["Case", "Target", "Without", "With"].map(str::to_owned).to_vec();
    table(heading, patch.before.iter().zip(&patch.after).map(row))
}

pub(super) fn bullets(indent: &str, lines: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    lines.into_iter().map(|line| format!("{indent}- {}\n", code(line.as_ref()))).collect()
}

pub(super) fn table(heading: Vec<String>, rows: impl Iterator<Item = Vec<String>>) -> String {
    let rule = vec!["---".to_owned(); heading.len()];
    let line = |row: Vec<String>| {
        format!("| {} |\n", row.iter().map(|cell| cell.replace('|', r"\|")).collect::<Vec<_>>().join(" | "))
    };
    [heading, rule].into_iter().chain(rows).map(line).collect()
}

/// The text with no longer run of backticks than a fence can outdo, and the length of its longest.
fn with_short_runs(text: &str) -> (String, usize) {
    let longest = |text: &str| text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let run = "`".repeat(LONGEST_FENCE - 1);
    let text = if longest(text) > run.len() { text.replace(&run, &format!("{run} ")) } else { text.into() };
    let longest = longest(&text);
    (text, longest)
}

pub(super) fn block(text: &str) -> String {
    let (text, longest_run) = with_short_runs(&portable(text));
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("{fence}text\n{text}\n{fence}\n")
}

pub(super) fn code(text: &str) -> String {
    let (text, longest_run) = with_short_runs(&portable(text));
    let (fence, space) = ("`".repeat(longest_run + 1), if longest_run > 0 || text.is_empty() { " " } else { "" });
    format!("{fence}{space}{}{space}{fence}", text.replace(['\n', '\r'], " "))
}

/// Bare if Markdown and GitHub make nothing of it but a link to a commit.
pub(super) fn plain(text: &str) -> String {
    if text.chars().all(|c| c.is_ascii_alphanumeric() || " ,;-".contains(c)) { text.into() } else { code(text) }
}

#[test]
fn text_cannot_leave_its_code_span_or_its_cell() {
    assert_eq!(code("`x` @all\n# <b>"), "`` `x` @all # <b> ``");
    assert_eq!([code(""), plain("a b"), plain("@a")], ["`  `", "a b", "`@a`"]);
    assert_eq!(block("```\n<b>"), "````text\n```\n<b>\n````\n");
    for length in [79, 80, 300] {
        for quoted in [code, block].map(|quote| quote(&"`".repeat(length))) {
            let runs = Vec::from_iter(quoted.split(|c| c != '`').map(str::len).filter(|&run| run > 0));
            assert!(matches!(&runs[..], [80, inside @ .., 80] if inside.iter().all(|&run| run < 80)), "{quoted}");
        }
    }
    assert_eq!(table(vec![code("a|b")], std::iter::empty()), "| `a\\|b` |\n| --- |\n");
}
