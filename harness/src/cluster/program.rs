//! A process that remembers its last output, for the error message if it fails.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::process::ExitStatus;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::process::Command;

use crate::process::Process;

const LINES_KEPT: usize = 20;

/// A running program with a name.
pub struct Program {
    pub name: &'static str,
    process: Process,
    tail: Arc<Mutex<VecDeque<String>>>,
}

impl Program {
    /// Starts `command`. With `echo`, its output also goes to our stderr.
    pub fn spawn(name: &'static str, command: Command, echo: bool) -> io::Result<Self> {
        let tail = Arc::new(Mutex::new(VecDeque::new()));
        let shared = Arc::clone(&tail);
        let process = Process::spawn(command, move |line| {
            if echo {
                let _ = writeln!(io::stderr(), "{name}: {line}");
            }
            let mut tail = shared.lock();
            if tail.len() == LINES_KEPT {
                tail.pop_front();
            }
            tail.push_back(line);
        })?;
        Ok(Self {
            name,
            process,
            tail,
        })
    }

    pub async fn exited(&self) -> ExitStatus {
        self.process.exited().await
    }

    pub async fn ceased(&self) -> String {
        self.process.ceased().await
    }

    pub async fn stop(&self, grace: Duration) {
        self.process.stop(grace).await;
    }

    /// Its last lines, each indented.
    pub fn last_output(&self) -> String {
        let lines: Vec<_> = self
            .tail
            .lock()
            .iter()
            .map(|line| format!("    {line}"))
            .collect();
        if lines.is_empty() {
            "    (none)".to_owned()
        } else {
            lines.join("\n")
        }
    }
}
