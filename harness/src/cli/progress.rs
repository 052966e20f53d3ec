//! Shows a run as it goes: a live bar on a terminal, and plain lines anywhere else.

use std::io::IsTerminal;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use super::say;
use crate::report::{Case, Outcome, text};
use crate::run::Observer;

pub struct Progress(Option<ProgressBar>);

impl Progress {
    pub fn new(cases: usize) -> Self {
        let is_live = std::io::stdout().is_terminal() && std::env::var_os("CI").is_none();
        let bar = ProgressBar::with_draw_target(Some(cases as u64), ProgressDrawTarget::stdout());
        Self((is_live && !bar.is_hidden()).then(|| {
            let style =
                ProgressStyle::with_template("{elapsed:>4} [{bar:24}] {pos}/{len} {wide_msg}");
            bar.set_style(style.expect("the template is valid").progress_chars("=> "));
            bar.enable_steady_tick(Duration::from_millis(200));
            bar
        }))
    }

    pub fn finish(self) {
        self.0.iter().for_each(ProgressBar::finish_and_clear);
    }
}

impl Observer for Progress {
    fn note(&self, line: &str) {
        match &self.0 {
            Some(bar) => bar.set_message(text::printable(line)),
            None => say(line),
        }
    }

    fn tell(&self, text: &str) {
        match &self.0 {
            Some(bar) => bar.suspend(|| say(text)),
            None => say(text),
        }
    }

    fn concluded(&self, case: &Case) {
        let Some(bar) = &self.0 else {
            return say(&text::line(case));
        };
        bar.inc(1);
        bar.set_message(text::printable(&format!("finished {}", case.name)));
        if case.outcome != Outcome::Passed {
            bar.println(text::line(case));
        }
    }
}
