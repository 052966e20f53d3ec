//! The controller under test: what it needs in the cluster, and starting, stopping and killing it.

mod account;
mod admission;
mod buildinfo;
mod by_hand;
mod canary;
mod conversion;
mod definitions;
mod deployed;
mod ending;
mod error;
mod identify;
mod install;
mod instance;
mod launch;
mod local;
mod log;
mod metrics;
mod releases;
mod subject;
mod webhooks;

pub use account::sign_in;
pub use admission::Probe;
pub use definitions::warm_up;
pub use deployed::Deployed;
pub use error::{ControllerError, Exit};
pub use identify::{identify, is_script};
pub use install::{install, register, supply_secrets};
pub use instance::{Executable, Instance};
pub use launch::{Launch, NO_CONTROLLER_MANAGER, Reach};
pub use local::{Controller, Readiness};
pub use log::Log;
pub use metrics::Metrics;
pub use releases::Manifests;
pub use subject::{Own, Subject};
