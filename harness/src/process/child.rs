//! A child process in a guarded process group of its own.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::process::{Child, Command};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use super::guard::Guard;
use super::lines::Lines;
use super::platform;

/// How long killed processes get to vanish. Only one that is stuck in the kernel takes this long.
const VANISH_TIMEOUT: Duration = Duration::from_secs(5);

const LOOK_INTERVAL: Duration = Duration::from_millis(1500);

/// A running program and all that it starts. They die when this is dropped, or rollcheck is killed.
#[derive(Debug)]
pub struct Process {
    group: Pid,
    /// `None` once the group is killed for good, after which its id may belong to a stranger.
    guard: Mutex<Option<Guard>>,
    /// Closed when the child has exited and nothing holds its output pipes any more.
    status: watch::Receiver<Option<ExitStatus>>,
}

impl Process {
    /// Starts `command` with no input. Each line of its stdout and stderr goes to `on_line`,
    /// as lossy UTF-8 and cut at 8 KiB.
    pub fn spawn(
        mut command: Command,
        on_line: impl Fn(String) + Send + Sync + 'static,
    ) -> io::Result<Self> {
        let guard = Guard::of_group()?;
        let group = guard.group();
        let child = command
            .process_group(group.as_raw_nonzero().get())
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()?;
        let (sender, status) = watch::channel(None);
        tokio::spawn(supervise(child, on_line, sender));
        Ok(Self {
            group,
            guard: Mutex::new(Some(guard)),
            status,
        })
    }

    /// Sends `signal` to the whole group.
    pub(super) fn signal(&self, signal: Signal) {
        if let Some(guard) = &*self.guard.lock() {
            // This fails only if the group is dead already.
            let _ = kill_process_group(guard.group(), signal);
        }
    }

    /// Waits until the child has exited and its output has gone to `on_line`. Cancel-safe.
    pub async fn exited(&self) -> ExitStatus {
        let mut receiver = self.status.clone();
        let status = receiver.wait_for(Option::is_some).await;
        status
            .ok()
            .and_then(|status| *status)
            .unwrap_or_else(unknown_status)
    }

    /// The same, or until a signal has suspended any of its group for a while. Says which.
    pub async fn ceased(&self) -> String {
        let suspended = async {
            // Twice in a row, since some tools throttle a process that way.
            let mut was_suspended = false;
            loop {
                sleep(LOOK_INTERVAL).await;
                let is_suspended = platform::group_is_suspended(self.group);
                if std::mem::replace(&mut was_suspended, is_suspended) && is_suspended {
                    break;
                }
            }
        };
        tokio::select! {
            status = self.exited() => status.to_string(),
            () = suspended => "suspended by a signal such as SIGSTOP, and not resumed".to_owned(),
        }
    }

    /// Sends SIGTERM, then SIGKILL after `grace` (at once if that is zero), and waits until the whole
    /// group is dead, so that its ports and files are free.
    pub async fn stop(&self, grace: Duration) -> ExitStatus {
        if !grace.is_zero() {
            self.signal(Signal::TERM);
            // Wait for the pipes too: a wrapper script dies at once, before the program that it
            // ran.
            let mut receiver = self.status.clone();
            let _ = timeout(grace, async { while receiver.changed().await.is_ok() {} }).await;
        }
        self.kill_for_good();
        let status = self.exited().await;
        let _ = timeout(VANISH_TIMEOUT, async {
            while platform::group_is_alive(self.group) {
                sleep(Duration::from_millis(2)).await;
            }
        })
        .await;
        status
    }

    fn kill_for_good(&self) {
        self.signal(Signal::KILL);
        self.guard.lock().take();
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill_for_good();
    }
}

/// Stands in for a status that the system did not give us.
fn unknown_status() -> ExitStatus {
    ExitStatus::from_raw(255 << 8)
}

async fn supervise(
    mut child: Child,
    on_line: impl Fn(String) + Sync,
    status: watch::Sender<Option<ExitStatus>>,
) {
    let mut stdout = Lines::new(child.stdout.take());
    let mut stderr = Lines::new(child.stderr.take());
    let mut running = true;
    loop {
        tokio::select! {
            () = stdout.read(&on_line), if stdout.is_open() => {}
            () = stderr.read(&on_line), if stderr.is_open() => {}
            exit = child.wait(), if running => {
                running = false;
                stdout.drain(&on_line);
                stderr.drain(&on_line);
                status.send_replace(Some(exit.unwrap_or_else(|_| unknown_status())));
            }
            else => return,
        }
    }
}
