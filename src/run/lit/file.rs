//! Has LLVM's lit run test files, wherever they are, on any toolchain.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::json;

use super::{Test, drive, gather_programs, last_line};
use crate::base::{Context, Exit, Process, Result, files, format, note, patterns, quote};
use crate::case::lit::run_lines;
use crate::case::{Case, Observation, Tool, Verdict, loose};
use crate::run::failure::{self, Failure};
use crate::run::{steps, triple};
use crate::toolchain::{Toolchain, debian};

const RULES: &str = include_str!("../../../recipes/build/lit.toml");

/// For grep, sed and the like. The toolchain's own programs come first.
const SYSTEM_PATH: &str = "/usr/bin:/bin";

/// Ends one of lit's patterns, so that it matches only where no quotation mark is open.
const OUTSIDE_QUOTES: &str = r#"(?=(?:[^"']|"[^"]*"|'[^']*')*$)"#;
const TOO_SLOW: &str = "still running at the time limit";
/// For lit to start and to end.
const SPARE_TIME: Duration = Duration::from_secs(30);

patterns! {
    MISSING = r"(?m)'?([^\s']+)'?: (?:command not found|no job control)";
    /// A diagnostic, as Clang or its -verify prints one.
    NO_HEADER = r"(?:fatal error|seen but not expected: *\n.*): ('.*' file not found)";
    /// lit gives SIGKILL and SIGXFSZ as negative numbers.
    STOPPED = r"(?m)exit status: -(9|25)$";
}

#[derive(serde::Deserialize)]
struct Rules {
    features: Vec<String>,
    substitutions: Vec<(String, String)>,
    psutil: String,
}

/// One run of lit. Each test is a suite of its own, since its substitutions may be.
struct Session<'a> {
    cx: &'a Context,
    toolchain: &'a Toolchain,
    folder: &'a Path,
    rules: Rules,
    targets: Vec<&'static str>,
}

pub fn observe(cx: &Context, cases: &[&Case], toolchain: &Toolchain) -> Result<Vec<Observation>> {
    let idle = plain(Verdict::Untestable, "no RUN line runs a program of this toolchain");
    let (mut seen, mut tests) = (vec![idle; cases.len()], Vec::new());
    for (index, &case) in cases.iter().enumerate() {
        tests.extend((!case.steps.is_empty() || runs_own_utility(case, toolchain)?).then_some((index, case)));
    }
    if tests.len() > 1 {
        note!("running {} lit tests on {}", tests.len(), toolchain.label);
    }
    if !tests.is_empty() {
        Session::open(cx, toolchain, cx.store.scratch()?.path())?.run(&tests, &mut seen)?;
    }
    Ok(seen)
}

fn plain(verdict: Verdict, reason: &str) -> Observation {
    Observation::plain(verdict, Some(reason.into()))
}

fn text_of(case: &Case) -> Result<String> {
    loose::text(&case.folder.join(&case.inputs[0]), false)
}

impl<'a> Session<'a> {
    fn open(cx: &'a Context, toolchain: &'a Toolchain, folder: &'a Path) -> Result<Self> {
        let (mut rules, targets): (Rules, _) = (format::built_in(RULES), targets(toolchain));
        rules.features.extend(targets.iter().map(|target| format!("{}-registered-target", target.to_lowercase())));
        rules.features.extend(toolchain.banner("--version").contains("assertions").then(|| "asserts".into()));
        if let Some(clang) = toolchain.tools.get(&Tool::Clang) {
            let headers = quote(Process::new(clang).arg("-print-file-name=include").run()?.stdout.trim());
            rules.substitutions.iter_mut().for_each(|(_, text)| *text = text.replace("HEADERS", &headers));
        }
        gather_programs(cx, toolchain, &folder.join("bin"))?;
        let package = debian::utilities(cx, debian::newest_base())?.join(debian::LIT);
        files::symlink(package.join("lit"), &folder.join("python/lit"))?;
        fs_err::write(folder.join("python/psutil.py"), &rules.psutil)?;
        Ok(Self { cx, toolchain, folder, rules, targets })
    }

