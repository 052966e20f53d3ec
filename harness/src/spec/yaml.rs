//! Reads YAML into a document, and refuses or mends what YAML would silently misread.

use std::fmt;
use std::sync::Arc;

use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_saphyr::{Location, Spanned};

use super::document::{Content, Document};
use super::error::{Origin, Source, SpecError};

const DEEPEST: usize = 64;
/// Keys and values, with every alias spelt out.
const MOST_NODES: usize = 250_000;
const LEADING_TAG: &str = "YAML drops a leading `!`; put the whole value in quotes";

pub fn parse(name: &str, text: &str) -> Result<Document, SpecError> {
    let file = File(Arc::new(Source {
        name: name.to_owned(),
        text: without_empty_last_document(text.trim_start_matches('\u{feff}')).to_owned(),
    }));
    let options = serde_saphyr::options! {
        strict_booleans: true,
        reject_unsupported_tags: true,
        budget: serde_saphyr::budget! { max_depth: DEEPEST, max_nodes: MOST_NODES },
    };
    let raw = serde_saphyr::from_str_with_options(&file.0.text, options).map_err(|error| {
        let origin = file.origin(error.location());
        let line = file.0.text.lines().nth(origin.line - 1).unwrap_or_default();
        origin.error(syntax_message(
            &error.without_snippet().to_string(),
            line,
            text,
        ))
    })?;
    let content = match raw {
        Raw::Map(entries) => file.map(entries, &[])?,
        _ => Content::Scalar(Value::Null),
    };
    let origin = file.origin(None);
    Ok(Document { origin, content })
}

/// Whether the values below these keys end up in names and other text, where 1.30 is not 1.3.
fn is_textual(path: &[&str]) -> bool {
    matches!(
        path,
        ["matrix" | "vars" | "flags" | "knownFailures", ..]
            | ["steps", _, "options", ..]
            | ["defaults", "options", ..]
            | ["strategies", _, "defaults", "options", ..]
    )
}

fn without_empty_last_document(text: &str) -> &str {
    let rest = text.trim_end().strip_suffix("---");
    rest.filter(|rest| rest.ends_with('\n')).unwrap_or(text)
}

/// For YAML that was copied from a page, and does not parse.
pub fn cure_for_pasting(text: &str) -> Option<&'static str> {
    let cures = [
        ("\u{a0}", "replace its no-break spaces with plain ones"),
        ("```", "remove any Markdown fence around it"),
    ];
    let found = cures.into_iter().find(|(sign, _)| text.contains(sign));
    found.map(|(_, cure)| cure)
}

fn syntax_message(parser: &str, line: &str, text: &str) -> String {
    let problem = parser.split(" at line ").next().unwrap_or(parser);
    let has = |words: &[&str]| words.iter().any(|word| problem.contains(word));
    if has(&["multiple YAML documents"]) {
        "a file holds one YAML document; move what follows `---` to its own file".into()
    } else if has(&["duplicate"]) {
        let problem = problem.split(", set ").next().unwrap_or(problem);
        format!("{problem}; keep one of them")
    } else if has(&["budget", "limit"]) {
        format!(
            "a file holds at most {MOST_NODES} keys and values with its aliases spelt out, nested at \
             most {DEEPEST} deep ({problem})"
        )
    } else if line[..line.len() - line.trim_start().len()].contains('\t') {
        "YAML can't be indented with tabs; use spaces".into()
    } else if has(&["tag"]) {
        LEADING_TAG.into()
    } else if let Some(cure) = cure_for_pasting(text) {
        format!("not valid YAML: {problem}; {cure}")
    } else {
        format!(
            "not valid YAML: {problem}; indent with plain spaces, and quote a value that holds `: ` or \
             `${{…}}` or starts with `!`"
        )
    }
}

enum Raw {
    Scalar(Value),
    List(Vec<Spanned<Raw>>),
    Map(Entries),
}

type Entries = Vec<(Spanned<String>, Spanned<Raw>)>;

struct File(Arc<Source>);

impl File {
    fn origin(&self, location: Option<Location>) -> Origin {
        let count = |number: Option<u64>| usize::try_from(number.unwrap_or(1)).unwrap_or(1).max(1);
        Origin {
            source: Arc::clone(&self.0),
            line: count(location.map(|place| place.line())),
            column: count(location.map(|place| place.column())),
        }
    }

    fn map(&self, entries: Entries, path: &[&str]) -> Result<Content, SpecError> {
        let entry = |(key, value): (Spanned<String>, _)| {
            let value = self.locate(value, key.referenced, &[path, &[&key.value]].concat())?;
            Ok((key.value, value))
        };
        let entries: Result<_, _> = entries.into_iter().map(entry).collect();
        entries.map(Content::Map)
    }

    fn locate(
        &self,
        raw: Spanned<Raw>,
        place: Location,
        path: &[&str],
    ) -> Result<Document, SpecError> {
        let content = match raw.value {
            Raw::Scalar(value) => {
                Content::Scalar(self.scalar(value, raw.defined, is_textual(path))?)
            }
            Raw::List(items) => {
                let item = |item: Spanned<Raw>| {
                    let place = item.referenced;
                    self.locate(item, place, path)
                };
                Content::List(items.into_iter().map(item).collect::<Result<_, _>>()?)
            }
            Raw::Map(entries) => self.map(entries, path)?,
        };
        Ok(Document {
            origin: self.origin(Some(place)),
            content,
        })
    }

    fn scalar(&self, value: Value, place: Location, is_textual: bool) -> Result<Value, SpecError> {
        let start = place
            .span()
            .byte_offset()
            .and_then(|at| usize::try_from(at).ok());
        let Some((before, rest)) = start.and_then(|at| self.0.text.split_at_checked(at)) else {
            return Ok(value);
        };
        if ends_in_lone_tag(before) {
            return Err(self.origin(Some(place)).error(LEADING_TAG));
        }
        let spelling = rest.split(|c: char| !c.is_ascii_digit() && c != '.').next();
        let loses_zero = |spelling: &&str| {
            is_textual
                && spelling.ends_with('0')
                && spelling.contains('.')
                && value.is_f64()
                && spelling.parse().ok() == value.as_f64()
                && serde_json::to_string(&value).is_ok_and(|printed| printed != *spelling)
        };
        Ok(spelling
            .filter(loses_zero)
            .map(Value::from)
            .unwrap_or(value))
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

/// The parser takes a `!` that stands alone for no tag at all, which would invert a condition.
fn ends_in_lone_tag(text: &str) -> bool {
    let trimmed = text.trim_end();
    let (gap, line) = (
        &text[trimmed.len()..],
        trimmed.rsplit('\n').next().unwrap_or_default(),
    );
    if gap.contains('\n') {
        (line.ends_with(": !") || line.ends_with("- !")) && !line.contains('#')
    } else {
        !gap.is_empty() && line.ends_with('!')
    }
}
