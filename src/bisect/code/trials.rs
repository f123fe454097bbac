//! Builds the home tree with some of the other's changes, and pares down a set that flips the verdict.

use std::collections::BTreeSet;

use super::changes::{Edit, File};
use super::rank::Suspect;
use super::{Edits, Place, Search, diff_of, differ, mend};
use crate::base::{Error, Result, note};
use crate::bisect::{CONFIDENCE, subset};
use crate::case::Verdict;
use crate::lab;
use crate::run;
use crate::tree::mail::{Mail, Message, OWN_NAME};
use crate::tree::{Patch, Tree};

/// After this many failures to compile, whole declarations are left out. After one more, so is all that was brought along.
const MENDS: usize = 2;

type Placed = (usize, Edit);

pub struct Trials<'a> {
    pub search: &'a Search<'a>,
    pub files: &'a [File],
    /// What has left the verdict as it is. It stays, since a cure may take changes in two files.
    pub harmless: Edits,
}

/// Edits that flip the verdict.
pub struct Flipping {
    /// With no declaration to spare.
    pub whole: Edits,
    /// With no edit to spare. These are proved.
    pub least: Edits,
}

#[derive(Default)]
pub struct Tried {
    pub flipping: Option<Flipping>,
    /// Whether some were left out for want of a declaration that one of the headers could have had.
    pub wants_a_header: bool,
}

/// What a compiler made of the case.
#[derive(PartialEq)]
struct Seen {
    verdict: Verdict,
    output: String,
}

