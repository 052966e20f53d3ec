//! CEL expressions. Each is compiled and checked against the names of its scope as it is parsed.

mod clauses;
mod cost;
mod evaluate;
mod lint;
mod memo;
mod reach;
mod reading;
pub mod scope;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::fmt;
use std::marker::PhantomData;
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

pub use clauses::top_level;
pub use evaluate::{Answer, EvalError, Evaluator};
use lint::{Type, Uses};
use memo::Memo;
use reach::Reaches;
pub use reading::Fact;
use reading::Reading;
use scope::Scope;

/// The crate's parser recurses.
const LONGEST_SOURCE: usize = 4096;

#[derive(Clone)]
pub struct Expression<S> {
    compiled: Arc<Compiled>,
    scope: PhantomData<S>,
}

struct Compiled {
    source: String,
    program: Arc<Program>,
    uses: Uses,
    readings: Vec<Reading>,
    result: Type,
}

struct Program {
    code: cel::Program,
    memo: Memo,
}

impl<S: Scope> Expression<S> {
    pub fn parse(source: &str) -> Result<Self, String> {
        let source = source.trim();
        if source.len() > LONGEST_SOURCE {
            return Err(format!(
                "an expression holds at most {LONGEST_SOURCE} bytes; split it"
            ));
        }
        let program = compile(source).map_err(|errors| {
            let problem = errors.errors.first().map_or("", |error| &error.msg);
            let problem = problem.split(" expecting ").next().unwrap_or(problem);
            let hint = match source {
                _ if source.contains("${") => "leave out the `${` and `}`",
                _ if !source.is_ascii() => "use plain quotes and spaces",
                _ => "compare with `==`, join with `&&`, and close each bracket and quote",
            };
            format!("`{source}` is not valid CEL: {problem}; {hint}")
        })?;
        let (uses, result) = lint::check(program.code.expression(), S::VARIABLES, S::FUNCTIONS)?;
        cost::check(program.code.expression())?;
        let compiled = Compiled {
            source: source.to_owned(),
            readings: Reading::all(&uses, &Reaches::of(program.code.expression())),
            program,
            uses,
            result,
        };
        Ok(Self {
            compiled: Arc::new(compiled),
            scope: PhantomData,
        })
    }
}

/// Each history carries its profile, whose expressions would otherwise be compiled anew for it.
fn compile(source: &str) -> Result<Arc<Program>, cel::ParseErrors> {
    static PROGRAMS: LazyLock<Mutex<HashMap<String, Arc<Program>>>> = LazyLock::new(Mutex::default);
    if let Some(known) = PROGRAMS.lock().get(source) {
        return Ok(Arc::clone(known));
    }
    let program = Arc::new(Program {
        code: evaluate::ENV.compile(source)?,
        memo: Memo::default(),
    });
    PROGRAMS
        .lock()
        .insert(source.to_owned(), Arc::clone(&program));
    Ok(program)
}

impl<S> Expression<S> {
    pub fn source(&self) -> &str {
        &self.compiled.source
    }

    /// Whether it reads this variable.
    pub fn reads(&self, variable: &str) -> bool {
        self.compiled.uses.variables.contains(variable)
    }

    /// The fields that it selects directly from a variable.
    pub fn fields_of(&self, variable: &str) -> impl Iterator<Item = &str> {
        let fields = self.compiled.uses.fields.iter();
        fields
            .filter(move |(v, _)| v == variable)
            .map(|(_, field)| field.as_str())
    }

    /// The versions that it counts units of, where they are spelled out.
    pub fn versions(&self) -> impl Iterator<Item = &str> + Clone {
        self.compiled.uses.versions.iter().map(String::as_str)
    }

    /// The same for the patches whose carriers it counts.
    pub fn patches(&self) -> impl Iterator<Item = &str> {
        self.compiled.uses.patches.iter().map(String::as_str)
    }

    /// The strings that it compares a unit's version with.
    pub fn compared_versions(&self) -> impl Iterator<Item = &str> {
        let versions = &self.compiled.uses.compared_versions;
        versions.iter().map(String::as_str)
    }

    /// The kinds that it passes to `objects`.
    pub fn kinds(&self) -> impl Iterator<Item = &str> {
        self.compiled.uses.kinds.iter().map(String::as_str)
    }
}

impl<S> fmt::Debug for Expression<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}`", self.source())
    }
}

impl<'de, S: Scope> Deserialize<'de> for Expression<S> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer)? {
            Value::String(source) => Self::parse(&source),
            literal @ (Value::Bool(_) | Value::Number(_)) => Self::parse(&literal.to_string()),
            _ => Err(
                "expected one CEL expression, not a list or a map; quote one that holds `: `"
                    .into(),
            ),
        }
        .map_err(D::Error::custom)
    }
}

/// An expression that is true or false.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "Expression<S>", bound = "S: Scope")]
pub struct Condition<S = scope::Lane>(Expression<S>);

impl<S> TryFrom<Expression<S>> for Condition<S> {
    type Error = String;

    fn try_from(expression: Expression<S>) -> Result<Self, String> {
        match expression.compiled.result {
            Type::Bool | Type::Unknown => Ok(Self(expression)),
            other => Err(format!(
                "`{}` is {other}, not true or false; compare it with something",
                expression.source()
            )),
        }
    }
}

impl<S> std::ops::Deref for Condition<S> {
    type Target = Expression<S>;

    fn deref(&self) -> &Expression<S> {
        &self.0
    }
}
