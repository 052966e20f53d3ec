//! The controller's output, with the time of each line.

use std::collections::VecDeque;

use parking_lot::Mutex;
use tokio::time::Instant;

/// A controller in a loop can log faster than anyone will read.
const MOST_BYTES: usize = 32 << 20;

#[derive(Default)]
pub struct Log(Mutex<Lines>);

#[derive(Default)]
struct Lines {
    lines: VecDeque<(Instant, String)>,
    bytes: usize,
}

impl Log {
    pub fn push(&self, line: String) {
        const OVERHEAD: usize = size_of::<(Instant, String)>();
        let mut log = self.0.lock();
        log.bytes += line.len() + OVERHEAD;
        log.lines.push_back((Instant::now(), line));
        while log.bytes > MOST_BYTES
            && let Some((_, oldest)) = log.lines.pop_front()
        {
            log.bytes -= oldest.len() + OVERHEAD;
        }
    }

    /// Its last lines since `start`, as the end of a message.
    pub fn last_output(&self, start: Instant) -> String {
        const LAST_LINES: usize = 20;
        let lines = self.since(start, LAST_LINES, |_| true);
        if lines.is_empty() {
            return "It printed nothing.".to_owned();
        }
        let indented = |text: String, (_, line): &(Instant, String)| text + "\n  " + line;
        lines.iter().fold("Its last output:".to_owned(), indented)
    }

    /// The last `most` lines since `start` that `keep` accepts, oldest first.
    pub fn since(
        &self,
        start: Instant,
        most: usize,
        keep: impl Fn(&str) -> bool,
    ) -> Vec<(Instant, String)> {
        let log = self.0.lock();
        let recent = log.lines.iter().rev().take_while(|(at, _)| *at >= start);
        let mut lines: Vec<_> = recent
            .filter(|(_, line)| keep(line))
            .take(most)
            .cloned()
            .collect();
        lines.reverse();
        lines
    }
}
