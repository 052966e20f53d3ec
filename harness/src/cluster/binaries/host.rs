//! All that a search takes from the world around it, as one value that tests can make up.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::fmt;
use std::path::PathBuf;

const INDEX: &str =
    "https://raw.githubusercontent.com/kubernetes-sigs/controller-tools/HEAD/envtest-releases.yaml";
const RELEASES: &str = "https://dl.k8s.io/release";

/// An operating system and a processor, by Go's names for them.
#[derive(Clone, Copy)]
pub struct Platform {
    pub os: &'static str,
    pub arch: &'static str,
}

impl Platform {
    fn current() -> Self {
        let os = match std::env::consts::OS {
            "macos" => "darwin",
            same => same,
        };
        let arch = match std::env::consts::ARCH {
            "x86_64" => "amd64",
            "aarch64" => "arm64",
            "powerpc64" => "ppc64le",
            same => same,
        };
        Self { os, arch }
    }

    /// Whether Kubernetes itself publishes its servers for this platform.
    pub fn has_server_releases(self) -> bool {
        self.os == "linux"
    }
}

impl fmt::Display for Platform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.os, self.arch)
    }
}

/// Where the official downloads are, and how to reach them.
pub struct Downloads {
    pub index: String,
    pub releases: String,
    pub client: fn() -> reqwest::ClientBuilder,
}

/// The machine that a search runs on.
pub struct Host {
    pub variables: HashMap<OsString, OsString>,
    pub platform: Platform,
    pub downloads: Option<Downloads>,
}

impl Host {
    pub fn current() -> Self {
        Self {
            variables: std::env::vars_os().collect(),
            platform: Platform::current(),
            downloads: Some(Downloads {
                index: INDEX.to_owned(),
                releases: RELEASES.to_owned(),
                client: || reqwest::Client::builder().https_only(true),
            }),
        }
    }

    /// An empty variable counts as unset.
    pub fn variable(&self, name: &str) -> Option<&OsString> {
        self.variables
            .get(OsStr::new(name))
            .filter(|value| !value.is_empty())
    }

    /// The path in a variable, made absolute because the programs run in another folder.
    pub fn path(&self, name: &str) -> Option<PathBuf> {
        std::path::absolute(self.variable(name)?).ok()
    }

    pub fn is_offline(&self) -> bool {
        self.variable("ROLLCHECK_OFFLINE")
            .is_some_and(|value| value != "0" && !value.eq_ignore_ascii_case("false"))
    }

    pub fn cache(&self) -> Option<PathBuf> {
        self.path("ROLLCHECK_CACHE_DIR")
            .or_else(|| Some(self.xdg("XDG_CACHE_HOME", ".cache")?.join("rollcheck")))
    }

    /// Where setup-envtest keeps a folder for each version.
    pub fn store(&self) -> Option<PathBuf> {
        let base = if self.platform.os == "darwin" {
            self.path("HOME")?
                .join("Library/Application Support/io.kubebuilder.envtest")
        } else {
            self.xdg("XDG_DATA_HOME", ".local/share")?
                .join("kubebuilder-envtest")
        };
        Some(base.join("k8s"))
    }

    fn xdg(&self, name: &str, under_home: &str) -> Option<PathBuf> {
        self.path(name)
            .or_else(|| Some(self.path("HOME")?.join(under_home)))
    }
}
