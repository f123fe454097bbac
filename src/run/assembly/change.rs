//! How a function's code differs between two compilers, without the noise of renumbered registers and labels.

use std::collections::HashMap;

use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::base::{Result, patterns};
use crate::tree::diff;

/// Lines around each change.
const CONTEXT: usize = 3;
/// Each is a word and the numbers that only tell it from its like: a virtual register, a label or a local symbol.
const VIRTUAL_NAME: &str =
    r"(?:%(?:r[dsq]?|fd?|hh?|p)|BB|\.Lpost_getpc|\.LJTI|\$L_brx_|__local_depot|prototype_)[0-9]+(?:_[0-9]+)?";

patterns! {
    VIRTUAL = &format!(r"{VIRTUAL_NAME}(?-u:\b)");
    /// Those, and AMDGPU's registers, alone and in runs.
    NUMBERED = &format!(r"{VIRTUAL_NAME}(?-u:\b)|(?-u:\b)[vsa](?:[0-9]+(?-u:\b)|\[[0-9]+:[0-9]+\])");
}

/// A line of each side, where that has one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Row {
    pub before: Option<String>,
    pub after: Option<String>,
    pub differs: bool,
}

/// There are none only if the two are the same code. A change of AMDGPU's registers is shown where it is the only one.
pub fn hunks(before: &str, after: &str) -> Result<Vec<Vec<Row>>> {
    if before == after {
        return Ok(Vec::new());
    }
    let mut rows = aligned([before, after], [before, after].map(masked))?;
    let looks_alike = !rows.iter().any(|row| row.differs);
    mark_other_values(&mut rows);
    if looks_alike {
        let exact = [before, after].map(renumbered);
        if exact[0] == exact[1] {
            return Ok(Vec::new());
        } else if !rows.iter().any(|row| row.differs) {
            rows = aligned([before, after], exact)?;
        }
    }
    let is_near = |at: usize| {
        rows[at.saturating_sub(CONTEXT)..].iter().take(at.min(CONTEXT) + 1 + CONTEXT).any(|row| row.differs)
    };
    let shown = Vec::from_iter((0..rows.len()).filter(|&at| is_near(at)));
    Ok(shown.chunk_by(|one, next| one + 1 == *next).map(|run| rows[run[0]..=run[run.len() - 1]].to_vec()).collect())
}

/// With the virtual names numbered as they first appear.
pub fn renumbered(code: &str) -> String {
    let mut numbers = HashMap::new();
    without_numbers(code, &VIRTUAL, |name, text| {
        let next = numbers.len();
        *text += &numbers.entry(name).or_insert(next).to_string();
    })
}

/// With no numbers on its names.
fn masked(code: &str) -> String {
    without_numbers(code, &NUMBERED, |_, _| ())
}

/// `add` writes what follows each name's word. A pattern's groups would cost more than the rest of a comparison.
fn without_numbers<'a>(code: &'a str, names: &Regex, mut add: impl FnMut(&'a str, &mut String)) -> String {
    let (mut text, mut done) = (String::with_capacity(code.len()), 0);
    for name in names.find_iter(code) {
        text.extend([&code[done..name.start()], name.as_str().trim_end_matches(|c: char| !c.is_ascii_alphabetic())]);
        add(name.as_str(), &mut text);
        done = name.end();
    }
    text + &code[done..]
}

/// The lines of the `shown` texts, paired as those of the `compared` ones are.
fn aligned(shown: [&str; 2], compared: [String; 2]) -> Result<Vec<Row>> {
    let [old, new] = shown.map(|text| Vec::from_iter(text.lines()));
    let (mut rows, mut done) = (Vec::new(), [0, 0]);
    let mut add = |old: &[&str], new: &[&str], differs| {
        let line = |lines: &[&str], at: usize| lines.get(at).map(|&line| line.to_owned());
        rows.extend((0..old.len().max(new.len())).map(|at| Row {
            before: line(old, at),
            after: line(new, at),
            differs,
        }));
    };
    for [removed, added] in diff::edits(&compared[0], &compared[1])? {
        add(&old[done[0]..removed.start], &new[done[1]..added.start], false);
        done = [removed.end, added.end];
        add(&old[removed], &new[added], true);
    }
    add(&old[done[0]..], &new[done[1]..], false);
    Ok(rows)
}

