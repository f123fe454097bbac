//! Plain text, in colour on a terminal.

use std::path::Path;

use console::{Alignment, pad_str, style};
use indicatif::DecimalBytes;

use super::document::Document;
use super::{KEEP_THE_AREA, evidence, finding, findings, news, short, words};
use crate::base::{distinct, gc, quote};
use crate::bisect::Bisection;
use crate::bisect::code::Place;
use crate::case::{Cell, Verdict};
use crate::fix::Verification;
use crate::jobs::Answer;
use crate::jobs::check::Checked;
use crate::jobs::doctor::Item;
use crate::jobs::generate::Generated;
use crate::jobs::import::Imported;
use crate::jobs::locate::Located;
use crate::jobs::patch::{Listed, Ported, Proposed};
use crate::jobs::triage::Reduction;
use crate::jobs::watch::Pass;
use crate::lab::Matrix;
use crate::run::nvidia::{self, Comparison};
use crate::tree::merge::{Conflict, Outcome};

const LONG: usize = 100;

pub fn answer(answer: &Answer) -> String {
    let line = |path: &Path| format!("{}\n", path.display());
    match answer {
        Answer::Watched(pass) => watched(pass),
        Answer::Checked(Checked { matrix: cells, nvidia, .. }) => {
            nvidia.iter().fold(matrix(cells), |text, all| format!("{text}\n{}", comparisons(all)))
        }
        Answer::OverReleases(found) => bisection(found),
        Answer::OverCommits(found) => finding::describe(found),
        Answer::Probed { probes } => {
            lines(probes.iter().map(|probe| format!("{} is {}", probe.cell.toolchain, probe.cell.seen.verdict)))
        }
        Answer::HandedOut { next } => lines(next.iter().cloned()),
        Answer::Located(it) => located(it),
        Answer::Imported(it) => {
            let next = format!("`warpwatch bisect {}` tries it on every release.", quote(&it.out));
            format!("{}The recipe is written. {next}\n", imported(it))
        }
        Answer::Triaged(triaged) => {
            let Reduction { reduced, not_reduced } = &triaged.reduction;
            let reduction = reduced.as_ref().map(|text| format!("The reduced input:\n\n{}", text.trim_end()));
            let reduction = reduction.or(not_reduced.as_ref().map(|why| format!("The input is not reduced: {why}.")));
            format!("{}\n{}\n{}", imported(&triaged.imported), lines(words::of_triage(triaged)), lines(reduction))
        }
        Answer::Reduced { path, lines_before, lines_after, .. } => {
            format!("{lines_before} lines are now {lines_after}, in {}", line(path))
        }
        Answer::Compared(compared) => super::kernels::text(compared),
        Answer::Swept(swept) => super::sweep::text(swept),
        Answer::Repaired(repaired) => super::sweep::repairs(repaired) + &verifications(&repaired.patches),
        Answer::Generated(Generated { search, patches, no_patch }) => {
            let excuse = lines(no_patch.map(|excuse| format!("No patch is proposed: {excuse}.")));
            format!("{}\n{}{excuse}", finding::describe(search), verifications(patches))
        }
        Answer::Listed { patches } => {
            lines(patches.iter().map(|Listed { name, applies: [first, last], summary, generated, .. }| {
                format!("{name} (releases {first} to {last}{}): {summary}", if *generated { ", generated" } else { "" })
            }))
        }
        Answer::Verified { patches } => verifications(patches),
        Answer::Ported(Ported { name, to, outcome, .. }) => port(name, to, outcome),
        Answer::Proposed(Proposed { patches, description, branch, .. }) => {
            let verdict = match description {
                Some(path) => {
                    format!("The description is {}. Read it and the patch before you send them.", path.display())
                }
                None => "The patch is verified nowhere, so there is nothing to propose.".into(),
            };
            let branch = branch.iter().map(|name| format!("The series is on the new branch {name}."));
            verifications(patches) + &lines([verdict].into_iter().chain(branch))
        }
        Answer::Built { bin: path, .. } | Answer::Added { bin: path, .. } | Answer::Exported { path } => line(path),
        Answer::InStore { root, entries } => sizes(entries, &format!("in {}", root.display())),
        Answer::Removed { removed } => sizes(removed, "removed"),
        Answer::Examined { items } => {
            lines(items.iter().map(|Item { name, needed_for, present, detail }| match present {
                true => format!("present  {name:<14}{detail}").trim_end().to_owned(),
                false => format!("missing  {name:<14}for {needed_for}: {detail}"),
            }))
        }
    }
}

pub fn outputs(answer: &Answer) -> String {
    let document = Document::of(answer);
    let imported = if let Answer::Imported(it) = answer { &it.results[..] } else { &[] };
    let said = |cell: &Cell| Some(format!("\n{}:\n{}", news(cell), output_of(cell)?));
    document.cells().chain(imported).filter_map(said).collect()
}

fn output_of(cell: &Cell) -> Option<String> {
    Some(cell.seen.output.as_ref()?.lines().map(|line| format!("  | {line}\n")).collect())
}

