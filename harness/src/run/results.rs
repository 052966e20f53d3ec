//! Judges and stores each try as it finishes, and keeps the report up to date.

use std::cell::Cell;
use std::fmt::Write;
use std::sync::Arc;

use memchr::memmem::Finder;
use parking_lot::Mutex;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use super::lane::Finished;
use super::masking::mask;
use super::output::{Output, OutputError};
use super::plan::Plan;
use super::scheduler::{Director, Progress};
use super::sequel::{Evidence, Sequel};
use super::waves::Try;
use super::{Observer, OnFailure, Settings};
use crate::check::{Finding, NO_VERDICT, Verdict, judge};
use crate::controller::{Exit, Log};
use crate::history::{History, Redactor};
use crate::report::provenance::Build;
use crate::report::{Attempt, Outcome, Problem, Report};
use crate::spec::KEEPS_RUNNING;
use crate::tenant::LANE_PREFIX;

const MOST_LOG_LINES: usize = 5000;
const MOST_LOG_BYTES: usize = 2 << 20;

pub struct Results<'a> {
    pub report: Report,
    pub plan: &'a Plan,
    pub settings: &'a Settings,
    pub output: &'a Output,
    pub observer: &'a dyn Observer,
    pub redactor: Arc<Mutex<Redactor>>,
    pub build: Option<JoinHandle<Build>>,
    /// Cancelled at the first failure, if the run is to end there, and when the disk is full.
    pub stop: CancellationToken,
    pub failed_lane: Option<String>,
    pub sequel: Option<&'a mut dyn Sequel>,
}

impl Director for &mut Results<'_> {
    fn more(&mut self) -> Vec<Try> {
        let more = self.sequel.iter_mut().flat_map(|sequel| sequel.more());
        more.map(Try::from).collect()
    }

    fn take(&mut self, progress: Progress, log: &Log) {
        match progress {
            Progress::Finished(one, finished) if one.is_extra => self.pass_on(&one, *finished, log),
            Progress::Finished(one, finished) => self.add(&one, *finished, log),
            Progress::Exited {
                exit,
                is_known,
                in_flight,
            } => {
                let number = self.report.provenance.unasked_restarts.get_or_insert(0);
                *number += 1;
                let folder = format!("exit-{number}");
                if !is_known {
                    self.add_exit(&exit, &folder, in_flight, log);
                }
            }
        }
    }
}

