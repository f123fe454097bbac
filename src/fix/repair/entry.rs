//! An entry of a legalization table, and those that could cure a failure.

use std::collections::BTreeSet;
use std::fmt;

use super::rules::RULES;
use crate::base::{distinct, patterns};
use crate::case::ir::{Scalar, TYPE, Type};

patterns! {
    NODE = r"Cannot select:[^=\n]*= (\w+)|no libcall available for (\w+)";
    IN_A_MESSAGE = r"\b(?:v[0-9]+)?(?:b?f|i)[0-9]+\b";
    IN_IR = TYPE;
    OPERATION = r"(?m)^\s*(?:%\S+ = )?(?:.*call .*@llvm\.([a-z0-9_.]+?)(?:\.(?:v?[0-9]*(?:b?f|i|p)[0-9]+))*\(|([a-z]+) )";
}

const FLOATS: [Scalar; 4] = [Scalar::Half, Scalar::BFloat, Scalar::Float, Scalar::Double];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Entry {
    Expand {
        node: String,
        of: Type,
    },
    Promote {
        node: String,
        of: Type,
        to: Type,
    },
    /// A store that truncates is expanded.
    Store {
        of: Type,
        to: Type,
    },
}

impl Entry {
    pub fn node(&self) -> Option<&str> {
        match self {
            Self::Expand { node, .. } | Self::Promote { node, .. } => Some(node),
            Self::Store { .. } => None,
        }
    }

    pub fn of(&self) -> Type {
        let (Self::Expand { of, .. } | Self::Promote { of, .. } | Self::Store { of, .. }) = self;
        *of
    }

    /// Whether the two would set one place of a table.
    pub fn displaces(&self, other: &Self) -> bool {
        self == other || (self.node().is_some() && (self.node(), self.of()) == (other.node(), other.of()))
    }
}

/// As the tunable compiler reads it.
impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Expand { node, of } => write!(f, "{node}:{}:Expand", of.short()),
            Self::Promote { node, of, to } => write!(f, "{node}:{}:Promote:{}", of.short(), to.short()),
            Self::Store { of, to } => write!(f, "TruncStore:{}:Expand:{}", of.short(), to.short()),
        }
    }
}

/// As a sweep names them.
pub fn operations_in(ir: &str) -> BTreeSet<String> {
    let found =
        OPERATION.captures_iter(ir).filter_map(|found| Some(crate::base::first_group(&found)?.as_str().to_owned()));
    found
        .filter(|name| !["define", "declare", "target", "attributes", "ret", "br", "call"].contains(&&**name))
        .collect()
}

/// The node that the message names, if it names one, or else those of the operations.
pub fn nodes_for(message: &str, operations: &BTreeSet<String>, known: &[String]) -> Vec<String> {
    let letters = |name: &str| name.replace(['_', '.'], "").to_uppercase();
    let those = |names: Vec<String>| {
        Vec::from_iter(known.iter().filter(|node| names.iter().any(|it| letters(it) == letters(node))).cloned())
    };
    let named = those(Vec::from_iter(
        NODE.captures(message).as_ref().and_then(crate::base::first_group).map(|it| it.as_str().into()),
    ));
    let spellings = |operation: &String| {
        let (plain, strict) =
            operation.strip_prefix("experimental.constrained.").map_or((&**operation, ""), |it| (it, "strict"));
        let plain = plain.trim_start_matches("experimental.").replace("vector.reduce", "vecreduce");
        let listed = RULES.operations.get(&plain).cloned().unwrap_or_else(|| vec![plain.clone(), format!("f{plain}")]);
        listed.into_iter().map(move |name| format!("{strict}{name}"))
    };
    distinct(named.into_iter().chain(those(operations.iter().flat_map(spellings).collect())))
}

/// Each is a set of entries for one node: for one type, or for all the floats.
pub fn candidates(message: &str, ir: &str, known: &[String]) -> Vec<Vec<Entry>> {
    let body = ir
        .lines()
        .filter(|line| !line.starts_with([';', '!']) && !line.starts_with("target") && !line.starts_with("attributes"));
    let named = IN_A_MESSAGE
        .find_iter(message)
        .chain(body.flat_map(|line| IN_IR.find_iter(line)))
        .filter_map(|it| Type::parse(it.as_str()));
    let types = BTreeSet::from_iter(named.flat_map(|of| [of, of.element()]));
    let (operations, mut all) = (operations_in(ir), Vec::new());
    for node in nodes_for(message, &operations, known) {
        let is_a_move = RULES.moves.contains(&node);
        let expand = |of| Entry::Expand { node: node.clone(), of };
        let promote = |of, to| Entry::Promote { node: node.clone(), of, to };
        for &of in &types {
            let same_size = Type { scalar: Scalar::Integer(of.bits()), lanes: None };
            all.extend((!is_a_move).then(|| vec![expand(of)]));
            let targets = if is_a_move { Vec::from_iter(Some(same_size).filter(|it| *it != of)) } else { wider(of) };
            all.extend(targets.into_iter().map(|to| vec![promote(of, to)]));
        }
        if !is_a_move && types.iter().any(|of| of.scalar.fraction_bits().is_some()) {
            let floats = FLOATS.map(|scalar| Type { scalar, lanes: None });
            all.push(floats.map(expand).into());
            all.push(floats[..2].iter().map(|&of| promote(of, floats[2])).collect());
        }
    }
    let integers = types.iter().filter(|of| matches!(of.scalar, Scalar::Integer(_)) && operations.contains("store"));
    for (&of, &to) in integers.clone().flat_map(|of| integers.clone().map(move |to| (of, to))) {
        all.extend((of.lanes == to.lanes && to.bits() < of.bits()).then(|| vec![Entry::Store { of, to }]));
    }
    all
}

fn wider(of: Type) -> Vec<Type> {
    let scalars: &[Scalar] = match of.scalar {
        Scalar::Half | Scalar::BFloat => &[Scalar::Float],
        Scalar::Integer(..32) => &[Scalar::Integer(32)],
        Scalar::Integer(32) => &[Scalar::Integer(64)],
        _ => &[],
    };
    scalars.iter().map(|&scalar| of.of(scalar)).collect()
}

#[test]
fn the_candidates_come_from_the_message_and_from_the_operation() {
    let known = ["ATOMIC_STORE", "SDIVREM", "SDIVFIX", "STRICT_FSQRT", "FSQRT"].map(String::from);
    let texts = |message, ir| Vec::from_iter(candidates(message, ir, &known).concat().iter().map(Entry::to_string));
    let fixed =
        texts("Cannot select: _: i16,i16 = sdivrem _, _", "  %r = call i8 @llvm.sdiv.fix.i8(i8 %a, i8 %b, i32 2)");
    assert!(
        ["SDIVREM:i16:Expand", "SDIVFIX:i8:Promote:i32"].iter().all(|entry| fixed.contains(&entry.to_string())),
        "{fixed:?}"
    );
    assert!(
        texts("", "%r = call half @llvm.experimental.constrained.sqrt.f16(half %a)")
            .iter()
            .all(|it| it.starts_with("STRICT_FSQRT"))
    );
    let stores = texts("", "  store atomic <2 x float> %v, ptr %p monotonic, align 8");
    assert_eq!(stores, ["ATOMIC_STORE:f32:Promote:i32", "ATOMIC_STORE:v2f32:Promote:i64"]);
}
