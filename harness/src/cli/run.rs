//! `rollcheck run`.

use std::ffi::OsString;

use futures::FutureExt;
use tokio::runtime::Builder;

use super::args::{Base, Run};
use super::prepare::{Prepared, overlaid, prepare};
use super::progress::Progress;
use super::publish::{self, output_folder};
use super::runtime::{block_on, interruption};
use super::{UsageError, command_line, say};
use crate::report::{Report, summary};
use crate::run;
use crate::run::output::Output;

pub fn run(arguments: &Run, words: &[OsString]) -> Result<u8, UsageError> {
    let folder = output_folder(arguments.out.clone());
    let command = command_line(words);
    let prepare = |arguments: &Run, flag: &str| prepare(arguments, flag, &folder, &command);
    let both = prepare(arguments, "--controller-bin").and_then(|head| {
        let base = on_base(arguments).map(|base| prepare(&base, "--base-bin"));
        Ok((head, base.transpose()?))
    });
    // CI would otherwise publish the last run's reports as this one's.
    let (head, base) = both.inspect_err(|_| drop(Output::withdraw_reports(&folder)))?;
    head.plan.warnings.iter().for_each(|warning| say(warning));
    let output = Output::claim(&folder)?;
    // One listener for both runs, so that no signal falls between them.
    let listener = Builder::new_multi_thread()
        .worker_threads(1)
        .enable_all()
        .build();
    let listener = listener.expect("the system has threads to spare");
    let signal = listener
        .spawn(interruption())
        .map(Result::unwrap_or_default)
        .shared();
    let base = match base {
        Some(base) => {
            let output = output.claim_base()?;
            say("On base:");
            let report = base.run(&output, signal.clone());
            say(&format!("{}\n\nOn head:", summary::totals(&report)));
            Some((output, report))
        }
        None => None,
    };
    let report = head.run(&output, signal);
    Ok(publish::results(&output, &report, base.as_ref()))
}

/// The flags of the run on the base, if there is to be one.
fn on_base(arguments: &Run) -> Option<Run> {
    let mut base = arguments.clone();
    let Base { base_bin, base_set } = std::mem::take(&mut base.base);
    if base_bin.is_none() && base_set.is_empty() {
        return None;
    }
    base.bench.controller_bin = base_bin.or(base.bench.controller_bin);
    base.choice.settings = overlaid(&base.choice.settings, &base_set);
    Some(base)
}

impl Prepared {
    fn run(self, output: &Output, signal: impl Future<Output = u8>) -> Report {
        let progress = Progress::new(self.plan.pending().count());
        let running = run::run(
            &self.plan,
            &self.settings,
            self.blank,
            output,
            &progress,
            signal,
        );
        let report = block_on(running);
        progress.finish();
        report
    }
}
