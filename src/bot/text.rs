//! The last step for any text that is posted.

use crate::base::regex;
use crate::report::markdown::for_github;

const BODY_LIMIT: usize = 65_536;
const TITLE_LIMIT: usize = 256;

/// The lines that end in the marker, then the Markdown.
pub fn body(top: &str, markdown: &str) -> String {
    format!("{top}\n{}", for_github(markdown, BODY_LIMIT.saturating_sub(top.len() + 1)))
}

pub fn title(text: &str) -> String {
    unlinked(text).replace(['\n', '\r'], " ").chars().take(TITLE_LIMIT).collect()
}

/// For titles and commit messages, which have no code spans. A mention there notifies a person, and a
/// reference shows on the timeline of LLVM's own issue.
pub fn unlinked(text: &str) -> String {
    let rules = [
        (r"(?-u:\B)@(\w)", "\u{ff20}$1"),
        (r"(?i)(?:#|\bGH-)(\d)", "\u{ff03}$1"),
        (r"(?i)//(www\.)?github\.com/", "//redirect.github.com/"),
    ];
    rules
        .into_iter()
        .fold(for_github(text, usize::MAX), |text, (pattern, inert)| regex(pattern).replace_all(&text, inert).into())
}

#[test]
fn a_long_body_is_cut_between_lines() {
    let line = "`é @all /Cherry-pick`\n";
    let cut = body("<!-- m -->", &line.repeat(5000));
    assert!((BODY_LIMIT - 30..=BODY_LIMIT).contains(&cut.len()) && cut.ends_with("pick`\n"));
    assert!(cut.starts_with("<!-- m -->\nThis is cut") && !cut.contains("Cherry-pick"));
    assert_eq!(
        unlinked("(#12) #if https://github.com/a/b/issues/3"),
        "(\u{ff03}12) #if https://redirect.github.com/a/b/issues/3"
    );
    assert_eq!(title(&"@a\n".repeat(200)).chars().filter(|c| !"@\n".contains(*c)).count(), TITLE_LIMIT);
}
