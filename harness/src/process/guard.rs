//! A shell that cleans up after rollcheck. It waits on a pipe that only rollcheck has open,
//! and the kernel closes that pipe however rollcheck ends.

use std::ffi::OsStr;
use std::io::{self, Read};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};

/// A waiting shell that leads a new process group. Dropping it runs the clean-up to its end.
#[derive(Debug)]
pub struct Guard(Child);

impl Guard {
    /// Starts a shell that will kill all that has joined its group.
    pub fn of_group() -> io::Result<Self> {
        Self::spawn("kill -KILL 0", &[])
    }

    /// Starts a shell that will run `clean_up`, with `arguments` as `$1` and so on.
    pub fn spawn(clean_up: &str, arguments: &[&OsStr]) -> io::Result<Self> {
        let mut shell = Command::new("/bin/sh");
        shell.env_clear();
        shell.envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        Self::start(shell, clean_up, arguments)
    }

    /// The same, for a clean-up that needs the user's settings.
    pub fn with_environment(clean_up: &str, arguments: &[&OsStr]) -> io::Result<Self> {
        Self::start(Command::new("/bin/sh"), clean_up, arguments)
    }

    fn start(mut shell: Command, clean_up: &str, arguments: &[&OsStr]) -> io::Result<Self> {
        let script = format!(
            "trap '' TERM INT HUP QUIT TSTP TTIN TTOU; echo; read _; exec >/dev/null; {clean_up}"
        );
        let shell = shell
            .args(["-c", &script, "rollcheck-guard"])
            .args(arguments)
            .current_dir("/")
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .map_err(|error| io::Error::other(format!("could not run /bin/sh: {error}")))?;
        let mut guard = Self(shell);
        // Until the trap is set, a signal meant for the rest of the group would end the guard.
        if let Some(mut trapped) = guard.0.stdout.take() {
            trapped.read_exact(&mut [0])?;
        }
        Ok(guard)
    }

    /// The guard's process group. No other group can take this id while the guard is held.
    pub fn group(&self) -> Pid {
        Pid::from_child(&self.0)
    }

    /// Ends the guard without its clean-up.
    pub fn dismiss(mut self) {
        let _ = self.0.kill();
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        // Somebody may have suspended its whole group.
        let _ = kill_process(Pid::from_child(&self.0), Signal::CONT);
        // This closes the pipe first.
        let _ = self.0.wait();
    }
}
