//! The files that `diff` compiles, each as a case that writes assembly.

use std::path::Path;

use crate::base::{Context, Release, Result, bad_input, files, patterns};
use crate::case::assembly::Origin;
use crate::case::{Case, Question, Target, Tool, lit, loose};
use crate::jobs::import::read::database;
use crate::jobs::import::sides;
use crate::run::corpus;
use crate::toolchain::debian;
use crate::tree::{Tree, differences};

patterns! {
    SOURCE = r"\.(c|cc|cpp|cxx|cu|hip|cl|clcpp|ll|bc)$";
    COMPILER = r"(?:^|/)(?:(hipcc)|(?:amd)?clang(?:\+\+)?(?:-\d+)?)$";
    /// With these a compiler writes into the user's build folder.
    WRITES = r"^(-M+[DP]?|--?save-temps.*|-ftime-trace.*|-M[FTQJ].+|-o.+)$";
}

const WRITES_TO_THE_NEXT: [&str; 6] = ["-o", "-MF", "-MT", "-MQ", "-MJ", "--serialize-diagnostics"];

/// The judge's real code. Of two `trees`, only the parts that their differences can reach.
pub fn built_in(cx: &Context, trees: Option<&[Tree; 2]>, target: Option<Target>, scratch: &Path) -> Result<Vec<Case>> {
    let (tree, mut parts) = match trees {
        Some([good, bad]) => {
            let inputs = [good.inputs()?, bad.inputs()?];
            (good.clone(), corpus::reached(good, Vec::from_iter(differences(&inputs[0], &inputs[1])).into_iter())?)
        }
        None => (Tree::of_release(cx, Release::Exact(debian::newest_base()))?, Vec::from_iter(corpus::all())),
    };
    parts.retain(|part| target.is_none() || part.target() == target);
    if parts.is_empty() {
        bad_input!("the change reaches none of the built-in corpus; name the files to compare");
    }
    Ok(parts.iter().map(|part| part.cases(cx, &tree, scratch)).collect::<Result<Vec<_>>>()?.concat())
}

pub fn named(names: &[String], question: &Question, target: Option<Target>) -> Result<Vec<Case>> {
    let mut cases = Vec::new();
    for name in names {
        let path = Path::new(name);
        if path.is_dir() {
            let inside = files::under(path)?.into_iter().map(|file| path.join(file).display().to_string());
            for file in inside.filter(|file| SOURCE.is_match(file)) {
                cases.extend(Some(of_file(&file, question)?).filter(is_for_a_gpu));
            }
        } else if !path.is_file() {
            bad_input!("{name} is neither a file nor a folder; correct it, or put the compiler's flags after --");
        } else if name.ends_with(".json") {
            cases.extend(of_database(path, question)?);
        } else {
            cases.push(of_file(name, question)?);
        }
    }
    cases.retain(|case| target.is_none_or(|target| case.target == target.to_string()));
    if cases.is_empty() {
        bad_input!("nothing there is compiled for such a GPU by Clang or llc; name one in the flags, after --");
    }
    Ok(cases)
}

fn is_for_a_gpu(case: &Case) -> bool {
    case.target != "host"
}

/// Without flags, a lit test has those of its first RUN line that compiles it.
fn of_file(name: &str, question: &Question) -> Result<Case> {
    let text = if question.flags.is_empty() { loose::text(Path::new(name), false)? } else { String::new() };
    match lit::commands(&text).into_iter().find(|(tool, _)| [Tool::Clang, Tool::Llc].contains(tool)) {
        Some((tool, flags)) => {
            Question { tool: Some(tool), flags, ..question.clone() }.assembly_case(name, Origin::Typed)
        }
        None => question.assembly_case(name, Origin::Typed),
    }
}

/// One for each entry and each of its GPUs.
fn of_database(path: &Path, question: &Question) -> Result<Vec<Case>> {
    let mut cases = Vec::new();
    for entry in database::entries(path, &loose::text(path, false)?)? {
        let (words, folder) = (entry.words(), entry.folder(path)?);
        let Some((at, found)) =
            words.iter().take(2).enumerate().find_map(|(at, it)| Some((at, COMPILER.captures(it)?)))
        else {
            continue;
        };
        let file = folder.join(&entry.file);
        let mut flags = vec![format!("-working-directory={}", folder.display())];
        flags.extend(found.get(1).iter().flat_map(|_| ["-xhip", "-O3"].map(String::from)));
        let mut rest = words[at + 1..].iter();
        while let Some(word) = rest.next() {
            if WRITES_TO_THE_NEXT.contains(&&**word) {
                rest.next();
            } else if folder.join(word) != file && word != "--" && !WRITES.is_match(word) {
                flags.push(word.clone());
            }
        }
        flags.extend(question.flags.iter().cloned());
        let gpus = sides::gpus_in(&flags);
        let several = Vec::from_iter(gpus.iter().filter(|_| gpus.len() > 1).map(Some));
        for gpu in if several.is_empty() { vec![None] } else { several } {
            let mut own = Question { tool: Some(Tool::Clang), flags: flags.clone(), ..question.clone() };
            gpu.inspect(|gpu| sides::aim(&mut own.flags, gpu));
            let name = gpu.iter().fold(entry.file.display().to_string(), |name, gpu| format!("{name} ({gpu})"));
            if !file.is_file() {
                bad_input!("{} names {}, which is missing; build or configure again", path.display(), file.display());
            }
            cases.push(Case { name, ..own.assembly_case(&file.to_string_lossy(), Origin::Build)? });
        }
    }
    cases.retain(is_for_a_gpu);
    Ok(cases)
}
