//! One version of an object. As a tree it takes several times the memory of its text, so a long
//! history keeps the text alone, and reads it again for each replay.

use std::sync::{Arc, OnceLock};

use serde::de::{DeserializeOwned, Error, IgnoredAny};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

#[derive(Debug, Clone)]
pub struct Snapshot {
    packed: Arc<Packed>,
    /// `None` while it is packed.
    tree: Option<Arc<OnceLock<Arc<Value>>>>,
}

#[derive(Debug)]
struct Packed {
    text: Box<RawValue>,
    identity: Identity,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Identity {
    name: String,
    uid: String,
    resource_version: Option<String>,
    deletion_timestamp: Option<IgnoredAny>,
}

impl Snapshot {
    pub fn name(&self) -> &str {
        &self.packed.identity.name
    }

    pub fn uid(&self) -> &str {
        &self.packed.identity.uid
    }

    pub fn version(&self) -> Option<u64> {
        self.packed.identity.resource_version.as_ref()?.parse().ok()
    }

    pub fn is_terminating(&self) -> bool {
        self.packed.identity.deletion_timestamp.is_some()
    }

    pub fn text(&self) -> &str {
        self.packed.text.get()
    }

    pub fn tree(&self) -> Arc<Value> {
        let parse = || Arc::new(serde_json::from_str(self.text()).unwrap_or_default());
        let kept = self.tree.as_ref();
        kept.map_or_else(parse, |kept| Arc::clone(kept.get_or_init(parse)))
    }

    /// Reading a few fields is several times quicker than making a tree.
    pub fn read<T: DeserializeOwned>(&self) -> serde_json::Result<T> {
        match self.tree.as_ref().and_then(|kept| kept.get()) {
            Some(tree) => T::deserialize(&**tree),
            None => serde_json::from_str(self.text()),
        }
    }

    /// Keeps the tree at hand once it is made, for several readers in a row.
    pub fn unpack(&mut self) {
        self.tree.get_or_insert_default();
    }

    pub fn pack(&mut self) {
        self.tree = None;
    }

    /// A copy to hold as the present state, beside so many others.
    pub fn held_among(&self, others: usize) -> Self {
        const MOST_UNPACKED: usize = 200;
        Self {
            packed: Arc::clone(&self.packed),
            tree: (others < MOST_UNPACKED).then(|| self.tree.clone().unwrap_or_default()),
        }
    }

    pub fn edit(&mut self, change: impl FnOnce(&mut Value)) {
        let mut tree = Arc::unwrap_or_clone(self.tree());
        change(&mut tree);
        let edited = Self::from(tree);
        self.packed = edited.packed;
        self.tree = self.tree.take().and(edited.tree);
    }
}

impl From<Value> for Snapshot {
    fn from(tree: Value) -> Self {
        let written = to_raw_value(&tree).expect("a tree of JSON can be written");
        let packed = Packed {
            // A copy, since the buffer that it grew in may be twice as large.
            text: written.as_ref().to_owned(),
            identity: Identity::deserialize(&tree["metadata"]).unwrap_or_default(),
        };
        Self {
            packed: Arc::new(packed),
            tree: Some(Arc::new(Arc::new(tree).into())),
        }
    }
}

impl PartialEq for Snapshot {
    fn eq(&self, other: &Self) -> bool {
        self.text() == other.text() || self.tree() == other.tree()
    }
}

impl Serialize for Snapshot {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.packed.text.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Snapshot {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        struct Object {
            metadata: Identity,
        }
        let text = Box::<RawValue>::deserialize(deserializer)?;
        let Object { metadata } = serde_json::from_str(text.get()).map_err(D::Error::custom)?;
        let packed = Packed {
            text,
            identity: metadata,
        };
        Ok(Self {
            packed: Arc::new(packed),
            tree: None,
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn packing_loses_nothing() {
        let metadata =
            json!({"name": "é", "uid": "u", "resourceVersion": "7", "deletionTimestamp": "now"});
        let tree = json!({"metadata": metadata, "spec": {"a": [1.5, null, "\"\n"]}});
        let mut packed = Snapshot::from(tree.clone());
        packed.pack();
        let read: Snapshot = serde_json::from_str(packed.text()).unwrap();
        for one in [packed, read] {
            assert_eq!(*one.tree(), tree);
            assert_eq!((one.name(), one.uid(), one.version()), ("é", "u", Some(7)));
            assert!(one.is_terminating());
        }
    }
}