impl Trials<'_> {
    /// Tries as much of the batch as compiles. It brings declarations from the headers only if it `may_be_dear`.
    pub fn of(&mut self, batch: &[Suspect], headers: &BTreeSet<usize>, may_be_dear: bool) -> Result<Tried> {
        let (files, index) = (self.files, batch[0].0);
        let names = Vec::from_iter(batch.iter().map(|&suspect| Place::of(files, suspect).function));
        note!("trying {}: {}", files[index].path, names.join(", "));
        let (mut edits, mut tried) = (self.harmless.clone(), Tried::default());
        self.add(&mut edits, batch)?;
        // `None` if nothing of the batch would be left.
        let mended = |edits: &Edits, log: &str, drastic| -> Result<Option<Edits>> {
            let own = mend::after(&files[index], &edits[&index], log, drastic)?;
            let is_left = own.iter().any(|edit| batch.contains(&(index, edit.change)));
            Ok(is_left.then(|| edits.clone().into_iter().chain([(index, own)]).collect()))
        };
        let mut last_resort = None;
        for round in 0..=MENDS + 3 {
            let log = match self.run(&edits)? {
                Ok(seen) if seen.verdict == self.search.wanted => {
                    let pared = self.pare(edits, index)?;
                    return Ok(Tried { flipping: self.is_proved(&pared.least)?.then_some(pared), ..tried });
                }
                Ok(seen) if seen.verdict.is_decisive() => {
                    self.harmless = edits;
                    break;
                }
                Ok(_) => break,
                Err(log) => log,
            };
            if round == 0 {
                last_resort = mended(&edits, &log, true)?;
            }
            let needed = mend::declared_in(files, headers, &edits, &log);
            tried.wants_a_header |= !needed.is_empty();
            if may_be_dear && round < MENDS && !needed.is_empty() {
                self.add(&mut edits, &needed)?;
                continue;
            }
            let next = mended(&edits, &log, round >= MENDS)?.filter(|_| round != MENDS + 1);
            let Some(next) = next.or_else(|| last_resort.take()) else { break };
            edits = next;
        }
        Ok(tried)
    }

    /// Each change whole, in place of any part of it.
    fn add(&self, edits: &mut Edits, changes: &[Suspect]) -> Result<()> {
        for &(file, change) in changes {
            let of_file = edits.entry(file).or_default();
            of_file.retain(|edit| edit.change != change);
            of_file.extend(self.files[file].edits(change)?);
        }
        Ok(())
    }

    /// Or the log of a build that failed.
    fn run(&self, edits: &Edits) -> Result<Result<Seen, String>> {
        let Search { lab, case, config, .. } = self.search;
        let toolchain = match lab.build(&self.patched(edits)?, config) {
            Err(Error::DoesNotBuild { log, .. }) => {
                return Ok(Err(String::from_utf8_lossy(&fs_err::read(log)?).into_owned()));
            }
            built => built?,
        };
        let ran = run::on_inputs(lab.cx, case, &toolchain)?;
        let output = ran.output.clone();
        let verdict = lab::cell_of(lab.cx, case, &toolchain, Some(ran))?.seen.verdict;
        lab.cx.store.release(toolchain.prefix());
        Ok(Ok(Seen { verdict, output }))
    }

    fn patched(&self, edits: &Edits) -> Result<Tree> {
        let (home, diff) = (self.search.home, diff_of(self.files, edits)?);
        if diff.is_empty() {
            return Ok(home.clone());
        }
        let message = Message { subject: "A trial".into(), body: String::new() };
        home.with(self.search.lab.cx, &Patch::of("trial", vec![Mail::new(OWN_NAME, &message, &diff)]))
    }

    /// By file, then by declaration, then by edit. The `last` file is the one that made the difference.
    fn pare(&self, edits: Edits, last: usize) -> Result<Flipping> {
        let mut flat =
            Vec::from_iter(edits.into_iter().flat_map(|(file, edits)| edits.into_iter().map(move |edit| (file, edit))));
        flat.sort_by_key(|(file, _)| *file != last);
        let flips = |seen: &Seen| seen.verdict == self.search.wanted;
        flat = self.pared(&flat, |one, other| one.0 == other.0, flips)?;
        flat = self.pared(&flat, |one, other| (one.0, one.1.change) == (other.0, other.1.change), flips)?;
        // Half of a change is in neither tree, and may only switch a transformation off. So it must write the same code.
        let [whole, again] = [self.run(&gathered(&flat))?.ok(), self.run(&gathered(&flat))?.ok()];
        let steady = whole.filter(|whole| again.as_ref() == Some(whole));
        let is_alike = |seen: &Seen| flips(seen) && steady.as_ref().is_none_or(|whole| whole == seen);
        Ok(Flipping { whole: gathered(&flat), least: gathered(&self.pared(&flat, |_, _| false, is_alike)?) })
    }

    /// Edits that are kin go or stay together.
    fn pared(
        &self,
        flat: &[Placed],
        are_kin: fn(&Placed, &Placed) -> bool,
        passes: impl Fn(&Seen) -> bool,
    ) -> Result<Vec<Placed>> {
        let groups = Vec::from_iter(flat.chunk_by(are_kin));
        let those = |chosen: &[usize]| Vec::from_iter(chosen.iter().flat_map(|&at| groups[at]).cloned());
        let kept = subset::pared(groups.len(), 1, |chosen| {
            note!("trying {} of the {} edit(s) that flip it", those(chosen).len(), flat.len());
            self.run(&gathered(&those(chosen))).map(|seen| seen.is_ok_and(|seen| passes(&seen)))
        })?;
        Ok(those(&kept))
    }

    /// To compile a file at all can change a verdict, since an overlay then loses that file's packaging patches.
    fn is_proved(&self, edits: &Edits) -> Result<bool> {
        let (Search { lab, case, config, home, wanted, .. }, patched) = (self.search, &self.patched(edits)?);
        differ(lab, case, config, if *wanted == Verdict::Good { [patched, home] } else { [home, patched] }, CONFIDENCE)
    }
}

fn gathered(chosen: &[Placed]) -> Edits {
    let mut edits = Edits::new();
    chosen.iter().for_each(|(file, edit)| edits.entry(*file).or_default().push(edit.clone()));
    edits
}
