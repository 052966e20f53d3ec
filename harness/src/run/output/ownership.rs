//! Tells our files in the output folder from the user's, so that none of theirs is ever lost.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use super::FINDING_MARK;
use crate::report::SIGNATURE;

/// Whether something is there that rollcheck did not write.
pub fn is_foreign(path: &Path) -> bool {
    let mut start = Vec::new();
    let opened = File::open(path).and_then(|file| file.take(100).read_to_end(&mut start));
    let start = String::from_utf8_lossy(&start);
    let is_history = start.starts_with("{\"version\":") && start.contains(",\"case\":\"");
    opened.map_or_else(
        |error| error.kind() != io::ErrorKind::NotFound,
        |_| {
            !is_history
                && !start.contains(SIGNATURE)
                && !start.starts_with(FINDING_MARK)
                && !start.contains("\n  \"rollcheck\": \"")
        },
    )
}

/// For a name that a run can't do without: the user's file there gets another, and they are told.
pub fn make_way(path: &Path) -> io::Result<()> {
    if !is_foreign(path) {
        return Ok(());
    }
    let numbered = |number: u32| {
        let mut name = path.as_os_str().to_owned();
        name.push(format!(".kept-{number}"));
        PathBuf::from(name)
    };
    let mut names = (1..u32::MAX).map(numbered);
    let kept = names.find(|name| name.symlink_metadata().is_err());
    let kept = kept.ok_or(io::ErrorKind::AlreadyExists)?;
    fs::rename(path, &kept)?;
    let (path, kept) = (path.display(), kept.display());
    let _ = writeln!(
        io::stderr(),
        "warning: {path} is not rollcheck's, so it is now {kept}; choose another --out"
    );
    Ok(())
}

pub fn unless_missing(result: io::Result<()>) -> io::Result<()> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        other => other,
    }
}

/// Each history with its log, and the folders that this leaves empty.
pub fn remove_tries(folder: &Path) -> io::Result<()> {
    let mut removed_any = false;
    for entry in fs::read_dir(folder)?.collect::<Vec<_>>() {
        let entry = entry?;
        let (path, name) = (entry.path(), entry.file_name());
        let number = name
            .to_str()
            .and_then(|name| name.strip_prefix("history")?.strip_suffix(".jsonl"));
        let is_numbered = |n: &str| {
            n.strip_prefix('-')
                .is_some_and(|n| n.parse::<u32>().is_ok())
        };
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            remove_tries(&path)?;
        } else if number.is_some_and(|n| n.is_empty() || is_numbered(n)) && !is_foreign(&path) {
            unless_missing(fs::remove_file(log_path(&path)))?;
            fs::remove_file(&path)?;
        }
        removed_any |= !path.exists();
    }
    if removed_any {
        // This fails, as it should, where the user has put files of their own.
        let _ = fs::remove_dir(folder);
    }
    Ok(())
}

pub fn log_path(history: &Path) -> PathBuf {
    let stem = history.file_stem().unwrap_or_default().to_string_lossy();
    history.with_file_name(stem.replacen("history", "controller", 1) + ".log")
}
