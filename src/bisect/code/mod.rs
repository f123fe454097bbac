//! Finds the lines that decide a case, with no history: carries the likeliest changes from one tree onto another until
//! the verdict flips, and then pares them down.

mod changes;
mod mend;
pub mod outline;
mod rank;
mod trials;

use std::collections::{BTreeMap, BTreeSet};

use git2::Oid;
use serde::Serialize;

use self::changes::{Edit, File};
use self::rank::{Evidence, Suspect};
use self::trials::{Flipping, Trials};
use super::Probe;
use super::repeat::Repeater;
use crate::base::{Result, note};
use crate::build::BuildConfig;
use crate::case::{Case, Tool, Verdict};
use crate::history::{Listing, Repository};
use crate::lab::{Lab, Memory, Subject, check_one};
use crate::run;
use crate::run::coverage::Coverage;
use crate::tree::diff::{self, Line};
use crate::tree::{Tree, differences, reach};

const MOST_BATCHES: usize = 12;
/// How many changes of one file are carried at once, and from how far down the order they are taken.
const BATCH: usize = 6;
const REACH: usize = 150;
/// How many batches may then change a header or a table, of a folder with this many sources at most.
const DEAR_BATCHES: usize = 3;
const FEW_READERS: usize = 60;
const LISTED: usize = 20;
/// A program's own source, which an overlay compiles in any case. To name it has the program linked with its symbols.
const MAINS: [(Tool, &str); 3] = [
    (Tool::Llc, "llvm/tools/llc/llc.cpp"),
    (Tool::Opt, "llvm/tools/opt/opt.cpp"),
    (Tool::Clang, "clang/tools/driver/driver.cpp"),
];

pub struct Search<'a> {
    pub lab: &'a Lab<'a>,
    pub case: &'a Case,
    pub config: BuildConfig,
    /// The tree that is built, and the one that has the `wanted` verdict.
    pub home: &'a Tree,
    pub away: &'a Tree,
    pub wanted: Verdict,
    pub pass: Option<String>,
}

#[derive(Clone, PartialEq, Serialize)]
pub struct Place {
    pub file: String,
    pub function: String,
}

#[derive(Default)]
pub struct Finding {
    /// Those that flip the verdict, and their diff.
    pub changes: Vec<Place>,
    pub diff: Vec<u8>,
    /// That of all their edits that compile, if it is longer.
    pub whole: Option<Vec<u8>>,
    telling: BTreeSet<String>,
    /// Without any, the likeliest that were not tried.
    pub suspects: Vec<Place>,
}

/// By each file's place.
type Edits = BTreeMap<usize, Vec<Edit>>;

impl Place {
    fn of(files: &[File], (file, change): Suspect) -> Self {
        Self { file: files[file].path.clone(), function: files[file].changes[change].item.name.clone() }
    }
}

/// Takes out of the order the likeliest suspects of the first file that will do.
fn take_batch(order: &mut Vec<Suspect>, will_do: impl Fn(usize) -> bool) -> Option<Vec<Suspect>> {
    let first = order.iter().position(|&(file, _)| will_do(file))?;
    let (file, within_reach) = (order[first].0, order.iter().take(REACH.max(first + 1)));
    let batch = Vec::from_iter(within_reach.filter(|it| it.0 == file).take(BATCH).copied());
    order.retain(|suspect| !batch.contains(suspect));
    Some(batch)
}

