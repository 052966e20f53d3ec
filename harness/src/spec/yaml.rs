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
const ONE_DOCUMENT: &str =
    "a file holds one YAML document; move what follows `---` to its own file";
const LEADING_TAG: &str = "YAML drops a leading `!`; put the whole value in quotes";

pub fn parse(name: &str, text: &str) -> Result<Document, SpecError> {
    let file = File(Arc::new(Source {
        name: name.to_owned(),
        text: without_space_after_last_marker(text.trim_start_matches('\u{feff}')).to_owned(),
    }));
    let options = serde_saphyr::options! {
        strict_booleans: true,
        reject_unsupported_tags: true,
        budget: serde_saphyr::budget! { max_depth: DEEPEST, max_nodes: MOST_NODES },
    };
    // This leaves out empty documents.
    let documents = serde_saphyr::from_multiple_with_options::<Spanned<Raw>>(&file.0.text, options);
    let documents = documents.map_err(|error| {
        let origin = file.origin(error.location());
        let line = file.0.text.lines().nth(origin.line - 1).unwrap_or_default();
        origin.error(syntax_message(
            &error.without_snippet().to_string(),
            line,
            text,
        ))
    })?;
    if let Some(second) = documents.get(1) {
        return Err(file.origin(Some(second.defined)).error(ONE_DOCUMENT));
    }
    let content = match documents.into_iter().next().map(|raw| raw.value) {
        Some(Raw::Map(entries)) => file.map(entries, Scope::Top)?,
        _ => Content::Scalar(Value::Null),
    };
    let origin = file.origin(None);
    Ok(Document { origin, content })
}

/// How far the keys so far lead towards values that end up in names and other text, where 1.30 is not 1.3.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Scope {
    Top,
    Steps,
    Strategies,
    Strategy,
    WithOptions,
    Textual,
    Other,
}

impl Scope {
    fn below(self, key: &str) -> Self {
        match (self, key) {
            (Self::Top, "matrix" | "vars" | "flags" | "knownFailures")
            | (Self::WithOptions, "options")
            | (Self::Textual, _) => Self::Textual,
            (Self::Top, "steps") => Self::Steps,
            (Self::Top, "strategies") => Self::Strategies,
            (Self::Strategies, _) => Self::Strategy,
            (Self::Top | Self::Strategy, "defaults") | (Self::Steps, _) => Self::WithOptions,
            _ => Self::Other,
        }
    }
}

/// YAML would take a pasted no-break space there for content.
fn without_space_after_last_marker(text: &str) -> &str {
    let trimmed = text.trim_end();
    if trimmed.ends_with("\n---") {
        trimmed
    } else {
        text
    }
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
    if has(&["duplicate"]) {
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

    fn map(&self, entries: Entries, scope: Scope) -> Result<Content, SpecError> {
        let entry = |(key, value): (Spanned<String>, _)| {
            let value = self.locate(value, key.referenced, scope.below(&key.value))?;
            Ok((key.value, value))
        };
        let entries: Result<_, _> = entries.into_iter().map(entry).collect();
        entries.map(Content::Map)
    }

    fn locate(
        &self,
        raw: Spanned<Raw>,
        place: Location,
        scope: Scope,
    ) -> Result<Document, SpecError> {
        let content = match raw.value {
            Raw::Scalar(value) => {
                Content::Scalar(self.scalar(value, raw.defined, scope == Scope::Textual)?)
            }
            Raw::List(items) => {
                let item = |item: Spanned<Raw>| {
                    let place = item.referenced;
                    self.locate(item, place, scope)
                };
                Content::List(items.into_iter().map(item).collect::<Result<_, _>>()?)
            }
            Raw::Map(entries) => self.map(entries, scope)?,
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

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use serde_json::json;

    use super::*;

    #[rstest]
    #[case("a: 1\n---")]
    #[case("a: 1\n--- # end\n")]
    #[case("a: 1\n---\n# b: 2\n")]
    #[case("a: 1\n...\n")]
    #[case("a: 1\n---\n...\n")]
    #[case("a: 1\n...\n---\n---\n")]
    #[case("a: 1\r\n---\r\n# end\r\n")]
    #[case("a: 1\n---\u{a0}\n")]
    #[case("---\n# licence\n---\na: 1\n")]
    #[case("\u{feff}---\n...\n---\na: 1\n---\n")]
    fn empty_documents_are_ignored(#[case] text: &str) {
        assert_eq!(parse("f", text).unwrap().to_json(), json!({"a": 1}));
    }

    #[rstest]
    #[case("")]
    #[case("---\n# nothing\n---\n")]
    fn a_file_of_empty_documents_is_empty(#[case] text: &str) {
        assert_eq!(parse("f", text).unwrap().to_json(), Value::Null);
    }

    #[test]
    fn a_value_after_an_empty_document_keeps_its_line_and_spelling() {
        let document = parse("f", "---\n# é\n---\nvars: {tag: 1.30}\n").unwrap();
        let tag = document.nearest(["vars", "tag"]);
        assert_eq!(tag.origin.line, 4);
        assert_eq!(tag.to_json(), "1.30");
    }

    #[rstest]
    #[case("matrix: {a: [1.30]}", true)]
    #[case("steps: [{update: {options: {a: 1.30}}}]", true)]
    #[case("defaults: {options: {a: 1.30}}", true)]
    #[case("strategies: {s: {defaults: {options: {a: 1.30}}}}", true)]
    #[case("options: {a: 1.30}", false)]
    #[case("defaults: {a: 1.30}", false)]
    #[case("strategies: {s: {options: {a: 1.30}}}", false)]
    #[case("workload: {vars: {a: 1.30}}", false)]
    fn a_zero_is_kept_only_where_values_become_text(#[case] text: &str, #[case] is_kept: bool) {
        let json = parse("f", text).unwrap().to_json().to_string();
        assert_eq!(json.contains("1.30"), is_kept, "{json}");
    }

    #[rstest]
    #[case("a: 1\n---\n---\nb: 2\n", "f:4:", "one YAML document")]
    #[case("a: 1\n...\n---\nwords\n", "f:4:", "one YAML document")]
    #[case("---\n---\na: 1\na: 2\n", "f:4:", "duplicate")]
    #[case("---\n---\na:\n  b:\n\tc: 2\n", "f:5:", "tabs")]
    fn a_mistake_after_an_empty_document_has_its_line(
        #[case] text: &str,
        #[case] place: &str,
        #[case] message: &str,
    ) {
        let error = parse("f", text).unwrap_err().to_string();
        assert!(error.starts_with(place), "{error}");
        assert!(error.contains(message), "{error}");
    }
}
