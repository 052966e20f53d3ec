//! Reads one event of a watch, and makes no tree of its object's `managedFields`.

use std::fmt;

use serde::Deserializer;
use serde::de::{DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

use crate::history::Managers;

pub struct WatchEvent {
    /// Such as `ADDED`.
    pub kind: Value,
    pub object: Value,
    pub managers: Option<Managers>,
}

impl WatchEvent {
    pub fn read(line: &[u8]) -> serde_json::Result<Self> {
        let mut reading = Reading::default();
        let rest = Without {
            path: &["object", "metadata", "managedFields"],
            reading: &mut reading,
        };
        let mut event = serde_json::Deserializer::from_slice(line).deserialize_map(rest)?;
        Ok(Self {
            kind: event["type"].take(),
            object: event["object"].take(),
            managers: reading.taken,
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

/// Reads a value, and sets aside the field at `path`, if that is not empty.
struct Without<'a> {
    path: &'a [&'a str],
    reading: &'a mut Reading,
}

#[derive(Default)]
struct Reading {
    taken: Option<Managers>,
    /// The fields of the maps that are open. A map that is made at its final size costs far less.
    fields: Vec<(String, Value)>,
}

impl<'de> DeserializeSeed<'de> for Without<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        deserializer.deserialize_any(self)
    }
}

macro_rules! visit_as_they_are {
    ($($method:ident: $scalar:ty),*) => {$(
        fn $method<E>(self, scalar: $scalar) -> Result<Value, E> {
            Ok(scalar.into())
        }
    )*};
}

impl<'de> Visitor<'de> for Without<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    visit_as_they_are!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Value, A::Error> {
        let (reading, mut items) = (self.reading, Vec::new());
        while let Some(item) = list.next_element_seed(Without { path: &[], reading })? {
            items.push(item);
        }
        Ok(items.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Value, A::Error> {
        let reading = self.reading;
        let start = reading.fields.len();
        while let Some(key) = map.next_key::<String>()? {
            let path = match self.path {
                [last] if key == *last => {
                    reading.taken = map.next_value()?;
                    continue;
                }
                [first, rest @ ..] if key == *first => rest,
                _ => &[],
            };
            let value = map.next_value_seed(Without { path, reading })?;
            reading.fields.push((key, value));
        }
        Ok(reading.fields.drain(start..).collect())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_the_objects_own_managers_are_set_aside() {
        let scalars = json!([null, true, -1, u64::MAX, 0.5, "é\n", {}, [{"a": []}]]);
        let embedded = json!({"metadata": {"managedFields": scalars}});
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