/// Marks the lines that look alike and use other values, by following which new name each old one has become.
fn mark_other_values(rows: &mut [Row]) {
    let mut renamed = HashMap::<String, String>::new();
    for row in rows {
        let [old, new] = [&row.before, &row.after].map(|line| names(line.as_deref().unwrap_or_default()));
        let written = usize::from(row.before.as_deref().is_some_and(writes_its_first_name)).min(old.len());
        if row.differs {
            old[..written].iter().flatten().for_each(|name| drop(renamed.remove(name)));
            continue;
        }
        let pairs = |at: usize| old[at].iter().cloned().zip(new.get(at).cloned().unwrap_or_default());
        for (old, new) in (written..old.len()).flat_map(pairs) {
            row.differs |= renamed.insert(old, new.clone()).is_some_and(|known| known != new);
        }
        renamed.extend((0..written).flat_map(pairs));
    }
}

/// For each operand that has any, its names.
fn names(line: &str) -> Vec<Vec<String>> {
    let run = |name: &str| {
        let (word, ends) = name.strip_suffix(']')?.split_once('[')?;
        let (first, last) = ends.split_once(':')?;
        Some((first.parse::<u16>().ok()?..=last.parse().ok()?).map(|number| format!("{word}{number}")).collect())
    };
    NUMBERED.find_iter(line).map(|name| run(name.as_str()).unwrap_or_else(|| vec![name.as_str().into()])).collect()
}

fn writes_its_first_name(line: &str) -> bool {
    let operation = line.split(' ').next().unwrap_or_default();
    let only_reads = ["store", "write", "branch", "s_cmp"].iter().any(|part| operation.contains(part))
        || ["st.", "bra", "@"].iter().any(|start| operation.starts_with(start));
    !only_reads && !line.ends_with(':')
}

#[cfg(test)]
mod tests {
    use super::*;

    fn changes(before: &str, after: &str) -> Vec<String> {
        let rows = hunks(&before.replace(';', "\n"), &after.replace(';', "\n")).unwrap().concat();
        let text = |row: Row| format!("{}|{}", row.before.unwrap_or_default(), row.after.unwrap_or_default());
        rows.into_iter().filter(|row| row.differs).map(text).collect()
    }

    #[test]
    fn new_numbers_are_no_change_and_hide_none() {
        let before = "ld %r1;ld %r2;$L__BB0_1:;sub %r3, %r1, %r2;st.b32 %r3;bra $L__BB0_1;";
        let after = "ld %r4;ld %r7;$L__BB3_2:;sub %r9, %r4, %r7;st.b32 %r9;bra $L__BB3_2;";
        assert_eq!(changes(before, after), [""; 0]);
        assert_eq!(changes(before, &format!("neg %r1;{after}")), ["|neg %r1"]);
        let swapped = format!("neg %r1;{}", after.replace("%r4, %r7", "%r7, %r4"));
        assert_eq!(changes(before, &swapped), ["|neg %r1", "sub %r3, %r1, %r2|sub %r9, %r7, %r4"]);
    }

    #[test]
    fn other_physical_registers_are_shown_only_where_nothing_else_changed() {
        let (before, after) = ("s_load s[0:1];v_mov v1, s1;", "s_load s[4:5];v_mov v1, s5;");
        assert_eq!(changes(before, after).len(), 2);
        assert_eq!(changes(before, &format!("{after}s_nop 0;")), ["|s_nop 0"]);
    }
}
