//! Reads just what identifies an object, from JSON or from Kubernetes' protobuf.

use std::collections::HashMap;

use bytes::{Bytes, BytesMut};
use http::HeaderMap;
use http::header::CONTENT_TYPE;
use prost::Message;
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};

use crate::spec::{LANE_LABEL, text};

/// Every object in protobuf starts so.
const MAGIC: &[u8] = b"k8s\0";
/// The length that comes before each event of a watch in protobuf.
const PREFIX: usize = size_of::<u32>();

// The tags are those of apimachinery's messages. Fields that are not named here are skipped.

#[derive(Message)]
struct Envelope {
    #[prost(message, required, tag = 1)]
    type_meta: TypeMeta,
    #[prost(bytes = "bytes", tag = 2)]
    raw: Bytes,
}

#[derive(Message)]
struct TypeMeta {
    #[prost(string, tag = 1)]
    api_version: String,
    #[prost(string, tag = 2)]
    kind: String,
}

#[derive(Message, Deserialize)]
#[serde(default)]
struct Object {
    #[prost(message, required, tag = 1)]
    metadata: Metadata,
}

#[derive(Message, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Metadata {
    #[prost(string, tag = 1)]
    name: String,
    #[prost(string, tag = 5)]
    uid: String,
    #[prost(string, tag = 6)]
    resource_version: String,
}

/// Apart from `Object`, which is read for every write and has no use for labels.
#[derive(Message, Deserialize)]
#[serde(default)]
struct Placed {
    #[prost(message, required, tag = 1)]
    metadata: Place,
}

#[derive(Message, Deserialize)]
#[serde(default)]
struct Place {
    #[prost(string, tag = 3)]
    namespace: String,
    #[prost(map = "string, string", tag = 11)]
    labels: HashMap<String, String>,
}

#[derive(Message, Deserialize)]
struct List {
    #[prost(message, required, tag = 1)]
    metadata: ListMetadata,
    #[prost(message, repeated, tag = 2)]
    #[serde(deserialize_with = "empty_if_null")]
    items: Vec<Object>,
}

#[derive(Message, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ListMetadata {
    #[prost(string, tag = 2)]
    resource_version: String,
    #[prost(string, tag = 3)]
    #[serde(rename = "continue")]
    next_page: String,
}

fn empty_if_null<'de, D: Deserializer<'de>>(items: D) -> Result<Vec<Object>, D::Error> {
    Option::deserialize(items).map(Option::unwrap_or_default)
}

#[derive(Message)]
struct Status {
    #[prost(string, tag = 2)]
    outcome: String,
    #[prost(string, tag = 3)]
    message: String,
    #[prost(string, tag = 4)]
    reason: String,
    #[prost(message, optional, tag = 5)]
    details: Option<Details>,
    #[prost(int32, tag = 6)]
    code: i32,
}

#[derive(Message)]
struct Details {
    #[prost(string, optional, tag = 6)]
    uid: Option<String>,
}

#[derive(Message)]
struct WatchEvent {
    #[prost(string, tag = 1)]
    kind: String,
    #[prost(message, required, tag = 2)]
    object: Embedded,
}

#[derive(Message)]
struct Embedded {
    #[prost(bytes = "vec", tag = 1)]
    raw: Vec<u8>,
}

/// An object's name, UID and version, or a `Status`, in the shape of their JSON. Null if it is
/// neither.
pub fn gist(body: &[u8]) -> Value {
    // Protobuf spells out the strings that JSON omits.
    let given = |text: String| Some(text).filter(|text| !text.is_empty());
    let of_object = |Object { metadata }| {
        json!({"metadata": {
            "name": given(metadata.name),
            "uid": given(metadata.uid),
            "resourceVersion": given(metadata.resource_version),
        }})
    };
    let of_status = |status: Status| {
        let uid = status.details.and_then(|details| given(details.uid?));
        json!({"message": given(status.message), "details": {"uid": uid}})
    };
    match envelope(body) {
        Some(Envelope { type_meta, raw }) if type_meta.kind == "Status" => {
            Status::decode(&*raw).map(of_status).ok()
        }
        Some(Envelope { raw, .. }) => Object::decode(&*raw).map(of_object).ok(),
        None => match serde_json::from_slice::<Object>(body) {
            Ok(object) if !object.metadata.name.is_empty() => Some(of_object(object)),
            _ => serde_json::from_slice(body).ok(),
        },
    }
    .unwrap_or_default()
}

/// What a list says of which objects there are. As a tree, one of 5,000 pods would take 150 MB.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Listing {
    pub version: Option<u64>,
    /// By UID.
    pub objects: HashMap<String, Option<u64>>,
}

impl Listing {
    /// Returns the token for the next page, which is empty after the last, or `None` if this is no list.
    pub fn add_page(&mut self, body: &Bytes) -> Option<String> {
        let List { metadata, items } = if body.starts_with(MAGIC) {
            List::decode(Envelope::decode(body.slice(MAGIC.len()..)).ok()?.raw).ok()?
        } else {
            serde_json::from_slice(body).ok()?
        };
        let entry = |Object { metadata }| (metadata.uid, metadata.resource_version.parse().ok());
        self.version = metadata.resource_version.parse().ok();
        self.objects.extend(items.into_iter().map(entry));
        Some(metadata.next_page)
    }
}

