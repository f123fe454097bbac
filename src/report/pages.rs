//! `report`: the HTML page, the JUnit file and the summary. The templates escape every value.

use std::path::{Path, PathBuf};

use base64::Engine;
use clap::Args;
use minijinja::{Environment, context};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::document::Document;
use super::{Output, evidence, findings, kernels, markdown, portable, short, sweep, with_schema};
use crate::base::{Result, actions, files};
use crate::bisect::Bisection;
use crate::case::Cell;
use crate::fix::Verification;
use crate::jobs::Answer;
use crate::tree::diff::{self, Line};

const PAGE: &str = concat!(
    include_str!("templates/head.html"),
    include_str!("templates/kernels.html"),
    include_str!("templates/sweep.html"),
    include_str!("templates/report.html")
);
const SCRIPT: &str = include_str!("templates/sort.js");

#[derive(Args)]
pub struct Request {
    /// The --out of `watch`, or a file with the --json of watch, check, diff, sweep, bisect or a patch command
    #[arg(value_name = "DIR|FILE", default_value = "warpwatch-out")]
    pub source: PathBuf,
    /// Where the files go [default: beside the JSON]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
}

pub fn write(request: &Request) -> Result<Output> {
    let source = if request.source.is_dir() { request.source.join("report.json") } else { request.source.clone() };
    let document = Document::read(&source)?.with_diffs();
    let summary = markdown::summary(&document);
    let [page, junit, text] = ["report.html", "junit.xml", "report.md"]
        .map(|name| request.out.as_ref().map_or_else(|| source.with_file_name(name), |out| out.join(name)));
    let [page, junit, text] = [std::path::absolute(page)?, std::path::absolute(junit)?, std::path::absolute(text)?];
    let html = render("report.html", PAGE, &document)?;
    files::write_atomically(&page, html.as_bytes())?;
    files::write_atomically(&junit, render("junit.xml", include_str!("templates/junit.xml"), &document)?.as_bytes())?;
    files::write_atomically(&text, summary.as_bytes())?;
    for (path, diff) in &document.diffs {
        let name = Path::new(path).file_name().unwrap_or_default();
        let copy = text.with_file_name("patches").join(name);
        if !copy.exists() || fs_err::canonicalize(&copy)? != Path::new(path) {
            files::write_atomically(&copy, diff.as_bytes())?;
        }
    }
    actions::add_summary(&markdown::for_github(&summary, actions::SUMMARY_LIMIT))?;
    let paths = [&page, &junit, &text].map(|path| format!("{}\n", path.display())).concat();
    Ok(Output::new(paths, json!({ "html": page, "junit": junit, "summary": text })))
}

/// Writes an answer's JSON and its page into a folder, and gives the page.
pub fn draw(answer: &Answer, folder: &Path) -> Result<PathBuf> {
    let page = folder.join("report.html");
    files::write_json(&folder.join("report.json"), &with_schema(json!(answer)))?;
    files::write_atomically(&page, render("report.html", PAGE, &Document::of(answer))?.as_bytes()).map(|()| page)
}

fn render(name: &str, template: &str, document: &Document) -> Result<String> {
    let mut templates = Environment::new();
    templates.set_trim_blocks(true);
    templates.set_keep_trailing_newline(true);
    templates.add_filter("short", short);
    let cell = |cell: &Cell| {
        with(
            cell,
            json!({ "finding": document.is_finding(cell), "news": cell.is_news(), "command": portable(&cell.command), "reason": cell.seen.reason.as_deref().map(portable) }),
        )
    };
    let patch = |patch: &Verification| {
        let more = json!({
            "finding": patch.is_finding(),
            "reason": patch.reason.as_deref().map(portable),
            "tested": evidence(patch),
            "diff": document.diff(patch).map(|diff| classed(diff)),
        });
        with(patch, more)
    };
    let values = context! {
        error => document.error.as_deref().map(portable),
        compared => document.compared.as_ref().map(kernels::for_the_page),
        sweep => document.sweep.as_ref().map(sweep::for_the_page),
        script => SCRIPT,
        script_digest => base64::prelude::BASE64_STANDARD.encode(Sha256::digest(SCRIPT)),
        toolchains => document.toolchains,
        rows => Vec::from_iter(document.rows().map(|row| Vec::from_iter(row.iter().map(cell)))),
        cells => Vec::from_iter(document.results.iter().map(cell)),
        searches => Vec::from_iter(document.bisections.iter().map(timeline)),
        patches => Vec::from_iter(document.patches.iter().map(patch)),
    };
    let text = templates.render_named_str(name, template, values).map_err(std::io::Error::other)?;
    // XML forbids these even as entities, and compilers print some.
    let is_forbidden = |c: char| (c < ' ' && !"\t\n\r".contains(c)) || matches!(c, '\u{fffe}' | '\u{ffff}');
    Ok(text.replace(is_forbidden, "\u{fffd}"))
}

fn with(value: &impl serde::Serialize, more: Value) -> Value {
    let fields = |value: Value| value.as_object().cloned().unwrap_or_default();
    Value::Object(fields(json!(value)).into_iter().chain(fields(more)).collect())
}

/// Each probe with its share of the search's time, in percent.
fn timeline(search: &Bisection) -> Value {
    let seconds: f64 = search.probes.iter().map(|probe| probe.seconds).sum();
    let mut start = 0.0;
    let bars = search.probes.iter().map(|probe| {
        let width = 100.0 * if seconds > 0.0 { probe.seconds / seconds } else { 1.0 / search.probes.len() as f64 };
        start += width;
        with(probe, json!({ "start": start - width, "width": width }))
    });
    with(search, json!({ "probes": Vec::from_iter(bars), "seconds": seconds, "findings": findings(search) }))
}

/// Each line with its class in the page.
fn classed(text: &str) -> Vec<(&'static str, &str)> {
    let class = |(kind, _)| match kind {
        Line::File | Line::Name | Line::Hunk => "place",
        Line::Added => "added",
        Line::Removed => "removed",
        Line::Kept | Line::Other => "kept",
    };
    diff::lines(text.as_bytes()).map(class).zip(text.lines()).collect()
}
