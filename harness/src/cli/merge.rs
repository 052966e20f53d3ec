//! `rollcheck merge`.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::args::Merge;
use super::{UsageError, publish, warn};
use crate::report::exploration::FINDINGS;
use crate::report::{Attempt, Case, Report, shard};
use crate::run::output::{self, Output, OutputError};

/// The shards of one run, and their joined report.
struct Shards {
    folders: Vec<PathBuf>,
    reports: Vec<(String, Report)>,
    merged: Report,
}

pub fn merge(Merge { folders, out }: &Merge) -> Result<u8, UsageError> {
    let out = publish::output_folder(out.clone());
    if let Some(folder) = folders.iter().find(|folder| is_cleared_by(folder, &out)) {
        return Err(UsageError::Other(format!(
            "{} is a shard, and the joined reports would replace it; choose another folder with --out",
            folder.display()
        )));
    }
    let both = Shards::read(folders.clone()).and_then(|head| Ok((head, bases(folders)?)));
    // CI would otherwise publish an earlier merge's reports as this one's.
    let (head, base) = both.inspect_err(|_| drop(Output::withdraw_reports(&out)))?;
    let output = Output::claim(&out)?;
    let base = base.map(|base| {
        let output = output.claim_base()?;
        base.gather(&output).map(|report| (output, report))
    });
    Ok(publish::results(
        &output,
        &head.gather(&output)?,
        base.transpose()?.as_ref(),
    ))
}

fn is_cleared_by(folder: &Path, out: &Path) -> bool {
    let (Ok(folder), Ok(out)) = (folder.canonicalize(), out.canonicalize()) else {
        return false;
    };
    folder == out
        || folder.starts_with(out.join(output::SCENARIOS))
        || output::base_of(&out).as_ref() == Some(&folder)
        || output::base_of(&folder) == Some(out)
}

/// The runs on the base, if the shards had one.
fn bases(folders: &[PathBuf]) -> Result<Option<Shards>, UsageError> {
    let bases: Vec<PathBuf> = folders
        .iter()
        .filter_map(|folder| output::base_of(folder))
        .collect();
    match folders
        .iter()
        .find(|folder| output::base_of(folder).is_none())
    {
        _ if bases.is_empty() => Ok(None),
        None => Shards::read(bases).map(Some),
        Some(folder) => Err(UsageError::Other(format!(
            "{} has no run on a base, and other shards have; give each the same --base-bin",
            folder.display()
        ))),
    }
}

impl Shards {
    fn read(folders: Vec<PathBuf>) -> Result<Self, UsageError> {
        let read = |folder: &PathBuf| {
            Ok((
                folder.display().to_string(),
                output::read_current_report(folder)?,
            ))
        };
        let reports: Vec<_> = folders
            .iter()
            .map(read)
            .collect::<Result<_, OutputError>>()?;
        let merged = shard::merge(&reports)?;
        Ok(Self {
            folders,
            reports,
            merged,
        })
    }

    /// Copies the histories, and draws their timelines again.
    fn gather(mut self, output: &Output) -> Result<Report, OutputError> {
        let mut lost = Vec::new();
        // The shards of an exploration have cases in common, of which only one was kept.
        let mut kept: HashSet<String> = self.merged.cases.iter().map(identity).collect();
        if self.merged.explored.is_some() {
            output.withdraw_findings()?;
        }
        for (folder, (_, report)) in self.folders.iter().zip(&self.reports) {
            let cases = report
                .cases
                .iter()
                .filter(|case| kept.remove(&identity(case)));
            let outcomes = cases.flat_map(|case| {
                let is_finding = report.explored.is_some() && case.suite == FINDINGS;
                let file = is_finding.then(|| output.copy_finding(folder, &case.scenario));
                let tries = case.tries.iter();
                tries
                    .map(|one| output.copy_try(folder, &one.history))
                    .chain(file)
            });
            let cut_short = report.problems.iter().flat_map(|one| &one.histories);
            for outcome in outcomes.chain(cut_short.map(|path| output.copy_try(folder, path))) {
                match outcome {
                    Err(error @ OutputError::Write { .. }) => return Err(error),
                    copied => lost.extend(copied.err()),
                }
            }
        }
        if let Some(first) = lost.first() {
            warn(&format!(
                "warning: {} of the histories could not be copied: {first}",
                lost.len()
            ));
        }
        for case in &mut self.merged.cases {
            redraw(case, output.folder());
        }
        Ok(self.merged)
    }
}

fn identity(case: &Case) -> String {
    serde_json::json!(case).to_string()
}

fn redraw(case: &mut Case, folder: &Path) -> Option<()> {
    let shown = case.shown_try()?.history.clone();
    let (history, _) = output::read_try(&output::history_path(folder, &shown).ok()?).ok()?;
    let attempt = case
        .tries
        .iter_mut()
        .find(|attempt| attempt.history == shown)?;
    attempt.chart = Attempt::new(&history, shown, "").chart;
    Some(())
}
