//! Reads back what an earlier run wrote.

use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use super::ownership::log_path;
use super::{EARLIER_REPORT, OutputError, REPORT, SCENARIOS};
use crate::history::History;
use crate::report::Report;

/// A report can come from anywhere, so the paths in it must not lead out of its folder.
pub fn history_path(folder: &Path, history: &str) -> Result<PathBuf, OutputError> {
    let path = Path::new(history);
    let is_plain = path
        .components()
        .all(|part| matches!(part, Component::Normal(_)));
    if is_plain && path.starts_with(SCENARIOS) {
        Ok(folder.join(path))
    } else {
        Err(OutputError::Stray(history.to_owned()))
    }
}

pub(super) fn read(path: &Path) -> Result<String, OutputError> {
    fs::read_to_string(path).map_err(reading(path))
}

fn reading(path: &Path) -> impl Fn(io::Error) -> OutputError {
    move |source| OutputError::Read {
        path: path.to_owned(),
        source,
    }
}

/// The report of the last run in `folder` that got as far as writing one.
pub fn read_report(folder: &Path) -> Result<Report, OutputError> {
    let path = [REPORT, EARLIER_REPORT]
        .map(|name| folder.join(name))
        .into_iter()
        .find(|path| path.is_file());
    let path = path.ok_or_else(|| OutputError::NoReport(folder.to_owned()))?;
    Report::from_json(&read(&path)?).map_err(|source| OutputError::Report { path, source })
}

/// Never that of a run before the last.
pub fn read_current_report(folder: &Path) -> Result<Report, OutputError> {
    if folder.join(REPORT).is_file() {
        read_report(folder)
    } else {
        Err(OutputError::NoReport(folder.to_owned()))
    }
}

/// A history, and the controller's log beside it.
pub fn read_try(path: &Path) -> Result<(History, String), OutputError> {
    let file = fs::File::open(path).map_err(reading(path))?;
    let history = History::read(io::BufReader::with_capacity(1 << 17, file)).map_err(|source| {
        OutputError::History {
            path: path.to_owned(),
            source,
        }
    })?;
    Ok((history, read(&log_path(path)).unwrap_or_default()))
}
