//! A short command, run for what it prints.

use std::io;
use std::process::{Output, Stdio};
use std::time::Duration;

use tokio::process::Command;

use super::guard::Guard;

/// All that it has started dies when it ends, is given up on, or rollcheck is killed.
pub async fn output(mut command: Command, patience: Duration) -> io::Result<Output> {
    let guard = Guard::of_group()?;
    command.process_group(guard.group().as_raw_nonzero().get());
    let finished = tokio::time::timeout(patience, command.stdin(Stdio::null()).output()).await;
    finished.map_err(|_| {
        let waited = humantime::format_duration(patience);
        io::Error::other(format!("it had not ended after {waited}"))
    })?
}
