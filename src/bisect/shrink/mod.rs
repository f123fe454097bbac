//! Shrinks a reproducer with llvm-reduce or C-Vise.

pub mod desk;

use std::path::{Path, PathBuf};

use crate::base::progress::Status;
use crate::base::{Context, Process, Result, bad_environment, bad_input, files, note};
use crate::case::{Case, Observation, Verdict};
use crate::lab;
use crate::run;
use crate::toolchain::{Toolchain, debian};

/// What a candidate must keep.
pub struct Reduction<'a> {
    cx: &'a Context,
    case: Case,
    /// The file of the case that shrinks, and all that it reads.
    input: PathBuf,
    sources: Vec<String>,
    bad: Toolchain,
    good: Option<Toolchain>,
    pub signature: Option<String>,
    /// Whether the signature is of a compiler's own failure, so that the same one shows the same bug.
    fails: bool,
}

impl<'a> Reduction<'a> {
    pub fn new(cx: &'a Context, mut case: Case, bad: Toolchain, good: Option<Toolchain>) -> Result<Self> {
        let mut inputs = Vec::from_iter(case.named_inputs());
        inputs.retain(|name| ![".h", ".hpp", ".cuh"].iter().any(|extension| name.ends_with(extension)));
        inputs.dedup();
        let [input] = inputs[..] else {
            bad_input!("{} has {} inputs; reduce a case that has one", case.name, inputs.len())
        };
        let input = PathBuf::from(input);
        if let Err(reason) = lab::anchor(cx, &mut case, good.as_ref())? {
            bad_input!("{} has no numbers at the good end: {reason}", case.name);
        }
        let seen = observe(cx, &case, &bad)?;
        if seen.verdict != Verdict::Bad {
            bad_input!("{} is {} with {}; give -t a toolchain that has the bug", case.name, seen.verdict, bad.label);
        }
        if let Some(good) = &good
            && let verdict @ (Verdict::Bad | Verdict::Other | Verdict::Untestable) = observe(cx, &case, good)?.verdict
        {
            bad_input!("{} is {verdict} with {}; give --good a toolchain without the bug", case.name, good.label);
        }
        let is_examined = case.exam.is_some() || case.script.is_some();
        if seen.signature.is_none() && case.bad.matching.is_empty() && good.is_none() && !is_examined {
            bad_input!("an empty file would have this bug too; add --good, a toolchain on which the result differs");
        }
        let (sources, fails) = (case.sources()?.into_keys().collect(), seen.signature.is_some() && !is_examined);
        Ok(Self { cx, input, sources, case, bad, good, signature: seen.signature, fails })
    }

    pub fn usual_name(&self) -> PathBuf {
        format!("reduced-{}", self.input.file_name().unwrap_or_default().display()).into()
    }

    pub fn original(&self) -> PathBuf {
        self.case.folder.join(&self.input)
    }

    /// The case, as it would be in a folder with this input.
    pub fn case_in(&self, folder: &Path, input: &[u8]) -> Result<Case> {
        for name in self.sources.iter().filter(|name| Path::new(name) != self.input) {
            files::symlink(self.case.folder.join(name), &folder.join(name))?;
        }
        files::write_atomically(&folder.join(&self.input), input)?;
        Ok(Case { folder: folder.into(), ..self.case.clone() })
    }

    fn is_kept_by(&self, candidate: &[u8]) -> Result<bool> {
        let (cx, folder) = (self.cx, self.cx.store.scratch()?);
        let mut case = self.case_in(folder.path(), candidate)?;
        let is_bad = if self.fails {
            // The control runs have passed with these flags, and would take longer than the case.
            let ran = run::on_inputs(cx, &case, &self.bad)?;
            let fits = [&case.bad].into_iter().chain(&case.signal).any(|it| it.fits(ran.ending(), &ran.text));
            fits && ran.failure.map(|failure| failure.signature()) == self.signature
        } else {
            lab::anchor(cx, &mut case, self.good.as_ref())?.is_ok()
                && observe(cx, &case, &self.bad)
                    .map(|it| it.verdict == Verdict::Bad && it.signature == self.signature)?
        };
        let is_good = |good: &Toolchain| observe(cx, &case, good).map(|seen| seen.verdict == Verdict::Good);
        Ok(is_bad && self.good.as_ref().map_or(Ok(true), is_good)?)
    }

