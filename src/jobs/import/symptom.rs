//! What a report's output and words say that the bug looks like.

use super::place::Place;
use super::read::Report;
use crate::base::{Exit, first_group, patterns, regex};
use crate::case::{Condition, Ending, Question, Tool};
use crate::run::failure::{self, Failure};

patterns! {
    /// As glibc words it, and as macOS, Windows and musl do.
    ASSERTION = r"Assertion [`'](.*)['`] failed|Assertion failed: \((.*)\), function |Assertion failed: (.*?)(?:, file | \(\S+: \w+: \d+\))";
    UNREACHABLE = r"(?m)^(?:(.*)\n)?\s*UNREACHABLE executed";
    BAD_MACHINE_CODE = r"\*\*\* Bad machine code: (.*?) \*\*\*";
    /// People cut off what comes before these.
    FATAL = r"(?m)(?:LLVM ERROR: |error in backend: )(.*)|((?:Cannot select|unable to (?:legalize|map|translate) instruction): .*)";
    SEGFAULT = r"(?i)segmentation fault|SIGSEGV|exit code 139";
    SPAN = r#"`([^`\n]+)`|"(error: [^"\n]+)""#;
    WARNING = r"(?m)\d: warning: (.*)";
    CRASHES = r"(?i)\b(crash(es|ed|ing)?|seg(mentation )?-?fault(s|ed|ing)?|ICE|dies|aborts?|assert(s|ion)?|core dump(ed|s)?|kills the|unreachable|legaliz\w+|unsupported|cannot select)\b";
    /// This may be said of a diagnostic too.
    FAILS = r"(?i)\bfails? to (compile|lower|select)\b";
    COMPILER_CRASHES = r"(?i)internal compiler error|\b(llc|opt|clang\S*|compiler|back ?end)`? (crash|segfault)|crash(es)? (in|during|when) (llc|opt|clang|compil)";
    AT_RUN_TIME = r"(?i)\b(at run ?-?time|when (I )?(run|execut|launch)\w*|wrong (result|value)s?)\b";
    REJECTS = r"(?i)\b(errors?|rejects?|rejected|not allowed|diagnoses?|(does not|doesn't) compile)\b";
    ASSERTS = r"(?i)\b(assert(s|ion)?|llvm_unreachable)\b";
    HANGS = r"(?i)\b(hangs?|hanging|infinite loop|loops? forever|never (finishes|ends|terminates|returns))\b";
    /// A title that starts as the back ends' errors do.
    TITLED_ERROR = r"^(?:\[[^\]]*\] *|\w+: )*((?i:illegal|invalid|unhandled|ran out of)(?: \w+){2,3})";
    /// With such words a quoted error may be the one that is wanted, or another compiler's.
    WANTS_AN_ERROR = r"(?i)\b(should (be rejected|reject|be an error|not compile)|accepts?[- ]invalid|(fails? to|does not|doesn't) (catch|diagnose|reject)|not diagnosed|missing (diagnostic|error))\b";
}

#[derive(Clone)]
pub struct Symptom {
    pub condition: Condition,
    pub matching: Option<String>,
    /// The whole message that the pattern is made of, as a signature would have it.
    pub message: String,
    pub basis: Basis,
    /// Where the quoted crash was.
    pub place: Place,
    /// The stack dump of a signal that stands for the assertion.
    pub signal: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Basis {
    /// `--bad-if`.
    User,
    Message,
    Assertion,
    /// A quoted crash that left no message.
    Segfault,
    /// A crash whose message is not quoted.
    Dump,
    /// The words speak of a crash or a hang, which may be the kernel's, or of an error that is there or missing.
    Words,
    Nothing,
}

impl Symptom {
    fn new(condition: Condition, basis: Basis, matching: Option<String>) -> Self {
        let matching = matching.filter(|it| !it.is_empty());
        Self { condition, matching, message: String::new(), basis, place: Place::default(), signal: None }
    }

    fn of_message(condition: Condition, message: String) -> Self {
        Self { message: message.clone(), ..Self::new(condition, Basis::Message, Some(matching(&message))) }
    }

    /// How many words at the end of the quoted message this one does not have in their place.
    pub fn distance(&self, message: &str) -> usize {
        let (quoted, seen) = (self.message.split_whitespace(), message.split_whitespace());
        quoted.clone().count() - quoted.zip(seen).take_while(|(one, other)| one == other).count()
    }

    /// Whether a run that does not show it is an answer.
    pub fn is_certain(&self) -> bool {
        !matches!(self.basis, Basis::Words | Basis::Nothing)
    }

    /// Whether almost any reading that compiles would have it.
    pub fn is_an_absence(&self) -> bool {
        matches!(self.condition, Condition::Success | Condition::NoMatch)
    }

    /// Whether a compiler with assertions may show what others do not.
    pub fn may_need_assertions(&self, words: &str) -> bool {
        self.basis == Basis::Assertion
            || (self.condition == Condition::Crash && self.matching.is_none() && ASSERTS.is_match(words))
    }

