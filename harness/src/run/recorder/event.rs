//! Reads one event of a watch, and makes no tree of its object's `managedFields`.

use std::fmt;

use serde::Deserializer;
use serde::de::{DeserializeSeed, MapAccess, Visitor};
use serde_json::{Map, Value};

use crate::history::Managers;

pub struct WatchEvent {
    /// Such as `ADDED`.
    pub kind: Value,
    pub object: Value,
    pub managers: Option<Managers>,
}

impl WatchEvent {
    pub fn read(line: &[u8]) -> serde_json::Result<Self> {
        let mut managers = None;
        let rest = Without {
            path: &["object", "metadata", "managedFields"],
            taken: &mut managers,
        };
        let mut event = rest.deserialize(&mut serde_json::Deserializer::from_slice(line))?;
        Ok(Self {
            kind: event["type"].take(),
            object: event["object"].take(),
            managers,
        })
    }

    /// For an object that was there before the watch.
    pub fn listed(mut object: Value) -> Self {
        if let Some(metadata) = object["metadata"].as_object_mut() {
            metadata.shift_remove("managedFields");
        }
        Self {
            kind: "ADDED".into(),
            object,
            managers: None,
        }
    }
}

/// Reads a map, and sets aside the field at `path`.
struct Without<'a> {
    path: &'a [&'a str],
    taken: &'a mut Option<Managers>,
}

impl<'de> DeserializeSeed<'de> for Without<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        deserializer.deserialize_map(self)
    }
}

impl<'de> Visitor<'de> for Without<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Value, A::Error> {
        let mut fields = Map::new();
        while let Some(key) = map.next_key::<String>()? {
            let value = match self.path {
                [last] if key == *last => {
                    *self.taken = map.next_value()?;
                    continue;
                }
                [first, path @ ..] if key == *first => {
                    let taken = &mut *self.taken;
                    map.next_value_seed(Without { path, taken })?
                }
                _ => map.next_value()?,
            };
            fields.insert(key, value);
        }
        Ok(fields.into())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_the_objects_own_managers_are_set_aside() {
        let embedded = json!({"metadata": {"managedFields": [1]}});
        let object = json!({"data": embedded, "metadata": {"managedFields": [2], "name": "a"}});
        let line = json!({"type": "ADDED", "object": object}).to_string();
        let event = WatchEvent::read(line.as_bytes()).unwrap();
        assert_eq!(event.kind, "ADDED");
        assert_eq!(
            event.object,
            json!({"data": embedded, "metadata": {"name": "a"}})
        );
        assert_eq!(event.managers.unwrap().tree(), json!([2]));
    }
}
