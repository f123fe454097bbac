//! Seeded searches over messy git histories, in each of which the change that is in force is known.

use std::collections::BTreeSet;

use git2::{Oid, Repository, Signature, Time};
use rayon::prelude::*;
use serde_json::Value;

use crate::sandbox::Sandbox;

/// How a change's reverts and relands can be known.
#[derive(Clone, Copy, PartialEq)]
enum Style {
    Title,
    Trailer,
    Content,
}

#[derive(Clone, Copy)]
struct Head {
    commit: Oid,
    /// Whether a change is in, and the commit that last put one in or took it out.
    is_in: bool,
    last_landing: Oid,
    /// Which change that was.
    change: (u64, Style),
    noise: u64,
    /// How many commits from here on give no verdict.
    broken_for: u64,
}

struct History {
    git: Repository,
    seed: u64,
    /// The chances in a hundred, at each commit, of a merge and of a broken stretch.
    merges: u64,
    breaks: u64,
    /// Whether every commit has one date, as after a rebase.
    is_one_second: bool,
    heads: Vec<Head>,
}

impl History {
    fn below(&mut self, limit: u64) -> u64 {
        self.seed = self.seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.seed >> 33) % limit
    }

    fn commit(&mut self, head: Head, parents: &[Oid], message: &str) -> Head {
        let starts_a_stretch = self.below(100) < self.breaks;
        let broken_for = if starts_a_stretch { 1 + self.below(6) } else { head.broken_for.saturating_sub(1) };
        let (git, change) = (&self.git, if head.is_in { head.change.0 } else { 0 });
        let mut files = git.treebuilder(None).unwrap();
        for (name, number) in [("Change.cpp", change), ("Noise.cpp", head.noise)] {
            files.insert(name, git.blob(format!("{number}\n").as_bytes()).unwrap(), 0o100_644).unwrap();
        }
        let time = Time::new(if self.is_one_second { 1 } else { self.heads.len() as i64 }, 0);
        let author = Signature::new("test", "test@example.invalid", &time).unwrap();
        let parents = Vec::from_iter(parents.iter().map(|&parent| git.find_commit(parent).unwrap()));
        let (tree, parents) = (git.find_tree(files.write().unwrap()).unwrap(), Vec::from_iter(&parents));
        let message = format!("{message}\n\nNumber {}.", self.heads.len());
        let commit = git.commit(None, &author, &author, &message, &tree, &parents).unwrap();
        self.heads.push(Head { commit, broken_for, ..head });
        self.heads[self.heads.len() - 1]
    }

    /// Reverts the change, relands it, or lands another.
    fn flip(&mut self, head: Head) -> Head {
        let is_new = !head.is_in && (head.change.0 == 0 || self.below(3) == 0);
        let style = [Style::Title, Style::Trailer, Style::Content][self.below(3) as usize];
        let change @ (number, style) = if is_new { (self.heads.len() as u64, style) } else { head.change };
        let message = match style {
            _ if is_new => format!("Fold {number} (#{number})"),
            Style::Title => format!("{} \"Fold {number} (#{number})\"", if head.is_in { "Revert" } else { "Reapply" }),
            Style::Trailer => format!("Think again\n\nThis reverts commit {}.", head.last_landing),
            Style::Content => "Tidy up".into(),
        };
        let noise = if style == Style::Content { head.noise } else { self.heads.len() as u64 };
        let flipped = self.commit(Head { is_in: !head.is_in, change, noise, ..head }, &[head.commit], &message);
        Head { last_landing: flipped.commit, ..flipped }
    }

    fn plain(&mut self, head: Head) -> Head {
        self.commit(Head { noise: self.heads.len() as u64, ..head }, &[head.commit], "Work")
    }

    /// Only one side of a fork lands anything, so no merge conflicts.
    fn grow(&mut self, mut head: Head, steps: u64, depth: u32, may_land: bool) -> Head {
        for _ in 0..=self.below(steps) {
            head = match self.below(100) {
                roll if roll < self.merges && depth < 3 => {
                    let (on_the_side, mut sides) = (self.below(3) > 0, [head; 2]);
                    // The branch may take main in before it is merged itself.
                    let rounds = if self.below(4) == 0 { &[1, 0][..] } else { &[0] };
                    for &into in rounds {
                        sides =
                            [0, 1].map(|at| self.grow(sides[at], 5, depth + 1, may_land && on_the_side == (at == 1)));
                        let merged = Head { broken_for: sides[into].broken_for, ..sides[usize::from(on_the_side)] };
                        sides[into] = self.commit(merged, &[sides[into].commit, sides[1 - into].commit], "Merge");
                    }
                    sides[0]
                }
                roll if roll >= 88 && may_land => self.flip(head),
                _ => self.plain(head),
            };
        }
        head
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Result {
    Found,
    /// The culprit or its parent gives no verdict, and the range holds it.
    Hidden,
    GaveUp,
    Wrong,
}

fn search(seed: u64) -> Result {
    let sandbox = Sandbox::with_empty_store().without_spaces();
    let git = Repository::init_bare(sandbox.path("repo")).unwrap();
    let mut history =
        History { git, seed: !seed.pow(3), merges: 0, breaks: 0, is_one_second: false, heads: Vec::new() };
    let zero = Oid::from_bytes(&[0; 20]).unwrap();
    let nothing =
        Head { commit: zero, is_in: false, last_landing: zero, change: (0, Style::Title), noise: 0, broken_for: 0 };
    let root = history.commit(nothing, &[], "Start");
    let mut sometimes = |value: u64, one_in: u64| if history.below(one_in) == 0 { value } else { 0 };
    let [misses, hiccups, runners, is_fix] =
        [(50, 4), (10, 3), (6, 8), (1, 4)].map(|(value, one_in)| sometimes(value, one_in));
    (history.merges, history.breaks, history.is_one_second) =
        (15 - sometimes(15, 5), 8 - sometimes(8, 4), sometimes(1, 2) == 1);
    let mut head = history.grow(root, 24, 0, true);
    if !head.is_in {
        head = history.flip(head);
        head = history.grow(head, 6, 0, false);
    }
    history.breaks = 0;
    let head = history.plain(Head { broken_for: 0, ..head });

    let those = |keep: &dyn Fn(&Head) -> bool| -> String {
        history.heads.iter().filter(|head| keep(head)).map(|head| format!("|{}", head.commit)).collect()
    };
    let (broken, bad) = (those(&|head| head.broken_for > 0), those(&|head| head.is_in == (is_fix == 0)));
    sandbox.write("input.c", "");
    sandbox.write("luck", format!("{seed}\n"));
    sandbox.script(
        "judge",
        &format!(
            "read luck <luck; luck=$(((luck * 1103515245 + 12345) % 2147483648)); printf '%10s\\n' $luck 1<>luck
            test $((luck / 256 % 100)) -ge {hiccups} || exit 125
            case $WARPWATCH_COMMIT in -{broken}) exit 125;; -{bad}) test $((luck / 65536 % 100)) -lt {misses};; esac"
        ),
    );
    let [good, bad] = if is_fix == 0 { [root.commit, head.commit] } else { [head.commit, root.commit] };
    let line = format!("--json bisect input.c --repo repo --no-build --script ./judge --good {good} --bad {bad}");
    let found = if runners == 0 { sandbox.run(&line).json() } else { in_rounds(&sandbox, &line, runners) };

    let truth = head.last_landing;
    let parent = history.git.find_commit(truth).unwrap().parent_id(0).unwrap();
    let is_provable = ![truth, parent].iter().any(|commit| broken.contains(&commit.to_string()));
    let candidates = BTreeSet::from_iter(found["candidates"].as_array().into_iter().flatten().flat_map(Value::as_str));
    let result = match found["outcome"].as_str().unwrap_or("error") {
        "found" if found["culprit"] == truth.to_string() => Result::Found,
        "range" if candidates.contains(&*truth.to_string()) && !is_provable => Result::Hidden,
        "range" if candidates.contains(&*truth.to_string()) => Result::GaveUp,
        "inconsistent" => Result::GaveUp,
        _ => Result::Wrong,
    };
    if matches!(result, Result::GaveUp | Result::Wrong) {
        println!("seed {seed}: {result:?}, for {truth} is in force\n{}{}", found["report"], found["error"]);
    }
    result
}

