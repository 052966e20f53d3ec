//! A private temporary folder that is removed however rollcheck ends.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::guard::Guard;
use super::platform;

/// Twice, because the programs that write here are being killed at the same moment.
const REMOVE: &str = r#"rm -rf "$1" || chmod -R u+rwx "$1"; sleep 1; rm -rf "$1""#;

/// A folder that only this user can enter, in memory where there is room.
/// It may be mounted `noexec`, so it is no place for programs.
#[derive(Debug)]
pub struct ScratchDir {
    path: PathBuf,
    guard: Option<Guard>,
}

impl ScratchDir {
    pub fn new() -> io::Result<Self> {
        let mut builder = tempfile::Builder::new();
        builder
            .prefix("rollcheck-")
            .permissions(Permissions::from_mode(0o700));
        let folder = platform::memory_folder()
            .and_then(|parent| builder.tempdir_in(parent).ok())
            .map_or_else(|| builder.tempdir(), Ok)?;
        let guard = Guard::spawn(REMOVE, &[folder.path().as_os_str()])?;
        Ok(Self {
            path: folder.keep(),
            guard: Some(guard),
        })
    }

    /// The folder's absolute path.
    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for ScratchDir {
    fn drop(&mut self) {
        // If this fails, dropping the guard tries harder.
        if fs::remove_dir_all(&self.path).is_ok()
            && let Some(guard) = self.guard.take()
        {
            guard.dismiss();
        }
    }
}
