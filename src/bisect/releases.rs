//! Every change of verdict along a row of releases.

use super::{Bisection, Outcome, Probe, Transition};
use crate::case::Cell;
use crate::lab::Subject;

/// The rows hold each case's cells on consecutive releases, oldest first.
pub fn bisect(rows: &[Vec<Cell>], subjects: &[Subject]) -> Bisection {
    let probe = |(cell, subject): (&Cell, &Subject)| Probe::once(cell.clone(), subject.describe(), 0.0);
    let probes = rows.iter().flat_map(|row| row.iter().zip(subjects).map(probe)).collect();
    let mut result = Bisection { probes, ..Bisection::default() };
    let mut hidden = false;
    for row in rows {
        let decisive: Vec<usize> = (0..row.len()).filter(|&index| row[index].seen.verdict.is_decisive()).collect();
        for pair in decisive.windows(2).filter(|pair| row[pair[0]].seen.verdict != row[pair[1]].seen.verdict) {
            result.transitions.push(Transition::between(&row[pair[0]], &row[pair[1]]));
            hidden |= pair[1] - pair[0] > 1;
            for cell in &row[pair[0] + 1..=pair[1]] {
                result
                    .candidates
                    .extend(Some(cell.toolchain.clone()).filter(|release| !result.candidates.contains(release)));
            }
        }
    }
    let comparable =
        rows.iter().all(|row| [row.first(), row.last()].iter().flatten().all(|cell| cell.seen.verdict.is_decisive()));
    (result.outcome, result.reason) = match (result.transitions.is_empty(), hidden) {
        (false, false) => (Outcome::Found, None),
        (false, true) => {
            (Outcome::Range, Some("a release between the two sides of a change is neither good nor bad".into()))
        }
        (true, _) if comparable => (Outcome::NoChange, Some("every release that is good or bad agrees".into())),
        (true, _) => {
            (Outcome::Range, Some("an end is neither good nor bad; choose ends that can ask the question".into()))
        }
    };
    match rows {
        [row] => Bisection { case: Some(row[0].case.clone()), target: Some(row[0].target.clone()), ..result },
        _ => result,
    }
}
