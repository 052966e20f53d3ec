//! Makes one document of several: fills in `vars` and matrix values, and lays a profile over the
//! one that it extends.

use serde_json::{Map, Value};

use super::document::{Content, Document};
use super::error::{SpecError, suggest};
use super::json::text_of;

impl Document {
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
        self.merge(over)
    }

    fn merge(&mut self, over: Self) -> Result<(), SpecError> {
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
            // A container's own `add` is a key like any other.
            let lay = if key == "capabilities" {
                Self::merge
            } else {
                Self::overlay
            };
            let index = entries
                .iter()
                .position(|(k, _)| *k == key)
                .unwrap_or_else(|| {
                    entries.push((key, change.with(Content::Map(Vec::new()))));
                    entries.len() - 1
                });
            lay(&mut entries[index].1, change)?;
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
