//! Changes a set of edits that does not compile: brings along what it names, and leaves out what it cannot have.

use std::collections::BTreeSet;

use super::Edits;
use super::changes::{Edit, File};
use super::rank::Suspect;
use crate::base::{Result, patterns};

patterns! {
    ERROR = r"(?m)^(\S+?):(\d+):\d+: (?:fatal )?error: (.*)";
    NAME = r"['‘](?:[\w:]*::)?(\w+)['’]";
}

/// The changes to the headers that declare what a build's errors name, and are not among the edits.
pub fn declared_in(files: &[File], headers: &BTreeSet<usize>, edits: &Edits, log: &str) -> Vec<Suspect> {
    let names = BTreeSet::from_iter(ERROR.captures_iter(log).flat_map(|error| names_in(&error[3])));
    let folders = BTreeSet::from_iter(edits.keys().map(|&file| files[file].folder()));
    let is_wanted = |&(file, change): &Suspect| {
        let item = &files[file].changes[change].item;
        let is_chosen = edits.get(&file).is_some_and(|edits| edits.iter().any(|edit| edit.change == change));
        !is_chosen && !item.lines.is_empty() && names.contains(&item.name)
    };
    let near =
        headers.iter().filter(|&&file| folders.contains(files[file].folder()) && files[file].path.ends_with(".h"));
    near.flat_map(|&file| (0..files[file].changes.len()).map(move |change| (file, change))).filter(is_wanted).collect()
}

fn names_in(message: &str) -> Vec<String> {
    NAME.captures_iter(message).map(|name| name[1].to_owned()).collect()
}

/// The next set to try, after a build's log. If it is `drastic`, a whole declaration goes for any error in it.
pub fn after(file: &File, edits: &[Edit], log: &str, drastic: bool) -> Result<Vec<Edit>> {
    let (origins, chosen) = (file.with(edits).1, BTreeSet::from_iter(edits.iter().map(|edit| edit.change)));
    let (mut wanted, mut dropped) = (BTreeSet::new(), BTreeSet::new());
    for error in ERROR.captures_iter(log).filter(|error| error[1].ends_with(&file.path)) {
        let Some(&origin) = error[2].parse::<usize>().ok().and_then(|line| origins.get(line.checked_sub(1)?)) else {
            continue;
        };
        let names = names_in(&error[3]);
        let declares = |at: &usize| {
            let name = &file.changes[*at].item.name;
            !chosen.contains(at)
                && !file.changes[*at].item.lines.is_empty()
                && names.iter().any(|it| it == name || name.ends_with(&format!("/{it}.h\"")))
        };
        let needed = Vec::from_iter((0..file.changes.len()).filter(declares).filter(|_| !drastic));
        let holder = origin.map_or_else(
            |line| chosen.iter().copied().find(|&at| file.changes[at].lines.contains(&line)),
            |at| Some(edits[at].change),
        );
        let mentions = |edit: &Edit| {
            names.iter().any(|name| {
                file.home.lines().skip(edit.lines.start).take(edit.lines.len()).any(|line| line.contains(name))
            })
        };
        let those = |test: &dyn Fn(&Edit) -> bool| Vec::from_iter((0..edits.len()).filter(|&at| test(&edits[at])));
        let removers = those(&|edit| holder.is_none_or(|holder| holder == edit.change) && mentions(edit));
        match origin {
            _ if !needed.is_empty() => wanted.extend(needed),
            Ok(at) if !drastic => drop(dropped.insert(at)),
            Err(_) if !removers.is_empty() && (!drastic || holder.is_none()) => dropped.extend(removers),
            _ => dropped.extend(those(&|edit| Some(edit.change) == holder)),
        }
    }
    if wanted.is_empty() && dropped.is_empty() {
        return Ok(Vec::new());
    }
    let mut next = Vec::from_iter((0..edits.len()).filter(|at| !dropped.contains(at)).map(|at| edits[at].clone()));
    for change in wanted {
        next.extend(file.edits(change)?);
    }
    Ok(next)
}
