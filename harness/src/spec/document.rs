//! A YAML tree that remembers where each part came from, so that errors still point at the
//! user's line after files have been merged and values substituted.

use std::fmt;
use std::sync::Arc;

use serde::de::{DeserializeOwned, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};
use serde_path_to_error::Segment;
use serde_saphyr::Spanned;

use super::error::{Origin, Source, SpecError, reword, suggest};
use super::values::{FORMAT_VERSION, text_of};

#[derive(Debug, Clone)]
pub struct Document {
    /// For the value of a map entry, this is the place of its key.
    pub(super) origin: Origin,
    pub(super) content: Content,
}

#[derive(Debug, Clone)]
pub(super) enum Content {
    Scalar(Value),
    List(Vec<Document>),
    Map(Vec<(String, Document)>),
}

impl Document {
    /// Parses one of our own files, and checks its format version.
    pub fn parse(name: &str, text: &str) -> Result<Self, SpecError> {
        let source = Arc::new(Source {
            name: name.to_owned(),
            text: text.trim_start_matches('\u{feff}').to_owned(),
        });
        let at = |line: u64, column: u64| Origin {
            source: Arc::clone(&source),
            line: usize::try_from(line).unwrap_or(1).max(1),
            column: usize::try_from(column).unwrap_or(1).max(1),
        };
        let options =
            serde_saphyr::options! { strict_booleans: true, reject_unsupported_tags: true };
        // YAML takes a leading `!` for a tag, which would silently change what a condition says.
        let raw: Raw = serde_saphyr::from_str_with_options(&source.text, options).map_err(|e| {
            let origin = e.location().map_or(at(1, 1), |l| at(l.line(), l.column()));
            origin.error(syntax_message(&e.without_snippet().to_string()))
        })?;
        let document = raw.locate(at(1, 1), &at);
        if let Some((line, column)) = bare_tag(&source.text, &document) {
            return Err(
                at(line, column).error("YAML drops a leading `!`; put the whole value in quotes")
            );
        }
        document.check_version()?;
        Ok(document)
    }

    fn check_version(&self) -> Result<(), SpecError> {
        let Some(version) = self.get("version") else {
            return Err(self.error(format!(
                "missing key `version`; start the file with `version: {FORMAT_VERSION}`"
            )));
        };
        match version.to_json() {
            number if number == FORMAT_VERSION => Ok(()),
            Value::String(_) => Err(version.error(format!(
                "expected a number; write `version: {FORMAT_VERSION}`, with no quotes"
            ))),
            other => Err(version.error(format!(
                "this rollcheck reads `version: {FORMAT_VERSION}`, not {other}; \
                 correct the number, or upgrade rollcheck"
            ))),
        }
    }

    pub fn error(&self, message: impl Into<String>) -> SpecError {
        self.origin.error(message)
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        match &self.content {
            Content::Map(entries) => entries.iter().find(|(k, _)| k == key).map(|(_, v)| v),
            Content::List(items) => items.get(key.parse::<usize>().ok()?),
            Content::Scalar(_) => None,
        }
    }

    /// The keys of a map, each with its value.
    pub fn entries(&self) -> Option<&[(String, Self)]> {
        match &self.content {
            Content::Map(entries) => Some(entries),
            _ => None,
        }
    }

    /// The deepest part that exists along a path.
    pub fn nearest<S: AsRef<str>>(&self, path: impl IntoIterator<Item = S>) -> &Self {
        let mut node = self;
        for key in path {
            match node.get(key.as_ref()) {
                Some(child) => node = child,
                None => break,
            }
        }
        node
    }

    pub(super) fn take(&mut self, key: &str) -> Option<Self> {
        let Content::Map(entries) = &mut self.content else {
            return None;
        };
        let index = entries.iter().position(|(k, _)| k == key)?;
        Some(entries.remove(index).1)
    }

    pub fn to_json(&self) -> Value {
        match &self.content {
            Content::Scalar(value) => value.clone(),
            Content::List(items) => items.iter().map(Self::to_json).collect(),
            Content::Map(entries) => {
                let entries = entries.iter().map(|(k, v)| (k.clone(), v.to_json()));
                Value::Object(entries.collect())
            }
        }
    }