    /// The smaller text.
    pub fn run(&self) -> Result<Vec<u8>> {
        let (scratch, is_ir) = (self.cx.store.scratch()?, self.case.reads_as_ir(&self.input));
        // C-Vise's own parser goes by the extension, and knows neither CUDA's nor HIP's.
        let extension =
            self.input.extension().and_then(|it| it.to_str()).filter(|it| is_ir || ["c", "cl"].contains(it));
        let name = format!("candidate.{}", extension.unwrap_or("cpp"));
        let (candidate, original) = (scratch.path().join(&name), fs_err::read(self.original())?);
        if !self.is_kept_by(&original)? {
            bad_input!("a copy of {} gives another result; it is flaky, or reads files beside it", self.case.name);
        }
        fs_err::write(&candidate, original)?;
        let status = Status::new("candidates");
        let keeps_the_bug = |file: &Path| {
            let text = fs_err::read(file)?;
            let lines = || format!("the last with the bug has {} lines", memchr::memchr_iter(b'\n', &text).count());
            self.is_kept_by(&text).inspect(|is_kept| status.step(is_kept.then(lines)))
        };
        desk::serve(&name, keeps_the_bug, |test| {
            if is_ir { self.with_llvm_reduce(test, &candidate) } else { self.with_cvise(test, &candidate) }
        })
    }

    /// Each llvm-reduce prints its own release's syntax, which the oldest toolchain must be able to read.
    fn with_llvm_reduce(&self, test: &Path, candidate: &Path) -> Result<Vec<u8>> {
        let oldest = self.good.iter().chain([&self.bad]).filter_map(|toolchain| toolchain.record.version).min();
        let releases = debian::releases();
        let first = releases.iter().rposition(|release| oldest.is_none_or(|oldest| release.major <= oldest.major));
        let (reduced, mut complaint) = (candidate.with_file_name("reduced"), String::new());
        for &release in &releases[first.unwrap_or(0)..] {
            note!("reducing with llvm-reduce {release}");
            let reducer = Process::trusted(debian::utilities(self.cx, release)?.join("bin/llvm-reduce"));
            let reducer = reducer.arg("--test").arg(test).arg("-o").arg(&reduced);
            let name = candidate.file_name().unwrap_or_default();
            let finished = reducer.arg(name).within(candidate.parent().unwrap_or(candidate)).run()?;
            if let Ok(text) = std::fs::read(&reduced)
                && self.is_kept_by(&text)?
            {
                return Ok(text);
            }
            complaint = finished.stderr.lines().next().unwrap_or_default().into();
        }
        bad_environment!(
            "no llvm-reduce makes it smaller and keeps the bug ({complaint}); check that a release reads it"
        )
    }

    fn with_cvise(&self, test: &Path, candidate: &Path) -> Result<Vec<u8>> {
        let Ok(program) = which::which("cvise") else {
            bad_environment!("source is reduced by C-Vise, which is missing; install the package cvise");
        };
        note!("reducing with C-Vise");
        let (folder, jobs) = (candidate.parent().unwrap_or(candidate), self.cx.config.jobs.to_string());
        let reducer = Process::trusted(program).args(["--tidy", "--skip-key-off", "--n", &jobs]).arg(test);
        reducer.arg(candidate.file_name().unwrap_or_default()).within(folder).env("TMPDIR", folder).output()?;
        Ok(fs_err::read(candidate)?)
    }
}

fn observe(cx: &Context, case: &Case, toolchain: &Toolchain) -> Result<Observation> {
    Ok(lab::cell_of(cx, case, toolchain, None)?.seen)
}
