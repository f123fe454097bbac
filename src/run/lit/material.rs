//! What upstream's tests are made of: which files are tests, what each reads, and which programs it runs.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use super::lender;
use crate::base::{Context, Result, patterns};
use crate::case::lit::run_lines;
use crate::history::Listing;
use crate::tree::Tree;

pub const LIT: &str = "llvm/utils/lit";
const CONFIGURATION: [&str; 3] = ["lit.cfg.py", "lit.site.cfg.py.in", "lit.local.cfg"];

patterns! {
    NO_TEST = r"/Inputs/|/lit\.[^/]*$|\.(h|inc|def|txt\.in)$|/(CMakeLists|README)\.txt$";
    BESIDE = r#"%[Sp]/([\w./+-]+)|#\s*include\s*"([\w./+-]+)""#;
}

/// Whether the file decides how tests are judged.
pub fn is_configuration(path: &str) -> bool {
    Path::new(path).starts_with(LIT) || CONFIGURATION.iter().any(|name| Path::new(path).ends_with(name))
}

/// Whether the file is a test of any kind or project, or a part of one.
pub fn is_of_tests(path: &str) -> bool {
    path.contains("/test/") || path.contains("/unittests/") || is_configuration(path)
}

/// Only these two projects' tests can be run.
pub fn is_of_a_suite(path: &str) -> bool {
    path.starts_with("clang/test/") || path.starts_with("llvm/test/")
}

pub fn may_be_test(path: &str) -> bool {
    is_of_a_suite(path) && !NO_TEST.is_match(path)
}

pub fn is_test(path: &str, content: &[u8]) -> bool {
    may_be_test(path) && memchr::memmem::find(content, b"RUN:").is_some()
}

pub fn top_folder(path: &str) -> &str {
    path.split('/').next().unwrap_or_default()
}

/// The programs that the tests run and that a release could lend, by their own names: `lld`, and not `ld.lld`.
pub fn programs_of(cx: &Context, tree: &Tree, tests: &BTreeSet<String>) -> Result<BTreeSet<String>> {
    let (listing, mut words) = (tree.list_under(&Vec::from_iter(tests))?, BTreeSet::new());
    for test in tree.contents(&listing)? {
        let lines = run_lines(&String::from_utf8_lossy(&test?.1));
        words.extend(lines.iter().flat_map(|line| line.split([' ', '\t', '|', '%'])).map(str::to_owned));
    }
    let bin = lender(cx, tree.stated_version()?)?.bin;
    let programs =
        words.iter().filter(|word| !word.contains('/')).filter_map(|word| bin.join(word).canonicalize().ok());
    Ok(programs.filter(|path| path.is_file()).filter_map(|path| Some(path.file_name()?.to_str()?.into())).collect())
}

/// The tests, lit and its configuration, the `Inputs` folders above them, and the files that they name.
pub fn files_for(tree: &Tree, tests: &BTreeSet<String>) -> Result<Listing> {
    let mut paths = BTreeSet::from([format!("{LIT}/lit.py"), format!("{LIT}/lit")]);
    let listing = tree.list_under(&Vec::from_iter(tests))?;
    for test in tree.contents(&listing)? {
        let (test, content) = test?;
        let (own_folder, text) = (Path::new(test).with_file_name(""), String::from_utf8_lossy(&content));
        let named = BESIDE.captures_iter(&text).filter_map(|found| Some(found.get(1).or(found.get(2))?.as_str()));
        paths.extend(named.filter_map(|name| resolved(&own_folder.join(name))).filter(|path| !test.starts_with(path)));
        // Some of Clang's tests read its headers from the source.
        paths.extend((top_folder(test) == "clang").then(|| "clang/lib/Headers".to_owned()));
        for folder in Path::new(test).ancestors().skip(1) {
            paths.extend(CONFIGURATION.iter().chain(&["Inputs"]).map(|name| folder.join(name).display().to_string()));
        }
    }
    for folder in BTreeSet::from_iter(tests.iter().filter_map(|test| Some(test.rsplit_once('/')?.0))) {
        // `%s.json`, or a header that another includes.
        let is_needed = |path: &String| {
            path.rsplit_once('.').is_some_and(|(stem, ending)| tests.contains(stem) || matches!(ending, "h" | "inc"))
        };
        paths.extend(tree.names_in(folder)?.into_iter().filter(is_needed));
    }
    Ok(tree.list_under(&Vec::from_iter(paths))?.into_iter().chain(listing).collect())
}

/// Without `..`, unless that leaves the tree.
fn resolved(path: &Path) -> Option<String> {
    let mut plain = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir { plain.pop().then_some(())? } else { plain.push(part) }
    }
    plain.into_os_string().into_string().ok()
}
