//! Small values that scenarios and profiles share, parsed into types that can't be wrong.

use std::fmt;
use std::time::Duration;

use schemars::JsonSchema;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use super::json::text;

/// The version that scenario and profile files carry.
pub const FORMAT_VERSION: u32 = 1;

/// The visitor methods for every scalar but strings, each wrapping a JSON value.
macro_rules! visit_scalars {
    ($wrap:path) => {
        $crate::spec::values::visit_scalars!(
            $wrap: visit_bool bool, visit_i64 i64, visit_u64 u64, visit_f64 f64
        );
        fn visit_unit<E>(self) -> Result<Self::Value, E> {
            Ok($wrap(serde_json::Value::Null))
        }
    };
    ($wrap:path: $($method:ident $type:ty),*) => {
        $(fn $method<E>(self, value: $type) -> Result<Self::Value, E> {
            Ok($wrap(value.into()))
        })*
    };
}
pub(super) use visit_scalars;

/// A kind of Kubernetes object.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Kind {
    pub api_version: String,
    pub kind: String,
}

impl Kind {
    pub fn of(object: &Value) -> Self {
        Self {
            api_version: text(&object["apiVersion"]).to_owned(),
            kind: text(&object["kind"]).to_owned(),
        }
    }

    pub fn core(kind: &str) -> Self {
        Self {
            api_version: "v1".to_owned(),
            kind: kind.to_owned(),
        }
    }

    /// The core API has none.
    pub fn group(&self) -> Option<&str> {
        Some(self.api_version.split_once('/')?.0)
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.kind, self.api_version)
    }
}

/// A count, or a percentage such as `25%`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Value")]
pub struct Amount(Value);

impl Amount {
    pub(super) fn rounded_up(&self, total: i64) -> i64 {
        match self.0.as_str().and_then(percentage) {
            Some(percent) => (total.saturating_mul(percent.into()).saturating_add(99)) / 100,
            None => self.0.as_i64().unwrap_or(i64::MAX).min(u32::MAX.into()),
        }
    }

    pub(super) fn exceeds_all(&self) -> bool {
        self.0.as_str().and_then(percentage) > Some(100)
    }
}

impl TryFrom<Value> for Amount {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        if value.is_u64() || value.as_str().and_then(percentage).is_some() {
            return Ok(Self(value));
        }
        Err(format!(
            "expected a count such as 1 or a percentage such as 25%, not {value}"
        ))
    }
}

pub fn percentage(text: &str) -> Option<u32> {
    text.strip_suffix('%')?.parse().ok()
}

/// A length of time such as `300ms` or `2s`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Span(pub Duration);

impl<'de> Deserialize<'de> for Span {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        const LONGEST: Duration = Duration::from_hours(24);
        let value = Value::deserialize(deserializer)?;
        let span = value
            .as_str()
            .and_then(|text| humantime::parse_duration(text).ok());
        span.filter(|span| !span.is_zero() && *span <= LONGEST)
            .map(Self)
            .ok_or_else(|| {
                D::Error::custom(format!(
                    "expected a time such as 300ms or 2s, up to 24h, not {value}"
                ))
            })
    }
}
