//! Searches over simulated histories, drawn as `.` for good, `#` for bad and `?` for no verdict.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};

use super::*;

const DOUBT: f64 = 1e-6;
const HISTORIES: u32 = 10_000;

struct Simulation {
    history: String,
    weights: Weights,
    costs: Costs,
    width: usize,
    /// How often the bug shows, in hundredths.
    rate: u64,
    seed: u64,
    tallies: BTreeMap<usize, Tally>,
    /// The positions of each round that were not tested before.
    rounds: Vec<Vec<usize>>,
}

impl Simulation {
    fn of(history: &str) -> Self {
        let (weights, costs) = (Weights::new(vec![1.0; history.len()]), Costs::default());
        let (tallies, rounds) = Default::default();
        Self { history: history.into(), weights, costs, width: 1, rate: 100, seed: 0, tallies, rounds }
    }

    fn shows(&mut self) -> bool {
        self.seed = self.seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.seed >> 33) % 100 < self.rate
    }

    fn run(&mut self) -> Step {
        let direction = if self.history.starts_with('.') { Direction::Break } else { Direction::Fix };
        loop {
            let search = Search { weights: &self.weights, direction, doubt: DOUBT, tallies: &self.tallies };
            let step = search.next(self.width, &self.costs);
            let Step::Test(positions) = step else { return step };
            assert!((1..=self.width).contains(&positions.len()), "{positions:?}");
            let new: Vec<usize> = positions.iter().copied().filter(|at| !self.tallies.contains_key(at)).collect();
            self.rounds.extend((!new.is_empty()).then_some(new));
            for position in positions {
                let kind = self.history.as_bytes()[position];
                assert!(kind != b'?' || !self.tallies.contains_key(&position), "{position} was skipped twice");
                let shows = kind == b'#' && self.shows();
                let tally = self.tallies.entry(position).or_default();
                tally.bad += u32::from(shows);
                tally.good += u32::from(kind != b'?' && !shows);
            }
        }
    }

    /// Without the ends.
    fn probes(&self) -> Vec<usize> {
        self.rounds.concat()[2..].to_vec()
    }
}

fn seeded() -> TestRunner {
    let config = Config { failure_persistence: None, ..Config::with_cases(HISTORIES) };
    TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha))
}

#[test]
fn a_clean_history_is_halved() {
    for (history, found, probes) in [("......###", 6, [4, 6, 5]), ("##.......", 2, [4, 2, 1])] {
        let mut simulation = Simulation::of(history);
        assert_eq!((simulation.run(), simulation.probes()), (Step::Found(found), probes.into()));
    }
}

#[test]
fn a_suspect_is_tested_first_and_a_wrong_one_changes_no_answer() {
    for (suspect, probes) in [(7, 2..=2), (2, 3..=6)] {
        let mut simulation = Simulation::of(".......#####");
        simulation.weights = Weights::new((0..12).map(|position| if position == suspect { 1e3 } else { 1.0 }));
        assert_eq!(simulation.run(), Step::Found(7));
        assert!(probes.contains(&simulation.probes().len()), "{:?}", simulation.probes());
    }
}

#[test]
fn a_stored_position_comes_first_and_then_one_near_it() {
    let mut simulation = Simulation::of(&[".".repeat(90), "#".repeat(11)].concat());
    // The commit at 50 changes a header that every file reads.
    let churn = (0..=100).map(|position| f64::from(position) / 100.0 + if position < 50 { 0.0 } else { 2e3 }).collect();
    simulation.costs = Costs { stored: [0, 5].into(), churn, least: 10.0, most: 2.5e3 };
    assert_eq!(simulation.run(), Step::Found(90));
    assert_eq!(simulation.probes()[..2], [5, 49]);
}

#[test]
fn skips_are_stepped_around_or_give_a_range() {
    assert_eq!(Simulation::of("..#?????#").run(), Step::Found(2));
    assert_eq!(Simulation::of(".?.....###?#").run(), Step::Found(7));
    assert_eq!(Simulation::of("...???###").run(), Step::Hidden(3..=6));
}

#[test]
fn a_long_broken_stretch_is_not_tested_commit_by_commit() {
    let mut simulation = Simulation::of(&[".".repeat(1000), "?".repeat(1000), "#".repeat(1000)].concat());
    assert_eq!(simulation.run(), Step::Hidden(1000..=2000));
    assert!(simulation.probes().len() < 35, "{:?}", simulation.probes());
}

#[test]
fn a_later_good_commit_moves_the_search_to_the_change_in_force() {
    let mut simulation = Simulation::of(".#####.###");
    assert_eq!(simulation.run(), Step::Found(1));
    simulation.tallies.insert(6, Tally { good: 1, ..Tally::default() });
    assert_eq!(simulation.run(), Step::Found(7));
}

