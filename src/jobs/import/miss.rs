//! What to say and to keep when no reading shows the bug.

use super::sides::{Headers, Language, Side};
use super::symptom::Basis;
use super::trial::{Attempt, Trial};
use crate::base::{Error, Result, bad_input, distinct, patterns};
use crate::case::{Condition, Ending};

const LISTED: usize = 6;

patterns! {
    HOST_LINK = r"linker command failed|\bld(\.bfd|\.gold)?: |collect2: ";
    DEVICE_LINK = r"amdgcn-link|nvlink|ptxas|(hidden|protected) symbol";
    AT_RUN_TIME = r"(?i)(lib)?omptarget|(CUDA|HIP|PluginInterface) error|Memory access fault|(cuda|hip)Error[A-Z]";
}

impl Trial<'_> {
    /// The reading whose recipe is worth keeping, and the one thing that is missing.
    pub fn miss(&mut self) -> Result<(usize, String)> {
        let compiles = |attempt: &&Attempt| attempt.ran.ending() == Some(Ending::Success);
        let rank = |attempt: &&Attempt| {
            let reading = &self.readings[attempt.reading];
            let got_far = self.attempts.iter().any(|it| it.reading == attempt.reading && compiles(&it));
            // Until the side is known, only both together can be called good.
            (
                !reading.is_the_reports,
                !got_far,
                reading.group,
                reading.side != Side::Both,
                attempt.reading,
                !compiles(attempt),
            )
        };
        let Some(best) = self.attempts.iter().min_by_key(rank) else {
            return Err(self.setbacks.pop().unwrap_or_else(|| {
                Error::Input("no compiler that was tried has the report's tools; name one with -t".into())
            }));
        };
        let (symptom, words) = (&self.symptoms[0], &self.clues.words);
        let is_stated = !rank(&best).0;
        let is_out_of_reach = symptom.condition == Condition::Error
            && symptom.basis != Basis::User
            && (HOST_LINK.is_match(words) && !DEVICE_LINK.is_match(words) || AT_RUN_TIME.is_match(words));
        let unseen = self.unseen(best);
        let missing = match unseen.clone().or_else(|| self.missing(best)) {
            _ if is_out_of_reach => "its error is from the host's link or from a run, and a recipe does neither; use `bisect --script`".into(),
            Some(missing) => missing,
            None if !symptom.is_certain() => {
                "no run shows a bug, and the report quotes none; add --bad-if crash, error, success or timeout, or match or no-match with --matching".into()
            }
            None if !is_stated => "the report has no command line that shows it; give the flags after --".into(),
            None => self.next_step(best),
        };
        if is_out_of_reach
            || unseen.is_some()
            || !symptom.is_certain()
            || !is_stated
            || !self.doubts.is_empty() && symptom.basis != Basis::Assertion
        {
            bad_input!("{missing}. {}", self.account());
        }
        Ok((best.reading, missing))
    }

    /// Another input that may be the one with the bug, and that no compiler has got through.
    fn unseen(&self, best: &Attempt) -> Option<String> {
        let (own, input_of) =
            (self.readings[best.reading].input, |attempt: &Attempt| self.readings[attempt.reading].input);
        let compiles =
            |input| self.attempts.iter().any(|it| std::ptr::eq(input_of(it), input) && it.ran.failure.is_none());
        let is_a_rival =
            |it: &&Attempt| !input_of(it).is_dump && input_of(it).is_ir() == own.is_ir() && !compiles(input_of(it));
        let rival =
            self.attempts.iter().find(is_a_rival).filter(|_| compiles(own)).and_then(|it| it.ran.failure.as_ref());
        let rival = rival.map(|it| {
            format!(
                "one block compiles, and another gives `{}`; mend that one, or choose with --block NUMBER",
                it.message
            )
        });
        // A link to Compiler Explorer nearly always repeats a block.
        let unread = self.report.unread.iter().find(|why| !why.contains("/z/") && !why.contains("shortlinkinfo"));
        unread.filter(|_| self.options.block.is_none()).cloned().or(rival)
    }

    /// What kept the best reading from asking the question, if anything did.
    fn missing(&self, best: &Attempt) -> Option<String> {
        let (run, reading) = (self.run_of(best), &self.readings[best.reading]);
        let can_fetch = reading.language.is_some_and(Language::has_an_sdk) && !self.options.sdk;
        let variable = reading
            .steps
            .iter()
            .flat_map(|step| &step.flags)
            .find(|flag| flag.contains('$') && !flag.contains("${sdk-"));
        let wanted =
            best.ran.text.lines().find_map(|line| run.wanted_from_the_sdk(line)).filter(|_| best.ran.failure.is_some());
        if let Some(doubt) = self.doubts.first().filter(|_| self.symptoms[0].basis != Basis::Assertion) {
            let advice = if can_fetch && doubt.contains("SDK") { "add --sdk, or " } else { "" };
            return Some(format!("{doubt}; {advice}if it is the bug, add --matching"));
        }
        Some(match (wanted, variable, self.clues.front_end_advice()) {
            (Some(name), ..)
                if best.ran.text.contains(&format!("'{name}' file not found")) && !name.contains(['.', '/']) =>
            {
                format!("this machine's C++ library has no <{name}>; give the source preprocessed")
            }
            (Some(name), ..) if can_fetch => {
                format!("`{name}` is missing, perhaps for want of the SDK; add --sdk to fetch its headers")
            }
            (Some(name), ..) => {
                format!("`{name}` is missing; put it beside the report, or give the source preprocessed")
            }
            (_, Some(variable), ..) => {
                format!("the command uses a shell variable, {}; give the flags after --", variable.replace("$_{", "${"))
            }
            (.., Some(advice)) if best.ran.failure.is_some() && !reading.input.is_ir() => {
                format!("the IR is missing. {advice}")
            }
            _ => return None,
        })
    }

    fn next_step(&self, best: &Attempt) -> String {
        let reading = &self.readings[best.reading];
        let commit = self.clues.commit().unwrap_or_else(|| "main".into());
        let has_assertions = self.attempts.iter().any(|attempt| !attempt.toolchain.lacks_assertions());
        match &best.ran.failure {
            Some(failure) if failure.ending != Some(Ending::Crash) && self.symptoms[0].basis != Basis::Assertion => {
                format!(
                    "no compiler gets through it, and {} says `{}`; check that the report has its whole input",
                    best.toolchain.label, failure.message
                )
            }
            _ if self.symptoms[0].basis == Basis::Assertion && !has_assertions => {
                "only a compiler with assertions can show it; check the recipe with --profile asserts".into()
            }
            _ if self.options.is_for_a_comment && !reading.dropped.is_empty() => {
                format!(
                    "it may need {}, which a comment cannot give; run `warpwatch import` yourself",
                    reading.dropped.join(" ")
                )
            }
            _ if reading.headers == Headers::Prelude
                && reading.language.is_some_and(Language::has_an_sdk)
                && !self.options.sdk =>
            {
                format!(
                    "it may need the SDK's own headers, which --sdk fetches, or the reporter's compiler: --repo CLONE -t {commit}"
                )
            }
            _ => format!("it may be only on the reporter's compiler; check the recipe with --repo CLONE -t {commit}"),
        }
    }

    /// What was looked for, and what each command gave.
    fn account(&self) -> String {
        let tried = self.tried();
        let toolchains = distinct(tried.iter().map(|it| &*it.toolchain)).join(", ");
        let commands = distinct(tried.iter().map(|it| &it.command));
        let line = |command: &&String| {
            let results = distinct(
                tried
                    .iter()
                    .filter(|it| it.command == **command)
                    .map(|it| it.result.split(" [").next().unwrap_or_default()),
            );
            format!("\n  {command:.300}\n    gives {:.300}", results.join("; "))
        };
        let more =
            commands.len().checked_sub(LISTED + 1).map_or(String::new(), |more| format!("\n  and {} more", more + 1));
        format!(
            "Looking for {}, on {toolchains}, these were tried:{}{more}",
            self.symptoms[0].describe(),
            String::from_iter(commands.iter().take(LISTED).map(line))
        )
    }
}
