//! What a report's words say of its target, its flags and its compiler.

use super::read::Input;
use super::rules::RULES;
use crate::base::{Release, distinct, patterns, regex};
use crate::case::{Target, Tool, targets_in};

patterns! {
    GPU = r"(?i)\b(gfx\d{2,4}[a-f]?|sm_\d{2,3}[af]?)\b";
    BANNER = r"(?:clang|LLVM) version (\d\d)\.\d+\.\d+(git)?";
    VERSION = r"(?i)(?:\bclang(?:\+\+)?|\bllc|\bopt|\blld|llvm(?:org)?|\brelease)(?:\.so)?[-/@.: ]{1,2}(?:version:? )?v?(\d\d)(?:\.\d+\.\d+(git)|\b)";
    HASH = r"(?i)(?:llvm-project(?:\.git)?(?:/commit|/tree)?[ @/]|\b(?:commit|revision|rev|trunk|main|hash|sha|head|tot)\b\W{1,4}(?:at\W{1,2}|commit\W{1,2})?)([0-9a-f]{7,40})\b";
    GLOBAL_ISEL = r"(?i)\b(global-?isel|gisel)\b|unable to (legalize|map|translate) instruction|= G_[A-Z]";
    STATED = r#"(?m)^\s*target triple = "([^"]*)""#;
}

pub struct Clues {
    pub words: String,
    /// Those that it names, a banner's first.
    pub releases: Vec<u32>,
}

impl Clues {
    pub fn of(words: String) -> Self {
        Self { releases: releases(&words), words }
    }

    /// Those that the input may be for, the likeliest first.
    pub fn targets(&self, input: &Input) -> Vec<Target> {
        let text = input.text();
        if let Some(triple) = stated_triple(&text) {
            return targets_in(&[triple.into()]);
        }
        let score = |target: &Target| {
            let signs = |text| RULES.target[target].signs.find_iter(text).count() + self.gpus(*target).len();
            signs(&self.words) + 5 * signs(&text[..text.floor_char_boundary(100_000)])
        };
        let mut targets =
            Vec::from_iter(RULES.target.keys().map(|&target| (score(&target), target)).filter(|it| it.0 > 0));
        targets.sort_by_key(|(score, _)| std::cmp::Reverse(*score));
        let by_extension = match &*input.extension {
            "cl" | "clcpp" => vec![Target::Amdgcn],
            _ if text.contains("omp target") => RULES.target.keys().copied().collect(),
            extension => targets_in(&[format!(".{extension}")]),
        };
        if targets.is_empty() || input.extension == "hip" {
            by_extension
        } else {
            targets.into_iter().map(|it| it.1).collect()
        }
    }

    /// Those that it names.
    pub fn gpus(&self, target: Target) -> Vec<String> {
        let named = GPU.find_iter(&self.words).map(|gpu| gpu.as_str().to_lowercase());
        let products = RULES.target[&target].products.iter().filter(|(name, _)| self.words.contains(*name));
        let named = named.filter(|gpu| targets_in(std::slice::from_ref(gpu)) == [target]);
        distinct(named.chain(products.map(|(_, gpu)| gpu.clone()))).into_iter().take(3).collect()
    }

    /// The optimisation levels that it mentions, and the other flags.
    pub fn flags(&self, tool: Tool) -> (Vec<String>, Vec<String>) {
        let pattern = regex(&format!("^(?:{})$", RULES.mentioned[&tool]));
        let words = self
            .words
            .split(|c: char| c.is_whitespace() || "`'\"".contains(c))
            .map(|word| word.trim_end_matches(['.', ',', ':', ';']));
        let mentioned = words.filter(|word| word.starts_with('-') && pattern.is_match(word));
        let implied = [
            (tool == Tool::Llc && GLOBAL_ISEL.is_match(&self.words)).then_some("-global-isel"),
            (tool == Tool::Llc && self.words.contains("Bad machine code")).then_some("-verify-machineinstrs"),
            (tool == Tool::Clang && self.words.contains("-debug-info-kind=")).then_some("-g"),
        ];
        distinct(mentioned.chain(implied.into_iter().flatten()).map(String::from))
            .into_iter()
            .partition(|flag| flag.starts_with("-O"))
    }

    /// That of the reporter's own build.
    pub fn commit(&self) -> Option<String> {
        let mut hashes = HASH.captures_iter(&self.words).map(|found| found[1].to_lowercase());
        hashes.find(|hash| hash.contains(char::is_numeric) && hash.contains(char::is_alphabetic))
    }

    pub fn front_end_advice(&self) -> Option<&'static str> {
        RULES
            .front_end
            .iter()
            .filter(|it| it.signs.is_match(&self.words))
            .max_by_key(|it| it.signs.find_iter(&self.words).count())
            .map(|it| &*it.advice)
    }
}

/// A development build lies between its number and the one before.
fn releases(words: &str) -> Vec<u32> {
    let found = BANNER.captures_iter(words).chain(VERSION.captures_iter(words));
    let majors = found.flat_map(|found| {
        let major: u32 = found[1].parse().unwrap_or_default();
        [Some(major), found.get(2).and(major.checked_sub(1))]
    });
    distinct(majors.flatten().filter(|major| (Release::OLDEST.major()..=Release::NEWEST.major()).contains(major)))
}

pub fn stated_triple(ir: &str) -> Option<&str> {
    Some(STATED.captures(ir)?.get(1)?.as_str())
}

#[test]
fn a_version_is_read_however_it_is_spelled() {
    let clues = |words: &str| Clues::of(words.into());
    for words in [
        "llc-19 -O0",
        "/usr/lib/llvm-19/bin",
        "Clang 19.1.7",
        "llvmorg-19.1.0",
        "release/19.x",
        "libLLVM.so.19.1",
        "clang++-19",
    ] {
        assert_eq!(clues(words).releases.clone(), [19], "{words}");
    }
    let banner =
        clues("Fine with LLVM 17. clang version 21.0.0git (https://github.com/llvm/llvm-project.git 0a1b2c3d4e)");
    assert_eq!((banner.releases.clone(), banner.commit()), (vec![21, 20, 17], Some("0a1b2c3d4e".into())));
    assert_eq!(
        ["On trunk (`89abcde`)", "in main at 0x55aa00ff11", "main defaced"].map(|it| clues(it).commit().is_some()),
        [true, false, false]
    );
}
