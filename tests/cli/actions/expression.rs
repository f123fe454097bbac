//! As much of the expression language of Actions as the workflows use. Anything else is a panic.

use serde_json::{Value, json};

pub fn is_true(value: &Value) -> bool {
    ![Value::Null, json!(false), json!(""), json!(0)].contains(value)
}

pub fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| if value.is_null() { String::new() } else { value.to_string() }, str::to_owned)
}

/// Fills in each `${{ }}`.
pub fn expand(value: &Value, context: &Value) -> Value {
    let Some((before, rest)) = value.as_str().and_then(|text| text.split_once("${{")) else { return value.clone() };
    match rest.split_once("}}").unwrap() {
        (inside, "") if before.is_empty() => evaluate(inside, context),
        (inside, after) => {
            json!(format!("{before}{}{}", text(&evaluate(inside, context)), text(&expand(&json!(after), context))))
        }
    }
}

/// Without a status function, an `if` also needs all that came before to have succeeded.
pub fn holds(condition: &Value, succeeded: bool, context: &Value) -> bool {
    let Some(condition) = condition.as_str() else { return succeeded };
    (succeeded || condition.contains("cancelled()") || condition.contains("always()"))
        && is_true(&evaluate(condition.trim_start_matches("${{").trim_end_matches("}}"), context))
}

/// At the first such operator outside any parentheses.
fn split<'a>(expression: &'a str, operator: &str) -> Option<[&'a str; 2]> {
    let mut splits =
        expression.match_indices(operator).map(|(at, _)| [&expression[..at], &expression[at + operator.len()..]]);
    splits.find(|[left, _]| left.matches('(').count() == left.matches(')').count())
}

fn evaluate(expression: &str, context: &Value) -> Value {
    let expression = expression.trim();
    let sides = |operator| split(expression, operator).map(|sides| sides.map(|side| evaluate(side, context)));
    let call = |name: &str| expression.strip_prefix(name)?.strip_prefix('(')?.strip_suffix(')');
    if let Some([left, right]) = sides("||") {
        if is_true(&left) { left } else { right }
    } else if let Some([left, right]) = sides("&&") {
        if is_true(&left) { right } else { left }
    } else if let Some([left, right]) = sides("==").or_else(|| sides("!=")) {
        json!((text(&left) == text(&right)) == split(expression, "==").is_some())
    } else if let Some(arguments) = call("contains").and_then(|arguments| split(arguments, ",")) {
        let [whole, part] = arguments.map(|argument| evaluate(argument, context));
        json!(whole.as_array().map_or_else(|| text(&whole).contains(&text(&part)), |items| items.contains(&part)))
    } else if let Some(inside) = call("") {
        evaluate(inside, context)
    } else if let Some(argument) = call("fromJSON") {
        serde_json::from_str(&text(&evaluate(argument, context))).unwrap()
    } else if ["always()", "!cancelled()"].contains(&expression) {
        json!(true)
    } else if let Some(negated) = expression.strip_prefix('!') {
        json!(!is_true(&evaluate(negated, context)))
    } else if let Some(literal) = expression.strip_prefix('\'') {
        json!(literal.trim_end_matches('\''))
    } else {
        assert!(context.get(expression.split('.').next().unwrap()).is_some(), "{expression}");
        expression.split('.').fold(context, |value, name| &value[name]).clone()
    }
}
