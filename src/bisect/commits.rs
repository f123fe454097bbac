//! Drives the search over first-parent commits, and proves what it finds.

use std::collections::BTreeMap;

use git2::Oid;

use super::oracle::{Answer, Oracle};
use super::{Bisection, Outcome, Transition};
use crate::check::{self, Matrix, Memory, Verdict};
use crate::error::Result;
use crate::history::Repository;
use crate::progress::note;
use crate::provide::Provider;
use crate::recipe::Case;
use crate::search::{Mark, Search, Step};
use crate::toolchain::Spec;

/// Each new manner of building only adds to the last, so a search settles well before this.
const MOST_MANNERS: usize = 8;

/// Of a recipe's cases, the first that is good at one end and bad at the other.
pub fn choose_case<'a>(provider: &Provider, cases: &'a [Case], good: Oid, bad: Oid) -> Result<&'a Case> {
    if let [only] = cases {
        return Ok(only);
    }
    let ends = [good, bad].map(|commit| Spec::Revision(commit.to_string()));
    let matrix = Matrix::run(provider, cases, &ends, Memory::RunAfresh)?;
    let verdicts = |row: &[check::Cell]| [row[0].seen.verdict, row[1].seen.verdict];
    let those = |test: &dyn Fn([Verdict; 2]) -> bool| -> Vec<&Case> {
        cases.iter().zip(&matrix.rows).filter(|(_, row)| test(verdicts(row))).map(|(case, _)| case).collect()
    };
    let changed = those(&|ends| ends == [Verdict::Good, Verdict::Bad]);
    if let [first, others @ ..] = &changed[..] {
        note!("searching {} on {}", first.name, first.target);
        for other in others {
            note!("{} on {} changed too, perhaps at another commit; name it to search it", other.name, other.target);
        }
    }
    Ok([changed, those(&|[one, other]| one != other)].concat().first().copied().unwrap_or(&cases[0]))
}

pub fn bisect(repository: &Repository, mut oracle: Oracle, good: Oid, bad: Oid) -> Result<Bisection> {
    let mut line = repository.line(good, bad)?;
    let (old, ends) = if line.last() == Some(&bad) {
        (good, [Verdict::Good, Verdict::Bad])
    } else {
        (bad, [Verdict::Bad, Verdict::Good])
    };
    if line[0] != old
        && let Some(hidden) = start_on_first_parents(repository, &mut oracle, &mut line, old, ends)?
    {
        return Ok(with_probes(hidden, oracle));
    }
    let mut result = Bisection::new(Outcome::Range, None, Vec::new());
    for _ in 0..MOST_MANNERS {
        let mut answers = BTreeMap::new();
        let step;
        (result, step) = search(&line, ends, &mut oracle, &mut answers)?;
        let Some(Step::Found(found)) = step else { break };
        let (parent, culprit) = (&answers[&(found - 1)], &answers[&found]);
        if let Some(manner) = parent
            .build
            .as_ref()
            .zip(culprit.build.as_ref())
            .and_then(|(one, other)| oracle.manner.common_to(one, other))
        {
            note!("building {:.12} and its parent alike, to prove the answer", line[found].to_string());
            oracle.manner = manner;
            let (parent, culprit) = (oracle.ask(line[found - 1])?, oracle.ask(line[found])?);
            let alike =
                parent.build.as_ref().zip(culprit.build.as_ref()).is_some_and(|(one, other)| one.is_made_like(other));
            if !alike || [parent.cell.seen.verdict, culprit.cell.seen.verdict] != ends {
                note!("the difference came from how the two were built, so the search starts again");
                result.reason = Some("no two neighbours differ once they are built alike".into());
                continue;
            }
        }
        result.outcome = Outcome::Found;
        result.culprit = Some(line[found].to_string());
        result.title = Some(repository.title(line[found])?);
        result.candidates = vec![line[found].to_string()];
        result.transitions = vec![Transition::between(&parent.cell, &culprit.cell)];
        break;
    }
    Ok(with_probes(result, oracle))
}

fn with_probes(result: Bisection, oracle: Oracle) -> Bisection {
    let first = oracle.probes[0].cell.clone();
    Bisection { probes: oracle.probes, ..result }.about(&first)
}

fn range(commits: &[Oid], reason: Option<String>) -> Bisection {
    Bisection {
        candidates: commits.iter().map(Oid::to_string).collect(),
        ..Bisection::new(Outcome::Range, reason, Vec::new())
    }
}

/// The older end came in through a merge, so the line must start at a commit that behaves as it does:
/// where its branch began, or else the merge. Gives the result if neither will do.
fn start_on_first_parents(
    repository: &Repository,
    oracle: &mut Oracle,
    line: &mut Vec<Oid>,
    old: Oid,
    ends: [Verdict; 2],
) -> Result<Option<Bisection>> {
    let mut verdict = |commit| oracle.ask(commit).map(|answer| answer.cell.seen.verdict);
    if [verdict(old)?, verdict(line[line.len() - 1])?] != ends {
        // The search says what is wrong with the ends, and goes no further.
        line[0] = old;
        return Ok(None);
    }
    let merge = line.partition_point(|&commit| !repository.descends(commit, old));
    for start in [0, merge] {
        if verdict(line[start])? == ends[0] {
            note!("the older end came in through a merge, so the search starts from {}", line[start]);
            line.drain(..start);
            return Ok(None);
        }
    }
    let reason = format!("the older end is {}, but neither the start of its branch nor its merge is", ends[0]);
    Ok(Some(range(&line[1..=merge], Some(reason))))
}

/// One search in the oracle's present manner. A `Found` is not yet proved, so it reads as the whole range.
fn search(
    line: &[Oid],
    ends: [Verdict; 2],
    oracle: &mut Oracle,
    answers: &mut BTreeMap<usize, Answer>,
) -> Result<(Bisection, Option<Step>)> {
    let mut verdict = |position: usize| -> Result<Verdict> {
        let answer = oracle.ask(line[position])?;
        Ok(answers.entry(position).or_insert(answer).cell.seen.verdict)
    };
    let [old, new] = [verdict(0)?, verdict(line.len() - 1)?];
    if !old.is_decisive() || !new.is_decisive() {
        let reason = format!("the older end is {old} and the newer is {new}; choose ends that are good and bad");
        return Ok((range(&line[1..], Some(reason)), None));
    }
    if [old, new] != ends {
        let (outcome, reason) = if old == new {
            (Outcome::NoChange, format!("both ends are {old}"))
        } else {
            (Outcome::Inconsistent, "the --good end is bad and the --bad end is good; swap them".into())
        };
        return Ok((Bisection::new(outcome, Some(reason), Vec::new()), None));
    }
    let mut search = Search::new(line.len());
    loop {
        match search.next() {
            Step::Test(position) => {
                let mark = match verdict(position)? {
                    found if found == old => Mark::Before,
                    found if found == new => Mark::After,
                    _ => Mark::Skip,
                };
                search.mark(position, mark);
            }
            Step::Range(hidden) => {
                let reason = "commits that are untestable, or that fail in another way, hide the change";
                return Ok((range(&line[hidden], Some(reason.into())), None));
            }
            found @ Step::Found(_) => return Ok((range(&line[1..], None), Some(found))),
        }
    }
}
