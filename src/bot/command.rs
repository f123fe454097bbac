//! What a comment may ask for, and the request that does it. Nothing else of a comment reaches a job.

use std::path::Path;

use clap::{Parser, ValueEnum};

use super::comment::{Comment, PREFIX};
use super::{is_hash, is_name};
use crate::base::{Release, Result, bad_input, files};
use crate::case::loose::extension_of;
use crate::case::{Question, flags};
use crate::jobs::import::read::thread::Thread;
use crate::jobs::patch::{self, Trial, Verify};
use crate::jobs::{Request, Toolchains, bisect, check, diff, generate, import};
use crate::lab::Sources;

pub const USAGE: &str = "\
/warpwatch check [RECIPE[/CASE]]... [-t RELEASE]... [--target TARGET]
/warpwatch bisect RECIPE[/CASE] [--good REV] [--bad REV] [--target TARGET]
/warpwatch patch RECIPE[/CASE] [--good REV] [--bad REV]    make a revert or a backport
/warpwatch patch PATCH                                     verify a patch
/warpwatch diff [--target TARGET]                          what this pull request does to real kernels
/warpwatch triage [--sdk] [--no-build]                     reproduce, bisect and reduce this issue
/warpwatch help

In place of a recipe, add a fenced block marked cuda, hip, c, cpp, opencl, llvm or mir, and:
    --bad-if COND [--matching REGEX] [--tool TOOL] [--timeout SECS] -- FLAGS
On a pull request, --head HASH names the commit that you have read.";

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Verb {
    Check,
    Bisect,
    Patch,
    Triage,
    Diff,
    Help,
}

#[derive(Parser)]
#[command(name = PREFIX, no_binary_name = true, disable_help_flag = true)]
pub struct Order {
    pub verb: Verb,
    subjects: Vec<String>,
    #[arg(short = 't', long = "toolchain")]
    releases: Vec<String>,
    #[arg(long)]
    good: Option<String>,
    #[arg(long)]
    bad: Option<String>,
    #[arg(long)]
    pub head: Option<String>,
    #[arg(long)]
    sdk: bool,
    #[arg(long)]
    no_build: bool,
    #[arg(long)]
    block: Option<usize>,
    #[arg(long)]
    command: Option<usize>,
    #[command(flatten)]
    question: Question,
    /// The file's extension and its text.
    #[arg(skip)]
    reproducer: Option<(String, String)>,
}

/// The commits that a command is about, unless it names others.
pub struct Scope {
    pub repo: String,
    pub base: Option<String>,
    pub head: String,
}

impl Order {
    pub fn parse(Comment { commands, blocks }: Comment) -> Result<Self> {
        let [command] = &commands[..] else { bad_input!("a comment gives one command, and this has several") };
        let Some(words) = shlex::split(command) else { bad_input!("a quotation mark is not closed") };
        let mut order = Self::try_parse_from(words)?;
        let file = |(language, text): (String, String)| Some((extension_of(&language)?, text));
        let mut sources = Vec::from_iter(blocks.into_iter().filter_map(file));
        match (&order.question.bad_if, sources.len()) {
            _ if order.verb == Verb::Triage => {}
            (Some(_), 1) => order.reproducer = sources.pop(),
            (Some(_), _) => bad_input!("--bad-if needs exactly one fenced block that is marked with a source language"),
            (None, 1..) if order.subjects.is_empty() && order.verb != Verb::Help => {
                bad_input!("say what the bug of that block looks like, with --bad-if")
            }
            (None, _) => {}
        }
        order.check().map(|()| order)
    }

    fn check(&self) -> Result<()> {
        let is_subject = |name: &&String| name.split('/').count() <= 2 && name.split('/').all(is_name);
        if let Some(subject) = self.subjects.iter().find(|name| !is_subject(name) || self.reproducer.is_some()) {
            bad_input!("`{subject}` cannot be named here; name a recipe, or give a block and --bad-if");
        }
        let is_release = |text: &&String| text.splitn(2, "..").all(|end| Release::parse(end).is_some());
        if let Some(name) = self.releases.iter().find(|name| !is_release(name)) {
            bad_input!("-t takes a release or a range of them here, and not `{name}`");
        }
        if self.head.as_ref().is_some_and(|head| !is_hash(head)) {
            bad_input!("--head takes all 40 digits of a commit's hash");
        }
        if self.verb == Verb::Check && (self.good.is_some() || self.bad.is_some()) {
            bad_input!("--good and --bad belong to bisect and patch");
        }
        let rest = Question { targets: Vec::new(), ..self.question.clone() };
        if self.verb == Verb::Diff
            && !(self.subjects.is_empty() && self.releases.is_empty() && rest == Question::default())
        {
            bad_input!("diff compiles its own corpus, so it takes only --target, --good, --bad and --head");
        }
        let is_for_triage = self.sdk || self.no_build || self.block.or(self.command).is_some();
        let names_more =
            !self.subjects.is_empty() || self.good.is_some() || self.bad.is_some() || self.releases.len() > 1;
        if self.verb == Verb::Triage && names_more {
            bad_input!("triage takes its input from the issue, and at most one release");
        } else if self.verb != Verb::Triage && is_for_triage {
            bad_input!("--sdk, --no-build, --block and --command belong to triage");
        }
        if let Some(flag) = flags::sift(&self.question.flags).1.first() {
            bad_input!("`{flag}` is not among the flags that a comment may give; put the case in a recipe");
        }
        Ok(())
    }

