//! Reads PTX as LLVM writes it. What cannot be read becomes an instruction that no machine knows.

use std::collections::HashMap;

use super::instruction::{Instruction, Operand, Type};
use super::memory::{LARGEST, Space};
use crate::case::ir::items;

#[derive(Default)]
pub struct Module {
    pub(super) functions: HashMap<String, Function>,
    pub(super) variables: HashMap<String, Variable>,
}

#[derive(Clone)]
pub(super) struct Variable {
    pub space: Space,
    pub size: usize,
    /// Empty where nothing is known of its bytes.
    pub initial: Vec<u8>,
}

#[derive(Default)]
pub(super) struct Function {
    /// Any result first, then the parameters, then the rest.
    pub variables: Vec<Variable>,
    pub has_result: bool,
    pub parameters: usize,
    pub registers: usize,
    pub code: Vec<Instruction>,
    pub labels: HashMap<String, usize>,
    pub tables: HashMap<String, Vec<String>>,
}

/// These end with their line.
const LINE_DIRECTIVES: [&str; 5] = [".version", ".target", ".address_size", ".loc", ".file"];

impl Module {
    pub fn parse(text: &str) -> Self {
        let lines = text.lines().map(|line| line.split_once("//").map_or(line, |(code, _)| code).trim_ascii());
        let is_directive =
            |line: &&str| line.split_ascii_whitespace().next().is_some_and(|it| LINE_DIRECTIVES.contains(&it));
        let text: String = lines.filter(|line| !is_directive(line)).flat_map(|line| [line, " "]).collect();
        let (mut module, mut rest) = (Self::default(), text.trim_ascii());
        while let Some(end) = rest.find([';', '{', '=']) {
            let (head, is_body) = (&rest[..end], rest[end..].starts_with('{'));
            let length = if is_body { closing(&rest[end..]) } else { rest[end..].find(';') };
            let Some(inside) = length.and_then(|length| rest.get(end..end + length)) else { break };
            if is_body {
                module.functions.extend(Reader::default().function(head, &inside[1..]));
            } else if !head.contains(".func") && !head.contains(".extern") {
                module.variables.extend(variable(head, inside.strip_prefix('=')));
            }
            rest = &rest[end + inside.len() + 1..];
        }
        module
    }
}

/// Where the bracket that starts the text is closed.
fn closing(text: &str) -> Option<usize> {
    let mut depth = 0;
    text.bytes().position(|byte| {
        depth += i32::from(b"{(".contains(&byte)) - i32::from(b"})".contains(&byte));
        depth == 0
    })
}

fn variable(head: &str, initial: Option<&str>) -> Option<(String, Variable)> {
    let mut words = head.split_ascii_whitespace();
    let (last, attributes) = (words.next_back()?, words.filter_map(|word| word.strip_prefix('.')));
    let (space, element) = (attributes.clone().find_map(Space::named)?, attributes.clone().find_map(Type::named)?);
    let (name, count) = last.strip_suffix(']').map_or(Some((last, "1")), |last| last.split_once('['))?;
    let size = element.bytes().checked_mul(count.parse().ok()?).filter(|size| *size <= LARGEST)?;
    let mut bytes = Vec::new();
    for value in initial.iter().flat_map(|list| list.trim_matches([' ', '{', '}']).split(',')) {
        bytes.extend(&number(value.trim())?.to_le_bytes()[..element.bytes()]);
    }
    bytes.resize(if matches!(space, Space::Global | Space::Const) { size } else { 0 }, 0);
    Some((name.into(), Variable { space, size, initial: bytes }))
}

fn number(text: &str) -> Option<u128> {
    let (digits, is_negative) = text.strip_prefix('-').map_or((text, false), |digits| (digits, true));
    let value = match digits.trim_end_matches('U').split_at_checked(2) {
        Some(("0f" | "0d", _)) if is_negative => return None,
        Some(("0x" | "0f" | "0d", hexadecimal)) => u128::from_str_radix(hexadecimal, 16).ok()?,
        Some(_) if digits.starts_with('0') => return None,
        _ => digits.trim_end_matches('U').parse().ok()?,
    };
    Some(if is_negative { value.wrapping_neg() } else { value })
}

#[derive(Default)]
struct Reader {
    function: Function,
    /// The innermost last.
    scopes: Vec<HashMap<String, Operand>>,
}

