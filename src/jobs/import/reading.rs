//! Lists the ways in which a report can be read, the likeliest first.

use std::collections::BTreeMap;
use std::path::{Component, Path};

use super::Options;
use super::clues::{Clues, stated_triple};
use super::commands::{self, Chain};
use super::read::command::{Command, Standing, file_name, is_source};
use super::read::{Input, Report};
use super::rules::RULES;
use super::sides::{self, Headers, Language, Side, Step, Way};
use super::symptom::Symptom;
use crate::base::{Result, distinct, patterns};
use crate::case::{Condition, Target, Tool, flags, includes, targets_in};

pub const MOST: usize = 32;
const MOST_OF_A_COMMAND: usize = 10;

patterns! {
    LLD = r"\blld(-\d+)?: error: |amdgcn-link command failed";
    PTXAS = r"\bptxas\b.*\b(error|fatal) +:";
    NVLINK = r"\bnvlink\b.*\b(error|fatal) +:";
    ON_THE_HOST = r"when compiling for host|-cc1 -triple (x86|aarch64|powerpc)";
    FOR_PTXAS = r"ptxas.*(?:-arch|--gpu-name)[= ](sm_\w+)";
    RELOCATABLE = r"ptxas.* (-c|--compile-only)\b";
    OWN_KEYWORDS = r"#\s*define\s+__(global|device)__|__attribute__\s*\(\((global|device)\)\)";
    OWN_RUNTIME = r"\b(struct|class|using) +(dim3|(u?int|float|double|u?char|short)[234])\b|ConfigureCall|\b(cuda|hip)LaunchKernel\b|\w (threadIdx|blockIdx);";
}

#[derive(Clone)]
pub struct Reading<'a> {
    pub input: &'a Input,
    pub extension: String,
    pub steps: Vec<Step>,
    pub target: Target,
    pub language: Option<Language>,
    pub headers: Headers,
    pub side: Side,
    /// The report's other files that it includes, by path, and those of them that its command does.
    pub included: BTreeMap<String, &'a Input>,
    pub forced: Vec<String>,
    /// The same for the readings of one command on one input.
    pub group: usize,
    /// Its place among those.
    pub variant: usize,
    pub standing: Standing,
    /// Whether its command is the report's, or the report has none and its IR needs none.
    pub is_the_reports: bool,
    pub dropped: Vec<String>,
}

pub struct Reader<'a> {
    pub report: &'a Report,
    pub clues: &'a Clues,
    pub symptom: &'a Symptom,
    pub options: &'a Options,
}