impl Search<'_> {
    pub fn run(&self) -> Result<Finding> {
        let (files, evidence) = (self.files()?, self.evidence()?);
        let mut order = rank::suspects(&files, &evidence);
        note!(
            "{} declaration(s) differ, in {} file(s)",
            order.len(),
            files.iter().filter(|it| !it.changes.is_empty()).count()
        );
        let headers = self.cheap_headers(&files)?;
        let mut trials = Trials { search: self, files: &files, harmless: Edits::new() };
        let (ranked, mut for_later) = (order.clone(), Vec::new());
        let mut flipped = None;
        for _ in 0..MOST_BATCHES {
            let Some(batch) = take_batch(&mut order, |file| files[file].is_a_source()) else { break };
            let tried = trials.of(&batch, &headers, false)?;
            for_later.extend(tried.wants_a_header.then_some(batch));
            if tried.flipping.is_some() {
                flipped = tried.flipping;
                break;
            }
        }
        let mut untried = order.clone();
        for_later
            .extend(std::iter::from_fn(|| take_batch(&mut untried, |file| headers.contains(&file))).take(DEAR_BATCHES));
        for_later.sort_by_key(|batch| ranked.iter().position(|suspect| *suspect == batch[0]));
        for batch in for_later.iter().take(DEAR_BATCHES) {
            if flipped.is_some() {
                break;
            }
            order.retain(|suspect| !batch.contains(suspect));
            flipped = trials.of(batch, &headers, true)?.flipping;
        }
        let place = |suspect| Place::of(&files, suspect);
        let Some(Flipping { whole, least: edits }) = flipped else {
            return Ok(Finding { suspects: order.into_iter().take(LISTED).map(place).collect(), ..Finding::default() });
        };
        let changes = edits.iter().flat_map(|(&file, edits)| edits.iter().map(move |edit| (file, edit.change)));
        let (changes, diff) = (BTreeSet::from_iter(changes).into_iter().map(place).collect(), diff_of(&files, &edits)?);
        let whole = Some(diff_of(&files, &whole)?).filter(|whole| *whole != diff);
        Ok(Finding { changes, telling: telling(&files, &edits, &diff), diff, whole, suspects: Vec::new() })
    }

    /// The headers and tables that only a few sources beside them can read.
    fn cheap_headers(&self, files: &[File]) -> Result<BTreeSet<usize>> {
        let inputs = self.home.inputs()?;
        let is_cheap = |file: &File| {
            let folder = file.folder();
            let beside = inputs.range(folder.to_owned()..).take_while(|(path, _)| path.starts_with(folder));
            !folder.contains("/include/") && beside.filter(|(path, _)| path.ends_with(".cpp")).count() <= FEW_READERS
        };
        Ok((0..files.len()).filter(|&at| !files[at].is_a_source() && is_cheap(&files[at])).collect())
    }

    /// Those that both trees have, and that can reach the case's tools.
    fn files(&self) -> Result<Vec<File>> {
        let listings = [self.home.inputs()?, self.away.inputs()?];
        let is_code = |path: &&String| {
            let is_compiled = ["/lib/", "/include/", "/tools/llc/", "/tools/opt/", "/tools/driver/"]
                .iter()
                .any(|it| path.contains(it));
            let is_wanted = is_compiled
                && [".cpp", ".h", ".td", ".def"].iter().any(|it| path.ends_with(it))
                && reach::matters(path, &self.case.needs);
            let is_foreign = reach::backend_of(path)
                .is_some_and(|name| !self.case.needs.backends.iter().any(|it| it.name() == name));
            is_wanted && !is_foreign && listings.iter().all(|listing| listing.contains_key(*path))
        };
        let paths = Vec::from_iter(differences(&listings[0], &listings[1]).filter(is_code));
        let texts = |tree: &Tree, listing: &Listing| -> Result<Vec<_>> {
            let part = Listing::from_iter(paths.iter().map(|&path| (path.clone(), listing[path].clone())));
            tree.contents(&part)?
                .map(|file| file.map(|(path, bytes)| (path.clone(), String::from_utf8(bytes))))
                .collect()
        };
        let pairs = texts(self.home, &listings[0])?.into_iter().zip(texts(self.away, &listings[1])?);
        let pairs = pairs.filter_map(|((path, home), (_, away))| Some((path, home.ok()?, away.ok()?)));
        self.lab.cx.in_parallel("files", pairs.collect(), |(path, home, away)| Ok(File::new(&path, home, away)))
    }

    fn evidence(&self) -> Result<Evidence> {
        let (cx, case, mut config) = (self.lab.cx, self.case, self.config.clone());
        config
            .from_tree
            .extend(MAINS.iter().filter(|(tool, _)| case.needs.tools.contains(tool)).map(|(_, path)| path.to_string()));
        let toolchain = self.lab.build(self.home, &config)?;
        let failure = run::on_inputs(cx, case, &toolchain)?.failure;
        let coverage = super::or_nothing(Coverage::record(cx, case, &toolchain))?;
        if coverage.is_empty() {
            note!("the compiler cannot be traced here, so the suspects are ranked without that");
        }
        let sources = case
            .sources()?
            .into_iter()
            .filter(|(name, _)| !name.ends_with(".h") && !coverage.needs_no_input)
            .map(|(_, text)| text);
        let text = sources
            .fold(case.description(None), |all, text| all + &String::from_utf8_lossy(&text[..text.len().min(20_000)]));
        let stack = if failure.is_some() { run::stack(cx, case, &toolchain)? } else { Vec::new() };
        Ok(Evidence {
            coverage,
            pass: self.pass.clone(),
            stack,
            message: failure.map(|it| it.message).unwrap_or_default(),
            text,
        })
    }
}

