//! Evaluates expressions over JSON. A fact is fetched only when an expression reads it.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use cel::extractors::{Arguments, This};
use cel::objects::{Key, Map};
use cel::{Context, Env, ExecutionError, FunctionContext, Value as Cel};
use serde_json::Value;

use super::memo::Inputs;
use super::reach::{Reach, Reached};
use super::reading::{Fact, Reading, hidden};
use super::scope::COUNTS;
use super::{Condition, Expression};
use crate::spec::json::merge;
use crate::spec::values::percentage;

pub static ENV: LazyLock<Arc<Env>> = LazyLock::new(|| {
    let mut env = Env::stdlib();
    env.add_extension(cel::extensions::strings)
        .and_then(|()| env.add_extension(cel::extensions::lists))
        .expect("CEL's libraries don't clash");
    Arc::new(env)
});

static ROOT: LazyLock<Context<'static, 'static>> = LazyLock::new(|| {
    let mut root = Context::with_env(Arc::clone(&ENV));
    let counts = COUNTS.map(|name| root.add_function(name, count));
    let helpers = [
        root.add_function("objects", objects),
        root.add_function("sum", sum),
        root.add_function("fromJson", from_json),
        root.add_function("merge", merged),
        root.add_function("min", cel::functions::min),
        root.add_function("max", cel::functions::max),
        root.add_function("roundUp", scale),
        root.add_function("roundDown", scale),
    ];
    let added: Result<(), _> = counts.into_iter().chain(helpers).collect();
    added.expect("our functions don't clash with CEL's");
    root
});

pub enum Answer<'a> {
    Borrowed(&'a Value),
    Owned(Value),
    /// Of objects that are kept apart, and too large to copy into one.
    List(Vec<Arc<Value>>),
}

impl Answer<'_> {
    fn to_cel(&self, reach: &Reach) -> Cel {
        match self {
            Self::Borrowed(value) => to_cel(value, reach),
            Self::Owned(value) => to_cel(value, reach),
            Self::List(items) => Cel::List(Arc::new(
                items.iter().map(|item| to_cel(item, reach)).collect(),
            )),
        }
    }

    fn note(&self, reach: &Reach, inputs: &mut Inputs) {
        match self {
            Self::Borrowed(value) => inputs.add(&Reached(value, reach)),
            Self::Owned(value) => inputs.add(&Reached(value, reach)),
            Self::List(items) => {
                let items: Vec<_> = items.iter().map(|item| Reached(item, reach)).collect();
                inputs.add(&items);
            }
        }
    }
}

#[derive(Debug, Clone, thiserror::Error)]
#[error("`{expression}` could not be evaluated: {problem}")]
pub struct EvalError {
    expression: String,
    problem: String,
}

impl EvalError {
    /// For a variable whose object is not what Kubernetes would write.
    pub fn unreadable(variable: &str, problem: String) -> Self {
        Self {
            expression: variable.to_owned(),
            problem,
        }
    }
}

type Facts<'a> = dyn Fn(Fact<'_>) -> Result<Answer<'a>, String> + 'a;

/// Evaluates any number of expressions over one unchanging state.
pub struct Evaluator<'a> {
    facts: &'a Facts<'a>,
    /// By name. There are too few for a map to pay.
    fetched: Vec<(String, Answer<'a>)>,
    inputs: Inputs,
}

impl<'a> Evaluator<'a> {
    pub fn new(facts: &'a Facts<'a>) -> Self {
        Self {
            facts,
            fetched: Vec::new(),
            inputs: Inputs::default(),
        }
    }

    pub fn value<S>(&mut self, expression: &Expression<S>) -> Result<Value, EvalError> {
        self.typed(expression, "JSON", |value| value.json().ok())
    }

    pub fn holds<S>(&mut self, condition: &Condition<S>) -> Result<bool, EvalError> {
        self.typed(condition, "true or false", |value| match value {
            Cel::Bool(value) => Some(*value),
            _ => None,
        })
    }

    pub fn count<S>(&mut self, expression: &Expression<S>) -> Result<i64, EvalError> {
        self.typed(expression, "a whole number", |value| match value {
            Cel::Int(value) => Some(*value),
            _ => None,
        })
    }

    pub fn text<S>(&mut self, expression: &Expression<S>) -> Result<String, EvalError> {
        self.typed(expression, "a string", |value| match value {
            Cel::String(value) => Some(value.to_string()),
            _ => None,
        })
    }

    fn typed<S, T>(
        &mut self,
        expression: &Expression<S>,
        expected: &str,
        convert: impl Fn(&Cel) -> Option<T>,
    ) -> Result<T, EvalError> {
        let result = self.run(expression).and_then(|value| {
            convert(&value).ok_or_else(|| format!("it gave a {}, not {expected}", value.type_of()))
        });
        result.map_err(|problem| EvalError {
            expression: expression.source().to_owned(),
            problem,
        })
    }

