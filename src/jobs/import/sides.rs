//! Makes the steps that compile one side of a source for one GPU, and need no SDK on the machine.

use super::read::command::Command;
use super::rules::RULES;
use crate::base::{distinct, first_group, patterns};
use crate::case::{Target, Tool, oldest_ptx};

pub const NO_HEADERS: [&str; 2] = ["-nogpuinc", "-nocudainc"];
const NO_LIBRARIES: [&str; 3] = ["-nogpulib", "-nocudalib", "--no-offloadlib"];
pub const HOST_ONLY: [&str; 2] = ["--cuda-host-only", "--offload-host-only"];
pub const DEVICE_ONLY: [&str; 2] = ["--cuda-device-only", "--offload-device-only"];
const STOPS_EARLY: [&str; 3] = ["-fsyntax-only", "-E", "-emit-llvm"];
const CUDA_SDK: [&str; 3] = ["--cuda-path=${sdk-cuda}", "-isystem${sdk-cccl}/include", "-Wno-unknown-cuda-version"];
const HIP_SDK: [&str; 5] = [
    "--rocm-path=${sdk-hip}",
    "--hip-version=5.2.21153",
    "-isystem${sdk-hip}/include",
    "-D__HIP_PLATFORM_AMD__",
    NO_LIBRARIES[0],
];

patterns! {
    GPUS = r"^(?:--offload-arch|--cuda-gpu-arch|--?march|--?mcpu)=((?:gfx|sm_|native).*)|^((?:gfx|sm_)\d.*)";
    /// What only the host's link takes.
    FOR_THE_LINK = r"^(-l\w.*|-pthread|-shared|-static|-rdynamic|--hip-link|--offload-link|-v|--verbose|-c)$";
    /// With these the driver leaves code generation to the link.
    DEFERS = r"^-f(gpu-rdc|(offload-)?lto)";
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    Cuda,
    Hip,
    OpenMp,
}

/// How far to compile, and which side.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Device,
    Host,
    Both,
    /// The device's code, through lld.
    Linked,
    Ptxas,
    Nvlink,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Headers {
    None,
    /// Only the attributes, for a source that declares some of the runtime itself.
    Keywords,
    Prelude,
    Sdk,
}

#[derive(Clone, PartialEq)]
pub struct Step {
    pub tool: Tool,
    pub flags: Vec<String>,
    /// An earlier step's file. Without one it reads the report's input.
    pub reads: Option<String>,
    pub writes: Option<String>,
}

impl Step {
    pub fn of(command: &Command) -> Self {
        Self { tool: command.tool, flags: command.flags.clone(), reads: None, writes: None }
    }

    pub fn has(&self, flags: &[&str]) -> bool {
        self.flags.iter().any(|flag| flags.contains(&flag.as_str()))
    }

    fn with(mut self, flags: &[&str]) -> Self {
        self.flags.extend(flags.iter().map(|&flag| flag.into()));
        self
    }

    /// With the first of the spellings, unless it has one.
    fn ensuring(self, spellings: &[&str]) -> Self {
        if self.has(spellings) { self } else { self.with(&spellings[..1]) }
    }

    fn without(mut self, is_unwanted: impl Fn(&str) -> bool) -> Self {
        self.flags.retain(|flag| !is_unwanted(flag));
        self
    }
}

impl Language {
    pub fn of(command: &Command, extension: &str) -> Option<Self> {
        let is = |name: &str| command.has(&[name, &format!("-x{name}")]);
        let offloads = |flag: &String| flag.starts_with("-fopenmp-targets") || flag.starts_with("--offload-arch");
        let is_openmp =
            command.flags.iter().any(|flag| flag.starts_with("-fopenmp")) && command.flags.iter().any(offloads);
        let language = match extension {
            _ if is("hip") => Some(Self::Hip),
            _ if is("cuda") || is("cu") => Some(Self::Cuda),
            "hip" | "hipi" => Some(Self::Hip),
            "cu" | "cui" => Some(Self::Cuda),
            _ => is_openmp.then_some(Self::OpenMp),
        };
        language.filter(|_| command.tool == Tool::Clang)
    }

    pub fn has_an_sdk(self) -> bool {
        self != Self::OpenMp
    }
}

