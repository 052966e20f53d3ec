//! The output folder. Only files of ours are ever removed from it.

use std::fs::{self, File, TryLockError};
use std::io::{self, BufWriter, Read};
use std::path::{Component, Path, PathBuf};

use crate::history::{History, HistoryError};
use crate::report::compare::Comparison;
use crate::report::exploration::FINDINGS;
use crate::report::{self, Report, ReportError, SIGNATURE};

pub const SCENARIOS: &str = "scenarios";
/// The first line of a finding's file.
pub const FINDING_MARK: &str = "# Written by rollcheck explore";
const JUNIT: &str = "junit.xml";
const SUMMARY: &str = "summary.md";
const PAGE: &str = "report.html";
const COMPARISON: &str = "comparison.json";
const BASE: &str = "base";
/// Shows that a run has made `base`. It is no hidden file, as uploads of artifacts drop those.
const BASE_MARK: &str = "rollcheck-base.txt";
const REPORT: &str = "report.json";
/// Kept aside while a run lasts, so that `--failed` still works after one that was killed.
const EARLIER_REPORT: &str = ".earlier-report.json";

#[derive(Debug, thiserror::Error)]
pub enum OutputError {
    #[error("could not write {}: {source}; choose another folder with --out", path.display())]
    Write { path: PathBuf, source: io::Error },
    #[error("another run is writing to {}; choose another folder with --out", .0.display())]
    Busy(PathBuf),
    #[error("could not read {}: {source}", path.display())]
    Read { path: PathBuf, source: io::Error },
    #[error("there is no {REPORT} in {}; name the folder that an earlier `rollcheck run` wrote", .0.display())]
    NoReport(PathBuf),
    #[error("the report names `{0}` as a history, which is no place for one")]
    Stray(String),
    #[error("{} is not rollcheck's, so it stays and that finding is not written; choose another --out", .0.display())]
    Foreign(PathBuf),
    #[error("{}: {source}", path.display())]
    Report { path: PathBuf, source: ReportError },
    #[error("{}: {source}", path.display())]
    History { path: PathBuf, source: HistoryError },
}

pub struct Output {
    folder: PathBuf,
    _lock: File,
}

fn writing(path: &Path) -> impl Fn(io::Error) -> OutputError {
    move |source| OutputError::Write {
        path: path.to_owned(),
        source,
    }
}

impl Output {
    /// Takes the folder for this run, and clears away what could be mistaken for its results.
    pub fn claim(folder: &Path) -> Result<Self, OutputError> {
        fs::create_dir_all(folder).map_err(writing(folder))?;
        let output = Self::withdraw_reports(folder)?;
        unless_missing(remove_tries(&folder.join(SCENARIOS))).map_err(writing(folder))?;
        if let Some(base) = base_of(folder) {
            Self::claim(&base)?;
            let _ = fs::remove_file(base.join(EARLIER_REPORT));
            let _ = fs::remove_file(base.join(BASE_MARK)).and_then(|()| fs::remove_dir(&base));
        }
        Ok(output)
    }

    /// A folder within this one, for the run that this one is compared with.
    pub fn claim_base(&self) -> Result<Self, OutputError> {
        let base = Self::claim(&self.folder.join(BASE))?;
        let text = "The run on the base, with which the one in the folder above is compared.\n";
        fs::write(base.folder.join(BASE_MARK), text).map_err(writing(&base.folder))?;
        Ok(base)
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// For a controller that the user starts.
    pub fn kubeconfig(&self) -> PathBuf {
        self.folder.join("by-hand.kubeconfig")
    }

    /// Takes an earlier run's reports out of sight, and leaves its histories.
    pub fn withdraw_reports(folder: &Path) -> Result<Self, OutputError> {
        let lock = File::open(folder).map_err(writing(folder))?;
        // Some network file systems have no locks, and a run is worth more than this guard.
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            return Err(OutputError::Busy(folder.to_owned()));
        }
        unless_missing(fs::rename(folder.join(REPORT), folder.join(EARLIER_REPORT)))
            .and_then(|()| unless_missing(fs::remove_file(folder.join(JUNIT))))
            .map_err(writing(folder))?;
        for path in [SUMMARY, PAGE, COMPARISON].map(|name| folder.join(name)) {
            if !is_foreign(&path) {
                unless_missing(fs::remove_file(&path)).map_err(writing(&path))?;
            }
        }
        Ok(Self {
            folder: folder.to_owned(),
            _lock: lock,
        })
    }

