//! Groups the cells that fail for one cause in one operation, and makes each group a recipe.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::grid::Cells;
use super::table::{self, Function, Gpu};
use super::{Fault, Kind};
use crate::base::{Result, digest, files, patterns};
use crate::case::Target;

const SECONDS_FOR_A_HANG: u32 = 5;

patterns! {
    /// The node or the instruction that a selector gave up on.
    GIVEN_UP = r"^(Cannot select|cannot select|unable to [a-z ]+|instruction is not legal):.*?(?:= |\b(G_))([A-Za-z_:0-9]+)";
    /// A place, a function, a type or a number.
    PARTICULAR = r"^.*in function \w+ .*?\): |\(in function.*|\b(?:v[0-9]+)?(?:b?f|i|s)[0-9]+\b|\b[0-9]+\b|__\w+";
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Cluster {
    pub kind: Kind,
    pub target: Target,
    pub operation: String,
    pub types: Vec<String>,
    pub gpus: Vec<String>,
    pub cells: usize,
    pub cause: String,
    /// The simplest of its cells, and what goes wrong there.
    pub example: String,
    pub message: String,
    pub recipe: PathBuf,
}

impl Fault {
    /// The words that its like share.
    fn cause(&self) -> String {
        match (self.kind, GIVEN_UP.captures(&self.message)) {
            (Kind::WrongResult, _) => "wrong result".into(),
            (_, Some(found)) => format!("{}: {}{}", &found[1], found.get(2).map_or("", |it| it.as_str()), &found[3]),
            _ => Vec::from_iter(PARTICULAR.replace_all(&self.message, "").split_whitespace()).join(" "),
        }
    }
}

/// Those of the cells that count, with a recipe for each in the folder.
pub fn all(
    (gpus, functions): (&[Gpu], &[&Function]),
    cells: &Cells,
    counts: impl Fn((usize, usize)) -> bool,
    folder: &Path,
) -> Result<Vec<Cluster>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (&place, fault) in
        cells.iter().filter_map(|(place, cell)| Some((place, cell.fault.as_ref().filter(|_| counts(*place))?)))
    {
        let (gpu, function) = (&gpus[place.0], functions[place.1]);
        let key = (fault.kind, gpu.target, gpu.has_the_new_selector(), &function.operation, fault.cause());
        groups.entry(key).or_default().push((gpu, function, fault));
    }
    let mut clusters = Vec::new();
    for ((kind, target, is_new, operation, cause), members) in groups {
        let simplicity = |(_, it, _): &&(_, &Function, _)| (it.types.starts_with('v'), it.is_kernel);
        let Some(&(gpu, function, fault)) = members.iter().min_by_key(simplicity) else { continue };
        let selector = if is_new { "-gisel" } else { "" };
        let name = format!("{target}{selector}-{}-{kind}-{:.4}", operation.replace('.', "-"), digest::of(&cause));
        let recipe = std::path::absolute(folder.join(name))?;
        write_recipe(&recipe, gpu, function, fault)?;
        clusters.push(Cluster {
            kind,
            target,
            operation: operation.clone(),
            types: BTreeSet::from_iter(members.iter().map(|it| it.1.types.clone())).into_iter().collect(),
            gpus: BTreeSet::from_iter(members.iter().map(|it| it.0.label())).into_iter().collect(),
            cells: members.len(),
            cause,
            example: function.label_on(gpu),
            message: fault.message.clone(),
            recipe,
        });
    }
    Ok(clusters)
}

fn write_recipe(folder: &Path, gpu: &Gpu, function: &Function, fault: &Fault) -> Result<()> {
    let text = |text: &str| toml::Value::from(text).to_string();
    let cause = fault.cause();
    let words =
        cause.strip_prefix("signal in the pass ").unwrap_or(&cause).split(" Bad machine").next().unwrap_or_default();
    let words = Vec::from_iter(words.split([' ', ':']).filter(|word| !word.is_empty()).map(regex::escape));
    let patterns =
        if cause == "signal" { String::new() } else { format!(", matching = [{}]", text(&words.join(".*"))) };
    let failing = |result: &str, patterns: &str| {
        format!("good = {{ result = \"success\" }}\nbad = {{ result = \"{result}\"{patterns} }}")
    };
    let evidence = match fault.kind {
        Kind::Crash => failing("crash", &patterns),
        Kind::Diagnostic => failing("error", &patterns),
        Kind::Hang => format!("timeout = {SECONDS_FOR_A_HANG}\n{}", failing("timeout", "")),
        Kind::InvalidPtx => "bad-if = \"ptxas-error\"".into(),
        Kind::WrongResult => "bad-if = \"wrong-result\"".into(),
    };
    let command = format!("llc {} ${{dir}}/input.ll -o -", gpu.arguments().join(" ").replace(&gpu.arch, "${arch}"));
    let recipe = format!(
        "version = 1\nsummary = {}\n\n[target.{}]\narch = {}\n\n[[case]]\nname = {}\nrun = [{}]\n{evidence}\n",
        text(&format!("{}: {cause}", function.label())),
        gpu.target,
        text(&gpu.arch),
        text(&function.operation),
        text(&command)
    );
    files::write_atomically(
        &folder.join("input.ll"),
        table::module([("f".into(), function)].into_iter(), gpu.target).as_bytes(),
    )?;
    files::write_atomically(&folder.join("recipe.toml"), recipe.as_bytes())
}
