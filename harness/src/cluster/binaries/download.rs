//! Installs from the official downloads: envtest's archives, and Kubernetes' own release binaries.
//! Nothing is unpacked or kept until it matches its checksum.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use flate2::read::GzDecoder;
use sha2::{Digest, Sha256, Sha512};

use super::cache::Install;
use super::host::{Downloads, Platform};
use super::search::Tool;
use super::{BinariesError, Progress, index};
use crate::cluster::{Version, install_crypto_provider};

/// How long a server may stay silent. A slow download may take any time.
const SILENCE: Duration = Duration::from_secs(30);

/// Downloads the programs of one version.
pub struct Downloader<'a> {
    client: reqwest::Client,
    downloads: &'a Downloads,
    platform: Platform,
    version: Version,
    install: &'a Install,
    progress: Progress<'a>,
}

impl<'a> Downloader<'a> {
    pub fn new(
        downloads: &'a Downloads,
        platform: Platform,
        version: Version,
        install: &'a Install,
        progress: Progress<'a>,
    ) -> Result<Self, BinariesError> {
        // reqwest needs a default provider. This fails only if there is one already.
        install_crypto_provider();
        let client = (downloads.client)()
            .user_agent(concat!("rollcheck/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(SILENCE)
            .read_timeout(SILENCE)
            .build()
            .map_err(failed(&downloads.index))?;
        Ok(Self {
            client,
            downloads,
            platform,
            version,
            install,
            progress,
        })
    }

    pub async fn install(&self, missing: &[Tool]) -> Result<(), BinariesError> {
        let from_archive = if missing == [Tool::ControllerManager] {
            &[]
        } else {
            self.install_archive().await?
        };
        for &tool in missing.iter().filter(|tool| !from_archive.contains(tool)) {
            self.install_release_binary(tool).await?;
        }
        Ok(())
    }

    /// Returns the programs that the archive provided.
    async fn install_archive(&self) -> Result<&'static [Tool], BinariesError> {
        let url = &self.downloads.index;
        let archives = index::nearest_first(&self.text(url).await?, self.platform, self.version)
            .map_err(|problem| BinariesError::Malformed {
                url: url.clone(),
                problem,
            })?;
        let (archive, tools): (_, &[Tool]) = match archives.first() {
            Some((version, archive)) if *version == self.version => {
                (archive, &[Tool::ApiServer, Tool::Etcd])
            }
            // envtest skips most patch releases. A neighbour's etcd will do.
            Some((_, archive)) if self.platform.has_server_releases() => (archive, &[Tool::Etcd]),
            _ => {
                let nearest: Vec<_> = archives
                    .iter()
                    .take(5)
                    .map(|(version, _)| version.to_string())
                    .collect();
                return Err(BinariesError::NotPublished {
                    version: self.version,
                    platform: self.platform.to_string(),
                    nearest: if nearest.is_empty() {
                        "none".to_owned()
                    } else {
                        nearest.join(", ")
                    },
                });
            }
        };

        let file = self.fetch::<Sha512>(&archive.url, &archive.sha512).await?;
        let malformed = |problem| BinariesError::Malformed {
            url: archive.url.clone(),
            problem,
        };
        let staging = &self.install.staging;
        let unpacked = unpack(&file, tools, staging)
            .map_err(|error| malformed(format!("unpacking failed: {error}")))?;
        for tool in tools {
            if !unpacked.contains(tool) {
                return Err(malformed(format!("it holds no {}", tool.file_name())));
            }
            self.install
                .publish(tool.file_name(), &staging.join(tool.file_name()))?;
        }
        Ok(tools)
    }

    async fn install_release_binary(&self, tool: Tool) -> Result<(), BinariesError> {
        let Platform { os, arch } = self.platform;
        let url = format!(
            "{}/v{}/bin/{os}/{arch}/{}",
            self.downloads.releases,
            self.version,
            tool.file_name()
        );
        let checksum = self.text(&format!("{url}.sha256")).await?;
        let checksum = checksum.split_whitespace().next().unwrap_or_default();
        let file = self.fetch::<Sha256>(&url, checksum).await?;
        self.install.publish(tool.file_name(), &file)
    }

    async fn get(&self, url: &str) -> Result<reqwest::Response, BinariesError> {
        let response = self.client.get(url).send().await;
        response
            .and_then(reqwest::Response::error_for_status)
            .map_err(failed(url))
    }

    async fn text(&self, url: &str) -> Result<String, BinariesError> {
        self.get(url).await?.text().await.map_err(failed(url))
    }

    /// Saves `url` in the staging folder, and checks it.
    async fn fetch<D: Digest>(&self, url: &str, checksum: &str) -> Result<PathBuf, BinariesError> {
        (self.progress)(&format!("Downloading {url}"));
        let name = url.rsplit('/').next().unwrap_or(url);
        let path = self.install.staging.join("download");
        let mut response = self.get(url).await?;
        let mut file = File::create(&path).map_err(BinariesError::writing(&path))?;
        let total = response.content_length().unwrap_or(0);
        let (mut digest, mut received, mut shown) = (D::new(), 0, 0);
        while let Some(chunk) = response.chunk().await.map_err(failed(url))? {
            file.write_all(&chunk)
                .map_err(BinariesError::writing(&path))?;
            digest.update(&chunk);
            received += chunk.len() as u64;
            let fifths = (received * 5).checked_div(total).unwrap_or(0);
            if fifths > shown {
                shown = fifths;
                (self.progress)(&format!(
                    "Downloading {name}: {}% of {} MB",
                    fifths * 20,
                    total.div_ceil(1_000_000)
                ));
            }
        }
        if hex::encode(digest.finalize()).eq_ignore_ascii_case(checksum) {
            Ok(path)
        } else {
            Err(BinariesError::Checksum {
                url: url.to_owned(),
            })
        }
    }
}

fn failed(url: &str) -> impl Fn(reqwest::Error) -> BinariesError {
    move |source| BinariesError::Download {
        url: url.to_owned(),
        source: source.without_url(),
    }
}

/// Copies `tools` into `folder` under names of our own, so that the archive's paths can't lead
/// elsewhere.
fn unpack(archive: &Path, tools: &[Tool], folder: &Path) -> io::Result<Vec<Tool>> {
    let mut unpacked = Vec::new();
    for entry in tar::Archive::new(GzDecoder::new(File::open(archive)?)).entries()? {
        let mut entry = entry?;
        let path = entry.path()?.into_owned();
        if let Some(tool) = tools.iter().find(|tool| path.ends_with(tool.file_name()))
            && entry.header().entry_type().is_file()
        {
            io::copy(
                &mut entry,
                &mut File::create(folder.join(tool.file_name()))?,
            )?;
            unpacked.push(*tool);
        }
    }
    Ok(unpacked)
}
