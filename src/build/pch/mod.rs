//! Infers a precompiled header for each folder, from what its files include.
//!
//! The header's inline functions and template instances are compiled once, into an object of its
//! own, which is where most of the saving comes from at `-O0`.

mod edges;
mod groups;
mod layers;

use std::collections::{BTreeMap, BTreeSet};

pub use self::edges::{Header, forget_failures};
use self::groups::{FEWEST_FILES, Group, Text, is_steered_by_macros};
use self::layers::Layer;
use super::includes::Includes;
use super::ninja::Graph;
use super::workspace::Workspace;
use crate::base::{Error, Result, digest, files};

/// The include lines of each folder's header. Kept from tree to tree, as the layers are: a list that
/// changed with every commit would recompile its whole folder each time.
type Choices = BTreeMap<String, Vec<String>>;

const LAYER: &str = "layer-";
/// In a workspace, it says that no header is to be chained.
const WITHOUT_LAYERS: &str = "without-layers";

/// A group with something to compile, and what its header would hold.
type Wanting<'a> = (&'a Group, Text);

/// Rewrites the units to use precompiled headers, and adds the edges that make those.
///
/// An overlay gives the files that it takes from the tree. A source among them is likely to change
/// again, so it gets a header even where it is the only unit of its folder. It has too few headers for layers.
pub fn add(
    workspace: &Workspace,
    graph: &mut Graph,
    includes: &mut Includes,
    units: &BTreeSet<usize>,
    from_tree: Option<&BTreeSet<String>>,
) -> Result<Vec<Header>> {
    if !workspace.host.is_clang {
        return Ok(Vec::new());
    }
    graph.preamble += &edges::rules(workspace.host, from_tree.is_some());
    let saved = workspace.root.join("headers.json");
    let mut choices: Choices = files::read_json(&saved)?.unwrap_or_default();
    let known = choices.len();
    let groups = Group::all(graph, includes);
    let mut dialects: BTreeMap<String, Vec<&Group>> = BTreeMap::new();
    groups.iter().for_each(|group| dialects.entry(group.dialect()).or_default().push(group));

    let mut maker = Maker { workspace, graph, includes, units, headers: Vec::new() };
    for (dialect, all) in dialects {
        let wanting = Vec::from_iter(all.iter().copied().filter(|group| maker.wants_a_header(group, from_tree)));
        let layers: Vec<Layer> =
            if from_tree.is_some() || wanting.is_empty() || workspace.root.join(WITHOUT_LAYERS).exists() {
                Vec::new()
            } else {
                // From all groups, so that a later build of more tools finds the same layers.
                let saved = workspace.root.join(format!("layers-{}.json", digest::of(&dialect)));
                files::cached(&saved, || Ok(layers::infer(&maker.read(&all, &mut choices), maker.includes)))?
            };
        let wanting = maker.read(&wanting, &mut choices);
        maker.stack(&layers, &all, wanting, None)?;
    }
    if choices.len() != known {
        files::write_json(&saved, &choices)?;
    }
    Ok(maker.headers)
}

/// A layer's function may call an inline one that only a higher header defines, which then no object has. If a build's
/// failure could be that, it is tried again without layers, and if that helps the workspace does without them from now on.
pub fn with_layers_or_without<T>(workspace: &Workspace, build: impl Fn() -> Result<T>) -> Result<T> {
    let outcome = build();
    if !matches!(outcome, Err(Error::DoesNotBuild { .. })) || !last_failure_names_a_layer(workspace) {
        return outcome;
    }
    let mark = workspace.root.join(WITHOUT_LAYERS);
    files::write_atomically(&mark, b"")?;
    build().or_else(|error| files::remove_if_present(&mark).and(Err(error)))
}

fn last_failure_names_a_layer(workspace: &Workspace) -> bool {
    let log = workspace.log_text();
    let last = log.rsplit("\nFAILED: ").next().unwrap_or_default();
    last.lines().any(|line| line.starts_with(">>>") && line.contains(&format!("/pch/{LAYER}")))
}

