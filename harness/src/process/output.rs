//! A short command, run for what it prints.

use std::fs::File;
use std::io;
use std::os::unix::process::CommandExt;
use std::process::{self, Output, Stdio};
use std::time::Duration;

use tokio::process::Command;

use super::guard::Guard;

/// All that it has started dies when it ends, is given up on, or rollcheck is killed.
pub async fn output(mut command: Command, patience: Duration) -> io::Result<Output> {
    let _guard = guard_group(command.as_std_mut())?;
    let finished = tokio::time::timeout(patience, command.stdin(Stdio::null()).output()).await;
    finished.map_err(|_| {
        let waited = humantime::format_duration(patience);
        io::Error::other(format!("it had not ended after {waited}"))
    })?
}

/// The same, but what it leaves running at its own end lives on, as an engine's helpers must.
pub async fn output_sparing_daemons(mut command: Command) -> io::Result<Output> {
    let guard = guard_group(command.as_std_mut())?;
    let output = command.stdin(Stdio::null()).output().await;
    guard.dismiss();
    output
}

/// As `output_sparing_daemons`, for code that blocks. The command keeps the input that it was given.
pub fn blocking_output(command: &mut process::Command) -> io::Result<Output> {
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    let (child, guard) = if File::open("/dev/tty").is_ok() {
        // In a group of its own it would be suspended for good if it asked for a password.
        let child = command.spawn()?;
        let id = child.id().to_string();
        let guard = Guard::spawn(r#"kill -KILL "$1""#, &[id.as_ref()])?;
        (child, guard)
    } else {
        let guard = guard_group(command)?;
        (command.spawn()?, guard)
    };
    let output = child.wait_with_output()?;
    guard.dismiss();
    Ok(output)
}

fn guard_group(command: &mut process::Command) -> io::Result<Guard> {
    let guard = Guard::of_group()?;
    command.process_group(guard.group().as_raw_nonzero().get());
    Ok(guard)
}
