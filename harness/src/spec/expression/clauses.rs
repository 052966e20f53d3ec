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
    let (mut depth, mut quote, mut escaped) = (0_usize, None, false);
    text.char_indices().filter_map(move |(index, character)| {
        match (quote, character) {
            (Some('\n'), '\n') => quote = None,
            (Some('\n'), _) => {}
            (None, '/') if text[index..].starts_with("//") => quote = Some('\n'),
            (Some(_), _) if escaped => escaped = false,
            (Some(_), '\\') => escaped = true,
            (Some(open), _) if open == character => quote = None,
            (None, '\'' | '"') => quote = Some(character),
            (None, '(' | '[' | '{') => depth += 1,
            (None, ')' | ']' | '}') if depth > 0 => depth -= 1,
            (None, _) if depth == 0 => return Some(index),
            _ => {}
        }
        None
    })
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
        // Matches can overlap within a triple-quoted string, which `top_level` may misread.
        if index >= start && source[index..].starts_with(operator) {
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
