//! The state of one search: what has been found so far, and what was tried.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::host::Platform;
use super::{Binaries, BinariesError};
use crate::cluster::Version;

/// One program of a control plane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tool {
    ApiServer,
    ControllerManager,
    Etcd,
}

impl Tool {
    /// In the order in which they get to decide the version.
    pub const ALL: [Self; 3] = [Self::ApiServer, Self::ControllerManager, Self::Etcd];

    pub fn file_name(self) -> &'static str {
        match self {
            Self::ApiServer => "kube-apiserver",
            Self::ControllerManager => "kube-controller-manager",
            Self::Etcd => "etcd",
        }
    }

    pub fn variable(self) -> &'static str {
        match self {
            Self::ApiServer => "TEST_ASSET_KUBE_APISERVER",
            Self::ControllerManager => "TEST_ASSET_KUBE_CONTROLLER_MANAGER",
            Self::Etcd => "TEST_ASSET_ETCD",
        }
    }
}

/// A search for the programs of one version.
pub struct Search {
    pub version: Version,
    pub found: BTreeMap<Tool, PathBuf>,
    platform: Platform,
    tried: Vec<String>,
}

impl Search {
    pub fn new(version: Version, platform: Platform) -> Self {
        Self {
            version,
            found: BTreeMap::new(),
            platform,
            tried: Vec::new(),
        }
    }

    /// The programs that we can't do without and don't have yet.
    pub fn missing(&self) -> Vec<Tool> {
        let needed =
            |tool: &Tool| *tool != Tool::ControllerManager || self.platform.has_server_releases();
        Tool::ALL
            .into_iter()
            .filter(|tool| needed(tool) && !self.found.contains_key(tool))
            .collect()
    }

    pub fn is_done(&self) -> bool {
        self.missing().is_empty()
    }

    /// Fills the gaps from a folder whose version is known to be right.
    pub fn take_from(&mut self, folder: &Path) {
        for tool in Tool::ALL {
            let path = folder.join(tool.file_name());
            if path.is_file() {
                self.found.entry(tool).or_insert(path);
            }
        }
    }

    /// Notes a dead end, for the error if all else fails too.
    pub fn tried(&mut self, what: impl std::fmt::Display) {
        self.tried.push(what.to_string());
    }

    pub fn finish(mut self) -> Result<Binaries, BinariesError> {
        let missing: Vec<_> = self.missing().into_iter().map(Tool::file_name).collect();
        let [api_server, controller_manager, etcd] = Tool::ALL.map(|tool| self.found.remove(&tool));
        let version = self.version;
        match (etcd, api_server) {
            (Some(etcd), Some(api_server)) if missing.is_empty() => Ok(Binaries {
                etcd,
                api_server,
                controller_manager,
                version,
            }),
            _ => Err(BinariesError::NotFound {
                missing: missing.join(", "),
                version,
                tried: self.tried,
            }),
        }
    }
}
