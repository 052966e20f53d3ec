//! Scenarios, profiles and expressions: parsing and validation. Nothing here touches the world.

mod child;
mod command;
mod definition;
mod detect;
mod disruption;
mod document;
mod error;
mod expression;
mod feature;
#[cfg(test)]
mod fuzz;
mod ignored_keys;
mod images;
mod install;
mod intent;
mod json;
mod launch;
mod live;
mod load;
mod overlay;
mod ownership;
mod patch;
mod pod;
mod pool;
mod profile;
mod rollout;
mod rule;
mod scenario;
pub mod schema;
mod sequence;
mod shorthand;
mod site;
mod spelling;
mod stages;
mod step;
mod support;
mod tag;
mod template;
#[cfg(test)]
mod tests;
mod values;
mod versions;
mod writes;
mod yaml;

pub use command::{Command, Deed, StatusCommand};
pub use definition::Definition;
pub use detect::{Detect, FieldPath};
pub use disruption::Disruption;
pub use document::Document;
pub use error::{SpecError, nearest, suggest};
pub use expression::{Answer, Condition, EvalError, Evaluator, Expression, Fact, scope};
pub use images::pod_images;
pub use install::{Chart, Install, Source};
pub use intent::{Action, Change, Intent};
pub use json::{
    is_finished, is_terminating, items, merge, name_of, one_line, text, text_of, true_condition,
};
pub use launch::{Certificates, Controller, ServiceAccount};
pub use live::Live;
pub use ownership::{FOREIGN_ANNOTATION, FOREIGN_MANAGER, Foreign, Holder, SharedField};
pub use patch::version_carries;
pub use pod::{
    APP_LABEL, CLOSED_LABEL, HELD_IMAGES, IMAGES, LANE_LABEL, POOL_LABEL, READY_GATE, REAL_POOL,
    RUN_LABEL, TWICE_LABEL, WORKLOAD_NAME,
};
pub use pool::{HOST_LABEL, MACHINE, Machine, Power, Role, RoleChange, Roles};
pub use profile::{KnownFailure, Profile, Timing};
pub use rollout::{Budget, Rollout};
pub use rule::{
    ADMISSION, Invariant, KEEPS_FOREIGN_FIELDS, KEEPS_RUNNING, RESTS_WHEN_DONE, Rule, TRUE_DONE,
};
pub use scenario::{Admission, Scenario, Variant};
pub use shorthand::short_form;
pub use site::{Hosting, Site};
pub use step::{Break, Breakage, Do, Keep, Kubelet, Moment, Order, PREVIOUS, Pace, Signal, Step};
pub use template::Template;
pub use values::{FORMAT_VERSION, Kind, Span};
pub use writes::{PatchType, Verb, Write, WriteMatcher};
pub use yaml::cure_for_pasting;

/// The pod template, selector and claims that profiles build their workloads from.
pub mod parts {
    pub use super::patch::carried_by;
    pub use super::pod::{claims, for_real_nodes, injected, selector, template};
}
