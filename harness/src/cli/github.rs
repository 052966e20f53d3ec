//! On GitHub Actions: the step's summary, and an annotation for each failure.

use std::fs::OpenOptions;
use std::io::Write;
use std::path::Path;

use super::warn;
use crate::report::{Case, annotations};

pub fn publish<'a>(summary: impl FnOnce() -> String, failed: impl Iterator<Item = &'a Case>) {
    if std::env::var_os("GITHUB_ACTIONS").is_some_and(|value| value == "true") {
        for annotation in annotations(failed, in_workspace) {
            let _ = writeln!(std::io::stdout(), "{annotation}");
        }
    }
    let Some(path) = std::env::var_os("GITHUB_STEP_SUMMARY").filter(|path| !path.is_empty()) else {
        return;
    };
    let file = OpenOptions::new().create(true).append(true).open(path);
    if let Err(error) = file.and_then(|mut file| writeln!(file, "\n{}", summary())) {
        warn(&format!(
            "warning: could not write the step's summary: {error}"
        ));
    }
}

/// GitHub wants a path from the repository's root, and a step may run in a folder below it.
fn in_workspace(file: &str) -> String {
    let relative = || {
        let root = Path::new(&std::env::var_os("GITHUB_WORKSPACE")?)
            .canonicalize()
            .ok()?;
        let path = Path::new(file).canonicalize().ok()?;
        Some(path.strip_prefix(root).ok()?.display().to_string())
    };
    relative().unwrap_or_else(|| file.to_owned())
}