    pub fn describe(&self) -> String {
        let what = match self.condition {
            Condition::Crash if self.basis == Basis::Segfault => "a segmentation fault",
            Condition::Crash => "a crash",
            Condition::Error => "an error",
            Condition::Timeout => "a hang",
            Condition::Success => "success",
            Condition::Match | Condition::Past(_) | Condition::WrongResult | Condition::PtxasError => "output",
            Condition::NoMatch => return format!("output without `{}`", self.matching.as_deref().unwrap_or_default()),
        };
        self.matching.iter().fold(what.into(), |what, pattern| format!("{what} with `{pattern}`"))
    }
}

/// Any of them is the bug. There is at least one, and all have the same condition.
pub fn all(report: &Report, question: &Question) -> Vec<Symptom> {
    let mut found = quoted(report);
    let condition = question.bad_if.or(report.condition).unwrap_or(found[0].condition);
    found.retain(|symptom| {
        symptom.condition == condition && (symptom.is_certain() || question.bad_if.or(report.condition).is_none())
    });
    if found.is_empty() || question.matching.is_some() {
        let basis = if question.bad_if.or(question.matching.as_ref().map(|_| condition)).is_some() {
            Basis::User
        } else {
            Basis::Dump
        };
        return vec![Symptom::new(condition, basis, question.matching.clone())];
    }
    found
}

fn quoted(report: &Report) -> Vec<Symptom> {
    let spans = SPAN.captures_iter(&report.prose).map(quotation);
    let mut in_words = Vec::from_iter(
        spans.chain(
            report
                .prose
                .lines()
                .filter(|line| ASSERTION.is_match(line) || FATAL.is_match(line) && !line.contains('`'))
                .map(Into::into),
        ),
    );
    let remarks = report.inputs.iter().filter(|input| input.content.len() < 20_000).flat_map(|input| {
        Vec::from_iter(
            input
                .text()
                .lines()
                .filter_map(|line| Some(format!("error: {}", line.split_once("//")?.1.split_once(" error: ")?.1))),
        )
    });
    in_words.extend(remarks);
    let place = Place::of(&report.outputs.concat());
    let [in_blocks, in_words] =
        [&report.outputs, &in_words].map(|texts| Vec::from_iter(texts.iter().filter_map(|text| of(text))));
    let mut found = [in_blocks, in_words].concat();
    found.retain(|symptom| symptom.condition != Condition::Error || !WANTS_AN_ERROR.is_match(&report.prose));
    // A crash matters more than the errors before it, and a message says more than a dump.
    let rank = |it: &Symptom| (it.condition != Condition::Crash, it.matching.is_none(), it.basis == Basis::Dump);
    let best = found.iter().map(rank).min();
    found.retain(|symptom| Some(rank(symptom)) == best);
    found.iter_mut().filter(|symptom| symptom.place.is_unknown()).for_each(|symptom| symptom.place = place.clone());
    let is_about_a_warning = report.title.as_ref().is_some_and(|title| regex(r"(?i)warn|\B-W\w").is_match(title));
    let warning = report.outputs.iter().find_map(|text| WARNING.captures(text)).filter(|_| is_about_a_warning);
    let is_offloaded = regex(r"(?i)cuda|hip").is_match(&report.words());
    let titled = report.title.as_ref().and_then(|title| TITLED_ERROR.captures(title));
    let otherwise = match warning {
        Some(warning) => {
            Symptom::new(Condition::Match, Basis::Message, Some(format!("warning: {}", matching(&warning[1]))))
        }
        None if report.title.iter().any(|title| WANTS_AN_ERROR.is_match(title)) => {
            Symptom::new(Condition::Success, Basis::Words, None)
        }
        None if HANGS.is_match(&report.prose) => Symptom::new(Condition::Timeout, Basis::Words, None),
        None if COMPILER_CRASHES.is_match(&report.prose) && !ASSERTS.is_match(&report.prose) => {
            Symptom::new(Condition::Crash, Basis::Dump, None)
        }
        None if AT_RUN_TIME.is_match(&report.prose) => Symptom::new(Condition::Crash, Basis::Nothing, None),
        None if CRASHES.is_match(&report.prose) || (titled.is_none() && FAILS.is_match(&report.prose)) => {
            Symptom::new(Condition::Crash, Basis::Words, None)
        }
        None if REJECTS.is_match(&report.prose) && report.inputs.iter().all(|input| !input.is_ir()) && is_offloaded => {
            Symptom::new(Condition::Error, Basis::Words, None)
        }
        None => match titled {
            Some(start) => Symptom::new(Condition::Error, Basis::Words, Some(format!("(?i){}", &start[1]))),
            None => Symptom::new(Condition::Crash, Basis::Nothing, None),
        },
    };
    if found.is_empty() { vec![otherwise] } else { found }
}

fn quotation(found: regex::Captures) -> String {
    first_group(&found).map_or("", |group| group.as_str()).trim().to_owned()
}

/// That of one piece of output.
pub fn of(said: &str) -> Option<Symptom> {
    let said = &failure::without_echoes(said);
    let crash =
        |basis, pattern| Some(Symptom { place: Place::of(said), ..Symptom::new(Condition::Crash, basis, pattern) });
    if let Some(condition) = ASSERTION.captures(said).map(quotation) {
        // Its message outlives the expression, and compilers differ in how they join its pieces.
        let words = regex(r#"(?:&& *|^!)"([^"]{8,})""#).captures(&condition).map_or(condition.clone(), quotation);
        return crash(Basis::Assertion, Some(format!("Assertion .*{}", regex::escape(&words))));
    }
    if let Some(message) = UNREACHABLE.captures(said).map(quotation) {
        let message = message.rsplit(": ").next().filter(|it| !it.is_empty() && !it.contains(['$', '/']));
        return crash(
            Basis::Assertion,
            Some(message.map_or(String::new(), |it| format!("{}.*\\n", matching(it))) + "UNREACHABLE"),
        );
    }
    if let Some(message) = BAD_MACHINE_CODE
        .captures(said)
        .map(|found| format!("Bad machine code: {}", &found[1]))
        .or(FATAL.captures(said).map(quotation))
    {
        let symptom = Symptom::of_message(Condition::Crash, failure::stable(&message));
        return Some(Symptom { place: Place::of(said), ..symptom });
    }
    let failure = Failure::of(
        Tool::Clang,
        Exit::Code(1),
        &said.lines().flat_map(|line| [line.trim_start(), "\n"]).collect::<String>(),
    )?;
    match failure.ending {
        _ if SEGFAULT.is_match(said) => crash(Basis::Segfault, None),
        Some(Ending::Error) if !said.contains("core dumped") => {
            Some(Symptom::of_message(Condition::Error, failure.message))
        }
        Some(_) => crash(Basis::Dump, None),
        None => crash(Basis::Dump, None).filter(|it| !it.place.is_unknown() || said.contains("core dumped")),
    }
}

/// A pattern for a signature's message that holds from release to release.
pub fn matching(message: &str) -> String {
    patterns! {
        NODE = r"^(Cannot select): .*?(?:= |intrinsic %)([\w.:]+)|^(unable to \w+ instruction|cannot select): .*?\b(?:G_INTRINSIC\w* (intrinsic\(@[\w.]+\))|(G_\w+))";
        // The rest of a long message is what gets reworded, and a signature has `_` for what varies.
        REST = r" \[-W|\(in function|\b_\b| in '[^']*'$";
        // The input gets another name, and a byte that was not UTF-8 is lost.
        VARIES = r"\.\w+:\d|\.(c|cc|cpp|cu|hip|ll)\b|<source>|\x{fffd}";
        // A back end starts with the function, whose type is printed differently from release to release.
        FUNCTION = r"^(?:\S+: )?in function .*?\): |^(?:<unknown>[:0]*|\S+:\d+(?::\d+)?): ";
        UNDEFINED = r"^undefined (?:hidden |protected )?symbol: ([\w:]+)";
    }
    if let Some(node) = NODE.captures(message) {
        return Vec::from_iter(node.iter().skip(1).flatten().map(|part| regex::escape(part.as_str()))).join(".*");
    }
    if let Some(found) = UNDEFINED.captures(message) {
        return format!("undefined .*symbol: {}", &found[1]);
    }
    let message = FUNCTION.replace(message, "");
    let start = REST.split(&message).next().unwrap_or_default();
    let words = Vec::from_iter(start.split(' ').take(10).take_while(|word| !VARIES.is_match(word)));
    regex::escape(words.join(" ").trim_end_matches(['.', ',', ' ']))
}

#[test]
fn an_intrinsic_is_known_by_its_name_since_its_opcode_has_been_renamed() {
    let said =
        |opcode: &str, name: &str| format!("unable to legalize instruction: _ = {opcode} intrinsic(@llvm.{name}), _");
    let pattern = regex(&matching(&said("G_INTRINSIC", "amdgcn.ballot")));
    assert!(pattern.is_match(&said("G_INTRINSIC_CONVERGENT", "amdgcn.ballot")));
    assert!(!pattern.is_match(&said("G_INTRINSIC", "amdgcn.rcp")));
}

#[test]
fn each_wording_of_a_crash_gives_a_pattern_that_fits_this_machines() {
    let here = "llc: A.cpp:1: void f(): Assertion `N && \"no node is left\"' failed.\nbad kind\nUNREACHABLE executed at B.cpp:2!";
    for said in [
        "llc: /x/A.cpp:9: void f(int): Assertion `Node != nullptr && \"no node is left\"' failed.",
        "Assertion failed: (N && \"no node is left\"), function f, file A.cpp, line 9.",
        "Assertion failed: N && \"no node is left\", file C:\\x\\A.cpp, line 9",
        "bad kind\nUNREACHABLE executed at /x/B.cpp:7!",
    ] {
        let symptom = of(said).unwrap();
        let pattern = regex(&symptom.matching.unwrap());
        assert!(symptom.basis == Basis::Assertion && pattern.is_match(here), "{said}");
        assert!(!pattern.is_match("Assertion `N' failed.\nother\nUNREACHABLE executed"), "{said}");
    }
}
