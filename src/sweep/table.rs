//! The functions and the GPUs of a sweep, from `recipes/build/sweep.toml`.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use serde::Deserialize;

use crate::base::{Result, bad_input, format};
use crate::case::ir::{Scalar, Type, items};
use crate::case::{Target, TargetChoice, oldest_ptx};

const NEW_SELECTOR: &str = "-global-isel";

static TABLE: LazyLock<Table> = LazyLock::new(|| format::built_in(include_str!("../../recipes/build/sweep.toml")));
static FUNCTIONS: LazyLock<Vec<Function>> = LazyLock::new(|| TABLE.family.iter().flat_map(Family::functions).collect());

#[derive(Deserialize)]
struct Table {
    gpu: Vec<Gpu>,
    types: BTreeMap<String, String>,
    family: Vec<Family>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Gpu {
    pub target: Target,
    pub arch: String,
    #[serde(default)]
    pub flags: String,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Family {
    names: String,
    types: String,
    except: String,
    to: String,
    narrower: bool,
    wider: bool,
    each: BTreeMap<String, String>,
    plain: bool,
    takes: Vec<String>,
    gives: Option<String>,
    body: String,
}

#[derive(Clone)]
pub struct Function {
    /// IR's name for it.
    pub operation: String,
    /// Such as `f32`, or `f32 to i1`.
    pub types: String,
    /// The words of its family's `each`.
    pub variant: String,
    pub is_kernel: bool,
    takes: Vec<String>,
    gives: String,
    body: String,
}

/// Those of these operations, or all.
pub fn functions(operations: &[String]) -> Result<Vec<&'static Function>> {
    if let Some(unknown) = operations.iter().find(|name| FUNCTIONS.iter().all(|it| it.operation != **name)) {
        let known = BTreeSet::from_iter(FUNCTIONS.iter().map(|function| &*function.operation));
        bad_input!("the sweep has no operation `{unknown}`; it has: {}", Vec::from_iter(known).join(", "));
    }
    Ok(FUNCTIONS.iter().filter(|it| operations.is_empty() || operations.contains(&it.operation)).collect())
}

/// The table's, for these targets or for all. A GPU that it lacks gets the default selector.
pub fn gpus(choices: &[TargetChoice]) -> Vec<Gpu> {
    let of = |TargetChoice { target, arch }: &TargetChoice| {
        let known = TABLE.gpu.iter().filter(|gpu| gpu.target == *target && arch.iter().all(|arch| *arch == gpu.arch));
        match (Vec::from_iter(known.cloned()), arch) {
            (known, Some(arch)) if known.is_empty() => {
                vec![Gpu { target: *target, arch: arch.clone(), flags: String::new() }.at_its_oldest()]
            }
            (known, _) => known,
        }
    };
    let mut gpus = if choices.is_empty() { TABLE.gpu.clone() } else { choices.iter().flat_map(of).collect() };
    gpus.dedup();
    gpus
}

impl Gpu {
    /// With the oldest PTX that it takes.
    pub fn at_its_oldest(&self) -> Self {
        let ptx = (self.target == Target::Nvptx64).then(|| format!("-mattr={}", oldest_ptx(Some(&self.arch))));
        Self { flags: ptx.unwrap_or(self.flags.clone()), ..self.clone() }
    }

    pub fn has_the_new_selector(&self) -> bool {
        self.flags.contains(NEW_SELECTOR)
    }

    pub fn label(&self) -> String {
        format!("{}{}", self.arch, if self.has_the_new_selector() { " GlobalISel" } else { "" })
    }

    /// For `llc`.
    pub fn arguments(&self) -> Vec<String> {
        let triple = if self.target == Target::Nvptx64 { "nvptx64-nvidia-cuda" } else { "amdgcn-amd-amdhsa" };
        format!("-mtriple={triple} -mcpu={} {}", self.arch, self.flags).split_whitespace().map(Into::into).collect()
    }
}

/// A name of the table's stands for its list.
fn types(list: &str) -> Vec<Type> {
    let of = |name: &str| {
        TABLE.types.get(name).map_or_else(|| vec![Type::parse(name).expect("the tests read each")], |list| types(list))
    };
    list.split_whitespace().flat_map(of).collect()
}

impl Family {
    fn functions(&self) -> Vec<Function> {
        let mut choices = vec![Vec::new()];
        for (name, words) in &self.each {
            let longer =
                |start: &Vec<_>| Vec::from_iter(words.split(' ').map(|word| [&start[..], &[(&**name, word)]].concat()));
            choices = choices.iter().flat_map(longer).collect();
        }
        let pairs = |first: Type| {
            let fits = |second: &Type| {
                (!self.narrower || second.bits() < first.bits()) && (!self.wider || second.bits() > first.bits())
            };
            let seconds = types(&self.to).into_iter().map(|it| first.of(it.scalar)).filter(fits).map(Some);
            Vec::from_iter(seconds.chain(self.to.is_empty().then_some(None)).map(|second| (first, second)))
        };
        let pairs = Vec::from_iter(
            types(&self.types).into_iter().filter(|it| !types(&self.except).contains(it)).flat_map(pairs),
        );
        let mut functions = Vec::new();
        for name in self.names.split(' ') {
            for (choice, &pair) in choices.iter().flat_map(|choice| pairs.iter().map(move |pair| (choice, pair))) {
                let function = self.function(name, pair, choice);
                let has_a_kernel = !self.plain && !self.takes.iter().any(|taken| taken.starts_with("ptr"));
                functions.extend(
                    [function.clone()]
                        .into_iter()
                        .chain(has_a_kernel.then_some(Function { is_kernel: true, ..function })),
                );
            }
        }
        functions
    }

