//! Installs programs from conda-forge, with whichever conda client the user has.

use std::fs;
use std::path::{Path, PathBuf};

use tokio::process::Command;

use super::cache::Install;
use super::host::Host;
use super::search::Tool;
use super::{BinariesError, Progress};
use crate::cluster::Version;
use crate::cluster::program::Program;

/// The fastest conda client on `PATH`.
pub fn client(host: &Host) -> Option<PathBuf> {
    let path = host.variable("PATH")?;
    ["micromamba", "mamba", "conda"]
        .iter()
        .find_map(|name| which::which_in_global(name, Some(path)).ok()?.next())
}

pub async fn install_control_plane(
    client: &Path,
    version: Version,
    into: &Install,
    progress: Progress<'_>,
) -> Result<(), BinariesError> {
    progress(&format!(
        "Installing Kubernetes {version} from conda-forge with {}",
        client.display()
    ));
    let packages = [&format!("kubernetes-server={version}"), "etcd"];
    install(client, &packages, &Tool::ALL.map(Tool::file_name), into).await
}

/// Makes an environment and keeps only `programs` from it, which need none of its other files.
pub async fn install(
    client: &Path,
    packages: &[&str],
    programs: &[&str],
    install: &Install,
) -> Result<(), BinariesError> {
    let failed = |problem| BinariesError::Conda {
        client: client.to_owned(),
        problem,
    };
    let prefix = install.staging.join("conda");
    let mut command = Command::new(client);
    command
        .args(["create", "-y", "-q", "-p"])
        .arg(&prefix)
        .args(["--override-channels", "-c", "conda-forge"])
        .args(packages);
    let program =
        Program::spawn("conda", command, false).map_err(|error| failed(error.to_string()))?;
    let status = program.exited().await;
    if !status.success() {
        return Err(failed(format!("{status}\n{}", program.last_output())));
    }

    for name in programs {
        let file = prefix.join("bin").join(name);
        if file.is_file() {
            // A copy, because the file may be a link into the client's own cache.
            let copy = install.staging.join(name);
            fs::copy(&file, &copy).map_err(BinariesError::writing(&copy))?;
            install.publish(name, &copy)?;
        }
    }
    Ok(())
}
