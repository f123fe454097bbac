//! Has LLVM's lit run one test file, wherever that is, on any toolchain.

use std::path::Path;

use serde_json::json;

use super::{drive, gather_programs, last_line};
use crate::base::{Context, Exit, Process, Result, format, quote, regex};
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

#[derive(serde::Deserialize)]
struct Rules {
    features: Vec<String>,
    substitutions: Vec<(String, String)>,
}

pub fn observe(cx: &Context, case: &Case, toolchain: &Toolchain) -> Result<Observation> {
    let plain = |verdict, reason: &str| Observation::plain(verdict, Some(reason.into()));
    if case.steps.is_empty() && !runs_own_utility(case, toolchain)? {
        return Ok(plain(Verdict::Untestable, "no RUN line runs a program of this toolchain"));
    }
    let scratch = cx.store.scratch()?;
    let (suite, file) = (scratch.path(), &case.inputs[0]);
    gather_programs(cx, toolchain, &suite.join("bin"))?;
    fs_err::write(suite.join("lit.cfg.py"), configuration(suite, &case.folder, file, toolchain)?)?;
    let package = debian::utilities(cx, debian::newest_base())?.join(debian::LIT);
    // A test's time is that of all its commands.
    let time = steps::time_limit(case, toolchain) * case.steps.len().max(1) as u32;
    let test = match drive(cx, &package, &[suite.join(file)], time)? {
        Ok(mut tests) => tests.remove(0),
        Err(ended) if ended.exit == Exit::TimedOut => {
            return Ok(plain(Verdict::Other, "still running at the time limit"));
        }
        Err(ended) => {
            return Ok(plain(
                Verdict::Untestable,
                &format!("lit did not run it: {}", last_line(&ended.stderr).unwrap_or_default()),
            ));
        }
    };
    let missing = regex(r"(?m)'?([^\s']+)'?: (?:command not found|no job control)");
    // A diagnostic, as Clang or its -verify prints one. lit gives SIGKILL and SIGXFSZ as negative numbers.
    let [header, stopped] =
        [r"(?:fatal error|seen but not expected: *\n.*): ('.*' file not found)", r"(?m)exit status: -(9|25)$"]
            .map(regex);
    Ok(match (&*test.code, missing.captures(&test.output)) {
        ("FAIL", _) if triple::defeats(toolchain, &loose::text(&case.folder.join(file), false)?) => {
            plain(Verdict::Untestable, "it names the triple amdgpu, which this toolchain does not know")
        }
        ("PASS" | "FLAKYPASS", _) => Observation::plain(Verdict::Good, None),
        ("UNSUPPORTED", _) => plain(Verdict::Untestable, test.output.trim()),
        // Even where the test is expected to fail.
        (_, Some(found)) => plain(Verdict::Untestable, &format!("it runs {}, which the toolchain lacks", &found[1])),
        _ if stopped.is_match(&test.output) => plain(Verdict::Other, "it was killed, or wrote too much"),
        _ if let Some(found) = header.captures(&test.output) => plain(Verdict::Untestable, &found[1]),
        ("XFAIL", _) => Observation::plain(Verdict::Good, None),
        ("XPASS", _) => plain(Verdict::Bad, "it passes, and is marked XFAIL"),
        ("FAIL", _) => failed(case.steps.first().map_or(Tool::Opt, |step| step.tool), &test.output),
        _ => {
            plain(Verdict::Untestable, &format!("lit cannot read it: {}", last_line(&test.output).unwrap_or_default()))
        }
    })
}

/// A utility that is borrowed from a release says nothing about the toolchain.
fn runs_own_utility(case: &Case, toolchain: &Toolchain) -> Result<bool> {
    let lines = run_lines(&loose::text(&case.folder.join(&case.inputs[0]), false)?);
    let mut words = lines.iter().flat_map(|line| line.split_whitespace());
    Ok(words.any(|word| word.starts_with("llvm-") && toolchain.bin.join(word).is_file()))
}

/// Values are written as JSON, which Python reads alike.
fn configuration(suite: &Path, folder: &Path, file: &Path, toolchain: &Toolchain) -> Result<String> {
    let Rules { mut features, mut substitutions } = format::built_in(RULES);
    let targets = targets(toolchain);
    features.extend(targets.iter().map(|target| format!("{}-registered-target", target.to_lowercase())));
    features.extend(toolchain.banner("--version").contains("assertions").then(|| "asserts".into()));
    if let Some(clang) = toolchain.tools.get(&Tool::Clang) {
        let headers = Process::new(clang).arg("-print-file-name=include").run()?.stdout;
        substitutions.iter_mut().for_each(|(_, text)| *text = text.replace("HEADERS", &quote(headers.trim())));
    }
    // lit puts its own paths in as they are, so one with a space would become two words.
    let paths = [("%s", folder.join(file)), ("%S", folder.into()), ("%p", folder.into()), ("%t", suite.join("t"))];
    let awkward = paths.iter().filter(|(_, path)| quote(path) != path.to_string_lossy());
    substitutions.extend(awkward.map(|(name, path)| (format!("{name}{OUTSIDE_QUOTES}"), quote(path))));
    substitutions.extend(triple::substitutions(toolchain, &loose::text(&folder.join(file), false)?));
    let path = format!("{}:{SYSTEM_PATH}", suite.join("bin").display());
    let settings = [
        ("name", json!("warpwatch")),
        ("suffixes", json!([format!(".{}", file.extension().unwrap_or_default().display())])),
        ("test_source_root", json!(folder)),
        ("test_exec_root", json!(suite.join("run"))),
        ("target_triple", json!("x86_64-unknown-linux-gnu")),
        ("targets", json!(targets)),
        ("substitutions", json!(substitutions)),
        ("environment['PATH']", json!(path)),
        ("environment['LLVM_DISABLE_SYMBOLIZATION']", json!("1")),
    ];
    let settings: String = settings.iter().map(|(name, value)| format!("config.{name} = {value}\n")).collect();
    Ok(format!(
        "import lit.formats\nconfig.test_format = lit.formats.ShTest()\nconfig.available_features = set({})\n{settings}",
        json!(features)
    ))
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