    /// The recipe goes into the folder.
    pub fn triage(self, thread: Thread, folder: &Path) -> Request {
        let Self { mut releases, block, command, sdk, no_build, question, .. } = self;
        let options = import::Options {
            toolchain: releases.pop(),
            block,
            command,
            sdk,
            no_build,
            is_for_a_comment: true,
            question,
        };
        Request::Triage(Box::new(import::Request {
            out: folder.into(),
            thread: Some(thread),
            options,
            ..Default::default()
        }))
    }

    /// Whether it reads any commit.
    pub fn needs_scope(&self) -> bool {
        let ends = Vec::from_iter(self.good.iter().chain(&self.bad));
        self.releases.is_empty() && (ends.is_empty() || ends.iter().any(|end| Release::parse(end).is_none()))
    }

    /// Writes any reproducer into the folder.
    pub fn request(self, scope: Option<Scope>, folder: &Path, is_patch: impl Fn(&str) -> bool) -> Result<Request> {
        let Self { verb, mut subjects, releases, good, bad, question, reproducer, .. } = self;
        let verifies =
            verb == Verb::Patch && matches!(&subjects[..], [name] if is_patch(name)) && good.is_none() && bad.is_none();
        if let Some((extension, text)) = reproducer {
            let file = folder.join(format!("input.{extension}"));
            files::write_atomically(&file, text.as_bytes())?;
            subjects.push(file.display().to_string());
        }
        let revision = |name: String| format!("git:{}", name.trim_start_matches("git:"));
        let sources = Sources { repo: scope.as_ref().map(|scope| scope.repo.clone()), ..Sources::default() };
        if verb == Verb::Diff {
            let (good, bad) = match scope {
                Some(Scope { base, head, .. }) => (good.or(base).map(revision), Some(revision(bad.unwrap_or(head)))),
                None => (good, bad),
            };
            if good.is_none() || bad.is_none() {
                bad_input!("diff goes on a pull request, or else needs --good and --bad");
            }
            let target = question.targets.first().map(|choice| choice.target);
            return Ok(Request::Diff(diff::Request { good, bad, target, sources, ..Default::default() }));
        } else if verb == Verb::Check || verifies {
            let commits = |Scope { base, head, .. }| base.filter(|_| !verifies).into_iter().chain([head]).map(revision);
            let toolchains = Toolchains { names: scope.map_or(releases, |scope| commits(scope).collect()) };
            if verb == Verb::Check {
                let check = check::Request { subjects, toolchains, sources, question, ..Default::default() };
                return Ok(Request::Check(check));
            } else if question != Question::default() {
                bad_input!("a patch is verified on its own recipe, so it takes only -t and --head");
            }
            let trial = Trial { toolchains, sources, ..Trial::default() };
            let verify = Verify { patches: subjects, trial, ..Verify::default() };
            return Ok(Request::Patch(patch::Request::Verify(Box::new(verify))));
        }
        let (Ok([subject]), [] | [_]) = (<[String; 1]>::try_from(subjects), &releases[..]) else {
            bad_input!("a search is over one range, and one recipe, case or block is required");
        };
        let (good, bad) = match scope {
            Some(Scope { base, head, .. }) => (good.or(base).map(revision), Some(revision(bad.unwrap_or(head)))),
            None if !releases.is_empty() && (good.is_some() || bad.is_some()) => {
                bad_input!("give -t or the ends, and not both")
            }
            None => (good, bad),
        };
        let range = releases.into_iter().next();
        let bisect = bisect::Request { subject, good, bad, range, sources, question, ..Default::default() };
        if verb != Verb::Patch {
            return Ok(Request::Bisect(bisect));
        }
        let generate = generate::Request { to: None, out: generate::OUT.into(), first: false, bisect };
        Ok(Request::Patch(patch::Request::Generate(Box::new(generate))))
    }
}

#[test]
fn a_comment_loads_no_plugin_runs_no_program_and_names_no_file() {
    let accepts = |line: &str| {
        Order::parse(Comment { commands: vec![line.into()], blocks: vec![("cuda".into(), String::new())] }).is_ok()
    };
    let with_flags = |flags: &str| accepts(&format!("check --bad-if crash -- {flags}"));
    for flags in [
        "-x cuda --cuda-device-only -nogpuinc --offload-arch=sm_70 -O2 -S -emit-llvm -std=c++20 -DN=1 -Wno-unused",
        "-mtriple=amdgcn-amd-amdhsa -mcpu=gfx90a:xnack+ -mattr=+a,-b -global-isel -passes='function(sroa),default<O2>'",
        "-mtriple=amdgpu9.0a-amd-amdhsa -triple amdgpu12.50",
        "-cc1 -triple nvptx64 -fcuda-is-device -mllvm -global-isel",
    ] {
        assert!(with_flags(flags), "{flags}");
    }
    for flags in [
        "-fplugin=x.so",
        "-fpass-plugin=x.so",
        "-Xclang -load",
        "-load-pass-plugin=x.so",
        "-mllvm -load=x.so",
        "-B.",
        "-fuse-ld=sh",
        "-Wl,-x",
        "-Wp,-MD",
        "--offload-arch=native",
        "--offload-arch=sm_70,native",
        "-passes=sroa,view-cfg",
        "--config=x",
        "@file",
        "-x @file",
        "other.c",
        "-include x",
        "-I.",
        "-passes='memprof-use<profile-filename=x>'",
        "'-S\n-B.'",
        "-x",
    ] {
        assert!(!with_flags(flags), "{flags}");
    }
    for line in
        ["check ../x", "check /x", "check -t ./clang", "check --patch x", "bisect a --script x", "check --repo x"]
    {
        assert!(!accepts(line), "{line}");
    }
}
