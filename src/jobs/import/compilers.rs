//! The compilers on which a report is tried, the cheapest first.

use super::Options;
use super::clues::Clues;
use crate::base::{Kind, Release, Result, Version, distinct};
use crate::build;
use crate::case::Needs;
use crate::lab::Lab;
use crate::toolchain::{Profile, Spec, debian};

/// Those that need no build, unless the user asks for one. The user's own choice is the first.
pub fn prebuilt(lab: &Lab, options: &Options, clues: &Clues) -> Result<Vec<Spec>> {
    let named = clues.releases.clone();
    if lab.builds_releases() {
        let is_named = options.toolchain.is_some() || lab.repository.is_some() || named.is_empty();
        return Ok(vec![if is_named { from_source(lab, options, clues)? } else { nearest_source(clues) }]);
    }
    let entries = lab.cx.store.names(Kind::Release);
    let is_at_hand = |major: &u32| {
        entries
            .iter()
            .any(|name| name.rsplit('-').next().and_then(Release::parse).is_some_and(|it| it.major() == *major))
    };
    let (at_hand, others): (Vec<_>, Vec<_>) =
        (Release::OLDEST.major()..=Release::NEWEST.major()).rev().partition(is_at_hand);
    let releases = |majors: Vec<u32>| majors.into_iter().map(|major| Spec::Release(Release::Major(major)));
    Ok(match &options.toolchain {
        // If it lacks the bug, one that is at hand may still tell which reading is the right one.
        Some(name) => distinct([lab.spec(Some(name))?].into_iter().chain(releases(at_hand))),
        None => distinct(
            releases(named)
                .chain(which::which("clang").ok().map(Spec::Path))
                .chain(releases([at_hand, others].concat())),
        ),
    })
}

fn from_source(lab: &Lab, options: &Options, clues: &Clues) -> Result<Spec> {
    let is_known = |hash: &String| lab.repository.as_ref().is_some_and(|repository| repository.resolve(hash).is_ok());
    match clues.commit().filter(is_known) {
        Some(hash) if options.toolchain.is_none() => Ok(Spec::Revision(hash)),
        _ => lab.spec(options.toolchain.as_deref()),
    }
}

/// Of those whose source is pinned, the nearest to the report's release, or the newest.
fn nearest_source(clues: &Clues) -> Spec {
    let wanted = clues.releases.first().copied().unwrap_or(Release::NEWEST.major());
    let nearest = debian::sources().into_iter().rev().min_by_key(|version| version.major.abs_diff(wanted));
    Spec::Release(Release::Exact(nearest.expect("a source is pinned")))
}

/// The tree to go on to when no prebuilt compiler shows the bug, and whether the store has its build.
pub fn to_build(
    lab: &Lab,
    options: &Options,
    clues: &Clues,
    asserts: bool,
    needs: &Needs,
) -> Result<Option<(Spec, bool)>> {
    if lab.builds_releases() || options.toolchain.is_some() || !(asserts || lab.repository.is_some()) {
        return Ok(None);
    } else if lab.repository.is_some() {
        return Ok(Some((from_source(lab, options, clues)?, false)));
    }
    let builds = build::stored(lab.cx)
        .into_iter()
        .filter(|it| it.profile == Profile::Asserts && it.patches.is_empty() && it.provides.covers(needs));
    let stored = Vec::from_iter(
        builds.filter_map(|it| it.tree.parse::<Version>().ok()).map(|it| Spec::Release(Release::Exact(it))),
    );
    let nearest = nearest_source(clues);
    Ok(Some(match stored.first() {
        Some(other) if !stored.contains(&nearest) => (other.clone(), true),
        _ => (nearest, !stored.is_empty()),
    }))
}

/// Of a cold build: the figures in `docs/performance.md`, and about a third more for assertions.
pub fn cost(lab: &Lab, needs: &Needs) -> String {
    let (cpu_minutes, gigabytes) = if needs.uses("clang") { (90, 15) } else { (45, 9) };
    let jobs = lab.cx.config.jobs.get();
    format!("up to {} minutes on {jobs} core(s), and {gigabytes} GB of store", usize::div_ceil(cpu_minutes, jobs))
}
