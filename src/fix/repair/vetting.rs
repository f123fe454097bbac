//! Sweeps again with some entries, to see what they do beyond their case.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::entry::Entry;
use super::rules::Backend;
use super::source::OPTION;
use crate::base::{Context, Result, digest, files, note};
use crate::case::Target;
use crate::sweep::grid::{self, Cells, Sweep};
use crate::sweep::table::{self, Function, Gpu};
use crate::toolchain::Toolchain;

/// How much the sound cells that change may grow together, in percent, and one of them as a factor. A few instructions
/// never count.
const GROWTH: u64 = 25;
const GROWTH_OF_ONE: u64 = 3;
const FEW: u64 = 8;

/// Some functions on some GPUs, with their cells as the tunable compiler has them with no entry.
pub struct Baseline<'a> {
    cx: &'a Context,
    tunable: &'a Toolchain,
    id: String,
    pub gpus: Vec<Gpu>,
    functions: Vec<&'static Function>,
    cells: Cells,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Effect {
    pub harm: Option<String>,
    pub cured: usize,
    /// The cells that compiled before and have other code now, and those of them that were not run both ways.
    pub changed: usize,
    pub unproved: usize,
    /// Those of the changed cells that were sound.
    pub disturbed: usize,
    pub tried: usize,
}

pub fn options(entries: &[Entry]) -> Vec<String> {
    entries.iter().map(|entry| format!("{OPTION}={entry}")).collect()
}

impl<'a> Baseline<'a> {
    /// The sweep's functions of these operations, on each generation of GPU.
    pub fn near(
        cx: &'a Context,
        tunable: &'a Toolchain,
        (target, backend): (Target, &Backend),
        operations: &BTreeSet<String>,
    ) -> Result<Self> {
        let gpus = backend.generations.iter().map(|it| Gpu { target, arch: it.arch.clone(), flags: it.flags.clone() });
        // These are in every kernel.
        let is_telling = |name: &String| operations.iter().all(|it| is_an_access(it)) || !is_an_access(name);
        let mut functions = table::functions(&[])?;
        functions.retain(|function| operations.contains(&function.operation) && is_telling(&function.operation));
        Self::of(cx, tunable, gpus.collect(), functions)
    }

    /// All of them, on the sweep's own GPUs.
    pub fn whole(cx: &'a Context, tunable: &'a Toolchain, target: Target) -> Result<Self> {
        let mut gpus = table::gpus(&[]);
        gpus.retain(|gpu| gpu.target == target && !gpu.has_the_new_selector());
        Self::of(cx, tunable, gpus, table::functions(&[])?)
    }

    fn of(cx: &'a Context, tunable: &'a Toolchain, gpus: Vec<Gpu>, functions: Vec<&'static Function>) -> Result<Self> {
        let gpus = grid::usable(cx, tunable, gpus)?;
        let labels = Vec::from_iter(functions.iter().map(|it| it.label()).chain(gpus.iter().map(Gpu::label)));
        let id = digest::of(&(&tunable.record.id, labels));
        let mut baseline = Self { cx, tunable, id, gpus, functions, cells: Cells::new() };
        let cells = files::cached(&cx.store.verdict(&("sweep", &baseline.id)), || {
            note!("sweeping {} functions with no entry", baseline.functions.len());
            Sweep { earlier: None, ..baseline.sweep(tunable, &[]) }.run(|_| true).map(Vec::from_iter)
        })?;
        baseline.cells.extend(cells);
        Ok(baseline)
    }