    /// Each test comes with the place of its result.
    fn run(&self, tests: &[(usize, &Case)], seen: &mut [Observation]) -> Result<()> {
        // A test's time is that of all its commands, and lit has one limit for all tests.
        let time = |case: &Case| steps::time_limit(case, self.toolchain) * case.steps.len().max(1) as u32;
        let each = tests.iter().map(|(_, case)| time(case)).max().unwrap_or_default();
        let mut arguments = format!("--timeout={}\n", each.as_secs_f64().ceil());
        for (index, case) in tests {
            let suite = self.folder.join(index.to_string());
            files::write_atomically(&suite.join("lit.cfg.py"), self.configuration(&suite, *index, case)?.as_bytes())?;
            arguments += &format!("{}\n", suite.join(&case.inputs[0]).display());
        }
        let list = self.folder.join("arguments");
        fs_err::write(&list, arguments)?;
        let (list, in_all) = (PathBuf::from(format!("@{}", list.display())), each * tests.len() as u32 + SPARE_TIME);
        match (drive(self.cx, &self.folder.join("python"), &[list], in_all)?, tests) {
            (Ok(results), _) => {
                tests.iter().for_each(|(index, _)| seen[*index] = plain(Verdict::Untestable, "lit did not run it"));
                for result in results {
                    let index = result.name.split(' ').next().and_then(|suite| suite.parse().ok());
                    let Ok(at) = tests.binary_search_by_key(&index, |(index, _)| Some(*index)) else { continue };
                    seen[tests[at].0] = self.meaning_of(tests[at].1, &result)?;
                }
            }
            (Err(ended), [(index, _)]) if ended.exit == Exit::TimedOut => {
                seen[*index] = plain(Verdict::Other, TOO_SLOW)
            }
            (Err(ended), [(index, _)]) => {
                let cause = last_line(&ended.stderr).unwrap_or_default();
                seen[*index] = plain(Verdict::Untestable, &format!("lit did not run it: {cause}"));
            }
            // One folder's `lit.local.cfg` can stop the whole run.
            (Err(_), _) => tests.chunks(tests.len().div_ceil(2)).try_for_each(|half| self.run(half, seen))?,
        }
        Ok(())
    }

    fn meaning_of(&self, case: &Case, test: &Test) -> Result<Observation> {
        let said = test.output.replace(&format!("{}/", case.folder.display()), "");
        let missing = || MISSING.captures(&said);
        let seen = match &*test.code {
            "PASS" | "FLAKYPASS" => return Ok(Observation::plain(Verdict::Good, None)),
            "UNSUPPORTED" => return Ok(plain(Verdict::Untestable, said.trim())),
            "FAIL" if triple::defeats(self.toolchain, &text_of(case)?) => {
                plain(Verdict::Untestable, "it names the triple amdgpu, which this toolchain does not know")
            }
            "TIMEOUT" => plain(Verdict::Other, TOO_SLOW),
            // Even where the test is expected to fail.
            _ if let Some(found) = missing() => {
                plain(Verdict::Untestable, &format!("it runs {}, which the toolchain lacks", &found[1]))
            }
            _ if STOPPED.is_match(&said) => plain(Verdict::Other, "it was killed, or wrote too much"),
            _ if let Some(found) = NO_HEADER.captures(&said) => plain(Verdict::Untestable, &found[1]),
            "XFAIL" => return Ok(Observation::plain(Verdict::Good, None)),
            "XPASS" => return Ok(plain(Verdict::Bad, "it passes, and is marked XFAIL")),
            "FAIL" => failed(case.steps.first().map_or(Tool::Opt, |step| step.tool), &said),
            _ => plain(Verdict::Untestable, &format!("lit cannot read it: {}", last_line(&said).unwrap_or_default())),
        };
        // The lines before the last passed.
        let last = said.rfind("# RUN: at line").map_or(&*said, |start| &said[start..]);
        Ok(Observation { output: Some(failure::excerpt(last.trim_end().trim_end_matches("--"))), ..seen })
    }