    /// Returns the history's path within the output folder. `number` counts from 0.
    pub fn write_try(
        &self,
        folder: &str,
        number: u32,
        history: &History,
        log: &str,
    ) -> Result<String, OutputError> {
        let suffix = if number == 0 {
            String::new()
        } else {
            format!("-{}", number + 1)
        };
        let relative = format!("{folder}/history{suffix}.jsonl");
        let path = self.folder.join(&relative);
        fs::create_dir_all(self.folder.join(folder))
            .and_then(|()| history.write(BufWriter::new(File::create(&path)?)))
            .and_then(|()| fs::write(log_path(&path), log))
            .map_err(writing(&path))?;
        Ok(relative)
    }

    pub fn finding(&self, stem: &str) -> PathBuf {
        self.folder.join(FINDINGS).join(format!("{stem}.yaml"))
    }

    pub fn write_finding(&self, stem: &str, text: &str) -> Result<(), OutputError> {
        let path = self.finding(stem);
        if is_foreign(&path) {
            return Err(OutputError::Foreign(path));
        }
        fs::create_dir_all(self.folder.join(FINDINGS)).map_err(writing(&path))?;
        publish(&path, text)
    }

    /// Copies a finding from another output folder.
    pub fn copy_finding(&self, from: &Path, stem: &str) -> Result<(), OutputError> {
        if stem.contains('/') {
            return Err(OutputError::Stray(stem.to_owned()));
        }
        self.write_finding(
            stem,
            &read(&from.join(FINDINGS).join(format!("{stem}.yaml")))?,
        )
    }

    /// Apart from `claim`, since a run into this folder may be of one of them.
    pub fn withdraw_findings(&self) -> Result<(), OutputError> {
        let folder = self.folder.join(FINDINGS);
        let paths = fs::read_dir(&folder).into_iter().flatten().flatten();
        for path in paths.map(|entry| entry.path()) {
            if read(&path).is_ok_and(|text| text.starts_with(FINDING_MARK)) {
                fs::remove_file(&path).map_err(writing(&path))?;
            }
        }
        let _ = fs::remove_dir(folder);
        Ok(())
    }

    /// A folder for each run, since we can't tell which files in an old one are ours.
    pub fn cluster_logs(&self, started: jiff::Timestamp) -> PathBuf {
        self.folder.join(format!(
            "cluster-logs-{}",
            started.strftime("%Y%m%dT%H%M%SZ")
        ))
    }

    /// Copies a try from another output folder.
    pub fn copy_try(&self, from: &Path, history: &str) -> Result<(), OutputError> {
        let (source, target) = (
            history_path(from, history)?,
            history_path(&self.folder, history)?,
        );
        let (history, log) = (read(&source)?, read(&log_path(&source)).unwrap_or_default());
        fs::create_dir_all(target.parent().unwrap_or(&self.folder))
            .and_then(|()| fs::write(&target, history))
            .and_then(|()| fs::write(log_path(&target), log))
            .map_err(writing(&target))
    }

    /// Returns the paths at which the user has files of their own, which stay. A base gets no
    /// JUnit, since CI systems would find it and take its cases for head's.
    pub fn write_reports(&self, report: &Report) -> Result<Vec<PathBuf>, OutputError> {
        if !self.folder.join(BASE_MARK).exists() {
            publish(&self.folder.join(JUNIT), &report::junit(report))?;
        }
        publish(&self.folder.join(REPORT), &report.to_json())?;
        unless_missing(fs::remove_file(self.folder.join(EARLIER_REPORT)))
            .map_err(writing(&self.folder))?;
        let summary = report::markdown::summary(report);
        publish_signed(
            &self.folder,
            [(SUMMARY, summary), (PAGE, report::html(report))],
        )
    }
}

