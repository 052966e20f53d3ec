//! Finds a control plane's binaries, and installs those that are missing. Each comes from the first
//! of: envtest's variables, setup-envtest's store, our cache, a conda client, the official
//! downloads.

mod cache;
mod conda;
mod download;
mod host;
mod index;
mod local;
mod search;
#[cfg(test)]
mod tests;
mod tools;

use std::io;
use std::path::{Path, PathBuf};

use self::download::Downloader;
use self::host::Host;
use self::search::Search;
pub use self::tools::{Renderer, find_kind, find_renderer};
use super::{Version, with_causes};

/// The programs of a control plane, by absolute path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Binaries {
    pub etcd: PathBuf,
    pub api_server: PathBuf,
    /// `None` only on a platform for which none is published.
    pub controller_manager: Option<PathBuf>,
    pub version: Version,
}

/// Why binaries could not be found, or why one way of getting them failed.
#[derive(Debug, thiserror::Error)]
pub enum BinariesError {
    #[error("{variable} names {}, which is not a file: correct it or unset it", path.display())]
    NoSuchFile {
        variable: &'static str,
        path: PathBuf,
    },
    #[error(
        "{variable} names {}, which is Kubernetes {found} and not {asked}: unset it, or ask for that version",
        path.display()
    )]
    OtherVersion {
        variable: &'static str,
        path: PathBuf,
        found: String,
        asked: Version,
    },
    #[error("`{} --version` did not give a Kubernetes version: {problem}", path.display())]
    NoVersion { path: PathBuf, problem: String },
    #[error(
        "could not get {missing} for Kubernetes {version}. Tried:\n  - {}\n\
         With micromamba, mamba or conda on PATH, and ROLLCHECK_OFFLINE unset, rollcheck will install them from conda-forge, \
         or you can put them in a folder and name it in KUBEBUILDER_ASSETS.",
        tried.join("\n  - ")
    )]
    NotFound {
        missing: String,
        version: Version,
        tried: Vec<String>,
    },
    #[error(
        "`{program}` is not on PATH, and could not be installed: {problem}. Install it, or put \
         micromamba, mamba or conda on PATH and leave ROLLCHECK_OFFLINE unset"
    )]
    NoTool {
        program: &'static str,
        problem: String,
    },
    #[error("there is no folder to install into: set ROLLCHECK_CACHE_DIR")]
    NoCache,
    #[error("could not write {}: {source}; set ROLLCHECK_CACHE_DIR to a writable folder with 1 GB free", path.display())]
    Cache { path: PathBuf, source: io::Error },
    #[error("{} failed: {problem}", client.display())]
    Conda { client: PathBuf, problem: String },
    #[error("could not download {url}: {}", with_causes(source))]
    Download { url: String, source: reqwest::Error },
    #[error("{url} does not match its published checksum, so it was thrown away")]
    Checksum { url: String },
    #[error("could not make sense of {url}: {problem}")]
    Malformed { url: String, problem: String },
    #[error("envtest has no release of {version} for {platform}; the nearest are: {nearest}")]
    NotPublished {
        version: Version,
        platform: String,
        nearest: String,
    },
}

impl BinariesError {
    fn writing(path: &Path) -> impl Fn(io::Error) -> Self {
        move |source| Self::Cache {
            path: path.to_owned(),
            source,
        }
    }
}

/// Takes one line at a time about an install.
type Progress<'a> = &'a (dyn Fn(&str) + Sync);

/// Finds or installs the binaries of exactly the version `asked`. With `None`, takes what envtest's
/// variables name, whatever its version, and otherwise [`Version::DEFAULT`].
pub async fn find_binaries(
    asked: Option<Version>,
    progress: &(dyn Fn(&str) + Sync),
) -> Result<Binaries, BinariesError> {
    find_on(&Host::current(), asked, progress).await
}

/// The default binaries, from anywhere but the official downloads, which tests never contact.
#[cfg(test)]
pub async fn binaries_for_tests() -> Binaries {
    let host = Host {
        downloads: None,
        ..Host::current()
    };
    find_on(&host, None, &|line| eprintln!("{line}"))
        .await
        .unwrap_or_else(|error| panic!("{error}"))
}

async fn find_on(
    host: &Host,
    asked: Option<Version>,
    progress: Progress<'_>,
) -> Result<Binaries, BinariesError> {
    let mut search = local::from_variables(host, asked).await?;
    local::from_store(host, &mut search).await;
    if !search.is_done()
        && let Err(error) = from_cache(host, &mut search, progress).await
    {
        search.tried(error);
    }
    search.finish()
}

/// Takes what the cache has, and installs the rest into it.
async fn from_cache(
    host: &Host,
    search: &mut Search,
    progress: Progress<'_>,
) -> Result<(), BinariesError> {
    let entry = cache::Entry::new(host, search.version)?;
    search.take_from(&entry.bin());
    if search.is_done() {
        return Ok(());
    }
    search.tried(format!(
        "rollcheck's cache: not in {}",
        entry.bin().display()
    ));
    if host.is_offline() {
        search.tried("conda and the official downloads: skipped, because ROLLCHECK_OFFLINE is set");
        return Ok(());
    }

    let install = entry.lock(progress).await?;
    // Another run may have installed them while we waited.
    search.take_from(&entry.bin());
    if search.is_done() {
        return Ok(());
    }
    match conda::client(host) {
        None => search.tried("conda: none of micromamba, mamba and conda is on PATH"),
        Some(client) => {
            match conda::install_control_plane(&client, search.version, &install, progress).await {
                Ok(()) => search.tried("conda: not in conda-forge's packages"),
                Err(error) => search.tried(error),
            }
        }
    }
    search.take_from(&entry.bin());
    if !search.is_done()
        && let Some(downloads) = &host.downloads
    {
        let downloader =
            Downloader::new(downloads, host.platform, search.version, &install, progress)?;
        let outcome = downloader.install(&search.missing()).await;
        search.take_from(&entry.bin());
        outcome?;
    }
    Ok(())
}
