//! Plain text, in colour on a terminal.

use console::{Alignment, pad_str, style};

use super::{findings, news, short, tests};
use crate::bisect::Bisection;
use crate::check::nvidia::{Answer, Comparison};
use crate::check::{Cell, Matrix, Verdict};
use crate::patch::port::{Conflict, Outcome};
use crate::patch::verify::Verification;

pub fn matrix(matrix: &Matrix) -> String {
    let heading = ["case".to_owned(), "target".into()]
        .into_iter()
        .chain(matrix.subjects.iter().map(|subject| short(subject.label())));
    let row = |row: &Vec<Cell>| {
        [row[0].case.clone(), row[0].target.clone()].into_iter().chain(row.iter().map(verdict)).collect()
    };
    let mut text = table(&[heading.collect()].into_iter().chain(matrix.rows.iter().map(row)).collect::<Vec<_>>());
    for cell in matrix.cells() {
        // What a recipe already knows needs no explaining.
        if cell.is_news()
            || (cell.known.is_none() && (cell.seen.verdict != Verdict::Good || cell.seen.signature.is_some()))
        {
            text += &format!("\n{}\n{}", news(cell), details(cell));
        }
    }
    text
}

pub fn bisection(bisection: &Bisection) -> String {
    let mut text: String = findings(bisection).iter().map(|line| format!("{line}\n")).collect();
    if bisection.case.is_some() {
        let probes = bisection.probes.iter().map(|probe| {
            vec![format!("  {}", short(&probe.cell.toolchain)), probe.cell.seen.verdict.to_string(), probe.made.clone()]
        });
        text += &format!("\nTested:\n{}", table(&probes.collect::<Vec<_>>()));
        if let Some(bad) = bisection.probes.iter().rfind(|probe| probe.cell.seen.verdict == Verdict::Bad) {
            text += &format!("\nOn {}:\n{}", short(&bad.cell.toolchain), details(&bad.cell));
        }
    }
    text
}

pub fn changes(bisections: &[Bisection]) -> String {
    bisections.iter().flat_map(findings).map(|line| line + "\n").collect()
}

pub fn verification(patch: &Verification) -> String {
    let path = patch.path.as_ref().map(|path| format!("git am {}", crate::process::quote(path)));
    let lines = [patch.reason.clone(), patch.made.clone(), patch.tests.as_ref().map(tests), path];
    format!("patch {} on {}: {}\n", patch.name, short(&patch.toolchain), patch.state) + &indented(lines)
}

pub fn port(patch: &str, tree: &str, outcome: &Outcome) -> String {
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

pub fn comparisons(comparisons: &[Comparison]) -> String {
    let word = |accepts| if accepts { "accepts" } else { "rejects" }.to_owned();
    let answer = |answer: &Option<Answer>| answer.as_ref().map_or(String::new(), |answer| word(answer.accepts));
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
    indented([cell.seen.reason.clone(), cell.seen.signature.clone(), log.or_else(|| Some(cell.command.clone()))])
}

fn indented(lines: impl IntoIterator<Item = Option<String>>) -> String {
    lines.into_iter().flatten().map(|line| format!("  {line}\n")).collect()
}

fn verdict(cell: &Cell) -> String {
    let word = style(format!("{}{}", cell.seen.verdict, if cell.is_news() && cell.known.is_some() { "!" } else { "" }));
    match cell.seen.verdict {
        Verdict::Good => word.green(),
        Verdict::Bad => word.red(),
        Verdict::Other => word.yellow(),
        Verdict::Untestable => word.dim(),
    }
    .to_string()
}

fn table(rows: &[Vec<String>]) -> String {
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
