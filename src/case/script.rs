//! Cases that the user's own program judges.

use std::path::{Path, PathBuf};

use super::{Case, Condition, Question};
use crate::base::{Context, Result, bad_input};

impl Question {
    /// A script is its own condition, and the files and their flags only say what to fetch or build.
    pub fn cases_under(&self, cx: &Context, subjects: &[String], script: Option<&Path>) -> Result<Vec<Case>> {
        let Some(script) = script else { return self.cases(cx, subjects) };
        if subjects.is_empty() {
            bad_input!("--script needs a file, which says what to fetch or build; name one");
        }
        let cases = Self { bad_if: Some(Condition::Crash), ..self.clone() }.cases(cx, subjects)?;
        let script = Some(find(script)?);
        Ok(cases.into_iter().map(|case| Case { script: script.clone(), ..case }).collect())
    }
}

fn find(program: &Path) -> Result<PathBuf> {
    match which::which(std::path::absolute(program)?).or_else(|_| which::which(program)) {
        Ok(program) if has_windows_shebang(&program) => {
            bad_input!("the script {} has CRLF line endings, so it cannot start; save it with LF", program.display())
        }
        Ok(program) => Ok(program),
        Err(_) => bad_input!(
            "the script {} is missing or not executable; check its path, and `chmod +x` it",
            program.display()
        ),
    }
}

fn has_windows_shebang(program: &Path) -> bool {
    let text = std::fs::read(program).unwrap_or_default();
    text.starts_with(b"#!") && text.split(|&byte| byte == b'\n').next().is_some_and(|line| line.ends_with(b"\r"))
}