impl Results<'_> {
    pub fn problem(&mut self, outcome: Outcome, name: &str, mut message: String) {
        self.redactor.lock().text(&mut message);
        self.report
            .problems
            .push(Problem::new(outcome, name, message));
    }

    /// A race may not come again when its scenario runs singly, and then this is all the evidence.
    fn add_exit(&mut self, exit: &Exit, folder: &str, in_flight: Vec<(Try, Finished)>, log: &Log) {
        let planned = in_flight.into_iter().filter(|(one, _)| !one.is_extra);
        let store = |(one, finished): (Try, Finished)| {
            let Evidence { history, log } = self.evidence(finished, log);
            let folder = format!("{}/{folder}", self.plan.cases[one.case].folder);
            self.output.write_try(&folder, one.number, &history, &log)
        };
        let (stored, mut histories) = (planned.map(store).collect::<Vec<_>>(), Vec::new());
        for outcome in stored {
            match outcome {
                Ok(path) => histories.push(path),
                Err(error) => self.cannot_store(&error),
            }
        }
        // Once is enough to fail the run, and a scenario that is to blame says so itself.
        let is_exit = |problem: &Problem| problem.name == KEEPS_RUNNING;
        if !self.report.problems.iter().any(is_exit) {
            let mut message = format!("unasked, {exit}");
            if !histories.is_empty() {
                let _ = write!(message, "\nIn flight:\n  {}", histories.join("\n  "));
            }
            self.problem(Outcome::Failed, KEEPS_RUNNING, message);
        }
        if let Some(problem) = self.report.problems.iter_mut().find(|one| is_exit(one)) {
            problem.histories.extend(histories);
        }
    }

    /// Ends the run, as no later verdict could be borne out either.
    fn cannot_store(&mut self, error: &OutputError) {
        if !self.stop.is_cancelled() {
            self.problem(Outcome::Error, NO_VERDICT, error.to_string());
            self.stop.cancel();
        }
    }

    fn evidence(
        &self,
        Finished {
            mut history,
            started,
        }: Finished,
        whole_log: &Log,
    ) -> Evidence {
        let [own, any] = [history.header.lane.as_str(), LANE_PREFIX].map(Finder::new);
        let concerns_lane =
            |line: &str| own.find(line.as_bytes()).is_some() || any.find(line.as_bytes()).is_none();
        let mut log = String::new();
        let room = Cell::new(MOST_LOG_BYTES);
        let fits = |line: &str| {
            let is_kept = room.get() > 0 && concerns_lane(line);
            room.update(|left| left.saturating_sub(if is_kept { line.len() } else { 0 }));
            is_kept
        };
        for (at, line) in whole_log.since(started, MOST_LOG_LINES, fits) {
            let _ = writeln!(log, "{:.3}s {line}", (at - started).as_secs_f64());
        }
        // A copy, so that the recorder never waits for a history to be masked.
        let redactor = {
            let mut shared = self.redactor.lock();
            shared.learn_secrets(&history.header.scenario);
            shared.clone()
        };
        redactor.text(&mut log);
        mask(&redactor, &mut history);
        Evidence { history, log }
    }

    fn pass_on(&mut self, one: &Try, finished: Finished, log: &Log) {
        let History { header, entries } = &finished.history;
        let verdict = judge(&one.scenario, &one.rollout, header, entries);
        let evidence = (verdict != Verdict::Passed).then(|| self.evidence(finished, log));
        if let Some(sequel) = &mut self.sequel {
            sequel.ended(one.case, &verdict, evidence);
        }
    }

    fn add(&mut self, one: &Try, finished: Finished, log: &Log) {
        let Evidence { history, log } = self.evidence(finished, log);
        let planned = &self.plan.cases[one.case];
        let attempt = match self
            .output
            .write_try(&planned.folder, one.number, &history, &log)
        {
            Ok(path) => Attempt::new(&history, path, &log),
            Err(error) => {
                let mut attempt = Attempt::new(&history, String::new(), &log);
                attempt.void(Finding::no_verdict(error.to_string()));
                self.cannot_store(&error);
                attempt
            }
        };
        if let Some(sequel) = &mut self.sequel {
            sequel.planned(one.case, &history, attempt.outcome == Outcome::Passed);
        }
        let ends_run =
            self.settings.on_failure != OnFailure::GoOn && one.is_failed_by(&attempt.findings);
        let case = &mut self.report.cases[one.case];
        case.tries.push(attempt);
        if ends_run || case.tries.len() == self.settings.repeat.get() as usize {
            self.conclude(one.case, self.settings.strict);
            let case = &self.report.cases[one.case];
            self.observer.concluded(case);
            if self.settings.on_failure != OnFailure::GoOn && case.outcome == Outcome::Failed {
                self.failed_lane.get_or_insert(history.header.lane);
                self.stop.cancel();
            }
        }
    }

    fn conclude(&mut self, index: usize, strict: bool) {
        let (case, lines) = (&mut self.report.cases[index], &self.plan.cases[index].lines);
        case.conclude(&self.plan.profile.known_failures, strict);
        case.point_at(lines);
    }

    /// Gives the cases that were cut short what verdict their finished tries allow.
    pub fn abandon(&mut self, reason: &str) {
        let is_by_choice = self.failed_lane.is_some();
        for index in 0..self.report.cases.len() {
            if self.report.cases[index].outcome != Outcome::Pending {
                continue;
            }
            self.conclude(index, false);
            let case = &mut self.report.cases[index];
            match case.outcome {
                Outcome::Failed => {}
                _ if is_by_choice => case.set_aside(
                    Outcome::Skipped,
                    "the run ended at its first failure".to_owned(),
                ),
                _ => case.set_aside(Outcome::Error, reason.to_owned()),
            }
        }
    }
}