/// Its summary takes the place of any run's in that folder. Returns what `write_reports` does.
pub fn write_comparison(
    folder: &Path,
    comparison: &Comparison<'_>,
) -> Result<Vec<PathBuf>, OutputError> {
    fs::create_dir_all(folder).map_err(writing(folder))?;
    publish_signed(
        folder,
        [
            (SUMMARY, comparison.to_markdown()),
            (COMPARISON, comparison.to_json()),
        ],
    )
}

pub fn base_of(folder: &Path) -> Option<PathBuf> {
    Some(folder.join(BASE)).filter(|base| base.join(BASE_MARK).is_file())
}

/// Renames it into place, as CI systems take a half-written file for a failed test.
fn publish(path: &Path, text: &str) -> Result<(), OutputError> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let partial = path.with_file_name(format!(".{name}.partial"));
    fs::write(&partial, text)
        .and_then(|()| fs::rename(&partial, path))
        .map_err(writing(path))
}

fn publish_signed(folder: &Path, files: [(&str, String); 2]) -> Result<Vec<PathBuf>, OutputError> {
    let mut kept = Vec::new();
    for (name, text) in files {
        match folder.join(name) {
            path if is_foreign(&path) => kept.push(path),
            path => publish(&path, &text)?,
        }
    }
    Ok(kept)
}

/// Whether something is there that rollcheck did not write.
fn is_foreign(path: &Path) -> bool {
    let mut start = Vec::new();
    let opened = File::open(path).and_then(|file| file.take(100).read_to_end(&mut start));
    let start = String::from_utf8_lossy(&start);
    opened.map_or_else(
        |error| error.kind() != io::ErrorKind::NotFound,
        |_| {
            !start.contains(SIGNATURE)
                && !start.starts_with(FINDING_MARK)
                && !start.contains("\n  \"rollcheck\": \"")
        },
    )
}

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

fn unless_missing(result: io::Result<()>) -> io::Result<()> {
    result.or_else(|error| {
        if error.kind() == io::ErrorKind::NotFound {
            Ok(())
        } else {
            Err(error)
        }
    })
}

fn remove_tries(folder: &Path) -> io::Result<()> {
    let is_try = |name: &str, stem: &str, extension: &str| {
        let number = name
            .strip_prefix(stem)
            .and_then(|rest| rest.strip_suffix(extension));
        number.is_some_and(|n| {
            n.is_empty()
                || n.strip_prefix('-')
                    .is_some_and(|n| n.parse::<u32>().is_ok())
        })
    };
    let mut removed_any = false;
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if entry.file_type()?.is_dir() {
            remove_tries(&entry.path())?;
        } else if is_try(&name, "history", ".jsonl") || is_try(&name, "controller", ".log") {
            fs::remove_file(entry.path())?;
        }
        removed_any |= !entry.path().exists();
    }
    if removed_any {
        // This fails, as it should, where the user has put files of their own.
        let _ = fs::remove_dir(folder);
    }
    Ok(())
}

fn log_path(history: &Path) -> PathBuf {
    let name = history
        .file_stem()
        .unwrap_or_default()
        .to_string_lossy()
        .replacen("history", "controller", 1);
    history.with_file_name(name + ".log")
}

fn read(path: &Path) -> Result<String, OutputError> {
    fs::read_to_string(path).map_err(|source| OutputError::Read {
        path: path.to_owned(),
        source,
    })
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
    let history = History::read(&read(path)?).map_err(|source| OutputError::History {
        path: path.to_owned(),
        source,
    })?;
    Ok((history, read(&log_path(path)).unwrap_or_default()))
}