    fn run<S>(&mut self, expression: &Expression<S>) -> Result<Cel, String> {
        let (program, readings) = (&expression.compiled.program, &expression.compiled.readings);
        self.inputs.clear();
        for reading in readings {
            if answer_to(reading, &self.fetched).is_none() {
                let answer = (self.facts)(reading.fact())?;
                self.fetched.push((reading.name.clone(), answer));
            }
        }
        let answered = || {
            let answer = |reading| Some((reading, answer_to(reading, &self.fetched)?));
            readings.iter().filter_map(answer)
        };
        for (reading, answer) in answered() {
            self.inputs.add(&reading.name);
            answer.note(&reading.reach, &mut self.inputs);
        }
        let execute = || {
            let mut context = ROOT.new_inner_scope();
            for (reading, answer) in answered() {
                context.add_variable_from_value(&reading.name, answer.to_cel(&reading.reach));
            }
            program.code.execute(&context)
        };
        program
            .memo
            .result_for(&self.inputs, execute)
            .map_err(|error| match error {
                ExecutionError::NoSuchKey(key) => format!(
                    "there is no `{key}`; Kubernetes omits what is empty or 0, so write \
                 `.?{key}.orValue(0)` or test it with `has()`"
                ),
                other => other.to_string(),
            })
    }
}

fn answer_to<'f, 'a>(
    reading: &Reading,
    fetched: &'f [(String, Answer<'a>)],
) -> Option<&'f Answer<'a>> {
    let found = fetched.iter().find(|(name, _)| *name == reading.name);
    found.map(|(_, answer)| answer)
}

fn fact(context: &FunctionContext<'_, '_>, name: &str) -> Result<Cel, ExecutionError> {
    let value = context.ptx.get_variable(hidden(name));
    Cel::try_from(
        value
            .ok_or_else(|| context.error("it is not available here"))?
            .as_ref(),
    )
}

fn count(
    context: &FunctionContext<'_, '_>,
    Arguments(arguments): Arguments,
) -> Result<Cel, ExecutionError> {
    let Cel::Map(counts) = fact(context, context.name)? else {
        return Err(context.error("it has no counts"));
    };
    match arguments.first() {
        None => counts
            .map
            .values()
            .try_fold(Cel::Int(0), |sum, count| sum + count.clone()),
        Some(Cel::String(version)) => {
            let count = counts.map.get(&Key::String(Arc::clone(version)));
            Ok(count.cloned().unwrap_or(Cel::Int(0)))
        }
        Some(_) => Err(context.error("a version is a string")),
    }
}

#[expect(
    clippy::needless_pass_by_value,
    reason = "the crate passes arguments by value"
)]
fn objects(context: &FunctionContext<'_, '_>, kind: Arc<String>) -> Result<Cel, ExecutionError> {
    fact(context, &kind)
}

#[expect(
    clippy::needless_pass_by_value,
    reason = "the crate passes arguments by value"
)]
fn from_json(context: &FunctionContext<'_, '_>, text: Arc<String>) -> Result<Cel, ExecutionError> {
    serde_json::from_str(&text)
        .map(|value| to_cel(&value, &Reach::Whole))
        .map_err(|error| context.error(error))
}

fn merged(
    context: &FunctionContext<'_, '_>,
    Arguments(arguments): Arguments,
) -> Result<Cel, ExecutionError> {
    let mut result = Value::Null;
    for layer in arguments.iter() {
        merge(
            &mut result,
            &layer.json().map_err(|error| context.error(error))?,
        );
    }
    Ok(to_cel(&result, &Reach::Whole))
}

fn sum(This(items): This<Arc<Vec<Cel>>>) -> Result<Cel, ExecutionError> {
    items
        .iter()
        .try_fold(Cel::Int(0), |sum, item| sum + item.clone())
}

/// Turns a count or a percentage of a total into a count.
fn scale(
    context: &FunctionContext<'_, '_>,
    Arguments(arguments): Arguments,
) -> Result<Cel, ExecutionError> {
    let wrong = || context.error("it takes a count or a percentage, and a total");
    match arguments.as_slice() {
        [Cel::Int(count), Cel::Int(_)] => Ok(Cel::Int(*count)),
        [Cel::String(amount), Cel::Int(total)] => {
            let hundredths = total.saturating_mul(percentage(amount).ok_or_else(wrong)?.into());
            let rest = if context.name == "roundUp" { 99 } else { 0 };
            Ok(Cel::Int(hundredths.saturating_add(rest) / 100))
        }
        _ => Err(wrong()),
    }
}

/// The crate's own conversion makes positive numbers unsigned, which then don't add to literals.
fn to_cel(value: &Value, reach: &Reach) -> Cel {
    match value {
        Value::Null => Cel::Null,
        Value::Bool(value) => Cel::Bool(*value),
        Value::Number(number) => match number.as_i64() {
            Some(whole) => Cel::Int(whole),
            None => Cel::Float(number.as_f64().unwrap_or(f64::NAN)),
        },
        Value::String(text) => Cel::String(Arc::new(text.clone())),
        Value::Array(items) => Cel::List(Arc::new(
            items.iter().map(|item| to_cel(item, reach)).collect(),
        )),
        Value::Object(fields) => {
            let entry = |(key, Reached(value, within)): (&String, Reached<'_>)| {
                (Key::String(Arc::new(key.clone())), to_cel(value, within))
            };
            let map: HashMap<Key, Cel> = reach.within(fields).map(entry).collect();
            Cel::Map(Map { map: Arc::new(map) })
        }
    }
}
