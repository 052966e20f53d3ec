//! envtest's list of releases, each an archive of kube-apiserver and etcd.

use std::cmp::Reverse;
use std::collections::HashMap;

use serde::Deserialize;

use super::host::Platform;
use crate::cluster::Version;

#[derive(Deserialize)]
struct Index {
    releases: HashMap<String, HashMap<String, Archive>>,
}

/// One download.
#[derive(Deserialize)]
pub struct Archive {
    #[serde(rename = "hash")]
    pub sha512: String,
    #[serde(rename = "selfLink")]
    pub url: String,
}

/// The archives for `platform`, without prereleases: `wanted` first, then the others by nearness.
pub fn nearest_first(
    yaml: &str,
    platform: Platform,
    wanted: Version,
) -> Result<Vec<(Version, Archive)>, String> {
    let index: Index = serde_saphyr::from_str(yaml).map_err(|error| error.to_string())?;
    let mut archives: Vec<(Version, Archive)> = index
        .releases
        .into_iter()
        .filter_map(|(tag, mut archives)| {
            Some((
                tag.parse().ok()?,
                archives.remove(&format!("envtest-{tag}-{platform}.tar.gz"))?,
            ))
        })
        .collect();
    archives.sort_by_key(|&(version, _)| {
        (
            version != wanted,
            version.minor().abs_diff(wanted.minor()),
            Reverse(version),
        )
    });
    Ok(archives)
}
