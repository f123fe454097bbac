//! What `diff` found: as rows for a table, as a unified diff, and as plots.

use serde_json::{Value, json};
use strum::VariantArray;

use super::markdown::{block, code, table};
use super::{short, terminal};
use crate::case::Metric;
use crate::jobs::diff::{Compared, Kernel, Skipped};

/// Outside the page: how many kernels are listed, how many of them have their code shown, and how many lines of it.
const LISTED: usize = 40;
const SHOWN: usize = 3;
const LINES: usize = 40;
/// A mangled name can fill a screen.
const WIDEST: usize = 60;

fn changed(compared: &Compared) -> impl Iterator<Item = &Kernel> + Clone {
    compared.kernels.iter().filter(|kernel| kernel.changed)
}

/// Those that some kernel has.
fn metrics(compared: &Compared) -> Vec<Metric> {
    let is_known = |metric: &Metric| compared.kernels.iter().any(|it| it.numbers(*metric) != [None, None]);
    Metric::VARIANTS.iter().copied().filter(is_known).collect()
}

fn headline(compared: &Compared) -> String {
    let ends = Vec::from_iter(compared.ends.iter().map(|end| short(&end.toolchain))).join(" to ");
    let broken = changed(compared).filter(|kernel| kernel.failure.is_some()).count();
    let (changed, all) = (changed(compared).count() - broken, compared.kernels.len());
    format!("From {ends}, {changed} of {all} kernels and functions changed, and {broken} stopped compiling.")
}

fn change(kernel: &Kernel, metric: Metric) -> String {
    match kernel.numbers(metric).map(|number| number.map_or("-".into(), |number| number.to_string())) {
        [before, after] if before == after => before,
        [before, after] => format!("{before} -> {after}"),
    }
}

/// The heading first. `text` is applied to what a user named.
fn rows(compared: &Compared, text: fn(&str) -> String) -> Vec<Vec<String>> {
    let metrics = metrics(compared);
    let row = |kernel: &Kernel| {
        let names = [text(&kernel.file), text(&console::truncate_str(&kernel.name, WIDEST, "..."))];
        names.into_iter().chain(metrics.iter().map(|&metric| change(kernel, metric))).collect()
    };
    let heading = ["file", "kernel"].map(String::from).into_iter().chain(metrics.iter().map(Metric::to_string));
    [heading.collect()].into_iter().chain(changed(compared).take(LISTED).map(row)).collect()
}

/// Each failure once, and then the code of the worst.
fn details(compared: &Compared) -> Vec<String> {
    let mut broken = Vec::from_iter(changed(compared).filter(|kernel| kernel.failure.is_some()));
    broken.dedup_by_key(|kernel| &kernel.file);
    let failure = |Kernel { file, failure, output, .. }: &&Kernel| {
        format!("{file} no longer compiles: {}", Vec::from_iter(failure.iter().chain(output).cloned()).join("\n"))
    };
    let shown = changed(compared).filter(|kernel| !kernel.hunks.is_empty()).take(SHOWN);
    broken.iter().take(SHOWN).map(failure).chain(shown.map(unified)).collect()
}

fn unified(kernel: &Kernel) -> String {
    let mut lines = Vec::new();
    for hunk in &kernel.hunks {
        lines.push("@@".to_owned());
        for run in hunk.chunk_by(|one, next| one.differs == next.differs) {
            let old = run.iter().filter_map(|row| row.before.as_ref().filter(|_| row.differs));
            lines.extend(old.map(|line| format!("-{line}")));
            let sign = if run[0].differs { '+' } else { ' ' };
            lines.extend(run.iter().filter_map(|row| Some(format!("{sign}{}", row.after.as_ref()?))));
        }
    }
    if lines.len() > LINES {
        lines.splice(LINES.., ["[the page has the rest]".to_owned()]);
    }
    format!("{}: {}\n{}", kernel.file, kernel.name, lines.join("\n"))
}

fn remarks(compared: &Compared) -> Vec<String> {
    let more = changed(compared).count().saturating_sub(LISTED);
    let skipped = |Skipped { files, reason }: &Skipped| {
        let others = if files.len() > 1 { format!(" and {} more", files.len() - 1) } else { String::new() };
        format!("Not compared: {}{others}: {reason}", files.first().map_or("", |file| file))
    };
    let more = (more > 0).then(|| format!("{more} more are in the JSON and on the page."));
    more.into_iter().chain(compared.skipped.iter().map(skipped)).collect()
}

pub fn text(compared: &Compared) -> String {
    let listed = changed(compared).next().map(|_| terminal::table(&rows(compared, str::to_owned)));
    let parts = listed.into_iter().chain(details(compared).into_iter().map(|text| text + "\n"));
    let summary = remarks(compared).into_iter().chain([headline(compared)]).map(|line| line + "\n").collect();
    Vec::from_iter(parts.chain([summary])).join("\n")
}

pub fn markdown(compared: &Compared) -> String {
    let mut rows = rows(compared, code).into_iter();
    let listed = rows.next().filter(|_| changed(compared).next().is_some()).map(|heading| table(heading, rows));
    let lines = [headline(compared)].into_iter().chain(remarks(compared));
    let parts = [super::markdown::bullets("", lines)].into_iter().chain(listed);
    Vec::from_iter(parts.chain(details(compared).iter().map(|text| block(text)))).join("\n")
}

pub fn for_the_page(compared: &Compared) -> Value {
    let metrics = metrics(compared);
    let kernel = |kernel: &Kernel| {
        let cell = |&metric: &Metric| json!({ "text": change(kernel, metric).replace("->", "→"), "loss": kernel.loss(metric) });
        json!({ "it": kernel, "cells": Vec::from_iter(metrics.iter().map(cell)) })
    };
    json!({
        "headline": headline(compared),
        "metrics": metrics,
        "kernels": Vec::from_iter(changed(compared).map(kernel)),
        "plots": Vec::from_iter(metrics.iter().filter_map(|&metric| plot(compared, metric))),
        "skipped": compared.skipped,
        "ends": compared.ends,
    })
}

/// Before against after, in percent of logarithmic axes. `None` if the number is the same in every kernel.
fn plot(compared: &Compared, metric: Metric) -> Option<Value> {
    let points = changed(compared).enumerate().filter_map(|(index, kernel)| {
        let [before, after] = kernel.numbers(metric);
        Some((index, kernel, before?, after?))
    });
    points.clone().find(|(_, _, before, after)| before != after)?;
    let most = points.clone().map(|(_, _, before, after)| before.max(after)).max()?;
    let place = |number: u64| (1000.0 * (number as f64).ln_1p() / (most as f64).ln_1p()).round() / 10.0;
    let point = |(index, kernel, before, after): (usize, &Kernel, u64, u64)| {
        let title = format!("{}: {}", kernel.name, change(kernel, metric));
        json!({ "index": index, "x": place(before), "y": place(after), "loss": metric.loss(before, after), "title": title })
    };
    let marks = [0, 10, 100, 1000, 10_000, 100_000].into_iter().filter(|&mark| place(mark) < 85.0).chain([most]);
    let marks = Vec::from_iter(marks.map(|mark| (mark, place(mark))));
    Some(json!({ "metric": metric, "points": Vec::from_iter(points.map(point)), "marks": marks }))
}
