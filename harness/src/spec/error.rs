//! A mistake in a user's file: where it is, and what was probably meant.

use std::fmt;
use std::sync::Arc;

/// A mistake, with its path in the file.
pub type Mistake = (Vec<String>, String);

/// A file's name, as the user would type it, and its text.
#[derive(Debug)]
pub struct Source {
    pub name: String,
    pub text: String,
}

/// A place in a file. Lines and columns count from 1.
#[derive(Debug, Clone)]
pub struct Origin {
    pub source: Arc<Source>,
    pub line: usize,
    pub column: usize,
}

impl Origin {
    pub fn error(&self, message: impl Into<String>) -> SpecError {
        SpecError {
            origin: self.clone(),
            message: message.into(),
        }
    }
}

#[derive(Debug, Clone, thiserror::Error)]
pub struct SpecError {
    origin: Origin,
    message: String,
}

impl fmt::Display for SpecError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Origin {
            source,
            line,
            column,
        } = &self.origin;
        write!(f, "{}:{line}:{column}: {}", source.name, self.message)?;
        match source.text.lines().nth(line.saturating_sub(1)) {
            Some(text) if !text.trim().is_empty() => {
                let text: String = text.trim_end().chars().take(160).collect();
                write!(f, "\n  {line} | {text}")
            }
            _ => Ok(()),
        }
    }
}

/// Ends a message about an unknown name with the nearest known one, or else with all of them.
pub fn suggest<S: AsRef<str>>(unknown: &str, known: impl IntoIterator<Item = S>) -> String {
    let known: Vec<String> = known.into_iter().map(|s| s.as_ref().to_owned()).collect();
    match nearest(unknown, &known) {
        Some(name) => format!("did you mean `{name}`?"),
        None if known.is_empty() => "there are none".to_owned(),
        None => format!("expected one of: {}", known.join(", ")),
    }
}

/// The known name that `unknown` is most likely a slip for.
pub fn nearest<S: AsRef<str>>(unknown: &str, known: impl IntoIterator<Item = S>) -> Option<S> {
    let plain = |name: &str| name.to_lowercase().replace(['-', '_'], "");
    let unknown = plain(unknown);
    let distance = |name: &S| strsim::damerau_levenshtein(&unknown, &plain(name.as_ref()));
    let nearest = known.into_iter().min_by_key(distance);
    nearest.filter(|name| distance(name) <= (unknown.len() / 3).max(1))
}

/// Puts serde's messages into the words of someone who edits YAML.
pub fn reword(message: &str) -> String {
    for (prefix, noun) in [("unknown field `", "key"), ("unknown variant `", "name")] {
        if let Some((unknown, rest)) = message.strip_prefix(prefix).and_then(|m| m.split_once('`'))
        {
            let known = rest.split('`').skip(1).step_by(2);
            return format!("unknown {noun} `{unknown}`; {}", suggest(unknown, known));
        }
    }
    let (start, expected) = match message.split_once(", expected ") {
        Some((start, expected)) if expected.starts_with("struct ") => (start, "a map"),
        Some((start, "u16" | "u32" | "u64" | "usize")) => (start, "a whole number, 0 or more"),
        Some((start, "a nonzero u32" | "a nonzero usize")) => (start, "a whole number, 1 or more"),
        Some((start, "a string"))
            if !start.contains("map") && !start.contains("sequence") && !start.contains("null") =>
        {
            (start, "text; put it in quotes")
        }
        Some((start, "a sequence")) => (start, "a list"),
        _ => return message.replace("missing field", "missing key"),
    };
    format!("{}, expected {expected}", start.replace("sequence", "list"))
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use serde_json::Value;

    use super::*;

    #[test]
    fn a_number_where_text_belongs_needs_quotes() {
        let error =
            serde_json::from_str::<Value>("1.30").and_then(serde_json::from_value::<String>);
        assert!(reword(&error.unwrap_err().to_string()).ends_with("put it in quotes"));
    }

    #[rstest]
    #[case("untl", "did you mean `until`?")]
    #[case("max_surge", "did you mean `maxSurge`?")]
    #[case("banana", "expected one of: until, maxSurge")]
    fn suggests_the_nearest_name(#[case] unknown: &str, #[case] expected: &str) {
        assert_eq!(suggest(unknown, ["until", "maxSurge"]), expected);
    }
}
