//! A function of IR that can be tried: what it takes, what it gives, and the inputs to give it.

use std::collections::{BTreeSet, HashMap};

use super::values;
use crate::base::patterns;
use crate::case::ir::{Scalar, TYPE, Type, items};
use crate::run::ptx::Space;

/// Of a buffer into which a function computes addresses.
const ELEMENTS: usize = 32;

patterns! {
    HEADING = &format!(r#"^define (?:.*? )??(void|{TYPE}) @([^ "(]+)\((.*)\)[^()]*(?:\([^()]*\)[^()]*)*\{{$"#);
    PARAMETER = &format!(r"^(?:({TYPE})|ptr(?: addrspace\(([0-9])\))?) (?:.* )?(%[0-9A-Za-z_.]+)$");
    ACCESS = &format!(r"(?:load|store) (?:volatile |atomic )*({TYPE})");
    NAME = r"[%@][0-9A-Za-z_.$]+";
}

/// With these a parameter is not a plain value, or not every value is allowed.
const UNUSUAL: [&str; 5] = ["byval", "byref", "sret", "range(", "nofpclass"];

pub struct Parameter {
    pub of: Type,
    /// For a pointer, its address space and how many values of the type it points to.
    pub buffer: Option<(u32, usize)>,
    pub is_sign_extended: bool,
}

pub struct Subject {
    pub name: String,
    pub parameters: Vec<Parameter>,
    pub result: Option<Type>,
}

impl Parameter {
    pub fn lanes(&self) -> usize {
        self.of.count() * self.buffer.map_or(1, |(_, count)| count)
    }

    pub fn space(&self) -> Option<Space> {
        [(0, Space::Global), (1, Space::Global), (3, Space::Shared), (4, Space::Const), (5, Space::Local)]
            .into_iter()
            .find_map(|(number, space)| (number == self.buffer?.0).then_some(space))
    }
}

/// Each definition's name and text, in a module that LLVM has printed.
pub fn definitions(module: &str) -> Vec<(&str, &str)> {
    let definition = |(start, _)| {
        let text: &str = &module[start + 1..];
        Some((text.split_once('@')?.1.split_once('(')?.0, &text[..text.find("\n}")?]))
    };
    module.match_indices("\ndefine ").filter_map(definition).collect()
}

/// Its own text, and that of each function that it can reach.
pub fn reached<'a>(name: &'a str, all: &HashMap<&str, &'a str>) -> Vec<&'a str> {
    let (mut seen, mut queue, mut texts) = (BTreeSet::from([name]), vec![name], Vec::new());
    while let Some(&text) = queue.pop().and_then(|name| all.get(name)) {
        let names = NAME.find_iter(text).filter_map(|name| name.as_str().strip_prefix('@'));
        queue.extend(names.filter(|name| all.contains_key(name) && seen.insert(name)));
        texts.push(text);
    }
    texts
}

impl Subject {
    pub fn of(definition: &str) -> Option<Self> {
        let (heading, body) = definition.split_once('\n')?;
        let found = HEADING.captures(heading)?;
        // PTX passes each lane of a vector in whole bytes, and releases differ in how.
        let passed = |text: &str| {
            Type::parse(text)
                .filter(|it| it.lanes.is_none() || it.scalar.bits() >= 8 && it.scalar.bits().is_power_of_two())
        };
        let parameter = |text: &str| {
            let found = PARAMETER.captures(text).filter(|_| !UNUSUAL.iter().any(|word| text.contains(word)))?;
            let (of, buffer) = match found.get(1) {
                Some(of) => (passed(of.as_str())?, None),
                None => {
                    let (of, count) = pointee(&found[3], body);
                    (of, Some((found.get(2).map_or(Some(0), |it| it.as_str().parse().ok())?, count)))
                }
            };
            Some(Parameter { of, buffer, is_sign_extended: text.contains(" signext") })
                .filter(|it| buffer.is_none() || it.space().is_some())
        };
        let result = if &found[1] == "void" { None } else { Some(passed(found.get(1)?.as_str())?) };
        let list = &heading[found.get(3)?.start()..];
        let mut depth = 1;
        let end = list.find(|c| {
            depth += i32::from(c == '(') - i32::from(c == ')');
            depth == 0
        })?;
        Some(Self {
            name: found[2].into(),
            parameters: items(&list[..end]).map(parameter).collect::<Option<_>>()?,
            result,
        })
    }

    /// The types of what a run leaves, each with its lanes: the result, and then the buffers.
    pub fn outputs(&self) -> impl Iterator<Item = (Type, usize)> {
        let buffers = self.parameters.iter().filter(|it| it.buffer.is_some()).map(|it| (it.of, it.lanes()));
        self.result.map(|of| (of, of.count())).into_iter().chain(buffers)
    }

    /// The lanes of each parameter. First come neighbouring edges, then equal ones, and then any together.
    pub fn inputs(&self, most: usize) -> Vec<Vec<Vec<u128>>> {
        let edges = Vec::from_iter(self.parameters.iter().map(|it| values::edges(it.of.scalar)));
        let longest = edges.iter().map(Vec::len).max().unwrap_or(1);
        let width = self.parameters.iter().map(|it| it.of.count()).max().unwrap_or(1);
        let choice = |round: usize, parameter: usize| match round.checked_sub(longest) {
            None => round + parameter,
            Some(again) if again < 8 => again * 3,
            Some(_) => {
                ((round * 8 + parameter) as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15).wrapping_pow(3) as usize >> 40
            }
        };
        let input = |index: usize| {
            let of = |(at, (parameter, edges)): (usize, (&Parameter, &Vec<u128>))| {
                Vec::from_iter((0..parameter.lanes()).map(|lane| edges[choice(index * width + lane, at) % edges.len()]))
            };
            self.parameters.iter().zip(&edges).enumerate().map(of).collect()
        };
        let enough = if self.parameters.len() > 1 { most } else { longest };
        (0..(enough.div_ceil(width) + width.min(4) - 1).min(most)).map(input).collect()
    }
}

/// The type of the first access through a pointer or through what is made of it, and how many the buffer needs.
fn pointee(pointer: &str, body: &str) -> (Type, usize) {
    let (mut derived, mut of, mut count) = (vec![pointer], None, 1);
    for line in body.lines() {
        let names = Vec::from_iter(NAME.find_iter(line).map(|name| name.as_str()));
        if !names.iter().any(|name| derived.contains(name)) {
            continue;
        } else if let Some(access) = ACCESS.captures(line) {
            of = of.or(Type::parse(&access[1]));
        } else {
            count = ELEMENTS;
            derived.extend(line.trim_ascii().starts_with('%').then_some(names[0]));
        }
    }
    (of.unwrap_or(Type { scalar: Scalar::Integer(8), lanes: None }), count)
}