/// Whether the command needs no SDK, and compiles one side as far as assembly or less.
pub fn stands_alone(command: &Command, language: Option<Language>) -> bool {
    let is_one_side = command.has(&NO_HEADERS) && (command.has(&DEVICE_ONLY) || command.has(&HOST_ONLY));
    let is_deferred = language == Some(Language::OpenMp) || command.flags.iter().any(|flag| DEFERS.is_match(flag));
    command.has(&["-S", "-fsyntax-only"]) && (language.is_none() || is_one_side) && !is_deferred
}

/// Those that the flags name.
pub fn gpus_in(flags: &[String]) -> Vec<String> {
    let lists = flags.iter().filter_map(|flag| first_group(&GPUS.captures(flag)?));
    distinct(lists.flat_map(|list| list.as_str().split(',')).map(String::from))
}

/// Makes each flag that names GPUs name this one.
pub fn aim(flags: &mut Vec<String>, gpu: &str) {
    for flag in flags.iter_mut() {
        if let Some(list) = GPUS.captures(flag).and_then(|found| first_group(&found)) {
            *flag = format!("{}{gpu}", &flag[..list.start()]);
        }
    }
    flags.dedup_by(|one, other| one == other && GPUS.is_match(one));
}

/// One way to run a command.
pub struct Way<'a> {
    pub step: &'a Step,
    pub language: Option<Language>,
    pub target: Target,
    pub side: Side,
    pub headers: Headers,
    /// The GPU that the report gives ptxas, and whether it has it leave calls unresolved.
    pub ptxas: (Option<&'a str>, bool),
    /// Whether the bug is what IR's verifier says, which a release of Clang runs only if it is asked to.
    pub verifies: bool,
    /// Whether both sides together include the device's link.
    pub makes_an_object: bool,
}

