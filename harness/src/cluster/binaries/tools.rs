//! Finds kustomize, helm and kind: on `PATH`, else in our cache, else from conda-forge.

use std::path::PathBuf;

use super::host::Host;
use super::{BinariesError, Progress, cache, conda};

/// A program that turns a folder into manifests.
#[derive(Clone, Copy, Debug)]
pub enum Renderer {
    Kustomize,
    Helm,
}

impl Renderer {
    /// Each program that will do, with the word that makes it render. We install the first.
    fn commands(self) -> &'static [(&'static str, &'static str)] {
        match self {
            Self::Kustomize => &[("kustomize", "build"), ("kubectl", "kustomize")],
            Self::Helm => &[("helm", "template")],
        }
    }

    fn package(self) -> &'static str {
        match self {
            Self::Kustomize => "kustomize",
            Self::Helm => "kubernetes-helm",
        }
    }
}

/// The program, and its first argument.
pub async fn find_renderer(
    renderer: Renderer,
    progress: &(dyn Fn(&str) + Sync),
) -> Result<(PathBuf, &'static str), BinariesError> {
    let host = Host::current();
    let on_path = renderer.commands().iter().find_map(|(name, word)| {
        let mut found = which::which_in_global(name, host.variable("PATH")).ok()?;
        Some((found.next()?, *word))
    });
    if let Some(found) = on_path {
        return Ok(found);
    }
    let (program, word) = renderer.commands()[0];
    let path = from_cache(&host, program, renderer.package(), progress).await;
    path.map(|path| (path, word))
        .map_err(|problem| BinariesError::NoTool { program, problem })
}

pub async fn find_kind(progress: Progress<'_>) -> Result<PathBuf, BinariesError> {
    let program = "kind";
    match which::which(program) {
        Ok(path) => Ok(path),
        Err(_) => from_cache(&Host::current(), program, "kubernetes-kind", progress)
            .await
            .map_err(|problem| BinariesError::NoTool { program, problem }),
    }
}

async fn from_cache(
    host: &Host,
    program: &str,
    package: &str,
    progress: Progress<'_>,
) -> Result<PathBuf, String> {
    let text = |error: BinariesError| error.to_string();
    let entry = cache::Entry::new(host, program).map_err(text)?;
    let path = entry.bin().join(program);
    if path.is_file() {
        return Ok(path);
    } else if host.is_offline() {
        return Err("ROLLCHECK_OFFLINE is set".to_owned());
    }
    let client = conda::client(host).ok_or("there is no conda client")?;
    let install = entry.lock(progress).await.map_err(text)?;
    // Another run may have installed it while we waited.
    if !path.is_file() {
        progress(&format!(
            "Installing {program} from conda-forge with {}",
            client.display()
        ));
        let installed = conda::install(&client, &[package], &[program], &install).await;
        installed.map_err(text)?;
    }
    Some(path)
        .filter(|path| path.is_file())
        .ok_or_else(|| format!("it is not in conda-forge's package `{package}`"))
}
