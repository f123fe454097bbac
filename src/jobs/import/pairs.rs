//! Matches a report's inputs with the commands that can read them.

use super::commands::{self, Chain};
use super::read::command::Standing;
use super::read::{Input, choose};
use super::reading::{MOST, Reader};
use super::symptom::Basis;
use crate::base::{Result, bad_input};

type Pair<'a> = (Chain, &'a Input);

impl<'a> Reader<'a> {
    /// The likeliest first.
    pub(super) fn pairs(&self) -> Result<Vec<Pair<'a>>> {
        let (given, inputs) = (commands::given(self.report, self.options.command)?, self.inputs(self.options.block)?);
        let mut pairs = Vec::new();
        for &input in &inputs {
            let mut chains = self.chains_for(input, &given);
            chains.sort_by_key(commands::standing);
            pairs.extend(chains.into_iter().map(|chain| (chain, input)).zip(0..));
        }
        pairs.sort_by_key(|((chain, input), turn)| (input.is_dump, commands::standing(chain), *turn));
        let mut pairs = Vec::from_iter(pairs.into_iter().map(|(pair, _)| pair));
        let names = |input: &Input, name: &String| {
            input.name.as_ref().is_some_and(|own| own.trim_end_matches(".txt") == name.trim_end_matches(".txt"))
        };
        let is_anothers = |(chain, input): &Pair| {
            let is_named = chain[0].input.iter().chain(&chain[0].dropped).any(|name| names(input, name));
            chain[0].input.iter().any(|name| !is_named && inputs.iter().any(|other| names(other, name)))
        };
        pairs.retain(|pair| !is_anothers(pair));
        if self.symptom.is_an_absence() { self.the_only_one(pairs) } else { Ok(pairs) }
    }

    fn inputs(&self, number: Option<usize>) -> Result<Vec<&'a Input>> {
        let mut inputs = Vec::from_iter(self.report.inputs.iter().filter(|input| !input.is_header()));
        let first_line =
            |it: &&Input| it.text().lines().find(|line| !line.trim().is_empty()).unwrap_or_default().to_owned();
        if let Some(number) = number {
            return Ok(vec![choose(inputs, number, "blocks of source", "--block", first_line)?]);
        }
        inputs.sort_by_key(|input| input.is_dump);
        inputs.truncate(MOST);
        Ok(inputs)
    }

    fn chains_for(&self, input: &Input, given: &[Chain]) -> Vec<Chain> {
        let question = &self.options.question;
        if !question.flags.is_empty() {
            return vec![vec![commands::the_users(question, given, input)]];
        }
        // The report may show the IR that the start of a chain writes.
        let mut chains =
            Vec::from_iter(given.iter().flat_map(|chain| (0..chain.len()).map(|start| chain[start..].to_vec())));
        for chain in chains.iter_mut().filter(|chain| chain.len() == 1) {
            chain[0].tool = question.tool.unwrap_or(chain[0].tool);
        }
        chains.retain(|chain| chain[0].reads_ir().is_none_or(|ir| ir == input.is_ir()));
        let is_telling = self.symptom.matching.is_some();
        let has_its_own = chains.iter().any(|chain| commands::standing(chain) < Standing::Guessed);
        if self.options.command.is_none() && (is_telling || !has_its_own) {
            let targets = self.wanted(self.clues.targets(input)).into_iter();
            let guesses = targets.flat_map(|target| commands::guessed(self.clues, input, target, is_telling));
            chains.extend(guesses.filter(|it| question.tool.is_none_or(|tool| tool == it.tool)).map(|it| vec![it]));
        } else if self.options.command.is_none() && self.symptom.basis != Basis::Nothing {
            chains.extend(Vec::from_iter(chains.iter().filter_map(|it| commands::with_mentioned(self.clues, it))));
        }
        chains
    }

    /// Nothing in a run tells the right reading of such a bug from a wrong one, so the user has to choose.
    fn the_only_one(&self, mut pairs: Vec<Pair<'a>>) -> Result<Vec<Pair<'a>>> {
        let Some(first) = pairs.first().cloned() else { return Ok(pairs) };
        let class = |(chain, input): &Pair| (input.is_dump, commands::standing(chain).max(Standing::Typed));
        pairs.retain(|pair| class(pair) == class(&first));
        let differs = |(chain, _): &Pair| {
            chain.len() == first.0.len() && commands::describe(chain) != commands::describe(&first.0)
        };
        // There is no number 0, so each of these lists the choices.
        if pairs.iter().any(|(_, input)| !std::ptr::eq(*input, first.1)) {
            self.inputs(Some(0))?;
        } else if class(&first).1 < Standing::Guessed && pairs.iter().any(differs) {
            commands::given(self.report, Some(0))?;
        }
        Ok(vec![pairs.into_iter().rev().max_by_key(|(chain, _)| chain.len()).unwrap_or(first)])
    }

    /// Refuses a report that has no reading, with the one thing that it lacks.
    pub(super) fn explain_none<T>(&self) -> Result<T> {
        let Self { report, clues, options, .. } = self;
        let Some(input) = self.inputs(options.block)?.into_iter().next() else {
            match (report.unread.first(), clues.front_end_advice()) {
                (Some(why), _) => bad_input!("the report has no block of source, and {why}"),
                (_, Some(advice)) => {
                    bad_input!("the report has no source or IR that Clang or LLVM reads. {advice}; add that to it")
                }
                _ => bad_input!(
                    "the report has no block of source; add it in a fenced block, or name a file that is beside it"
                ),
            }
        };
        let chosen = commands::given(report, options.command)?.into_iter().next().filter(|_| options.command.is_some());
        match (chosen, options.question.targets.first()) {
            (Some(chain), _) if chain[0].reads_ir().is_some_and(|ir| ir != input.is_ir()) => {
                let kind = if input.is_ir() { "source" } else { "IR" };
                bad_input!("`{}` reads {kind}, which the report does not have; add it in a fenced block", chain[0])
            }
            (_, Some(choice)) => {
                bad_input!("the report's command does not compile for {}; give the flags after --", choice.target)
            }
            _ => bad_input!(
                "nothing in the report says which GPU it is about; add --target nvptx64 or --target amdgcn, or give the flags after --"
            ),
        }
    }
}
