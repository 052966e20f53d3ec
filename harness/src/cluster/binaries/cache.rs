//! Our own installs, shared between simultaneous runs. A program reaches `bin` only by a rename,
//! when it is whole and checked, so readers need no lock and an interrupted install leaves gaps but
//! no damage.

use std::fmt::Display;
use std::fs::{self, File, Permissions, TryLockError};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::host::Host;
use super::{BinariesError, Progress};

/// The cache's folder for one version of Kubernetes, or for one other program.
pub struct Entry(PathBuf);

impl Entry {
    pub fn new(host: &Host, name: impl Display) -> Result<Self, BinariesError> {
        let cache = host.cache().ok_or(BinariesError::NoCache)?;
        Ok(Self(cache.join(format!("{name}-{}", host.platform))))
    }

    pub fn bin(&self) -> PathBuf {
        self.0.join("bin")
    }

    /// Waits until no other run is installing this version.
    pub async fn lock(&self, progress: Progress<'_>) -> Result<Install, BinariesError> {
        let failed = BinariesError::writing(&self.0);
        fs::create_dir_all(self.bin()).map_err(&failed)?;
        let lock = File::create(self.0.join("lock")).map_err(&failed)?;
        let mut announced = false;
        // Polled, because a thread blocked on the lock could not be cancelled.
        while let Err(error) = lock.try_lock() {
            if let TryLockError::Error(error) = error {
                return Err(failed(error));
            }
            if !std::mem::replace(&mut announced, true) {
                progress(&format!(
                    "Waiting for another run to finish installing {}",
                    self.0.display()
                ));
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        let staging = self.0.join("partial");
        // Left by a run that was killed.
        let _ = fs::remove_dir_all(&staging);
        fs::create_dir_all(&staging).map_err(&failed)?;
        Ok(Install {
            staging,
            bin: self.bin(),
            _lock: lock,
        })
    }
}

/// The sole right to add to an [`Entry`].
pub struct Install {
    /// For work in progress. It is removed at the end.
    pub staging: PathBuf,
    bin: PathBuf,
    _lock: File,
}

impl Install {
    /// Moves a finished file from `staging` into place.
    pub fn publish(&self, name: &str, file: &Path) -> Result<(), BinariesError> {
        let target = self.bin.join(name);
        fs::set_permissions(file, Permissions::from_mode(0o755))
            .and_then(|()| File::open(file)?.sync_all())
            .and_then(|()| fs::rename(file, &target))
            .map_err(BinariesError::writing(&target))
    }
}

impl Drop for Install {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.staging);
    }
}