impl Reader {
    fn function(mut self, head: &str, body: &str) -> Option<(String, Function)> {
        let mut rest = head.split_once(".func").or(head.split_once(".entry"))?.1.trim_ascii();
        self.scopes.push(HashMap::new());
        if rest.starts_with('(') {
            let (result, after) = rest[1..].split_once(')')?;
            self.declare(result)?;
            (self.function.has_result, rest) = (true, after);
        }
        let (name, parameters) = rest.split_once('(')?;
        for parameter in items(parameters.split_once(')')?.0) {
            self.declare(parameter)?;
            self.function.parameters += 1;
        }
        self.body(body);
        Some((name.trim_ascii().into(), self.function))
    }

    fn declare(&mut self, text: &str) -> Option<()> {
        let (name, variable) = variable(text, None)?;
        self.scopes.last_mut()?.insert(name, Operand::Variable(self.function.variables.len()));
        self.function.variables.push(variable);
        Some(())
    }

    fn body(&mut self, text: &str) {
        for mut statement in text.split(';').map(str::trim_ascii) {
            let mut label = "";
            loop {
                let name = statement
                    .split_once(':')
                    .filter(|(name, rest)| is_name(name.trim_ascii()) && !rest.starts_with(':'));
                let rest = match (statement.as_bytes().first(), name) {
                    (Some(b'{'), _) => {
                        self.scopes.push(HashMap::new());
                        &statement[1..]
                    }
                    (Some(b'}'), _) => {
                        self.scopes.pop();
                        &statement[1..]
                    }
                    (_, Some((name, rest))) => {
                        label = name.trim_ascii();
                        self.function.labels.insert(label.into(), self.function.code.len());
                        rest
                    }
                    _ => break,
                };
                statement = rest.trim_ascii();
            }
            if !statement.is_empty() && self.statement(label, statement).is_none() {
                self.function
                    .code
                    .push(Instruction { form: String::new(), ..Instruction::new(statement, None, Vec::new()) });
            }
        }
    }

    fn statement(&mut self, label: &str, text: &str) -> Option<()> {
        let word =
            |text| str::split_once(text, [' ', '\t']).map_or((text, ""), |(word, rest)| (word, rest.trim_ascii()));
        match word(text) {
            (".reg", rest) => {
                for name in items(word(rest).1) {
                    let numbered = name.strip_suffix('>').and_then(|name| name.split_once('<'));
                    let count =
                        numbered.map_or(Some(1), |(_, count)| count.parse().ok()).filter(|it| *it <= LARGEST)?;
                    for index in 0..count {
                        let name = numbered.map_or(name.into(), |(start, _)| format!("{start}{index}"));
                        self.scopes.last_mut()?.insert(name, Operand::Register(self.function.registers + index));
                    }
                    self.function.registers += count;
                }
            }
            (".branchtargets", list) => {
                drop(self.function.tables.insert(label.into(), items(list).map(Into::into).collect()))
            }
            (".pragma" | ".callprototype", _) => {}
            _ if text.starts_with('.') => self.declare(text)?,
            (first, rest) => {
                let (guard, (name, rest)) = match first.strip_prefix('@') {
                    Some(guard) => (Some(self.operand(guard)?), word(rest)),
                    None => (None, (first, rest)),
                };
                let operands = items(rest).map(|text| self.operand(text)).collect::<Option<_>>()?;
                self.function.code.push(Instruction::new(name, guard, operands));
            }
        }
        Some(())
    }

    fn operand(&self, text: &str) -> Option<Operand> {
        let list = |items: &mut dyn Iterator<Item = &str>| {
            items.map(|it| self.operand(it)).collect::<Option<_>>().map(Operand::List)
        };
        Some(match text.as_bytes() {
            [b'{', .., b'}'] | [b'(', .., b')'] if !text[1..].contains(['{', '(']) => {
                list(&mut items(&text[1..text.len() - 1]))?
            }
            [b'[', .., b']'] if !text[1..].contains('[') => {
                let inside = &text[1..text.len() - 1];
                let (base, offset) = inside.split_once('+').unwrap_or((inside, "0"));
                Operand::Address(self.operand(base.trim_ascii())?.into(), number(offset.trim_ascii())?)
            }
            _ if text.contains('|') => list(&mut text.split('|'))?,
            [b'!', name @ ..] if !name.contains(&b'!') => match self.operand(&text[1..])? {
                Operand::Register(index) => Operand::Negated(index),
                _ => return None,
            },
            [b'_'] => Operand::Sink,
            [b'-' | b'0'..=b'9', ..] => Operand::Number(number(text)?),
            _ => self
                .scopes
                .iter()
                .rev()
                .find_map(|scope| scope.get(text))
                .cloned()
                .unwrap_or_else(|| Operand::Name(text.into())),
        })
    }
}

fn is_name(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_$".contains(&byte))
}