    pub fn decode<T: DeserializeOwned>(&self) -> Result<T, SpecError> {
        serde_path_to_error::deserialize(self.to_json()).map_err(|error| {
            let path = error.path().iter().filter_map(|segment| match segment {
                Segment::Seq { index } => Some(index.to_string()),
                Segment::Map { key } | Segment::Enum { variant: key } => Some(key.clone()),
                Segment::Unknown => None,
            });
            self.nearest(path).error(reword(&error.inner().to_string()))
        })
    }

    /// Replaces each `${prefix.key}`. A string that holds nothing else takes the value's type.
    pub(super) fn substitute(
        &mut self,
        prefix: &str,
        values: &Map<String, Value>,
    ) -> Result<(), SpecError> {
        match &mut self.content {
            Content::List(items) => items
                .iter_mut()
                .try_for_each(|d| d.substitute(prefix, values)),
            Content::Map(entries) => entries
                .iter_mut()
                .try_for_each(|(_, d)| d.substitute(prefix, values)),
            Content::Scalar(Value::String(text)) => {
                let value = substitute_text(text, prefix, values);
                self.content = Content::Scalar(value.map_err(|m| self.origin.error(m))?);
                Ok(())
            }
            Content::Scalar(_) => Ok(()),
        }
    }

    /// Lays `over` on top: maps merge, null removes a key, and a list is replaced unless `over`
    /// is `{add: […], remove: […]}`.
    pub(super) fn overlay(&mut self, over: Self) -> Result<(), SpecError> {
        if over.is_list_edit() {
            return self.edit_list(over);
        }
        if let (Content::List(_), Content::Map(_)) = (&self.content, &over.content) {
            return Err(over.error("expected a list, or `add` and `remove` with a list each"));
        }
        let (Content::Map(entries), Content::Map(changes)) = (&mut self.content, &over.content)
        else {
            *self = over;
            return Ok(());
        };
        for (key, change) in changes.clone() {
            if matches!(change.content, Content::Scalar(Value::Null)) {
                if !entries.iter().any(|(k, _)| *k == key) {
                    let hint = suggest(&key, entries.iter().map(|(k, _)| k));
                    return Err(change.error(format!("there is no `{key}` to remove; {hint}")));
                }
                entries.retain(|(k, _)| *k != key);
                continue;
            }
            let index = entries
                .iter()
                .position(|(k, _)| *k == key)
                .unwrap_or_else(|| {
                    entries.push((key, change.with(Content::Map(Vec::new()))));
                    entries.len() - 1
                });
            entries[index].1.overlay(change)?;
        }
        self.origin = over.origin;
        Ok(())
    }

    fn is_list_edit(&self) -> bool {
        matches!(&self.content, Content::Map(entries)
            if !entries.is_empty() && entries.iter().all(|(k, _)| k == "add" || k == "remove"))
    }

    fn edit_list(&mut self, mut edit: Self) -> Result<(), SpecError> {
        let mut items = match &self.content {
            Content::List(items) => items.clone(),
            Content::Map(entries) if entries.is_empty() => Vec::new(),
            _ => return Err(edit.error("`add` and `remove` work on lists only")),
        };
        let mut list = |key: &str| match edit.take(key) {
            None => Ok(Vec::new()),
            Some(Self {
                content: Content::List(items),
                ..
            }) => Ok(items),
            Some(other) => Err(other.error(format!("`{key}` takes a list"))),
        };
        for removal in list("remove")? {
            let (pattern, before) = (removal.to_json(), items.len());
            let known: Vec<String> = items.iter().map(|item| text_of(&item.to_json())).collect();
            items.retain(|item| !contains(&item.to_json(), &pattern));
            if items.len() == before {
                let pattern = text_of(&pattern);
                let hint = suggest(&pattern, known);
                return Err(removal.error(format!("there is no `{pattern}` to remove; {hint}")));
            }
        }
        items.extend(list("add")?);
        self.content = Content::List(items);
        Ok(())
    }

