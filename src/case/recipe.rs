//! Finds recipes by name, and reads `recipe.toml`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;

use super::{Case, Condition, Ending, Evidence, Needs, Step, Target, TargetChoice, Tool, Verdict, Word, pattern};
use crate::base::{Context, Error, RECIPES, Release, Result, Version, bad_input, digest, files, format, patterns};

const FOLDER: &str = "${dir}";
/// These are filled in when a step runs, unless the recipe has variables of the same names.
pub const SDKS: [&str; 3] = ["sdk-cuda", "sdk-cccl", "sdk-hip"];

patterns! { VARIABLE = r"\$\{([\w-]+)\}"; }

type Variables = BTreeMap<String, String>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RecipeFile {
    #[serde(rename = "version")]
    _version: u32,
    #[serde(rename = "summary")]
    _summary: String,
    #[serde(rename = "report")]
    _report: Option<String>,
    /// Whether a sweep wrote it. Then it is run only when it is named.
    #[serde(default)]
    generated: bool,
    target: BTreeMap<Target, Variables>,
    case: Vec<CaseFile>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct CaseFile {
    name: String,
    targets: Option<Vec<Target>>,
    run: Vec<String>,
    #[serde(default)]
    inspect: Vec<String>,
    nvcc: Option<String>,
    timeout: Option<std::num::NonZeroU32>,
    good: Option<EvidenceFile>,
    bad: Option<EvidenceFile>,
    /// In place of both.
    #[serde(rename = "bad-if")]
    bad_if: Option<Condition>,
    signal: Option<String>,
    #[serde(default, rename = "refusal-is-good")]
    refusal_is_good: bool,
    /// What `import` saw, for a person to compare.
    #[serde(rename = "signature")]
    _signature: Option<String>,
    #[serde(default)]
    known: BTreeMap<String, Verdict>,
    /// Replaces `known` for one target.
    #[serde(default, rename = "known-on")]
    known_on: BTreeMap<Target, BTreeMap<String, Verdict>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct EvidenceFile {
    result: Ending,
    /// Another result that will do, for `good`.
    or: Option<Ending>,
    #[serde(default)]
    matching: Vec<String>,
    #[serde(default)]
    without: Vec<String>,
}

pub fn load(folder: &Path, choices: &[TargetChoice]) -> Result<Vec<Case>> {
    let path = folder.join(RECIPES.manifest);
    let recipe: RecipeFile = format::read(&path)?;
    let inputs: Vec<PathBuf> =
        files::under(folder)?.into_iter().filter(|file| file != Path::new(RECIPES.manifest)).collect();
    let contents: Vec<_> = inputs
        .iter()
        .map(|file| (file, std::fs::read(folder.join(file)).ok().map(|bytes| digest::of_bytes(&bytes))))
        .collect();
    let everywhere: Vec<_> = recipe.target.keys().map(|&target| TargetChoice { target, arch: None }).collect();
    let (mut cases, mut names) = (Vec::new(), BTreeSet::new());
    for entry in &recipe.case {
        let malformed = |cause: String| Error::Input(format!("{}: case `{}`: {cause}", path.display(), entry.name));
        if entry.name.is_empty() || entry.name.contains('/') || !names.insert(&entry.name) {
            return Err(malformed("give each case a name of its own, with no `/`".into()));
        }
        if let Some(target) = entry.targets.iter().flatten().find(|target| !recipe.target.contains_key(target)) {
            return Err(malformed(format!("there is no [target.{target}] table; add one")));
        }
        for choice in if choices.is_empty() { &everywhere } else { choices } {
            let applies = entry.targets.as_ref().is_none_or(|targets| targets.contains(&choice.target));
            let Some(mut variables) = recipe.target.get(&choice.target).filter(|_| applies).cloned() else { continue };
            if choice.arch.is_some() && !variables.contains_key("arch") {
                return Err(malformed(format!(
                    "[target.{}] has no `arch` for --target to replace; add one",
                    choice.target
                )));
            }
            variables.extend(choice.arch.clone().map(|arch| ("arch".into(), arch)));
            let mut case = entry.on(choice, &variables, folder, &inputs).map_err(malformed)?;
            case.digest = digest::of(&(
                format!("{:?}", (&case.steps, &case.inspect, &case.good, &case.bad, case.timeout)),
                &contents,
            ));
            if entry.signal.is_some() || entry.refusal_is_good {
                case.digest = digest::of(&(&case.digest, &entry.signal, entry.refusal_is_good));
            }
            if let Some(exam) = case.exam {
                case.digest = digest::of(&(&case.digest, exam));
            }
            cases.push(case);
        }
    }
    Ok(cases)
}

impl CaseFile {
    fn on(
        &self,
        choice: &TargetChoice,
        variables: &Variables,
        folder: &Path,
        inputs: &[PathBuf],
    ) -> Result<Case, String> {
        let (mut steps, mut needs) = (Vec::new(), Needs::default());
        let split =
            |line: &String| shlex::split(&expand(line, variables)?).ok_or(format!("`{line}` has an unclosed quote"));
        let to_words = |words: &[String]| words.iter().map(|word| to_word(word, folder)).collect::<Result<Vec<_>, _>>();
        for line in &self.run {
            let words = split(line)?;
            let (program, words) = words.split_first().ok_or("a step is empty")?;
            let known = Tool::ALL.into_iter().chain(Tool::OF_NVIDIA);
            let Some(tool) = known.clone().find(|tool| tool.name() == program) else {
                let tools = Vec::from_iter(known.map(Tool::name)).join(", ");
                return Err(format!("a step cannot run `{program}`; it starts with one of: {tools}"));
            };
            needs = needs.and(Needs::of_command(tool, words, &[choice.target]));
            steps.push(Step { tool, words: to_words(words)? });
        }
        if steps.is_empty() {
            return Err("`run` is empty; give it a command".into());
        }
        let (good, bad, exam) = match (&self.good, &self.bad, self.bad_if.map(Condition::exam)) {
            (_, Some(EvidenceFile { or: Some(_), .. }), _) => {
                return Err("a bug has one result; take `or` out of `bad`".into());
            }
            (Some(file), Some(bad), None) => {
                let good = file.with(variables)?;
                let both = [good.clone()].into_iter().chain(file.or.map(|ending| Evidence { ending, ..good }));
                (both.collect(), bad.with(variables)?, None)
            }
            (None, None, Some(exam @ Some(_))) => (Vec::new(), Evidence::of(Ending::Success), exam),
            _ => return Err("give it `good` and `bad`, or else `bad-if` with wrong-result or ptxas-error".into()),
        };
        let signal = |place: &String| -> Result<_, String> {
            Ok(Evidence { matching: vec![pattern(place)?], ..Evidence::of(Ending::Crash) })
        };
        let knows_an_error =
            good.iter().any(|good: &Evidence| good.ending == Ending::Error && !good.matching.is_empty());
        let is_only_an_error = good.first().is_some_and(|good| good.ending == Ending::Error);
        let nvcc = self.nvcc.as_ref().filter(|_| choice.target == Target::Nvptx64);
        let recipe = folder.file_name().unwrap_or_default().to_string_lossy();
        Ok(Case {
            name: format!("{recipe}/{}", self.name),
            target: choice.arch.as_ref().map_or(choice.target.to_string(), |arch| format!("{}:{arch}", choice.target)),
            steps,
            folder: folder.to_owned(),
            inputs: inputs.to_vec(),
            runs_in_place: false,
            is_lit_test: false,
            inspect: self.inspect.iter().map(|file| expand(file, variables)).collect::<Result<_, _>>()?,
            nvcc: nvcc.map(|line| to_words(&split(line)?)).transpose()?,
            signal: self.signal.as_ref().map(signal).transpose()?,
            minds_a_refusal: bad.ending == Ending::Crash
                && !(knows_an_error || is_only_an_error || self.refusal_is_good),
            good,
            bad,
            exam,
            at_the_good_end: BTreeMap::new(),
            script: None,
            timeout: self.timeout.map(|seconds| Duration::from_secs(seconds.get().into())),
            known: by_version(self.known_on.get(&choice.target).unwrap_or(&self.known))?,
            needs,
            digest: String::new(),
        })
    }
}

impl EvidenceFile {
    fn with(&self, variables: &Variables) -> Result<Evidence, String> {
        let compile =
            |texts: &[String]| texts.iter().map(|text| pattern(&expand(text, variables)?)).collect::<Result<_, _>>();
        Ok(Evidence { ending: self.result, matching: compile(&self.matching)?, without: compile(&self.without)? })
    }
}

fn by_version(known: &BTreeMap<String, Verdict>) -> Result<BTreeMap<Version, Verdict>, String> {
    let since = |release: &str| {
        Release::parse(release)
            .map(Release::earliest)
            .ok_or(format!("`{release}` is not a release; write 22 or \"22.1.8\""))
    };
    known.iter().map(|(release, &verdict)| Ok((since(release)?, verdict))).collect()
}

fn to_word(word: &str, folder: &Path) -> Result<Word, String> {
    match word.split_once(FOLDER) {
        None => Ok(Word::Text(word.into())),
        Some((before, after)) if folder.join(after.trim_start_matches('/')).exists() => {
            Ok(Word::InFolder(before.into(), after.into()))
        }
        Some((_, after)) => {
            Err(format!("the recipe's folder has no {}; add it, or correct the name", after.trim_start_matches('/')))
        }
    }
}

/// Fills in the target's variables, which may use one another. The folder waits until the line has
/// been split into words, since its path may hold spaces.
fn expand(text: &str, variables: &Variables) -> Result<String, String> {
    const LONGEST: usize = 100_000;
    let mut text = text.to_owned();
    let waits = |found: &regex::Captures| {
        &found[0] == FOLDER || (SDKS.contains(&&found[1]) && !variables.contains_key(&found[1]))
    };
    for _ in 0..1000 {
        let Some(found) = VARIABLE.captures_iter(&text).find(|found| !waits(found)) else { return Ok(text) };
        let value =
            variables.get(&found[1]).ok_or(format!("the target's table has no variable `{}`; add it", &found[1]))?;
        text = text.replacen(&found[0], value, 1);
        if text.len() > LONGEST {
            break;
        }
    }
    Err("a variable uses itself; break the circle".into())
}

/// The cases of `RECIPE` or `RECIPE/CASE`, or of every recipe that is not generated when none is named.
pub fn select(cx: &Context, names: &[String], targets: &[TargetChoice]) -> Result<Vec<Case>> {
    let mut cases = Vec::new();
    for name in names {
        cases.extend(named(cx, name, targets)?);
    }
    for folder in RECIPES.entries(cx)?.values().filter(|_| names.is_empty()) {
        if !format::read::<RecipeFile>(&folder.join(RECIPES.manifest))?.generated {
            cases.extend(load(folder, targets)?);
        }
    }
    if cases.is_empty() {
        bad_input!("no case runs on that target; leave out --target, or name the other one");
    }
    Ok(cases)
}

fn named(cx: &Context, name: &str, targets: &[TargetChoice]) -> Result<Vec<Case>> {
    if let Some(folder) = RECIPES.find(cx, name)? {
        return load(&folder, targets);
    }
    if let Some((recipe, wanted)) = name.rsplit_once('/')
        && let Some(folder) = RECIPES.find(cx, recipe)?.filter(|_| !Path::new(name).exists())
    {
        let own_name = |case: &Case| case.own_name().to_owned();
        let mut known: Vec<String> = load(&folder, &[])?.iter().map(own_name).collect();
        if !known.iter().any(|case| case == wanted) {
            known.dedup();
            bad_input!("recipe {recipe} has no case `{wanted}`; its cases are: {}", known.join(", "));
        }
        return Ok(load(&folder, targets)?.into_iter().filter(|case| own_name(case) == wanted).collect());
    }
    match Path::new(name) {
        path if path.is_file() => {
            bad_input!(
                "{name} is not a recipe and has no RUN line, so say what its bug looks like: add --bad-if, and its flags after --"
            )
        }
        path if path.is_dir() => {
            bad_input!("the folder {name} has no {} and no lit test; add one, or name a recipe", RECIPES.manifest)
        }
        _ => bad_input!("unknown recipe `{name}`; give a recipe's folder, or one of: {}", RECIPES.names(cx)?),
    }
}
