//! A sweep's clusters, and the entries that `patch repair` tried.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::issue::{FOOTER, Standing};
use super::markdown::{bullets, code, plain, table};
use super::{short, terminal};
use crate::base::digest;
use crate::fix::repair::{Repaired, Tried};
use crate::sweep::{Cluster, Regression, Swept};

/// Outside the page and the JSON.
const LISTED: usize = 60;
const WIDEST: usize = 90;

fn headline(swept: &Swept) -> Vec<String> {
    let mut kinds = BTreeMap::<_, usize>::new();
    swept.clusters.iter().for_each(|cluster| *kinds.entry(cluster.kind).or_default() += 1);
    let kinds: String = kinds.iter().map(|(kind, count)| format!(", {count} {kind}")).collect();
    let Swept { cells, failing, executed, clusters, cured, .. } = swept;
    let since = swept
        .against
        .as_ref()
        .map(|other| format!("Since {}, {} are cured, and these are new:", short(other), cured.len()));
    let counts = format!("With {}, {failing} of {cells} cells fail.", short(&swept.toolchain));
    let clusters = format!("{} cluster(s){kinds}.", clusters.len());
    let run = format!("{executed} cells were run as PTX on the CPU. AMDGPU's code is only compiled.");
    vec![Vec::from_iter([counts].into_iter().chain(since).chain([clusters])).join(" "), run]
}

/// The heading first. `text` is applied to what a compiler said.
fn rows(clusters: &[Cluster], text: fn(&str) -> String) -> Vec<Vec<String>> {
    let row = |it: &Cluster| {
        let name = it.recipe.file_name().unwrap_or_default().to_string_lossy();
        vec![text(&name), it.cells.to_string(), text(&console::truncate_str(&it.message, WIDEST, "..."))]
    };
    [["recipe", "cells", "example"].map(String::from).into()]
        .into_iter()
        .chain(clusters.iter().take(LISTED).map(row))
        .collect()
}

fn the_rest(clusters: &[Cluster]) -> Option<String> {
    (clusters.len() > LISTED).then(|| format!("{} more are on the page.", clusters.len() - LISTED))
}

pub fn text(swept: &Swept) -> String {
    let part = |(title, clusters): (&str, &Vec<Cluster>)| {
        format!("{title}{}{}\n", terminal::table(&rows(clusters, str::to_owned)), terminal::lines(the_rest(clusters)))
    };
    let parts = [("Cured:\n", &swept.cured), (if swept.against.is_some() { "New:\n" } else { "" }, &swept.clusters)];
    parts.into_iter().filter(|(_, clusters)| !clusters.is_empty()).map(part).collect::<String>()
        + &terminal::lines(headline(swept))
}

pub fn markdown(swept: &Swept) -> String {
    let regression = |Regression { example, message, culprit }: &Regression| {
        let culprit = culprit
            .as_ref()
            .map_or("No search has found the commit".into(), |it| format!("The culprit is {}", plain(it)));
        format!("- **New:** {}: {}. {culprit}.\n", code(example), code(message))
    };
    let mut rows = rows(&swept.clusters, code).into_iter();
    let listed =
        rows.next().filter(|_| !swept.clusters.is_empty()).map(|heading| table(heading, rows)).unwrap_or_default();
    let news: String = swept.regressions.iter().take(LISTED).map(regression).collect();
    format!("{news}{}\n{listed}", bullets("", headline(swept).into_iter().chain(the_rest(&swept.clusters))))
}

/// One issue stands for all the clusters.
pub fn standing(swept: &Swept) -> Standing {
    if swept.clusters.is_empty() {
        return Standing::Settled(format!("**Closed.** No cell fails at {}.", code(&short(&swept.toolchain))));
    }
    let clusters = Vec::from_iter(
        swept.clusters.iter().map(|it| (it.recipe.file_name().map(|name| name.to_string_lossy()), it.cells)),
    );
    let gist = digest::of(&(clusters, &swept.regressions));
    Standing::Open {
        title: "Operations that the back ends get wrong".into(),
        gist,
        markdown: format!("{}\n{FOOTER}", markdown(swept)),
    }
}

pub fn for_the_page(swept: &Swept) -> Value {
    // For each GPU, the types that fail, each with the worst of its faults.
    let row = |(operation, types): (&String, &BTreeMap<String, Vec<std::collections::BTreeSet<_>>>)| {
        let failing =
            |gpu: usize| Vec::from_iter(types.iter().filter_map(|(name, all)| Some((name, all.get(gpu)?.first()?))));
        json!({ "operation": operation, "types": types.len(), "gpus": Vec::from_iter((0..swept.gpus.len()).map(failing)) })
    };
    let named = |clusters: &[Cluster]| {
        Vec::from_iter(
            clusters
                .iter()
                .map(|it| json!({ "it": it, "name": it.recipe.file_name().map(|name| name.to_string_lossy()) })),
        )
    };
    json!({
        "headline": headline(swept),
        "gpus": swept.gpus,
        "rows": Vec::from_iter(swept.operations.iter().map(row)),
        "lists": [[if swept.against.is_some() { "New" } else { "Clusters" }, named(&swept.clusters)], ["Cured", named(&swept.cured)]],
    })
}

pub fn repairs(repaired: &Repaired) -> String {
    let tried = |Tried { entries, result }: &Tried| format!("  {}: {result}", entries.join(" "));
    let mut lines = Vec::from_iter(
        (!repaired.tried.is_empty()).then(|| format!("{} set(s) of entries were tried:", repaired.tried.len())),
    );
    lines.extend(repaired.tried.iter().take(LISTED / 3).map(tried));
    lines.extend((repaired.tried.len() > LISTED / 3).then(|| "  The JSON has the rest.".into()));
    lines.extend(repaired.diff.iter().map(|diff| format!("\n{diff}")).chain(repaired.checked.iter().cloned()));
    lines.extend(repaired.no_patch.iter().map(|reason| format!("No patch is proposed: {reason}.")));
    lines.extend((!repaired.lines.is_empty()).then(|| "These lines decide the operation:".into()));
    terminal::lines(lines.into_iter().chain(repaired.lines.iter().map(|line| format!("  {line}"))))
}
