//! Shows a run as it goes: a live bar on a terminal, and plain lines anywhere else.

use std::io::IsTerminal;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use parking_lot::Mutex;

use super::say;
use crate::report::{Case, Outcome, strings, text};
use crate::run::Observer;

/// How often a log is told how many tries have ended.
const INTERVAL: Duration = Duration::from_secs(10);

pub struct Progress {
    bar: Option<ProgressBar>,
    last_told: Mutex<Instant>,
}

impl Progress {
    pub fn new(cases: usize) -> Self {
        let is_live = std::io::stdout().is_terminal() && std::env::var_os("CI").is_none();
        let bar = ProgressBar::with_draw_target(Some(cases as u64), ProgressDrawTarget::stdout());
        let bar = (is_live && !bar.is_hidden()).then(|| {
            let style =
                ProgressStyle::with_template("{elapsed:>4} [{bar:24}] {pos}/{len} {wide_msg}");
            bar.set_style(style.expect("the template is valid").progress_chars("=> "));
            bar.enable_steady_tick(Duration::from_millis(200));
            bar
        });
        Self {
            bar,
            last_told: Mutex::new(Instant::now()),
        }
    }

    pub fn finish(self) {
        self.bar.iter().for_each(ProgressBar::finish_and_clear);
    }
}

impl Observer for Progress {
    fn note(&self, line: &str) {
        match &self.bar {
            Some(bar) => bar.set_message(strings::printable(line)),
            None => say(line),
        }
    }

    fn tell(&self, text: &str) {
        match &self.bar {
            Some(bar) => bar.suspend(|| say(text)),
            None => say(text),
        }
    }

    fn advanced(&self, ended: usize, all: usize) {
        let mut last_told = self.last_told.lock();
        if let Some(bar) = &self.bar {
            bar.set_length(all as u64);
            bar.set_position(ended as u64);
        } else if last_told.elapsed() >= INTERVAL {
            *last_told = Instant::now();
            say(&format!("{ended} of {all} tries have ended"));
        }
    }

    fn concluded(&self, case: &Case) {
        let Some(bar) = &self.bar else {
            return say(&text::line(case));
        };
        bar.inc(1);
        bar.set_message(strings::printable(&format!("finished {}", case.name)));
        if case.outcome != Outcome::Passed {
            bar.println(text::line(case));
        }
    }
}
