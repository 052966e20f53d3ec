//! Tags, by which a run chooses scenarios across suites.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Deserialize;

use super::scenario::Scenario;
use super::step::Step;

/// A word of lower-case letters, digits and `-`.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Tag(String);

impl TryFrom<String> for Tag {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
        if !name.is_empty() && name.chars().all(is_plain) {
            return Ok(Self(name));
        }
        Err(format!(
            "`{name}` can't be a tag; use lower-case letters, digits and `-`"
        ))
    }
}

impl Scenario {
    /// Those that it lists, and one for each kind of fault in its steps.
    pub fn all_tags(&self) -> BTreeSet<&str> {
        let implied = self.steps.iter().filter_map(|step| match step {
            Step::Crash(_) | Step::Stop(_) | Step::Restart(_) => Some("restart"),
            Step::Refuse(_) | Step::LoseReply(_) => Some("refusal"),
            Step::Act(_, change) if change.flaw.is_some() => Some("refusal"),
            Step::Hold(_) => Some("hold"),
            Step::LagWatch(_)
            | Step::FreezeWatch(_)
            | Step::DropWatch(_)
            | Step::ExpireWatch(_) => Some("watch"),
            _ => None,
        });
        let listed = self.tags.iter().map(|tag| tag.0.as_str());
        listed.chain(implied).collect()
    }
}
