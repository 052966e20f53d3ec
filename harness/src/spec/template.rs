//! JSON with `${expression}` holes in its strings.

use std::fmt;

use serde::de::{Error, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};

use super::expression::{EvalError, Evaluator, Expression, scope::Scope};
use super::json::text_of;
use super::values::Kind;

#[derive(Debug, Clone)]
pub enum Template<S> {
    Literal(Value),
    /// A string that is one expression takes the type of its result.
    Hole(Expression<S>),
    Text(Vec<Template<S>>),
    List(Vec<Template<S>>),
    Map(Vec<(String, Template<S>)>),
}

impl<S: Scope> Template<S> {
    pub fn render(&self, evaluator: &mut Evaluator<'_>) -> Result<Value, EvalError> {
        Ok(match self {
            Self::Literal(value) => value.clone(),
            Self::Hole(expression) => evaluator.value(expression)?,
            Self::Text(parts) => {
                let parts = parts.iter().map(|part| part.text(evaluator));
                Value::String(parts.collect::<Result<_, _>>()?)
            }
            Self::List(items) => {
                let items = items.iter().map(|item| item.render(evaluator));
                Value::Array(items.collect::<Result<_, _>>()?)
            }
            Self::Map(entries) => {
                let mut map = Map::new();
                for (key, value) in entries {
                    map.insert(key.clone(), value.render(evaluator)?);
                }
                Value::Object(map)
            }
        })
    }

    pub fn text(&self, evaluator: &mut Evaluator<'_>) -> Result<String, EvalError> {
        self.render(evaluator).map(|value| text_of(&value))
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        let Self::Map(entries) = self else {
            return None;
        };
        entries
            .iter()
            .find(|(k, _)| k == key)
            .map(|(_, value)| value)
    }

    /// The kind of the object that this renders, which must be spelled out.
    pub fn kind(&self) -> Option<Kind> {
        let literal = |key: &str| match self.get(key)? {
            Self::Literal(Value::String(text)) => Some(text.clone()),
            _ => None,
        };
        Some(Kind {
            api_version: literal("apiVersion")?,
            kind: literal("kind")?,
        })
    }

    pub fn expressions(&self) -> Vec<&Expression<S>> {
        match self {
            Self::Literal(_) => Vec::new(),
            Self::Hole(expression) => vec![expression],
            Self::Text(items) | Self::List(items) => {
                items.iter().flat_map(Self::expressions).collect()
            }
            Self::Map(entries) => entries.iter().flat_map(|(_, v)| v.expressions()).collect(),
        }
    }

    /// Merges maps key by key; anything else in `over` replaces what is there.
    pub fn overlay(&mut self, over: &Self) {
        let (Self::Map(entries), Self::Map(changes)) = (&mut *self, over) else {
            *self = over.clone();
            return;
        };
        for (key, change) in changes {
            match entries.iter_mut().find(|(k, _)| k == key) {
                Some((_, entry)) => entry.overlay(change),
                None => entries.push((key.clone(), change.clone())),
            }
        }
    }

    fn parse_text(text: &str) -> Result<Self, String> {
        let (mut parts, mut literal, mut rest) = (Vec::new(), String::new(), text);
        while let Some((before, after)) = rest.split_once("${") {
            if let Some(escaped) = before.strip_suffix('$') {
                literal.push_str(escaped);
                literal.push_str("${");
                rest = after;
                continue;
            }
            literal.push_str(before);
            let end =
                closing_brace(after).ok_or("`${` is never closed; add `}`, or write `$${`")?;
            if !literal.is_empty() {
                parts.push(Self::Literal(std::mem::take(&mut literal).into()));
            }
            parts.push(Self::Hole(Expression::parse(&after[..end])?));
            rest = &after[end + 1..];
        }
        literal.push_str(rest);
        if !literal.is_empty() || parts.is_empty() {
            parts.push(Self::Literal(literal.into()));
        }
        Ok(if parts.len() == 1 {
            parts.remove(0)
        } else {
            Self::Text(parts)
        })
    }
}

fn closing_brace(text: &str) -> Option<usize> {
    super::expression::top_level(text).find(|&index| text[index..].starts_with('}'))
}

impl<'de, S: Scope> Deserialize<'de> for Template<S> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(TemplateVisitor(std::marker::PhantomData))
    }
}

struct TemplateVisitor<S>(std::marker::PhantomData<S>);

impl<'de, S: Scope> Visitor<'de> for TemplateVisitor<S> {
    type Value = Template<S>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a template")
    }

    super::values::visit_scalars!(Template::Literal);

    fn visit_str<E: Error>(self, text: &str) -> Result<Self::Value, E> {
        Template::parse_text(text).map_err(E::custom)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut seq: A) -> Result<Self::Value, A::Error> {
        let items = std::iter::from_fn(|| seq.next_element().transpose());
        items.collect::<Result<_, _>>().map(Template::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let entries = std::iter::from_fn(|| map.next_entry().transpose());
        entries.collect::<Result<_, _>>().map(Template::Map)
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use serde_json::json;

    use super::*;
    use crate::spec::scope::Lane;

    #[rstest]
    #[case(json!("${1 + 2}"), json!(3))]
    #[case(json!("${lane}-${1 + 2}"), json!("lane-7-3"))]
    #[case(json!("${{'a': '}'}}"), json!({"a": "}"}))]
    #[case(json!("${'''a'}b'''}!"), json!("a'}b!"))]
    #[case(json!("$${HOME} costs $5"), json!("${HOME} costs $5"))]
    #[case(json!({"a": ["${null}", "", 1]}), json!({"a": [null, "", 1]}))]
    fn renders(#[case] template: Value, #[case] expected: Value) {
        let template: Template<Lane> = serde_json::from_value(template).unwrap();
        let facts = |_: crate::spec::Fact<'_>| Ok(crate::spec::Answer::Owned(json!("lane-7")));
        assert_eq!(
            template.render(&mut Evaluator::new(&facts)).unwrap(),
            expected
        );
    }
}
