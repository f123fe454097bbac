//! `triage`: a report's recipe, its verdict on every release, and its reduced input.

use serde::{Deserialize, Serialize};

use super::bisect;
use super::import::{self, Imported};
use crate::base::{Context, Error, Release, Result, Version, files, note};
use crate::bisect::{Bisection, shrink};
use crate::case::{Ending, Verdict};
use crate::lab::{Lab, Sources};
use crate::toolchain::Spec;

#[derive(Serialize)]
pub struct Triaged {
    #[serde(flatten)]
    pub imported: Imported,
    /// `None` if no compiler shows the bug, since `good` would then mean little.
    pub releases: Option<Bisection>,
    #[serde(flatten)]
    pub reduction: Reduction,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Reduction {
    /// The smaller input's text.
    pub reduced: Option<String>,
    pub not_reduced: Option<String>,
}

pub fn run(cx: &Context, request: &import::Request) -> Result<Triaged> {
    let imported = import::run(cx, request)?;
    if imported.seen_on.is_none() {
        return Ok(Triaged { imported, releases: None, reduction: Reduction::default() });
    }
    let (lab, cases) = (Lab::open(cx, &Sources::default(), &[])?, std::slice::from_ref(&imported.case));
    let releases = bisect::over_releases(&lab, cases, [Release::OLDEST, Release::NEWEST], &bisect::Search::default())?;
    let reduction = match reduced(&lab, &imported, &releases) {
        Ok(text) => Reduction { reduced: Some(text), not_reduced: None },
        Err(error @ (Error::Input(_) | Error::Environment(_))) => {
            Reduction { reduced: None, not_reduced: Some(error.to_string()) }
        }
        Err(error) => return Err(error),
    };
    Ok(Triaged { imported, releases: Some(releases), reduction })
}

/// It stays good on the nearest release that is, which keeps it valid.
fn reduced(lab: &Lab, Imported { case, toolchain, reproduces, .. }: &Imported, releases: &Bisection) -> Result<String> {
    let good = releases.probes.iter().map(|probe| &probe.cell.seen).zip(&releases.probes);
    let good = good.filter(|(seen, _)| seen.verdict == Verdict::Good && seen.signature.is_none());
    let distance = |it: &Version| toolchain.record.version.map(|own| own.major.abs_diff(it.major));
    let good = good.filter_map(|(_, probe)| probe.cell.toolchain.parse().ok()).min_by_key(distance);
    let refusal = match case.bad.ending {
        _ if !reproduces => Some("the toolchain that was named lacks the bug"),
        Ending::Timeout => Some("each try of a hang takes its whole time limit"),
        Ending::Error if good.is_none() => Some("with no good release, nothing would keep the input valid"),
        _ => None,
    };
    refusal.map_or(Ok(()), |why| Err(Error::Input(why.into())))?;
    let config = lab.config_for(std::slice::from_ref(case));
    let good = good.map(|version| lab.toolchain(&Spec::Release(Release::Major(version.major)), &config)).transpose()?;
    let job = shrink::Reduction::new(lab.cx, case.clone(), toolchain.clone(), good)?;
    let (text, file) = (job.run()?, case.folder.join(job.usual_name()));
    files::write_atomically(&file, &text)?;
    note!("the reduced input is {}", file.display());
    Ok(String::from_utf8_lossy(&text).into_owned())
}
