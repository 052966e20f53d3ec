//! Judges and stores each try as it finishes, and keeps the report up to date.

use std::fmt::Write;
use std::sync::Arc;

use parking_lot::Mutex;

use super::lane::Finished;
use super::output::Output;
use super::plan::Plan;
use super::scheduler::Progress;
use super::waves::Try;
use super::{Observer, Settings};
use crate::check::{Finding, Verdict, check};
use crate::controller::Log;
use crate::history::Redactor;
use crate::report::{Attempt, Outcome, Problem, Report};
use crate::tenant::LANE_PREFIX;

const MOST_LOG_LINES: usize = 5000;

pub struct Results<'a> {
    pub report: Report,
    pub plan: &'a Plan,
    pub settings: &'a Settings,
    pub output: &'a Output,
    pub observer: &'a dyn Observer,
    pub redactor: Arc<Mutex<Redactor>>,
    pub log: Arc<Log>,
}

impl Results<'_> {
    pub fn take(&mut self, progress: Progress) {
        match progress {
            Progress::Finished(one, finished) => self.add(&one, *finished),
            // Once is enough to fail the run, and a scenario that is to blame says so itself.
            Progress::Exited(_)
                if self
                    .report
                    .problems
                    .iter()
                    .any(|problem| problem.outcome == Outcome::Failed) => {}
            Progress::Exited(exit) => {
                self.problem(
                    Outcome::Failed,
                    crate::spec::KEEPS_RUNNING,
                    format!("unasked, {exit}"),
                );
            }
        }
    }

    pub fn problem(&mut self, outcome: Outcome, name: &str, mut message: String) {
        self.redactor.lock().text(&mut message);
        self.report.problems.push(Problem {
            outcome,
            name: name.to_owned(),
            message,
        });
    }

    fn add(
        &mut self,
        one: &Try,
        Finished {
            mut history,
            started,
        }: Finished,
    ) {
        let lane = &history.header.lane;
        let concerns_lane = |line: &str| line.contains(lane) || !line.contains(LANE_PREFIX);
        let mut log = String::new();
        for (at, line) in self.log.since(started, MOST_LOG_LINES, concerns_lane) {
            let _ = writeln!(log, "{:.3}s {line}", (at - started).as_secs_f64());
        }
        let mut redactor = self.redactor.lock();
        redactor.learn_secrets(&history.header.scenario);
        redactor.text(&mut log);
        // Before it is judged, so that `check` later judges the very same.
        redactor.history(&mut history);
        drop(redactor);
        let planned = &self.plan.cases[one.case];
        let (verdict, path) =
            match self
                .output
                .write_try(&planned.folder, one.number, &history, &log)
            {
                Ok(path) => (check(&history), path),
                Err(error) => (
                    Verdict::Error(Finding::no_verdict(error.to_string())),
                    String::new(),
                ),
            };
        let case = &mut self.report.cases[one.case];
        case.tries.push(Attempt::new(verdict, &history, path, &log));
        if case.tries.len() == self.settings.repeat.get() as usize {
            case.conclude(&self.plan.profile.known_failures, self.settings.strict);
            self.observer.concluded(case);
        }
    }

    /// Gives the cases that were cut short what verdict their finished tries allow.
    pub fn abandon(&mut self, reason: &str) {
        for case in self
            .report
            .cases
            .iter_mut()
            .filter(|case| case.outcome == Outcome::Pending)
        {
            case.conclude(&self.plan.profile.known_failures, false);
            if case.outcome != Outcome::Failed {
                case.set_aside(Outcome::Error, reason.to_owned());
            }
        }
    }
}