fn in_rounds(sandbox: &Sandbox, line: &str, runners: u64) -> Value {
    let mut take = String::new();
    for _ in 0..200 {
        let step = sandbox.run(&format!("{line} --state state.json --hand-out {runners} {take}")).json();
        let next = Vec::from_iter(step["next"].as_array().into_iter().flatten().flat_map(Value::as_str));
        if next.is_empty() {
            return step;
        }
        take.clear();
        for commit in next {
            std::fs::copy(sandbox.path("state.json"), sandbox.path(commit)).unwrap();
            assert_eq!(sandbox.run(&format!("{line} --state {commit} --probe {commit}")).code, 0);
            take += &format!(" --take {commit}");
        }
    }
    panic!("the rounds never end: {line}");
}

fn check(seeds: std::ops::Range<u64>) {
    let results: Vec<Result> = seeds.into_par_iter().map(search).collect();
    let counts @ [found, hidden, gave_up, wrong] = [Result::Found, Result::Hidden, Result::GaveUp, Result::Wrong]
        .map(|kind| results.iter().filter(|result| **result == kind).count());
    println!("{found} found, {hidden} hidden by skips, {gave_up} given up, {wrong} wrong");
    assert!(wrong == 0 && hidden > 0 && gave_up * 100 < found + gave_up, "{counts:?}");
}

#[test]
fn no_answer_is_wrong_in_a_few_histories() {
    check(0..40);
}

#[test]
#[ignore = "takes several minutes"]
fn no_answer_is_wrong_in_two_thousand_histories() {
    check(0..2000);
}