    /// Values are written as JSON, which Python reads alike.
    fn configuration(&self, suite: &Path, index: usize, case: &Case) -> Result<String> {
        let (folder, file, mut substitutions) = (&case.folder, &case.inputs[0], self.rules.substitutions.clone());
        // lit puts its own paths in as they are, so one with a space would become two words.
        let paths = [("%s", folder.join(file)), ("%S", folder.into()), ("%p", folder.into()), ("%t", suite.join("t"))];
        let awkward = paths.iter().filter(|(_, path)| quote(path) != path.to_string_lossy());
        substitutions.extend(awkward.map(|(name, path)| (format!("{name}{OUTSIDE_QUOTES}"), quote(path))));
        substitutions.extend(triple::substitutions(self.toolchain, &text_of(case)?));
        let path = format!("{}:{SYSTEM_PATH}", self.folder.join("bin").display());
        let settings = [
            ("name", json!(index.to_string())),
            ("suffixes", json!([format!(".{}", file.extension().unwrap_or_default().display())])),
            ("test_source_root", json!(folder)),
            ("test_exec_root", json!(suite.join("run"))),
            ("target_triple", json!("x86_64-unknown-linux-gnu")),
            ("targets", json!(self.targets)),
            ("substitutions", json!(substitutions)),
            ("environment['PATH']", json!(path)),
            ("environment['LLVM_DISABLE_SYMBOLIZATION']", json!("1")),
        ];
        let settings: String = settings.iter().map(|(name, value)| format!("config.{name} = {value}\n")).collect();
        Ok(format!(
            "import lit.formats\nconfig.test_format = lit.formats.ShTest()\nconfig.available_features = set({})\n{settings}",
            json!(self.rules.features)
        ))
    }
}

/// A utility that is borrowed from a release says nothing about the toolchain.
fn runs_own_utility(case: &Case, toolchain: &Toolchain) -> Result<bool> {
    let lines = run_lines(&text_of(case)?);
    let mut words = lines.iter().flat_map(|line| line.split_whitespace());
    Ok(words.any(|word| word.starts_with("llvm-") && toolchain.bin.join(word).is_file()))
}

fn failed(tool: Tool, output: &str) -> Observation {
    // lit repeats each command, and marks each line that a command prints.
    let said: String =
        output.lines().filter_map(|line| line.strip_prefix("# | ")).flat_map(|line| [line, "\n"]).collect();
    let failure =
        Failure::of(tool, Exit::Code(1), &failure::without_echoes(&said)).expect("the exit status is a failure");
    let verdict = if failure::is_exhausted(&said) { Verdict::Other } else { Verdict::Bad };
    Observation {
        signature: Some(format!("lit test with {}", failure.signature())),
        ..Observation::plain(verdict, None)
    }
}

/// lit needs a configuration that is gone after the run, so the command is warpwatch's own.
pub fn pasteable(case: &Case, toolchain: Option<&Toolchain>) -> String {
    let program = toolchain.and_then(|toolchain| toolchain.tools.get(&case.steps.first()?.tool));
    let test = quote(case.folder.join(&case.inputs[0]));
    program.iter().fold(format!("warpwatch check {test}"), |line, program| format!("{line} -t {}", quote(program)))
}

/// As LLVM's build names them.
fn targets(toolchain: &Toolchain) -> Vec<&'static str> {
    let listed = toolchain.targets();
    let names = [
        ("nvptx64", "NVPTX"),
        ("r600", "AMDGPU"),
        ("x86-64", "X86"),
        ("aarch64", "AArch64"),
        ("ppc64", "PowerPC"),
        ("spirv64", "SPIRV"),
    ];
    names.into_iter().filter(|(name, _)| listed.contains(*name)).map(|(_, folder)| folder).collect()
}
