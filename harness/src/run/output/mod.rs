//! The output folder. Only files of ours are ever removed from it.

mod ownership;
mod read;

use std::fs::{self, File, TryLockError};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use self::ownership::{is_foreign, log_path, make_way, remove_tries, unless_missing};
use self::read::read;
pub use self::read::{history_path, read_current_report, read_report, read_try};
use crate::history::{History, HistoryError};
use crate::report::compare::Comparison;
use crate::report::exploration::FINDINGS;
use crate::report::{self, Report, ReportError};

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
    /// Holds room for the reports, in case the disk fills up meanwhile.
    reserve: Option<File>,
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
        let mut output = Self::withdraw_reports(folder)?;
        output.reserve = Some(reserve(folder).map_err(writing(folder))?);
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
        make_way(&folder.join(REPORT))
            .and_then(|()| make_way(&folder.join(JUNIT)))
            .and_then(|()| {
                unless_missing(fs::rename(folder.join(REPORT), folder.join(EARLIER_REPORT)))
            })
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
            reserve: None,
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
        let write = |file| history.write(BufWriter::with_capacity(1 << 17, file));
        store_try(&self.folder.join(&relative), write, log)?;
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
        store_try(&target, |mut file| file.write_all(history.as_bytes()), &log)
    }

    /// Returns the paths at which the user has files of their own, which stay. A base gets no
    /// JUnit, since CI systems would find it and take its cases for head's.
    pub fn write_reports(&self, report: &Report) -> Result<Vec<PathBuf>, OutputError> {
        if let Some(reserve) = &self.reserve {
            let _ = reserve.set_len(0);
        }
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

/// It has no name, and so goes however the run ends. A folder that is read-only fails here.
fn reserve(folder: &Path) -> io::Result<File> {
    /// Enough for the reports of a whole profile, but for the page.
    const BYTES: usize = 2 << 20;
    let mut file = tempfile::tempfile_in(folder)?;
    if file.write_all(&vec![0; BYTES]).is_err() {
        file.set_len(0)?;
    }
    Ok(file)
}

/// Leaves nothing of a try that could not be stored whole.
fn store_try(
    path: &Path,
    write_history: impl FnOnce(File) -> io::Result<()>,
    log: &str,
) -> Result<(), OutputError> {
    let files = [path.to_owned(), log_path(path)];
    fs::create_dir_all(path.parent().unwrap_or(path))
        .and_then(|()| files.iter().try_for_each(|file| make_way(file)))
        .map_err(writing(path))?;
    File::create(path)
        .and_then(write_history)
        .and_then(|()| fs::write(&files[1], log))
        .inspect_err(|_| files.iter().for_each(|file| drop(fs::remove_file(file))))
        .map_err(writing(path))
}

/// Renames it into place, as CI systems take a half-written file for a failed test.
fn publish(path: &Path, text: &str) -> Result<(), OutputError> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let partial = path.with_file_name(format!(".{name}.partial"));
    fs::write(&partial, text)
        .and_then(|()| make_way(path))
        .and_then(|()| fs::rename(&partial, path))
        .inspect_err(|_| drop(fs::remove_file(&partial)))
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
