//! Shell scripts that stand in for real programs in tests.

use std::path::{Path, PathBuf};
use std::process::Command;

/// Writes an executable script and its folder, and returns `path`.
pub fn write_script(path: &Path, body: &str) -> PathBuf {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    // If we opened the file, another test's fork could hold it open, and running it would fail.
    let status = Command::new("sh")
        .args([
            "-c",
            r#"printf '#!/bin/sh\n%s\n' "$2" > "$1" && chmod +x "$1""#,
            "sh",
        ])
        .arg(path)
        .arg(body)
        .status();
    assert!(status.unwrap().success());
    path.to_owned()
}
