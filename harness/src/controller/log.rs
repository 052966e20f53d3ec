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

    /// Its last lines since `start`, as the end of a message. A panic has its cause at the top of
    /// its stack, so that is shown from the top.
    pub fn last_output(&self, start: Instant) -> String {
        const SHOWN: usize = 20;
        const LONGEST_STACK: usize = 200;
        let lines = self.since(start, LONGEST_STACK, |_| true);
        if lines.is_empty() {
            return "It printed nothing.".to_owned();
        }
        let last = lines.len().saturating_sub(SHOWN);
        let panic = lines.iter().rposition(|(_, line)| starts_panic(line));
        let first = panic.map_or(last, |panic| panic.min(last));
        let mut shown: Vec<&str> = lines[first..].iter().map(|(_, line)| &**line).collect();
        if first < last {
            shown.splice(SHOWN * 3 / 4..shown.len() - SHOWN / 4, ["…"]);
        }
        format!("Its last output:\n  {}", shown.join("\n  "))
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

/// As Go and Rust print one.
fn starts_panic(line: &str) -> bool {
    line.starts_with("panic: ")
        || line.starts_with("fatal error: ")
        || (line.starts_with("thread '") && line.contains(" panicked at "))
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case::a_long_stack("panic: nil map", 60, true, 21)]
    #[case::a_short_one("panic: nil map", 3, true, 20)]
    #[case::no_panic("the panic: button", 60, false, 20)]
    fn the_last_output_has_the_cause_of_a_panic(
        #[case] cause: &str,
        #[case] frames: usize,
        #[case] is_shown: bool,
        #[case] lines: usize,
    ) {
        let (log, start) = (Log::default(), Instant::now());
        (0..30).for_each(|number| log.push(format!("earlier {number}")));
        log.push(cause.to_owned());
        (1..=frames).for_each(|number| log.push(format!("frame {number}")));
        let output = log.last_output(start);
        assert_eq!(output.contains(cause), is_shown, "{output}");
        assert!(output.ends_with(&format!("frame {frames}")), "{output}");
        assert_eq!(output.lines().skip(1).count(), lines);
    }
}