/// Whether the first tree is good and the second bad, on compilers which are made alike, as surely as a search asks.
pub fn differ(lab: &Lab, case: &Case, config: &BuildConfig, trees: [&Tree; 2], confidence: f64) -> Result<bool> {
    let Some(toolchains) = lab.build_alike(trees, config)?.filter(|[one, other]| one.record.id != other.record.id)
    else {
        return Ok(false);
    };
    let subjects = toolchains.map(Subject::Ready);
    let probe =
        |subject: &Subject| check_one(lab.cx, case, subject).map(|cell| Probe::once(cell, subject.describe(), 0.0));
    let mut probes = [probe(&subjects[0])?, probe(&subjects[1])?];
    Repeater { cx: lab.cx, memory: Memory::RunAfresh, confidence }.differ(case, subjects.each_ref(), probes.each_mut())
}

fn diff_of(files: &[File], edits: &Edits) -> Result<Vec<u8>> {
    let of = |(&file, edits): (&usize, &Vec<Edit>)| {
        diff::between(&files[file].path, &files[file].home, &files[file].with(edits).0)
    };
    Ok(edits.iter().map(of).collect::<Result<Vec<_>>>()?.concat())
}

impl Finding {
    /// Those of the changes, as a list for people.
    pub fn functions(&self) -> String {
        Vec::from_iter(self.changes.iter().map(|change| &*change.function)).join(", ")
    }

    /// Those of the line, after its first, that added or removed the diff's rarest lines. The newest is first.
    pub fn commits(&self, lab: &Lab, repository: &Repository, line: &[Oid]) -> Result<Vec<Oid>> {
        let (touched, mut commits) = (repository.touched(lab.cx, line)?, Vec::new());
        let is_ours = |path: &str| self.changes.iter().any(|change| change.file == path);
        for at in (1..line.len()).rev().filter(|&at| touched.of(at).any(is_ours)) {
            let diff = repository.diff(line[at], false, &is_ours)?;
            commits.extend(changed_lines(&diff).any(|text| self.telling.contains(&text)).then_some(line[at]));
        }
        Ok(commits)
    }
}

fn changed_lines(diff: &[u8]) -> impl Iterator<Item = String> {
    let lines = diff::texts(diff, &[Line::Added, Line::Removed]).map(|line| line.trim().to_owned());
    lines.filter(|line| line.contains(char::is_alphanumeric))
}

/// A line such as `break;` says nothing of who made the others.
fn telling(files: &[File], edits: &Edits, diff: &[u8]) -> BTreeSet<String> {
    let count = |line: &String| {
        edits.keys().flat_map(|&file| files[file].home.lines()).filter(|it| it.trim() == line).count().max(1)
    };
    let counted = Vec::from_iter(changed_lines(diff).map(|line| (count(&line), line)));
    let least = counted.iter().map(|(count, _)| *count).min();
    counted.into_iter().filter(|(count, _)| Some(*count) == least).map(|(_, line)| line).collect()
}