    pub(super) fn with(&self, content: Content) -> Self {
        Self {
            origin: self.origin.clone(),
            content,
        }
    }
}

/// Whether `value` has all that `pattern` has.
fn contains(value: &Value, pattern: &Value) -> bool {
    match pattern {
        Value::Object(fields) => fields.iter().all(|(key, part)| contains(&value[key], part)),
        _ => value == pattern,
    }
}

fn substitute_text(text: &str, prefix: &str, values: &Map<String, Value>) -> Result<Value, String> {
    let opening = format!("${{{prefix}.");
    let (mut result, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once(&opening) {
        let (key, after) = after
            .split_once('}')
            .ok_or_else(|| format!("`{opening}` is never closed; add `}}`"))?;
        let value = values
            .get(key)
            .ok_or_else(|| format!("`{prefix}` has no `{key}`; {}", suggest(key, values.keys())))?;
        if rest == text && before.is_empty() && after.is_empty() {
            return Ok(value.clone());
        }
        result.push_str(before);
        result.push_str(&text_of(value));
        rest = after;
    }
    Ok(Value::String(result + rest))
}

/// The place of a `!` that stands alone before a value, which the parser takes for no tag at all.
fn bare_tag(text: &str, document: &Document) -> Option<(u64, u64)> {
    let mut lines = text.lines().zip(1..);
    lines.find_map(|(line, number)| {
        let column = [": ! ", "- ! ", "[! ", ", ! "]
            .iter()
            .find_map(|marker| Some(line.find(marker)? + marker.len()))?;
        // Within a quoted or folded string, it has survived.
        let survivor: String = line[column - 2..].chars().take(4).collect();
        (!line.trim_start().starts_with('#') && !document.to_json().to_string().contains(&survivor))
            .then_some((number, column as u64 - 1))
    })
}

fn syntax_message(parser: &str) -> String {
    let problem = parser.split(" at line ").next().unwrap_or(parser);
    if problem.contains("multiple YAML documents") {
        return "a file holds one YAML document; move what follows `---` to its own file".into();
    }
    if problem.contains("tag") {
        return "YAML drops a leading `!`; put the whole value in quotes".into();
    }
    if problem.contains("duplicate") {
        let problem = problem.split(", set ").next().unwrap_or(problem);
        return format!("{problem}; keep one of them");
    }
    format!(
        "not valid YAML: {problem}; indent with plain spaces, and quote a value that holds `: ` or \
         `${{…}}` or starts with `!`"
    )
}

enum Raw {
    Scalar(Value),
    List(Vec<Spanned<Raw>>),
    Map(Vec<(Spanned<String>, Raw)>),
}

impl Raw {
    fn locate(self, origin: Origin, at: &dyn Fn(u64, u64) -> Origin) -> Document {
        let place = |l: serde_saphyr::Location| at(l.line(), l.column());
        let content = match self {
            Self::Scalar(value) => Content::Scalar(value),
            Self::List(items) => {
                let item = |item: Spanned<Raw>| item.value.locate(place(item.referenced), at);
                Content::List(items.into_iter().map(item).collect())
            }
            Self::Map(entries) => {
                let entry = |(key, value): (Spanned<String>, Raw)| {
                    (key.value, value.locate(place(key.referenced), at))
                };
                Content::Map(entries.into_iter().map(entry).collect())
            }
        };
        Document { origin, content }
    }
}

impl<'de> Deserialize<'de> for Raw {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(RawVisitor)
    }
}

struct RawVisitor;

impl<'de> Visitor<'de> for RawVisitor {
    type Value = Raw;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a YAML value")
    }

    super::values::visit_scalars!(Raw::Scalar);

    fn visit_str<E>(self, value: &str) -> Result<Raw, E> {
        Ok(Raw::Scalar(value.into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut seq: A) -> Result<Raw, A::Error> {
        let items = std::iter::from_fn(|| seq.next_element().transpose());
        items.collect::<Result<_, _>>().map(Raw::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Raw, A::Error> {
        let entries = std::iter::from_fn(|| map.next_entry().transpose());
        entries.collect::<Result<_, _>>().map(Raw::Map)
    }
}
