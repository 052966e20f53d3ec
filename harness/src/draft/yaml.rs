//! Writes JSON as block YAML, with comments.

use std::collections::HashMap;

use serde_json::Value;

/// Comments for the ends of lines, by dotted path.
pub type Comments = HashMap<String, String>;

/// The entries of a map, whose own path is `path`.
pub fn block(map: &Value, path: &str, depth: usize, comments: &Comments) -> Vec<String> {
    let mut lines = Vec::new();
    for (key, value) in map.as_object().into_iter().flatten() {
        let path = format!("{path}.{key}");
        let path = path.trim_start_matches('.');
        let comment = comments.get(path);
        let comment = comment.map_or_else(String::new, |text| format!("  # {text}"));
        let start = format!("{}{}:", "  ".repeat(depth), scalar(key));
        match value {
            Value::Object(fields) if !fields.is_empty() => {
                lines.push(format!("{start}{comment}"));
                lines.extend(block(value, path, depth + 1, comments));
            }
            Value::String(text) => lines.push(format!("{start} {}{comment}", scalar(text))),
            // JSON is YAML too.
            other => lines.push(format!("{start} {other}{comment}")),
        }
    }
    lines
}

/// Bare only where no YAML reader could take it for anything but this string.
pub fn scalar(text: &str) -> String {
    const WORDS: [&str; 9] = ["true", "false", "null", "yes", "no", "on", "off", "y", "n"];
    let is_plain = text.starts_with(|c: char| c.is_ascii_alphabetic() || "$/".contains(c))
        && text
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || " ._-/+${}()?'<>=&|".contains(c))
        && !text.ends_with(' ')
        && !WORDS.contains(&&*text.to_lowercase());
    if is_plain {
        text.to_owned()
    } else {
        Value::from(text).to_string()
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use serde_json::json;

    use super::*;

    #[rstest]
    fn every_string_reads_back_as_itself(
        #[values(
            "plain", "", "1", "1e3", "No", "~", "a: b", "a #b", "- a", "${x}", "a\nb", "é "
        )]
        text: &str,
    ) {
        let value = json!({text: {"list": [text], "empty": {}, "own": text}});
        let written = block(&value, "", 0, &Comments::new()).join("\n");
        assert_eq!(serde_saphyr::from_str::<Value>(&written).unwrap(), value);
    }
}