impl Way<'_> {
    /// `None` if the command cannot be run that way.
    pub fn steps(&self) -> Option<Vec<Step>> {
        let is_typed = |spellings: &[&str]| self.step.has(spellings);
        let goes_on = matches!(self.side, Side::Linked | Side::Ptxas | Side::Nvlink);
        let has_host = self.language.is_some() && !is_typed(&DEVICE_ONLY) && !is_typed(&["-cc1"]);
        let is_possible = match self.side {
            Side::Host | Side::Both if !has_host => false,
            Side::Host => true,
            Side::Linked if self.target != Target::Amdgcn => false,
            Side::Ptxas | Side::Nvlink if self.target != Target::Nvptx64 => false,
            _ => !is_typed(&HOST_ONLY) && !(goes_on && (is_typed(&STOPS_EARLY) || self.step.tool == Tool::Opt)),
        };
        is_possible.then(|| match self.side {
            Side::Host => vec![self.host()],
            Side::Both if self.makes_an_object && !is_typed(&STOPS_EARLY) => {
                [self.linked(), vec![self.host()]].concat()
            }
            Side::Both => [self.device(), vec![self.host()]].concat(),
            Side::Device => self.device(),
            Side::Linked => self.linked(),
            Side::Ptxas | Side::Nvlink => self.assembled(),
        })
    }

    fn gpu(&self) -> Option<String> {
        gpus_in(&self.step.flags).into_iter().next()
    }

    /// As far as assembly.
    fn freed(&self) -> Step {
        let step = self.step.clone();
        if step.tool != Tool::Clang || step.has(&["-cc1"]) {
            return step;
        }
        let step = step.without(|flag| FOR_THE_LINK.is_match(flag)).ensuring(&["-S", "-fsyntax-only", "-E"]);
        let step = if self.verifies { step.ensuring(&["-fverify-intermediate-code"]) } else { step };
        match (self.language, self.headers) {
            (Some(Language::Cuda), Headers::Sdk) => {
                step.without(|flag| NO_HEADERS.contains(&flag) || NO_LIBRARIES.contains(&flag)).with(&CUDA_SDK)
            }
            (Some(Language::Hip), Headers::Sdk) => step.without(|flag| NO_HEADERS.contains(&flag)).with(&HIP_SDK),
            (Some(_), _) => step.ensuring(&NO_HEADERS).ensuring(&NO_LIBRARIES),
            (None, _) if self.target == Target::Amdgcn => step.ensuring(&NO_LIBRARIES),
            (None, _) => step,
        }
    }

    fn host(&self) -> Step {
        self.freed().ensuring(&HOST_ONLY)
    }

    fn ptx(&self) -> Option<String> {
        let is_settled = self.headers == Headers::Sdk || self.step.flags.iter().any(|flag| flag.contains("+ptx"));
        (self.target == Target::Nvptx64 && !is_settled).then(|| oldest_ptx(self.gpu().as_deref()))
    }

    fn device(&self) -> Vec<Step> {
        let step = self.freed();
        if step.tool != Tool::Clang || step.has(&["-cc1"]) {
            return vec![step];
        }
        let step = if self.language.is_some() { step.ensuring(&DEVICE_ONLY) } else { step };
        let step = match (self.ptx(), self.language) {
            // There the host's side is compiled too, and does not know the feature.
            (Some(ptx), Some(Language::OpenMp)) => step.with(&[&format!("--cuda-feature={ptx}")]),
            (Some(ptx), _) => step.with(&["-Xclang", "-target-feature", "-Xclang", &ptx]),
            (None, _) => step,
        };
        let is_deferred = self.language == Some(Language::OpenMp)
            || step
                .flags
                .iter()
                .any(|flag| DEFERS.is_match(flag) && (self.target == Target::Amdgcn || flag.contains("lto")));
        if step.has(&STOPS_EARLY) || !is_deferred {
            return vec![step];
        }
        let level = step
            .flags
            .iter()
            .rfind(|flag| flag.starts_with("-O"))
            .map_or("-O0", |level| if matches!(&**level, "-O0" | "-O1" | "-O3") { level } else { "-O2" });
        let flags = [
            Some(level.into()),
            self.gpu().map(|gpu| format!("-mcpu={gpu}")),
            self.ptx().map(|ptx| format!("-mattr={ptx}")),
        ];
        then(vec![step.with(&["-emit-llvm"])], "device.ll", Tool::Llc, flags.into_iter().flatten().collect())
    }

    fn linked(&self) -> Vec<Step> {
        let mut steps = self.device();
        let last = steps.pop().expect("there is a step").without(|flag| flag == "-S" || flag.contains("filetype="));
        let object: &[&str] = match last.tool {
            Tool::Clang if last.has(&["-cc1"]) => &["-emit-obj"],
            Tool::Clang if self.language == Some(Language::Hip) => {
                return vec![last.with(&["-c", "--no-gpu-bundle-output"])];
            }
            Tool::Clang => &["-c"],
            _ => &["-filetype=obj"],
        };
        steps.push(last.without(|flag| object.contains(&flag)).with(object));
        then(steps, "device.o", Tool::Lld, vec!["-shared".into(), "--no-undefined".into()])
    }

    fn assembled(&self) -> Vec<Step> {
        let (gpu, is_relocatable) = self.ptxas;
        // PTX suits any later GPU, and this ptxas has dropped the oldest.
        let is_known = |gpu: &String| gpu.len() > "sm_99".len() || gpu.as_str() >= "sm_50";
        let gpu = self
            .gpu()
            .or(gpu.map(Into::into))
            .filter(is_known)
            .unwrap_or_else(|| RULES.target[&self.target].usual[1].clone());
        let is_relocatable = is_relocatable
            || self.side == Side::Nvlink
            || self.step.has(&["-fgpu-rdc"])
            || self.language == Some(Language::OpenMp);
        let arch = format!("-arch={gpu}");
        let steps = then(
            self.device(),
            "device.ptx",
            Tool::Ptxas,
            [arch.clone()].into_iter().chain(is_relocatable.then(|| "-c".into())).collect(),
        );
        if self.side == Side::Nvlink { then(steps, "device.cubin", Tool::Nvlink, vec![arch]) } else { steps }
    }
}

/// The steps and one more, which reads the last one's output.
fn then(mut steps: Vec<Step>, file: &str, tool: Tool, flags: Vec<String>) -> Vec<Step> {
    steps.last_mut().into_iter().for_each(|last| last.writes = Some(file.into()));
    steps.push(Step { tool, flags, reads: Some(file.into()), writes: None });
    steps
}