fn watched(pass: &Pass) -> String {
    let parts = [
        matrix(&pass.matrix),
        lines(pass.bisections.iter().flat_map(findings)),
        format!("The report is {}\n", pass.out.join("report.md").display()),
        verifications(&pass.patches),
        pass.sweep.iter().map(super::sweep::text).collect(),
        lines(pass.hands_out.then(|| format!("{} search(es) wait for `warpwatch round`", pass.handed_out))),
    ];
    Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join("\n")
}

fn located(
    Located { whereabouts, command, changes, diff, suspects, commits, patches, reason, .. }: &Located,
) -> String {
    let shown_by = whereabouts.shown_by.map_or(String::new(), |how| format!(": {how}"));
    let headline = match (&whereabouts.pass, whereabouts.stage) {
        (Some(pass), _) => format!("It goes wrong in the pass {pass}{shown_by}."),
        (None, Some(stage)) => format!("It goes wrong in the stage {stage}{shown_by}. No pass is found."),
        (None, None) => "No pass is found.".into(),
    };
    let listed = |title: &str, items: Vec<String>| {
        (!items.is_empty()).then(|| format!("{title}\n{}", indented(items.into_iter().map(Some))))
    };
    let places = |places: &[Place]| places.iter().map(|it| format!("{}: {}", it.file, it.function)).collect();
    let parts = [
        Some(format!("{headline}\n{}", indented([command.clone()]))),
        listed("These changes flip the verdict:", places(changes)),
        diff.clone(),
        listed("Those lines were made by:", commits.clone()),
        reason.as_ref().map(|reason| format!("It ends here: {reason}.\n")),
        listed("The suspects, likeliest first, are untested:", places(suspects)),
        Some(verifications(patches)).filter(|text| !text.is_empty()),
    ];
    Vec::from_iter(parts.into_iter().flatten()).join("\n")
}

fn imported(Imported { results: [cell], seen_on, missing, tried, .. }: &Imported) -> String {
    let headline = match (cell.seen.verdict, seen_on) {
        (Verdict::Bad, _) => format!("The bug reproduces with {}.", cell.toolchain),
        (verdict, other) => {
            let elsewhere = other.as_ref().map_or(String::new(), |other| format!(" It does with {other}."));
            format!("The bug does not reproduce with {}, where the case is {verdict}.{elsewhere}", cell.toolchain)
        }
    };
    let commands = distinct(tried.iter().map(|it| &it.command)).len();
    let toolchains = distinct(tried.iter().map(|it| short(&it.toolchain))).join(", ");
    let missing = missing.iter().map(|it| format!("None of {commands} command(s) shows it on {toolchains}: {it}."));
    format!("{headline}\n{}{}", details(cell), lines(missing))
}

fn sizes(entries: &[gc::Entry], total_is: &str) -> String {
    let row = |bytes: u64, what: &str| format!("{:>10}  {what}", DecimalBytes(bytes).to_string());
    let rows = entries.iter().map(|entry| row(entry.bytes, &format!("{}/{}", entry.kind.folder(), entry.name)));
    lines(rows.chain([row(entries.iter().map(|entry| entry.bytes).sum(), total_is)]))
}

pub(super) fn matrix(matrix: &Matrix) -> String {
    let heading = ["case".to_owned(), "target".into()]
        .into_iter()
        .chain(matrix.subjects.iter().map(|subject| short(subject.label())));
    let row = |row: &Vec<Cell>| {
        [row[0].case.clone(), row[0].target.clone()].into_iter().chain(row.iter().map(verdict)).collect()
    };
    // Of a large folder of tests, those that pass are only counted.
    let passes = |row: &&Vec<Cell>| row.iter().all(|cell| cell.seen.verdict == Verdict::Good && cell.known.is_none());
    let (passing, shown): (Vec<_>, Vec<_>) =
        matrix.rows.iter().partition(|row| matrix.rows.len() > LONG && passes(row));
    let mut text = table(&[heading.collect()].into_iter().chain(shown.into_iter().map(row)).collect::<Vec<_>>());
    text += &lines((!passing.is_empty()).then(|| format!("{} more are good throughout.", passing.len())));
    for row in &matrix.rows {
        // What a recipe already knows needs no explaining.
        let is_told = |cell: &&Cell| {
            cell.is_news()
                || (cell.known.is_none() && (cell.seen.verdict != Verdict::Good || cell.seen.signature.is_some()))
        };
        let is_grouped =
            |cell: &&Cell| row.len() > 1 && !cell.seen.verdict.is_decisive() && !cell.is_news() && cell.log.is_none();
        for cell in row.iter().filter(|cell| is_told(cell) && !is_grouped(cell)) {
            text += &format!("\n{}\n{}", news(cell), details(cell));
        }
        let explained =
            row.iter().filter(|cell| cell.seen.verdict == Verdict::Bad || (is_told(cell) && is_grouped(cell)));
        let reasons = indented(words::reasons(&Vec::from_iter(explained)).into_iter().map(Some));
        if !reasons.is_empty() {
            text += &format!("\n{} on {} has no verdict with\n{reasons}", row[0].case, row[0].target);
        }
    }
    text
}