struct Maker<'a> {
    workspace: &'a Workspace<'a>,
    graph: &'a mut Graph,
    includes: &'a mut Includes,
    units: &'a BTreeSet<usize>,
    headers: Vec<Header>,
}

impl Maker<'_> {
    fn wants_a_header(&self, group: &Group, from_tree: Option<&BTreeSet<String>>) -> bool {
        let compiled = Vec::from_iter(group.units.iter().filter(|unit| self.units.contains(unit)));
        let Some(from_tree) = from_tree else { return !compiled.is_empty() };
        let mut sources = compiled.iter().filter_map(|unit| self.includes.source_of(&self.graph.edges[**unit]));
        !group.is_small()
            && (compiled.len() > FEWEST_FILES || sources.any(|source| from_tree.contains(self.includes.name(source))))
    }

    fn read<'g>(&mut self, groups: &[&'g Group], choices: &mut Choices) -> Vec<Wanting<'g>> {
        let with_text = |&group: &&'g Group| {
            // A small group may be one file of a large folder that has flags of its own.
            let name = if group.is_small() { group.donor.output() } else { &group.folder };
            let chosen = choices.entry(name.to_owned()).or_insert_with(|| group.choose(self.graph, self.includes));
            (group, group.read(self.includes, chosen))
        };
        groups.iter().map(with_text).collect()
    }

    /// Gives each group the highest of these layers that serves it, or else the one `below` them, and then
    /// its own header.
    fn stack(&mut self, layers: &[Layer], all: &[&Group], mut pool: Vec<Wanting>, below: Option<usize>) -> Result<()> {
        for layer in layers {
            let Some(donor) = layer.folders.iter().find_map(|folder| all.iter().find(|it| it.folder == *folder)) else {
                continue;
            };
            let text = donor.read(self.includes, &layer.lines);
            let is_served = |(group, own): &Wanting| layer.serves(&text, (group, own), self.includes);
            let (served, rest): (Vec<_>, _) = pool.into_iter().partition(is_served);
            pool = rest;
            // Each of them waits for all that the layer reads. The one that waits least waits for no other's files.
            let waits = served.iter().map(|(group, _)| &group.donor.order_only);
            let Some(waits) = waits.min_by_key(|waits| self.graph.reachable(waits).len()).cloned() else { continue };
            let lower = below.map(|index| self.graph.edges[self.headers[index].edge].output());
            let index =
                self.header(&format!("{LAYER}{:.8}", digest::of(&(&layer.lines, lower))), donor, &text, below, true)?;
            self.headers[index].edges().for_each(|edge| self.graph.edges[edge].order_only.clone_from(&waits));
            self.stack(&layer.above, all, served, Some(index))?;
        }
        for (group, text) in pool {
            let has_its_own = !group.is_small() && !text.lines.is_empty();
            let contents = if has_its_own { Some(&text.contents) } else { below.map(|it| &self.headers[it].contents) };
            let Some(contents) = contents else { continue };
            let is_user = |unit: &usize| {
                self.units.contains(unit)
                    && !is_steered_by_macros(self.includes, group.search, &self.graph.edges[*unit], contents)
            };
            let users = Vec::from_iter(group.units.iter().copied().filter(is_user));
            let index = match below.filter(|_| !has_its_own) {
                _ if users.is_empty() => continue,
                Some(layer) => layer,
                None => self.header(&group.folder, group, &text, below, false)?,
            };
            users.iter().for_each(|&unit| self.headers[index].give_to(self.graph, unit));
            self.headers[below.unwrap_or(index)].users.extend(users);
        }
        Ok(())
    }

    fn header(
        &mut self,
        name: &str,
        group: &Group,
        text: &Text,
        below: Option<usize>,
        is_layer: bool,
    ) -> Result<usize> {
        let below = below.map(|index| &self.headers[index]);
        self.headers.push(Header::add(
            self.workspace,
            self.graph,
            self.includes,
            (name, group, text),
            below,
            is_layer,
        )?);
        Ok(self.headers.len() - 1)
    }
}
