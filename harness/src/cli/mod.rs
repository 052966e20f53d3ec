//! The command line.

mod args;
mod check;
mod list;
mod progress;
mod run;
mod validate;

use std::io::Write;
use std::process::ExitCode;

use clap::Parser;

use self::args::{Arguments, Command};
use crate::report::{exit, text::printable};
use crate::run::catalog::InputError;
use crate::run::output::OutputError;

/// Why a command did not begin.
#[derive(Debug, thiserror::Error)]
enum UsageError {
    #[error(transparent)]
    Input(#[from] InputError),
    #[error(transparent)]
    Output(#[from] OutputError),
    #[error("{0}")]
    Other(String),
}

pub fn main() -> ExitCode {
    let command = || match Arguments::parse().command {
        Command::Run(arguments) => run::run(&arguments),
        Command::List(arguments) => list::list(&arguments),
        Command::Validate(arguments) => validate::validate(&arguments),
        Command::Check(arguments) => check::check(&arguments),
    };
    // A bug of ours is no verdict on the controller. The panic has printed its own message.
    let outcome = std::panic::catch_unwind(command).unwrap_or(Ok(exit::NO_VERDICT));
    ExitCode::from(outcome.unwrap_or_else(|error| {
        complain(&error);
        exit::BAD_INPUT
    }))
}

/// A reader that has gone, as in `| head`, must not cost the run its reports.
fn say(text: &str) {
    let _ = writeln!(std::io::stdout(), "{text}");
}

fn complain(error: &dyn std::fmt::Display) {
    let _ = writeln!(
        std::io::stderr(),
        "error: {}",
        printable(&error.to_string())
    );
}