fn bisection(bisection: &Bisection) -> String {
    let mut text = lines(words::with_changes(bisection));
    if bisection.case.is_some() {
        let probes = bisection
            .probes
            .iter()
            .map(|probe| vec![format!("  {}", short(&probe.cell.toolchain)), probe.cell.word(), probe.made.clone()]);
        text += &format!("\nTested:\n{}", table(&probes.collect::<Vec<_>>()));
        if let Some(bad) = bisection.probes.iter().rfind(|probe| probe.cell.seen.verdict == Verdict::Bad) {
            text += &format!("\nOn {}:\n{}", short(&bad.cell.toolchain), details(&bad.cell));
        }
    }
    text
}

fn verifications(patches: &[Verification]) -> String {
    patches.iter().map(verification).collect()
}

fn verification(patch: &Verification) -> String {
    let path = patch.path.as_ref().map(|path| format!("git am {} {KEEP_THE_AREA}", quote(path)));
    let lines = [patch.reason.clone(), patch.made.clone()]
        .into_iter()
        .chain(evidence(patch).into_iter().map(Some))
        .chain([path]);
    format!("patch {} on {}: {}\n", patch.name, short(&patch.toolchain), patch.state) + &indented(lines)
}

fn port(patch: &str, tree: &str, outcome: &Outcome) -> String {
    let place = |Conflict { commit, file, hunk, line }: &Conflict| match hunk.as_ref().zip(*line) {
        Some((hunk, line)) => format!("{file}:{line}: hunk {hunk} of `{commit}`"),
        None => format!("{file}: `{commit}` cannot be merged, since the file is missing or is not text"),
    };
    let (state, lines) = match outcome {
        Outcome::Ported { files } => {
            ("ported, and not yet verified", files.iter().map(|file| file.display().to_string()).collect())
        }
        Outcome::Conflicts { conflicts } => ("conflicts", conflicts.iter().map(place).collect()),
        Outcome::AlreadyFixed => ("already-fixed", Vec::new()),
    };
    format!("patch {patch} on {}: {state}\n", short(tree)) + &indented(lines.into_iter().map(Some))
}

fn comparisons(comparisons: &[Comparison]) -> String {
    let word = |accepts| if accepts { "accepts" } else { "rejects" }.to_owned();
    let answer = |answer: &Option<nvidia::Answer>| answer.as_ref().map_or(String::new(), |answer| word(answer.accepts));
    let row = |Comparison { case, toolchain, accepts, nvcc, ptxas }: &Comparison| {
        let differs = nvcc.iter().chain(ptxas).find(|answer| answer.accepts != *accepts);
        let remark = differs.map(|answer| format!("differs: {}", answer.message.as_deref().unwrap_or("no message")));
        vec![case.clone(), short(toolchain), word(*accepts), answer(nvcc), answer(ptxas), remark.unwrap_or_default()]
    };
    let heading = ["case", "toolchain", "LLVM", "nvcc", "ptxas", ""].map(str::to_owned).to_vec();
    table(&Vec::from_iter([heading].into_iter().chain(comparisons.iter().map(row))))
}

fn details(cell: &Cell) -> String {
    let log = cell.log.as_ref().map(|log| format!("the log is {}", log.display()));
    let (seen, command) = (&cell.seen, log.or_else(|| Some(cell.command.clone())));
    // A signature says too little of a lit test.
    let own = output_of(cell).filter(|_| seen.signature.as_ref().is_some_and(|it| it.starts_with("lit test")));
    let measured = seen.measured.as_ref().map(ToString::to_string);
    indented([seen.reason.clone(), seen.signature.clone(), measured, command]) + &own.unwrap_or_default()
}

pub(super) fn lines(lines: impl IntoIterator<Item = String>) -> String {
    lines.into_iter().map(|line| line + "\n").collect()
}

fn indented(lines: impl IntoIterator<Item = Option<String>>) -> String {
    lines.into_iter().flatten().map(|line| format!("  {line}\n")).collect()
}

fn verdict(cell: &Cell) -> String {
    let word = style(format!("{}{}", cell.word(), if cell.is_news() && cell.known.is_some() { "!" } else { "" }));
    match cell.seen.verdict {
        Verdict::Good => word.green(),
        Verdict::Bad => word.red(),
        Verdict::Other => word.yellow(),
        Verdict::Untestable => word.dim(),
    }
    .to_string()
}

pub(super) fn table(rows: &[Vec<String>]) -> String {
    let width = |column: usize| rows.iter().map(|row| console::measure_text_width(&row[column])).max().unwrap_or(0);
    let widths: Vec<usize> = (0..rows.first().map_or(0, Vec::len)).map(width).collect();
    let line = |row: &Vec<String>| {
        row.iter()
            .zip(&widths)
            .map(|(text, &width)| pad_str(text, width, Alignment::Left, None))
            .collect::<Vec<_>>()
            .join("  ")
    };
    rows.iter().map(|row| format!("{}\n", line(row).trim_end())).collect()
}