    fn function(&self, name: &str, (first, second): (Type, Option<Type>), choice: &[(&str, &str)]) -> Function {
        let [flags, counts] = [1, 32].map(|bits| first.of(Scalar::Integer(bits)));
        let mut words = Vec::from_iter(choice.iter().map(|(name, word)| (format!("{{{name}}}"), word.to_string())));
        for (letter, of) in
            [("T", first), ("E", first.element()), ("U", second.unwrap_or(first)), ("B", flags), ("I", counts)]
        {
            words.extend([
                (format!("{{{letter}}}"), of.to_string()),
                (format!("{{{}}}", letter.to_lowercase()), of.short()),
            ]);
        }
        words.extend([("{name}".into(), name.into()), ("{size}".into(), first.stride().to_string())]);
        words.push(("{bits}".into(), first.bits().to_string()));
        let filled = |text: &str| words.iter().fold(text.to_owned(), |text, (name, word)| text.replace(name, word));
        Function {
            operation: name.into(),
            types: second.iter().fold(first.short(), |types, second| format!("{types} to {}", second.short())),
            variant: filled(&Vec::from_iter(choice.iter().map(|(name, word)| format!("{name} {word}"))).join(", ")),
            is_kernel: false,
            takes: self.takes.iter().map(|taken| filled(taken)).collect(),
            gives: filled(self.gives.as_deref().unwrap_or("{T}")),
            body: filled(&self.body),
        }
    }
}

impl Function {
    /// It is the same from release to release.
    pub fn label(&self) -> String {
        let remarks =
            [&*self.variant, if self.is_kernel { "kernel" } else { "" }].into_iter().filter(|it| !it.is_empty());
        remarks.fold(format!("{} {}", self.operation, self.types), |label, remark| format!("{label}, {remark}"))
    }

    /// That of its cell on a GPU.
    pub fn label_on(&self, gpu: &Gpu) -> String {
        format!("{}, on {}", self.label(), gpu.label())
    }

    fn definition(&self, name: &str, target: Target) -> String {
        let (Self { takes, gives, body, .. }, mut lines) = (self, Vec::new());
        let operands = takes.iter().zip(['a', 'b', 'c']);
        let heading = if self.is_kernel {
            lines.extend(operands.clone().map(|(of, name)| format!("%{name} = load {of}, ptr addrspace(1) %p{name}")));
            lines.extend([body.clone(), format!("store {gives} %r, ptr addrspace(1) %out"), "ret void".into()]);
            let pointers: String = operands.map(|(_, name)| format!(", ptr addrspace(1) %p{name}")).collect();
            let convention = if target == Target::Nvptx64 { "ptx_kernel" } else { "amdgpu_kernel" };
            format!("{convention} void @{name}(ptr addrspace(1) %out{pointers})")
        } else {
            lines.extend([body.clone(), if gives == "void" { "ret void".into() } else { format!("ret {gives} %r") }]);
            format!(
                "{gives} @{name}({})",
                Vec::from_iter(operands.map(|(of, name)| format!("{of} %{name}"))).join(", ")
            )
        };
        let strict = if body.contains("strictfp") { " strictfp" } else { "" };
        format!("define {heading}{strict} {{\n  {}\n}}\n", lines.join("\n").replace('\n', "\n  "))
            .replace(" addrspace(0)", "")
    }

    /// Releases before 19 need one for an intrinsic.
    fn declaration(&self) -> Option<String> {
        let (start, operands) =
            self.body.lines().find_map(|line| line.split_once("call "))?.1.rsplit_once(')')?.0.split_once('(')?;
        let types = Vec::from_iter(items(operands).filter_map(|operand| Some(operand.rsplit_once(' ')?.0)));
        Some(format!("declare {start}({})\n", types.join(", ")).replace(" addrspace(0)", ""))
    }
}

/// Each function comes with its name.
pub fn module<'a>(functions: impl Iterator<Item = (String, &'a Function)>, target: Target) -> String {
    let (mut text, mut declarations) = (String::new(), BTreeSet::new());
    for (name, function) in functions {
        text += &function.definition(&name, target);
        declarations.extend(function.declaration());
    }
    declarations.into_iter().fold(text, |text, declaration| text + &declaration)
}

#[test]
fn the_table_has_45000_cells_and_no_two_functions_share_a_label() {
    let all = functions(&[]).unwrap();
    assert!(all.len() * gpus(&[]).len() >= 45_000, "{}", all.len());
    assert_eq!(
        BTreeSet::from_iter(all.iter().map(|it| (it.label(), &it.body))).len(),
        BTreeSet::from_iter(all.iter().map(|it| it.label())).len()
    );
}
