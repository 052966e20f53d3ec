//! Refuses the keys that a write would ignore. This reads the file, since a decoded write can't
//! tell a default from a key that is spelled out.

use serde_json::Value;

use super::document::{Content, Document};
use super::error::SpecError;

pub(super) fn check_steps(scenario: &Document) -> Result<(), SpecError> {
    let mut writes = writes_in(scenario.get("steps"));
    writes.try_for_each(|(verb, write)| check_keys(verb, write))
}

pub(super) fn check_actions(profile: &Document) -> Result<(), SpecError> {
    let actions = profile.get("actions").map(entries).unwrap_or_default();
    for (verb, write) in actions.iter().flat_map(|(_, deeds)| writes_in(Some(deeds))) {
        check_keys(verb, write)?;
        for key in ["denied", "mayBeDenied"] {
            if let Some(place) = given(write, key) {
                return Err(place.error(format!(
                    "an action's write has no key `{key}`; put it on the scenario's step"
                )));
            }
        }
    }
    Ok(())
}

/// Each with its verb.
fn writes_in(list: Option<&Document>) -> impl Iterator<Item = (&str, &Document)> {
    let items: &[Document] = match list.map(|list| &list.content) {
        Some(Content::List(items)) => items,
        _ => &[],
    };
    let all = items.iter().flat_map(entries);
    all.map(|(verb, write)| (verb.as_str(), write))
        .filter(|(verb, _)| ["create", "apply", "patch", "remove"].contains(verb))
}

fn check_keys(verb: &str, write: &Document) -> Result<(), SpecError> {
    for key in ["operations", "type"] {
        if let Some(place) = given(write, key).filter(|_| verb != "patch") {
            return Err(place.error(format!(
                "`{verb}` has no key `{key}`; leave it out, or use `patch`"
            )));
        }
    }
    if given(write, "operations").is_none() {
        return Ok(());
    }
    if let Some(place) = given(write, "type") {
        return Err(place.error("`operations` are always a JSON patch; leave out `type`"));
    }
    let Some(object) = given(write, "object") else {
        return Ok(());
    };
    let metadata = object.get("metadata").map(entries).unwrap_or_default();
    let unsent = entries(object)
        .iter()
        .filter(|(key, _)| !["apiVersion", "kind", "metadata"].contains(&key.as_str()))
        .chain(metadata.iter().filter(|(key, _)| key != "name"))
        .next();
    unsent.map_or(Ok(()), |(key, place)| {
        Err(place.error(format!(
            "`operations` are sent in place of the object's `{key}`; make it one of them"
        )))
    })
}

fn entries(map: &Document) -> &[(String, Document)] {
    map.entries().unwrap_or_default()
}

fn given<'a>(write: &'a Document, key: &str) -> Option<&'a Document> {
    let value = write.get(key);
    value.filter(|value| !matches!(value.content, Content::Scalar(Value::Null)))
}
