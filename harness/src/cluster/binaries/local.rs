//! Binaries that someone else put on this machine. Each is asked for its version before we trust
//! it.

use std::path::Path;
use std::time::Duration;

use tokio::process::Command;

use super::BinariesError;
use super::host::Host;
use super::search::{Search, Tool};
use crate::cluster::Version;
use crate::process;

const ASSETS: &str = "KUBEBUILDER_ASSETS";

/// Starts a search with what envtest's variables name. They decide the version if none is `asked`.
pub async fn from_variables(host: &Host, asked: Option<Version>) -> Result<Search, BinariesError> {
    let mut search = Search::new(asked.unwrap_or(Version::DEFAULT), host.platform);
    let mut named_version = None;
    for tool in Tool::ALL {
        let variable = tool.variable();
        let Some(path) = host.path(variable) else {
            continue;
        };
        if !path.is_file() {
            return Err(BinariesError::NoSuchFile { variable, path });
        }
        if tool != Tool::Etcd {
            let build = Build::of(&path).await?;
            if let Some(asked) = asked.filter(|asked| !build.is(*asked)) {
                return Err(BinariesError::OtherVersion {
                    variable,
                    path,
                    found: build.text,
                    asked,
                });
            }
            named_version.get_or_insert(build.version);
        }
        search.found.insert(tool, path);
    }
    search.version = named_version.unwrap_or(search.version);

    let Some(folder) = host.path(ASSETS) else {
        search.tried(format!("{ASSETS}: not set"));
        return Ok(search);
    };
    let api_server = folder.join(Tool::ApiServer.file_name());
    if asked.is_none() && !search.found.contains_key(&Tool::ApiServer) && api_server.is_file() {
        search.version = Build::of(&api_server).await?.version;
        search.found.insert(Tool::ApiServer, api_server);
    }
    from_folder(ASSETS, &folder, &mut search).await;
    Ok(search)
}

/// Adds what setup-envtest has installed.
pub async fn from_store(host: &Host, search: &mut Search) {
    if let Some(store) = host.store() {
        let folder = store.join(format!("{}-{}", search.version, host.platform));
        from_folder("setup-envtest's store", &folder, search).await;
    }
}

/// Fills the gaps from `folder`, up to the first program of another version: its etcd may not fit
/// either.
async fn from_folder(source: &str, folder: &Path, search: &mut Search) {
    for tool in Tool::ALL {
        let path = folder.join(tool.file_name());
        if search.found.contains_key(&tool) || !path.is_file() {
            continue;
        }
        if tool != Tool::Etcd {
            match Build::of(&path).await {
                Ok(build) if build.is(search.version) => {}
                Ok(build) => {
                    return search.tried(format!("{source}: {} is {}", path.display(), build.text));
                }
                Err(error) => return search.tried(format!("{source}: {error}")),
            }
        }
        search.found.insert(tool, path);
    }
    search.tried(format!("{source}: not in {}", folder.display()));
}

/// What a Kubernetes program says that it is, such as `1.30.3+vendor` or `1.35.0-rc.1`.
struct Build {
    version: Version,
    text: String,
}

impl Build {
    async fn of(path: &Path) -> Result<Self, BinariesError> {
        let failed = |problem| BinariesError::NoVersion {
            path: path.to_owned(),
            problem,
        };
        let mut command = Command::new(path);
        command.arg("--version");
        let output = process::output(command, Duration::from_secs(30))
            .await
            .map_err(|error| failed(error.to_string()))?;
        let said = [output.stdout, output.stderr].concat();
        let said = String::from_utf8_lossy(&said);
        said.lines().find_map(Self::parse).ok_or_else(|| {
            failed(format!(
                "it said `{}` ({})",
                said.lines().next().unwrap_or_default(),
                output.status
            ))
        })
    }

    fn parse(line: &str) -> Option<Self> {
        let text = line.trim().strip_prefix("Kubernetes v")?;
        let version = text.split(['-', '+']).next()?.parse().ok()?;
        Some(Self {
            version,
            text: text.to_owned(),
        })
    }

    /// A vendor's build of a release counts as that release; a preview of it does not.
    fn is(&self, version: Version) -> bool {
        self.version == version
            && !["-alpha", "-beta", "-rc"]
                .iter()
                .any(|stage| self.text.contains(stage))
    }
}