    fn sweep<'s>(&'s self, toolchain: &'s Toolchain, options: &'s [String]) -> Sweep<'s> {
        Sweep {
            cx: self.cx,
            toolchain,
            options,
            gpus: &self.gpus,
            functions: &self.functions,
            earlier: Some(&self.cells),
        }
    }

    /// On each GPU that `applies`. Unless it `seeks_cures`, what did not compile is not tried again.
    pub fn effects(&self, entries: &[Entry], seeks_cures: bool, applies: impl Fn(&Gpu) -> bool) -> Result<Vec<Effect>> {
        let (options, applies) = (options(entries), Vec::from_iter(self.gpus.iter().map(applies)));
        let saved = self.cx.store.verdict(&("effects", &self.id, &options, seeks_cures, &applies));
        files::cached(&saved, || self.measured(&options, seeks_cures, &applies))
    }

    fn measured(&self, options: &[String], seeks_cures: bool, applies: &[bool]) -> Result<Vec<Effect>> {
        let mut effects = vec![(Effect::default(), [0, 0]); self.gpus.len()];
        let sweep = self.sweep(self.tunable, options);
        let is_wanted = |place: (usize, usize)| {
            applies[place.0] && self.cells.get(&place).is_some_and(|it| seeks_cures || it.code.is_some())
        };
        for (place, new) in sweep.run(is_wanted)? {
            let (old, (effect, sizes)) = (&self.cells[&place], &mut effects[place.0]);
            let is_changed = old.code.is_some() && old.code != new.code;
            effect.tried += 1;
            effect.cured += usize::from(old.fault.is_some() && new.fault.is_none());
            effect.changed += usize::from(is_changed);
            effect.unproved += usize::from(is_changed && !(old.was_run && new.was_run));
            let harm = match (&old.fault, &new.fault) {
                // What was wrong may stay wrong. What was refused must not become wrong, nor the reverse.
                (old_fault, Some(fault)) if old_fault.is_none() || old.code.is_some() != new.code.is_some() => {
                    Some(format!("it breaks {}: {}", sweep.label(place), fault.message))
                }
                (None, None) if is_changed => {
                    (effect.disturbed, *sizes) =
                        (effect.disturbed + 1, [sizes[0] + old.instructions, sizes[1] + new.instructions]);
                    let growth = format!("from {} to {} instructions", old.instructions, new.instructions);
                    (new.instructions > old.instructions * GROWTH_OF_ONE + FEW)
                        .then(|| format!("{} grows {growth}", sweep.label(place)))
                }
                _ => None,
            };
            effect.harm = effect.harm.take().or(harm);
        }
        let judged = |(effect, [old, new]): (Effect, [u64; 2])| {
            let growth = format!("{} sound cell(s) grow from {old} to {new} instructions", effect.disturbed);
            Effect { harm: effect.harm.or((new > old + old * GROWTH / 100 + FEW).then_some(growth)), ..effect }
        };
        Ok(effects.into_iter().map(judged).collect())
    }

    /// Whether a compiler writes what the tunable one does with the entries, on the GPUs that they apply to.
    pub fn is_matched_by(
        &self,
        built: &Toolchain,
        entries: &[Entry],
        applies: impl Fn(&Gpu) -> bool + Sync,
    ) -> Result<bool> {
        let (options, is_wanted) = (options(entries), |place: (usize, usize)| applies(&self.gpus[place.0]));
        let tuned = self.sweep(self.tunable, &options).run(is_wanted)?;
        let cells = Sweep { earlier: Some(&tuned), ..self.sweep(built, &[]) }.run(is_wanted)?;
        Ok(tuned.values().map(|cell| &cell.code).eq(cells.values().map(|cell| &cell.code)))
    }
}

fn is_an_access(operation: &str) -> bool {
    ["load", "store", "getelementptr"].contains(&operation)
}

impl Effect {
    pub fn sum<'a>(effects: impl IntoIterator<Item = &'a Self>) -> Self {
        effects.into_iter().fold(Self::default(), |all, one| Self {
            harm: all.harm.or(one.harm.clone()),
            cured: all.cured + one.cured,
            changed: all.changed + one.changed,
            unproved: all.unproved + one.unproved,
            disturbed: all.disturbed + one.disturbed,
            tried: all.tried + one.tried,
        })
    }
}
