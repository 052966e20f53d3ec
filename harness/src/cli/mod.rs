//! The command line.

mod args;
mod check;
mod clean;
mod doctor;
mod images;
mod init;
mod list;
mod place;
mod progress;
mod run;
mod validate;

use std::io::Write;
use std::process::ExitCode;

use clap::Parser;

use self::args::{Arguments, Command};
use crate::report::{exit, text::printable};
use crate::run::catalog::InputError;
use crate::run::output::{Output, OutputError};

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
    let command = || match Arguments::try_parse()
        .unwrap_or_else(|error| refuse(&error))
        .command
    {
        Command::Run(arguments) => run::run(&arguments),
        Command::List(arguments) => list::list(&arguments),
        Command::Validate(arguments) => validate::validate(&arguments),
        Command::Check(arguments) => check::check(&arguments),
        Command::Init(arguments) => init::init(&arguments),
        Command::Doctor(arguments) => doctor::doctor(&arguments),
        Command::Images(arguments) => images::images(&arguments),
        Command::Clean(arguments) => clean::clean(&arguments),
    };
    // A bug of ours is no verdict on the controller. The panic has printed its own message.
    let outcome = std::panic::catch_unwind(command).unwrap_or(Ok(exit::NO_VERDICT));
    ExitCode::from(outcome.unwrap_or_else(|error| {
        complain(&error);
        exit::BAD_INPUT
    }))
}

/// A run with a bad flag must not leave the last run's reports to be taken for its own.
fn refuse(error: &clap::Error) -> ! {
    let words: Vec<String> = std::env::args_os()
        .skip(1)
        .map(|word| word.to_string_lossy().into_owned())
        .collect();
    if error.use_stderr() && words.first().is_some_and(|command| command == "run") {
        let named = words
            .windows(2)
            .find(|pair| pair[0] == "--out")
            .map(|pair| pair[1].as_str());
        let named = named.or_else(|| words.iter().find_map(|word| word.strip_prefix("--out=")));
        let _ = Output::withdraw_reports(&run::output_folder(named.map(Into::into)));
    }
    error.exit()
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
