//! Writes and shows the results of a run, or of its joined shards.

use std::path::PathBuf;

use super::{complain, github, say, warn};
use crate::report::compare::{Compared, Comparison};
use crate::report::{Outcome, Report, exit, markdown, summary};
use crate::run::output::{self, Output, OutputError};

pub fn output_folder(named: Option<PathBuf>) -> PathBuf {
    let artifacts = std::env::var_os("ARTIFACTS").filter(|folder| !folder.is_empty());
    named
        .or(artifacts.map(PathBuf::from))
        .unwrap_or_else(|| "rollcheck-results".into())
}

/// Returns the exit code, which with a `base` is that of the comparison.
pub fn results(output: &Output, report: &Report, base: Option<&(Output, Report)>) -> u8 {
    let mut written = vec![output.write_reports(report)];
    say(&format!("\n{}", summary::ending(report)));
    let mut code = report.exit_code;
    if let Some((base_output, base)) = base {
        let compared = Comparison::new(base, report);
        written.push(base_output.write_reports(base));
        written.push(output::write_comparison(output.folder(), &compared));
        say("");
        comparison(&compared);
        code = report.signal.map_or(compared.exit_code(), |_| code);
    } else {
        let failed = report
            .cases
            .iter()
            .filter(|case| case.outcome == Outcome::Failed);
        github::publish(|| markdown::summary(report), failed);
    }
    if is_written(written) {
        say(&format!("Reports are in {}", output.folder().display()));
    } else if code != exit::FAILED {
        code = exit::NO_VERDICT;
    }
    code
}

pub fn comparison(comparison: &Comparison<'_>) {
    say(&comparison.to_text());
    let failed = comparison.cases.iter().filter_map(Compared::failure);
    github::publish(|| comparison.to_markdown(), failed);
}

/// Says what was not.
pub fn is_written(outcomes: Vec<Result<Vec<PathBuf>, OutputError>>) -> bool {
    let outcomes = outcomes
        .into_iter()
        .map(|outcome| outcome.inspect_err(|error| complain(error)));
    let outcomes: Vec<_> = outcomes.collect();
    for path in outcomes
        .iter()
        .flatten()
        .flatten()
        .collect::<std::collections::BTreeSet<_>>()
    {
        warn(&format!(
            "warning: {} is not rollcheck's, so it stays and that report is not written; choose another --out",
            path.display()
        ));
    }
    outcomes.iter().all(Result::is_ok)
}