#[test]
fn ends_that_agree_or_give_no_verdict_end_the_search() {
    assert_eq!(Simulation::of(".#.").run(), Step::WrongEnds([Some(false); 2]));
    assert_eq!(Simulation::of("#.#").run(), Step::WrongEnds([Some(true); 2]));
    assert_eq!(Simulation::of(".#?").run(), Step::WrongEnds([Some(false), None]));
}

#[test]
fn twenty_probes_a_round_settle_4096_commits_in_three_whatever_the_weights() {
    for change in (1..=4096).step_by(63) {
        let mut simulation = Simulation::of(&[".".repeat(change), "#".repeat(4097 - change)].concat());
        simulation.weights = Weights::new((0..=4096).map(|position| if position / 8 == 70 { 1e6 } else { 1.0 }));
        simulation.width = 20;
        assert_eq!((simulation.run(), simulation.rounds.len() <= 3), (Step::Found(change), true));
    }
}

#[test]
fn a_bug_that_hardly_ever_shows_again_leaves_the_search_unsure() {
    let mut simulation = Simulation::of("..#");
    simulation.tallies = [(0, 1, 0), (1, MOST_RUNS, 0), (2, 5000, 2)]
        .map(|(position, good, bad)| (position, Tally { good, bad, certain: false }))
        .into();
    assert_eq!(simulation.run(), Step::Unsure(1));
}

#[test]
fn one_failure_that_never_comes_back_names_no_culprit() {
    let mut simulation = Simulation::of("........##");
    simulation.tallies.insert(4, Tally { bad: 1, ..Tally::default() });
    assert_eq!(simulation.run(), Step::Unrepeated(4));
}

#[test]
fn a_bad_end_that_a_person_vouches_for_is_taken_for_steady() {
    let mut simulation = Simulation::of("...?");
    simulation.tallies.insert(3, Tally { good: 0, bad: 1, certain: true });
    assert_eq!(simulation.run(), Step::Found(3));
}

/// Lives of the bug with stretches between them, under broken builds and second bugs, which are both `?`.
fn messy_history() -> impl Strategy<Value = String> {
    let (lives, stretches) = (prop::collection::vec((1..40_usize, 1..40_usize), 1..4), (0..240_usize, 1..25_usize));
    (lives, prop::collection::vec(stretches, 0..5), any::<bool>()).prop_map(|(lives, stretches, is_fix)| {
        let [old, new] = if is_fix { ["#", "."] } else { [".", "#"] };
        let history: String = lives.iter().map(|&(before, after)| old.repeat(before) + &new.repeat(after)).collect();
        let is_hidden = |at: usize| {
            at > 0
                && at + 1 < history.len()
                && stretches.iter().any(|&(start, length)| (start..start + length).contains(&at))
        };
        history.char_indices().map(|(at, kind)| if is_hidden(at) { '?' } else { kind }).collect()
    })
}

fn any_weights() -> impl Strategy<Value = Vec<f64>> {
    prop::collection::vec(prop::sample::select(&[1e-6, 1.0, 1.0, 50.0][..]), 240)
}

#[test]
fn a_culprit_and_its_parent_were_both_tested_and_differ() {
    let check = |(history, weights, width): (String, Vec<f64>, usize)| {
        let mut simulation = Simulation { width, ..Simulation::of(&history) };
        simulation.weights = Weights::new(weights[..history.len()].iter().copied());
        let ends = [&history[..1], &history[history.len() - 1..]].concat();
        let (from, to) = match simulation.run() {
            Step::Found(found) => (found - 1, found),
            Step::Hidden(range) => {
                prop_assert_eq!(history.as_bytes()[*range.start()], b'?');
                (range.start() - 1, *range.end())
            }
            step => panic!("{step:?}"),
        };
        prop_assert_eq!([&history[from..=from], &history[to..=to]].concat(), ends);
        prop_assert!(simulation.tallies.contains_key(&from) && simulation.tallies.contains_key(&to));
        Ok(())
    };
    seeded().run(&(messy_history(), any_weights(), prop::sample::select(&[1, 1, 3, 20][..])), check).unwrap();
}

#[test]
fn a_bug_that_shows_on_three_runs_in_ten_is_found_and_never_misplaced() {
    let right = std::cell::Cell::new(0);
    let check = |(before, after, weights, is_fix, seed): (usize, usize, Vec<f64>, bool, u64)| {
        let [old, new] = if is_fix { ["#", "."] } else { [".", "#"] };
        let mut simulation =
            Simulation { rate: 30, seed, ..Simulation::of(&(old.repeat(before) + &new.repeat(after))) };
        simulation.weights = Weights::new(weights[..before + after].iter().copied());
        match simulation.run() {
            Step::Unsure(_) | Step::Unrepeated(_) => {}
            step => {
                prop_assert_eq!(step, Step::Found(before));
                right.set(right.get() + 1);
            }
        }
        Ok(())
    };
    seeded().run(&(1..120_usize, 1..120_usize, any_weights(), any::<bool>(), any::<u64>()), check).unwrap();
    assert!(right.get() * 100 >= HISTORIES * 99, "{} are right", right.get());
}
