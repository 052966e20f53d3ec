//! Searches on made-up machines, with scripts for binaries and a mock server for downloads.

mod installs;
mod lookup;
mod mock;

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::PathBuf;

use parking_lot::Mutex;
use tempfile::TempDir;

use super::host::{Host, Platform};
use super::{Binaries, find_on};
use crate::cluster::fakes::write_script;

const CACHED: &str = ".cache/rollcheck/1.30.3-linux-amd64";

/// A machine with an empty home folder, no conda client and no downloads.
struct Machine {
    home: TempDir,
    host: Host,
    progress: Mutex<Vec<String>>,
}

impl Machine {
    fn new(os: &'static str) -> Self {
        let home = tempfile::tempdir().unwrap();
        let host = Host {
            variables: HashMap::from([("HOME".into(), home.path().into())]),
            platform: Platform { os, arch: "amd64" },
            downloads: None,
        };
        Self {
            home,
            host,
            progress: Mutex::default(),
        }
    }

    fn path(&self, relative: &str) -> PathBuf {
        self.home.path().join(relative)
    }

    fn set(&mut self, name: &str, value: impl Into<OsString>) {
        self.host.variables.insert(name.into(), value.into());
    }

    fn point(&mut self, name: &str, relative: &str) {
        self.set(name, self.path(relative));
    }

    /// Puts all three programs in `folder`, claiming to be `version`.
    fn put(&self, folder: &str, version: &str) {
        for name in ["etcd", "kube-apiserver", "kube-controller-manager"] {
            write_script(
                &self.path(folder).join(name),
                &format!("echo Kubernetes v{version}"),
            );
        }
    }

    /// What a search gives if it takes everything from `folder`.
    fn all_in(&self, folder: &str, version: &str) -> Binaries {
        let folder = self.path(folder);
        Binaries {
            etcd: folder.join("etcd"),
            api_server: folder.join("kube-apiserver"),
            controller_manager: Some(folder.join("kube-controller-manager")),
            version: version.parse().unwrap(),
        }
    }

    /// An error comes back as its text, with `~` for the home folder.
    async fn find(&self, asked: Option<&str>) -> Result<Binaries, String> {
        let progress = |line: &str| self.progress.lock().push(line.to_owned());
        let asked = asked.map(|version| version.parse().unwrap());
        let found = find_on(&self.host, asked, &progress).await;
        found.map_err(|error| {
            error
                .to_string()
                .replace(self.home.path().to_str().unwrap(), "~")
        })
    }
}
