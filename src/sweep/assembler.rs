//! Asks ptxas about each form of instruction once, since it is far slower than `llc`.

use std::collections::{BTreeMap, BTreeSet};

use super::batch::{self, Compiler};
use super::{Fault, Kind};
use crate::base::{Result, bad_environment, patterns};
use crate::run::assembly::ptxas;

patterns! {
    COMPLAINT = r"(?m)^ptxas input\.ptx, line ([0-9]+); (?:error|fatal) +: (.*)";
    HEADING = r"^\.visible .*[ \t](f[0-9]+)\(";
}

/// Its name, and what kind of thing each operand is. `None` for a line that is no instruction.
fn form_of(line: &str) -> Option<String> {
    let line = line.split("//").next()?.trim_ascii().strip_suffix(';').filter(|line| !line.starts_with('.'))?;
    let (name, operands) = line.split_once([' ', '\t']).unwrap_or((line, ""));
    let kind = |operand: &str| {
        operand.trim_matches([' ', '\t', '{', '}']).chars().take_while(|c| "%[rdspfhq".contains(*c)).collect::<String>()
    };
    Some(format!(
        "{} {}",
        name.trim_end_matches(char::is_numeric),
        Vec::from_iter(operands.split(',').map(kind)).join(",")
    ))
}

pub fn forms_in(code: &str) -> BTreeSet<String> {
    code.lines().filter_map(form_of).collect()
}

/// The faults of the functions, which come with their forms.
pub fn faults(compiler: &Compiler, all: &BTreeMap<usize, BTreeSet<String>>) -> Result<BTreeMap<usize, Fault>> {
    let (program, mut faults) = (ptxas::get(compiler.cx)?, BTreeMap::new());
    loop {
        let mut seen = BTreeSet::new();
        let mut is_new =
            |forms: &BTreeSet<String>| forms.iter().filter(|form| seen.insert(form.to_string())).count() > 0;
        let chosen = Vec::from_iter(
            all.iter().filter(|(index, forms)| !faults.contains_key(*index) && is_new(forms)).map(|it| *it.0),
        );
        let before = faults.len();
        for ptx in compiler.compile(&chosen)?.outputs {
            let Err(failure) = ptxas::assemble(compiler.cx, &program, &ptx, &["--compile-only", "-O0"])? else {
                continue;
            };
            let lines = Vec::from_iter(ptx.lines());
            for found in COMPLAINT.captures_iter(&failure.output) {
                let above = &lines[..found[1].parse().unwrap_or(0).min(lines.len())];
                let owner = above.iter().rev().find_map(|line| batch::index(&HEADING.captures(line)?[1]));
                let form = above.last().and_then(|line| form_of(line));
                let is_hit = |(index, forms): &(&usize, &BTreeSet<String>)| {
                    Some(**index) == owner || form.iter().any(|it| forms.contains(it))
                };
                for (&index, _) in all.iter().filter(is_hit) {
                    faults.entry(index).or_insert_with(|| Fault { kind: Kind::InvalidPtx, message: found[2].into() });
                }
            }
            if faults.len() == before {
                bad_environment!("ptxas cannot judge the PTX for {}: {}", compiler.gpu.arch, failure.message);
            }
        }
        if faults.len() == before {
            return Ok(faults);
        }
    }
}
