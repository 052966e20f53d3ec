//! Takes a false condition apart, to say which part of it is false and what was seen.

use super::scope::Scope;
use super::{Condition, Evaluator, Expression};

const COMPARISONS: [&str; 6] = ["==", "!=", "<=", ">=", "<", ">"];
const LONGEST_VALUE: usize = 300;

/// A false part of a condition.
pub struct FalseClause<S> {
    pub clause: Expression<S>,
    /// The values that it compares, such as "`ready()` is 2".
    pub seen: Vec<String>,
}

impl<S: Scope> Condition<S> {
    /// Whether each of its alternatives reads this variable.
    pub fn hangs_on(&self, variable: &str) -> bool {
        let source = self.source();
        operands(source, "||").into_iter().all(|alternative| {
            Expression::<S>::parse(alternative)
                .map_or(self.reads(variable), |one| one.reads(variable))
        })
    }

    pub fn false_clauses(&self, evaluator: &mut Evaluator<'_>) -> Vec<FalseClause<S>> {
        let parse = |source| Expression::<S>::parse(source).ok();
        let mut found = Vec::new();
        for clause in conjuncts(self.source()).into_iter().filter_map(parse) {
            if evaluator.value(&clause).is_ok_and(|value| value == true) {
                continue;
            }
            let mut seen = Vec::new();
            for side in sides(clause.source())
                .into_iter()
                .filter_map(|s| Expression::<S>::parse(s).ok())
            {
                let uses = &side.compiled.uses;
                if uses.variables.is_empty() && uses.counts.is_empty() && uses.kinds.is_empty() {
                    continue;
                }
                if let Ok(value) = evaluator.value(&side) {
                    let value: String = value.to_string().chars().take(LONGEST_VALUE).collect();
                    seen.push(format!("`{}` is {value}", side.source()));
                }
            }
            found.push(FalseClause { clause, seen });
        }
        found
    }
}

/// The positions that are outside all brackets, strings and comments. A bracket that closes nothing counts.
pub fn top_level(text: &str) -> impl Iterator<Item = usize> {
    let (mut depth, mut skip_to) = (0_usize, 0);
    text.char_indices().filter_map(move |(index, character)| {
        match character {
            _ if index < skip_to => {}
            '/' if text[index..].starts_with("//") => {
                let line = text[index..].find('\n');
                skip_to = line.map_or(text.len(), |length| index + length + 1);
            }
            '\'' | '"' => skip_to = string_end(text, index),
            '(' | '[' | '{' => depth += 1,
            ')' | ']' | '}' if depth > 0 => depth -= 1,
            _ if depth == 0 => return Some(index),
            _ => {}
        }
        None
    })
}

/// The position after the string whose first quote is at `start`.
fn string_end(text: &str, start: usize) -> usize {
    let (before, string) = text.split_at(start);
    let is_raw = before.ends_with(['r', 'R']);
    let is_triple = string.starts_with("'''") || string.starts_with("\"\"\"");
    let quote = &string[..if is_triple { 3 } else { 1 }];
    let mut is_escaped = false;
    for (index, character) in string.char_indices().skip(quote.len()) {
        if !is_escaped && string[index..].starts_with(quote) {
            return start + index + quote.len();
        }
        is_escaped = character == '\\' && !is_escaped && !is_raw;
    }
    text.len()
}

/// Whether an operator that binds more loosely than `&&` stands at the top.
fn has_alternatives(source: &str) -> bool {
    top_level(source)
        .any(|index| source[index..].starts_with("||") || source[index..].starts_with(':'))
}

fn conjuncts(source: &str) -> Vec<&str> {
    if has_alternatives(source) {
        return vec![source];
    }
    operands(source, "&&")
}

fn operands<'a>(source: &'a str, operator: &str) -> Vec<&'a str> {
    let (mut parts, mut start) = (Vec::new(), 0);
    for index in top_level(source) {
        if source[index..].starts_with(operator) {
            parts.push(&source[start..index]);
            start = index + operator.len();
        }
    }
    parts.push(&source[start..]);
    parts
}

fn sides(clause: &str) -> Vec<&str> {
    let split = top_level(clause).find_map(|index| {
        let operator = COMPARISONS
            .iter()
            .find(|op| clause[index..].starts_with(**op))?;
        Some(vec![&clause[..index], &clause[index + operator.len()..]])
    });
    split
        .filter(|_| !has_alternatives(clause))
        .unwrap_or_default()
}
