//! Scenarios, profiles and expressions: parsing and validation. Nothing here touches the world.

mod document;
mod error;
mod expression;
mod feature;
mod intent;
mod pod;
mod profile;
mod rollout;
mod rule;
mod scenario;
mod sequence;
mod step;
mod template;
#[cfg(test)]
mod tests;
mod values;
mod writes;

pub use document::Document;
pub use error::{SpecError, suggest};
pub use expression::{Condition, EvalError, Evaluator, Expression, Fact, scope};

pub use intent::{Action, Change, Intent};
pub use pod::{APP_LABEL, LANE_LABEL, POOL_LABEL, WORKLOAD_NAME};
pub use profile::{Controller, KnownFailure, Profile, Timing};
pub use rollout::{Budget, Rollout};
pub use rule::{Invariant, Rule};
pub use scenario::{Scenario, Variant};
pub use sequence::Disruption;
pub use step::{Break, Breakage, Keep, Kubelet, Moment, Order, Pace, Signal, Step};

pub use values::{Kind, items};
pub use writes::{PatchType, Verb, Write, WriteMatcher};

/// The pod template, selector and claims that profiles build their workloads from.
pub mod parts {
    pub use super::pod::{claims, selector, template};
}
