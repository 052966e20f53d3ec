//! `rollcheck explore`.

use std::ffi::OsString;
use std::path::Path;

use super::args::{Explore, Run};
use super::prepare::{Prepared, blank_report, prepare};
use super::progress::Progress;
use super::publish::{self, output_folder};
use super::rerun::rerun;
use super::runtime::{block_on, interruption};
use super::{UsageError, command_line, say};
use crate::explore::{Exploration, Options, PLAIN, clean_runs};
use crate::run::output::Output;

/// The flags of `run` that mean nothing here, each with what to do instead.
pub const NOT_FOR_EXPLORING: [(&str, &str); 4] = [
    ("failed", "`rollcheck run` each finding's file"),
    (
        "pause-on-failure",
        "use it with `rollcheck run` on a finding's file",
    ),
    ("base-bin", "use it with `rollcheck run` on the findings"),
    ("base-set", "use it with `rollcheck run` on the findings"),
];

pub fn explore(arguments: &Explore, words: &[OsString]) -> Result<u8, UsageError> {
    let folder = output_folder(arguments.run.out.clone());
    let command = command_line(words);
    // CI would otherwise publish the last run's reports as this one's.
    let (prepared, exploration) = plan(arguments, &folder, &command)
        .inspect_err(|_| drop(Output::withdraw_reports(&folder)))?;
    let Prepared {
        plan,
        settings,
        blank,
    } = prepared;
    plan.warnings.iter().for_each(|warning| say(warning));
    let output = Output::claim(&folder)?;
    output.withdraw_findings()?;
    let progress = Progress::new(plan.pending().count());
    let report = block_on(exploration.run(
        (&plan, &settings),
        blank,
        (&output, &progress),
        &|file, id| rerun(file, id, &arguments.run),
        interruption(),
    ));
    progress.finish();
    Ok(publish::results(&output, &report, None))
}

fn plan(
    Explore { run, budget, kinds }: &Explore,
    folder: &Path,
    command: &str,
) -> Result<(Prepared, Exploration), UsageError> {
    let given = [
        run.failed,
        run.early_end.pause_on_failure,
        run.base.base_bin.is_some(),
        !run.base.base_set.is_empty(),
    ];
    if let Some(((flag, cure), _)) = NOT_FOR_EXPLORING.iter().zip(given).find(|(_, is)| *is) {
        return Err(UsageError::Other(format!(
            "explore has no --{flag}; {cure}"
        )));
    }
    let mut run: Run = run.clone();
    let choice = &mut run.choice;
    if choice.suites.is_empty() && choice.filters.is_empty() && choice.tags.is_empty() {
        choice.tags.push(PLAIN.to_owned());
    }
    let options = Options {
        seed: run.seed,
        budget: *budget,
        kinds: kinds.clone(),
        shard: choice.shard.take(),
    };
    let mut prepared = prepare(&run, "--controller-bin", folder, command)?;
    let exploration = Exploration::new(&mut prepared.plan, &run.choice.selection(), options)?;
    prepared.settings.repeat = clean_runs(&prepared.plan, prepared.settings.jobs, run.repeat);
    prepared.blank = blank_report(&prepared.plan, &run, command);
    Ok((prepared, exploration))
}