impl<'a> Reader<'a> {
    /// `Err` is for a choice that the user has to make. There may be none.
    pub fn readings(&self) -> Result<Vec<Reading<'a>>> {
        let mut readings: Vec<Reading> = Vec::new();
        for (group, (chain, input)) in self.pairs()?.into_iter().take(MOST).enumerate() {
            let start = readings.len();
            for reading in self.of_pair(group, chain, input) {
                let is_same = |it: &Reading| {
                    std::ptr::eq(it.input, input) && (&it.steps, it.headers) == (&reading.steps, reading.headers)
                };
                if readings.len() < start + MOST_OF_A_COMMAND && !readings.iter().any(is_same) {
                    readings.push(Reading { variant: readings.len() - start, ..reading });
                }
            }
        }
        // Each command gets its likeliest variant before any gets its last, and a guess waits longer.
        let turn = |it: &Reading| if it.is_the_reports { it.variant } else { 2 * it.variant + it.group / 2 + 2 };
        readings.sort_by_key(|it| (it.input.is_dump, it.group + it.variant > 0, turn(it)));
        readings.truncate(MOST);
        if readings.iter().all(|reading| reading.standing >= Standing::Guessed) {
            let is_settled = |input: &Input| input.is_ir() && stated_triple(&input.text()).is_some();
            readings
                .iter_mut()
                .filter(|it| it.group == 0 && is_settled(it.input))
                .for_each(|it| it.is_the_reports = true);
        }
        Ok(readings)
    }

    /// The targets, unless the user names one.
    pub(super) fn wanted(&self, targets: Vec<Target>) -> Vec<Target> {
        self.options.question.targets.first().map_or(targets, |choice| vec![choice.target])
    }

    fn of_pair(&self, group: usize, mut chain: Chain, input: &'a Input) -> Vec<Reading<'a>> {
        let named = chain[0]
            .input
            .as_deref()
            .map(|name| name.trim_end_matches(".txt"))
            .filter(|name| is_source(name) && !input.is_ir());
        let extension = named.and_then(|name| name.rsplit('.').next()).unwrap_or(&input.extension);
        let extension = &extension.to_owned();
        let (included, forced) = self.headers_of(input, &mut chain[0]);
        for command in chain.iter_mut().filter(|_| self.options.is_for_a_comment) {
            let (allowed, refused) = flags::sift(&command.flags);
            command.flags = allowed;
            command.dropped.extend(refused);
        }
        let own = commands::targets_of(&chain, input, extension);
        let mut targets = self.wanted(own.clone().unwrap_or_else(|| self.clues.targets(input)));
        targets.retain(|target| own.as_ref().is_none_or(|own| own.contains(target)));
        let (language, standing) = (Language::of(&chain[0], extension), commands::standing(&chain));
        let dropped = distinct(chain.iter().flat_map(|command| command.dropped.iter().cloned()));
        let mut readings = Vec::new();
        for target in targets {
            let mut chain = chain.clone();
            if own.is_none() {
                chain[0] = commands::with_triple(chain[0].clone(), target, input);
            }
            let aimed = |gpu: Option<String>| {
                let aim = |(index, command): (usize, &Command)| match &gpu {
                    Some(gpu) => commands::with_gpu(command.clone(), language.filter(|_| index == 0), target, gpu),
                    None => command.clone(),
                };
                Vec::from_iter(chain.iter().enumerate().map(aim))
            };
            for chain in self.gpus(&chain, input, language, target).into_iter().map(aimed) {
                let (extension, included, forced, dropped) =
                    (extension.to_owned(), included.clone(), forced.clone(), dropped.clone());
                let (steps, headers, side) = (Vec::new(), Headers::None, Side::Device);
                let bare = Reading {
                    input,
                    extension,
                    steps,
                    target,
                    language,
                    headers,
                    side,
                    included,
                    forced,
                    group,
                    variant: 0,
                    standing,
                    is_the_reports: standing != Standing::Guessed,
                    dropped,
                };
                readings.extend(self.ways(&chain, &bare));
            }
        }
        readings
    }

    /// `None` leaves the commands as they are.
    fn gpus(&self, chain: &Chain, input: &Input, language: Option<Language>, target: Target) -> Vec<Option<String>> {
        let mut own = sides::gpus_in(&Vec::from_iter(chain.iter().flat_map(|command| command.flags.iter().cloned())));
        let has_to_choose = language == Some(Language::OpenMp) || own.iter().any(|gpu| gpu == "native");
        let is_for_it = |gpu: &String| targets_in(std::slice::from_ref(gpu)) == [target];
        own.retain(is_for_it);
        let is_guess = commands::standing(chain) == Standing::Guessed;
        // A GPU that lacks a feature gives the same message as a bug in that feature.
        let mut named =
            sides::gpus_in(&Vec::from_iter(self.report.commands.iter().flat_map(|it| it.flags.iter().cloned())));
        named.retain(is_for_it);
        let named = if named.is_empty() { self.clues.gpus(target) } else { named };
        let most =
            if is_guess && self.symptom.matching.is_some() { usize::MAX } else { (has_to_choose || is_guess).into() };
        let usual = RULES.target[&target].usual.iter().take(if named.is_empty() { most } else { 0 }).cloned().map(Some);
        let (is_named, named) = (!named.is_empty(), named.into_iter().map(Some));
        let as_it_is = (!has_to_choose).then_some(None);
        let mut gpus = match self.options.question.targets.first().and_then(|choice| choice.arch.clone()) {
            Some(gpu) => vec![Some(gpu)],
            None if own.len() == 1 && !has_to_choose => vec![None],
            None if !own.is_empty() => own.into_iter().map(Some).collect(),
            None if input.is_ir() && input.text().contains("\"target-cpu\"") => {
                distinct([None].into_iter().chain(named))
            }
            None if is_guess && is_named => named.collect(),
            None if is_guess => {
                let has_triple = input.is_ir() && stated_triple(&input.text()).is_some();
                let mut usual = Vec::from_iter(usual);
                usual.splice(usize::from(!has_triple)..usize::from(!has_triple), as_it_is.filter(|_| input.is_ir()));
                usual
            }
            None => distinct(as_it_is.into_iter().chain(named).chain(usual)),
        };
        gpus.truncate(if self.symptom.is_an_absence() { 1 } else { usize::MAX });
        gpus
    }

    fn sides(&self) -> &'static [Side] {
        let quotes =
            |pattern: &regex::Regex| self.symptom.condition != Condition::Match && pattern.is_match(&self.clues.words);
        match self.symptom.condition {
            Condition::Success => &[Side::Both, Side::Device, Side::Host],
            Condition::NoMatch => &[Side::Device, Side::Host],
            Condition::Error if quotes(&NVLINK) => &[Side::Nvlink],
            Condition::Error if quotes(&PTXAS) => &[Side::Ptxas],
            Condition::Error if quotes(&LLD) => &[Side::Linked],
            _ if quotes(&ON_THE_HOST) => &[Side::Host, Side::Device, Side::Both],
            Condition::Crash | Condition::Error => &[Side::Device, Side::Host, Side::Linked, Side::Both],
            _ => &[Side::Device, Side::Host, Side::Both],
        }
    }

    /// What stands in for the SDK's headers, the likeliest first.
    fn headers(&self, first: &Command, bare: &Reading) -> &'static [Headers] {
        let text = bare.input.text();
        match bare.language {
            None => &[Headers::None],
            _ if bare.input.is_preprocessed => &[Headers::None],
            Some(Language::OpenMp) if !text.contains("omp.h") => &[Headers::None],
            Some(Language::OpenMp) => &[Headers::Prelude, Headers::None],
            _ if self.options.sdk && !first.has(&["-cc1"]) => &[Headers::Sdk, Headers::Prelude],
            _ if first.has(&sides::NO_HEADERS) => &[Headers::None, Headers::Prelude],
            _ if OWN_KEYWORDS.is_match(&text) || OWN_RUNTIME.is_match(&text) => &[Headers::Keywords, Headers::Prelude],
            _ => &[Headers::Prelude],
        }
    }

    /// The chain freed from the SDK, on each side, and as it was typed.
    fn ways(&self, chain: &Chain, bare: &Reading<'a>) -> Vec<Reading<'a>> {
        let (first, sides) = (&chain[0], self.sides());
        let gpu = FOR_PTXAS.captures(&self.clues.words).and_then(|found| found.get(1)).map(|gpu| gpu.as_str());
        let ptxas = (gpu, RELOCATABLE.is_match(&self.clues.words));
        let verifies = self.symptom.matching.as_ref().is_some_and(|pattern| pattern.starts_with("Broken "));
        // A failure may be in the making of an object, if the report's command got so far.
        let makes_an_object =
            bare.language == Some(Language::Hip) && !first.has(&["-S"]) && sides.contains(&Side::Linked);
        let freed = |side, headers| {
            let steps = joined(chain, |step, is_first, is_last| {
                let (language, side) = (bare.language.filter(|_| is_first), if is_last { side } else { Side::Device });
                Way { step: &step, language, target: bare.target, side, headers, ptxas, verifies, makes_an_object }
                    .steps()
            });
            Some(Reading { steps: steps?, headers, side, ..bare.clone() })
        };
        let wanted = sides.iter().filter(|&&side| side != Side::Linked || sides.len() == 1 || makes_an_object);
        let headers = self.headers(first, bare);
        let mut ways = Vec::from_iter(wanted.flat_map(|&side| headers.iter().filter_map(move |&it| freed(side, it))));
        let side = ways.first().map(|first| first.side);
        ways.retain(|way| !self.symptom.is_an_absence() || Some(way.side) == side);
        if bare.standing != Standing::Guessed && sides.len() > 1 {
            let typed = joined(chain, |step, _, _| Some(vec![step])).map(|steps| Reading { steps, ..bare.clone() });
            let at = if sides::stands_alone(first, bare.language) { 0 } else { ways.len() };
            ways.splice(at..at, typed);
        }
        ways
    }

    /// Takes the `-include` of each file that the report has out of the flags that were dropped.
    fn headers_of(&self, input: &'a Input, command: &mut Command) -> (BTreeMap<String, &'a Input>, Vec<String>) {
        let find = |path: &str| {
            self.report.inputs.iter().find(|it| it.name == Some(file_name(path)) && !std::ptr::eq(*it, input))
        };
        let mut forced = Vec::new();
        while let Some(at) =
            command.dropped.windows(2).position(|pair| pair[0] == "-include" && find(&pair[1]).is_some())
        {
            forced.extend(command.dropped.drain(at..at + 2).next_back().map(|path| file_name(&path)));
        }
        let (mut queue, mut included) =
            (Vec::from_iter(includes(&input.content).chain(forced.clone())), BTreeMap::new());
        while let Some(path) = queue.pop() {
            let is_inside = Path::new(&path).components().all(|part| matches!(part, Component::Normal(_)));
            if let Some(header) =
                find(&path).filter(|_| is_inside && !included.contains_key(&path) && included.len() < 500)
            {
                queue.extend(
                    includes(&header.content).map(|name| Path::new(&path).with_file_name(name).display().to_string()),
                );
                included.insert(path, header);
            }
        }
        (included, forced)
    }
}

/// The steps that `expand` makes of each command, which it is told to be the first or the last, with a file between two.
fn joined(chain: &Chain, expand: impl Fn(Step, bool, bool) -> Option<Vec<Step>>) -> Option<Vec<Step>> {
    let mut steps: Vec<Step> = Vec::new();
    for (command, number) in chain.iter().zip(1..) {
        let step = Step { reads: steps.last().and_then(|last| last.writes.clone()), ..Step::of(command) };
        steps.extend(expand(step, number == 1, number == chain.len())?);
        let last = steps.last_mut()?;
        let extension = if last.tool == Tool::Llc { "mir" } else { ["bc", "ll"][usize::from(last.has(&["-S"]))] };
        last.writes = (number < chain.len()).then(|| format!("step-{number}.{extension}"));
    }
    Some(steps)
}