fn envelope(body: &[u8]) -> Option<Envelope> {
    Envelope::decode(body.strip_prefix(MAGIC)?).ok()
}

/// How the events of one watch are written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Framing {
    Json,
    Protobuf,
}

impl Framing {
    pub fn of(reply: &HeaderMap) -> Self {
        let is_protobuf = |kind: &[u8]| kind.starts_with(b"application/vnd.kubernetes.protobuf");
        match reply.get(CONTENT_TYPE) {
            Some(kind) if is_protobuf(kind.as_bytes()) => Self::Protobuf,
            _ => Self::Json,
        }
    }

    /// Takes the first event off `arrived`, if that is whole.
    pub fn next_event(self, arrived: &mut BytesMut) -> Option<Bytes> {
        let length = match self {
            Self::Json => memchr::memchr(b'\n', arrived)? + 1,
            Self::Protobuf => {
                let length = u32::from_be_bytes(*arrived.first_chunk()?);
                PREFIX + usize::try_from(length).ok()?
            }
        };
        (length <= arrived.len()).then(|| arrived.split_to(length).freeze())
    }

    pub fn lane_of(self, event: &[u8]) -> Option<String> {
        #[derive(Deserialize)]
        struct JsonEvent {
            object: Placed,
        }
        let Placed { mut metadata } = match self {
            Self::Json => serde_json::from_slice::<JsonEvent>(event).ok()?.object,
            Self::Protobuf => {
                let event = WatchEvent::decode(event.get(PREFIX..)?).ok()?;
                Placed::decode(&*envelope(&event.object.raw)?.raw).ok()?
            }
        };
        let namespace = Some(metadata.namespace).filter(|name| !name.is_empty());
        namespace.or(metadata.labels.remove(LANE_LABEL))
    }

    /// The event that ends a watch with this `Status`.
    pub fn error(self, status: &Value) -> Bytes {
        if self == Self::Json {
            return format!("{}\n", json!({"type": "ERROR", "object": status})).into();
        }
        let status = Status {
            outcome: text(&status["status"]).into(),
            message: text(&status["message"]).into(),
            reason: text(&status["reason"]).into(),
            details: None,
            code: i32::deserialize(&status["code"]).unwrap_or_default(),
        };
        let envelope = Envelope {
            type_meta: TypeMeta {
                api_version: "v1".into(),
                kind: "Status".into(),
            },
            raw: status.encode_to_vec().into(),
        };
        let event = WatchEvent {
            kind: "ERROR".into(),
            object: Embedded {
                raw: [MAGIC, &envelope.encode_to_vec()].concat(),
            },
        };
        let event = event.encode_to_vec();
        let length = u32::try_from(event.len()).unwrap_or(u32::MAX);
        [&length.to_be_bytes(), &event[..]].concat().into()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn framing() -> impl Strategy<Value = Framing> {
        prop_oneof![Just(Framing::Json), Just(Framing::Protobuf)]
    }

    #[test]
    fn a_list_reads_alike_in_both_formats_and_nothing_else_is_one() {
        let item = json!({"metadata": {"uid": "a", "resourceVersion": "7"}});
        let list = json!({"metadata": {"resourceVersion": "9", "continue": "b"}, "items": [item]});
        let envelope = Envelope {
            raw: List::deserialize(&list).unwrap().encode_to_vec().into(),
            ..Envelope::default()
        };
        for body in [
            list.to_string().into_bytes(),
            [MAGIC, &envelope.encode_to_vec()].concat(),
        ] {
            let mut listing = Listing::default();
            assert_eq!(listing.add_page(&body.into()).unwrap(), "b");
            assert_eq!(
                (listing.version, listing.objects),
                (Some(9), [("a".into(), Some(7))].into())
            );
        }
        assert_eq!(Listing::default().add_page(&item.to_string().into()), None);
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn events_come_out_whole_however_they_arrive(framing in framing(), size in 1..200_usize) {
            let (event, mut arrived, mut found) = (framing.error(&json!({"message": "too old", "code": 410})), BytesMut::new(), Vec::new());
            for chunk in event.repeat(3).chunks(size) {
                arrived.extend_from_slice(chunk);
                found.extend(std::iter::from_fn(|| framing.next_event(&mut arrived)));
            }
            prop_assert_eq!(found, vec![event; 3]);
        }

        #[test]
        fn damaged_bytes_name_no_lane_and_no_version(framing in framing(), at in any::<prop::sample::Index>(), byte: u8) {
            let mut event = framing.error(&json!({"message": "too old", "code": 410})).to_vec();
            *at.get_mut(&mut event) = byte;
            let start = memchr::memmem::find(&event, MAGIC).unwrap_or(0);
            prop_assert!(gist(&event[start..])["metadata"]["resourceVersion"].is_null());
            prop_assert!(framing.lane_of(&event).is_none_or(|lane| !lane.starts_with("lane")));
        }
    }
}
