//! A Kubernetes cluster to test against: starting or finding one, and calling its API.

mod api;
mod binaries;
mod containers;
mod context;
mod credentials;
mod engine;
mod envtest;
#[cfg(test)]
mod fakes;
mod kind;
mod port;
mod program;
mod relay;
mod resource;
mod version;
pub mod wire;

pub use api::{Api, ApiError, PatchKind};
#[cfg(test)]
pub use binaries::binaries_for_tests;
pub use binaries::{Binaries, BinariesError, Renderer, find_binaries, find_renderer};
pub use containers::{Container, ContainerError, Containers, Image, Job, KUBECONFIG_IN_CONTAINER};
pub use context::Context;
pub use credentials::{
    Identity, crypto_provider, install_crypto_provider, kubeconfig, random_token, self_signed,
};
pub use engine::{Engine, EngineError};
pub use envtest::{ClusterError, Envtest, Watching, manager_arguments};
pub use kind::{KEPT, Kind as KindCluster, KindError, KindOptions};
pub use port::ReservedPort;
pub use relay::Relay;
pub use resource::{Resource, ResourceError};
pub use version::Version;

/// An error's text followed by its sources', since HTTP clients keep the useful part at the bottom.
pub fn with_causes(error: &(dyn std::error::Error + 'static)) -> String {
    let mut text = error.to_string();
    for cause in std::iter::successors(error.source(), |cause| cause.source()) {
        let cause = cause.to_string();
        if !text.contains(&cause) {
            text = format!("{text}: {cause}");
        }
    }
    text
}
