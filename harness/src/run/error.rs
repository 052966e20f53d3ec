//! Why a run as a whole has no verdict.

use super::recorder::RecorderError;
use crate::cluster::{
    ApiError, BinariesError, ClusterError, ContainerError, EngineError, KindError,
};
use crate::controller::ControllerError;
use crate::proxy::ProxyError;
use crate::spec::EvalError;
use crate::tenant::TenantError;

#[derive(Debug, thiserror::Error)]
pub enum RunError {
    #[error(transparent)]
    Binaries(#[from] BinariesError),
    #[error(transparent)]
    Cluster(#[from] ClusterError),
    #[error(transparent)]
    Engine(#[from] EngineError),
    #[error(transparent)]
    Container(#[from] ContainerError),
    #[error(transparent)]
    Kind(#[from] KindError),
    #[error(transparent)]
    Tenant(#[from] TenantError),
    #[error(transparent)]
    Api(#[from] ApiError),
    #[error(transparent)]
    Proxy(#[from] ProxyError),
    #[error(transparent)]
    Recorder(#[from] RecorderError),
    #[error(transparent)]
    Controller(#[from] ControllerError),
    #[error("only one of two copies of the controller started: {0}")]
    Copy(ControllerError),
    #[error("the profile's `workload` is wrong: {0}")]
    Workload(#[from] EvalError),
    #[error("{0}")]
    Other(String),
}
