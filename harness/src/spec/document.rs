//! A YAML tree that remembers where each part came from, so that errors still point at the
//! user's line after files have been merged and values substituted.

use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_path_to_error::Segment;

use super::error::{Origin, SpecError, reword};
use super::values::FORMAT_VERSION;
use super::yaml;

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
        let document = yaml::parse(name, text)?;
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

    pub(super) fn get_mut(&mut self, key: &str) -> Option<&mut Self> {
        let Content::Map(entries) = &mut self.content else {
            return None;
        };
        entries.iter_mut().find(|(k, _)| k == key).map(|(_, v)| v)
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

    pub(super) fn with(&self, content: Content) -> Self {
        Self {
            origin: self.origin.clone(),
            content,
        }
    }
}
