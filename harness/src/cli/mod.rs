//! The command line.

mod args;
mod check;
mod clean;
mod compare;
mod doctor;
mod explore;
mod github;
mod images;
mod init;
mod list;
mod merge;
mod place;
mod prepare;
mod progress;
mod project;
mod publish;
mod rerun;
mod run;
mod runtime;
mod schema;
mod validate;
mod watch;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io::Write;
use std::process::ExitCode;

use clap::Parser;
use parking_lot::Mutex;

use self::args::{Arguments, Command};
use crate::process::shell_line;
use crate::report::shard::MergeError;
use crate::report::{exit, strings::for_terminal};
use crate::run::catalog::InputError;
use crate::run::output::{Output, OutputError};

/// Why a command did not begin.
#[derive(Debug, thiserror::Error)]
enum UsageError {
    #[error(transparent)]
    Input(#[from] InputError),
    #[error(transparent)]
    Output(#[from] OutputError),
    #[error(transparent)]
    Merge(#[from] MergeError),
    #[error("{0}")]
    Other(String),
}

pub fn main() -> ExitCode {
    // A bug of ours is no verdict on the controller. The panic has printed its own message.
    let outcome = std::panic::catch_unwind(dispatch).unwrap_or(Ok(exit::NO_VERDICT));
    ExitCode::from(outcome.unwrap_or_else(|error| {
        complain(&error);
        exit::BAD_INPUT
    }))
}

fn dispatch() -> Result<u8, UsageError> {
    let typed: Vec<OsString> = std::env::args_os().collect();
    let added = project::flags_for(&typed).inspect_err(|_| {
        let mut words = typed.clone();
        words.extend(project::out_flag(&typed));
        withdraw_reports(&words);
    })?;
    let words = [typed, added.clone()].concat();
    let arguments = Arguments::try_parse_from(&words).unwrap_or_else(|error| {
        if error.use_stderr() {
            withdraw_reports(&words);
        }
        error.exit()
    });
    match arguments.command {
        Command::Run(mut arguments) => {
            // The commands in its reports spell out what the project file gave.
            arguments.defaults.no_config |= !added.is_empty();
            run::run(&arguments, &words)
        }
        Command::Explore(mut arguments) => {
            arguments.run.defaults.no_config |= !added.is_empty();
            explore::explore(&arguments, &words)
        }
        Command::List(arguments) => list::list(&arguments),
        Command::Validate(arguments) => validate::validate(&arguments),
        Command::Check(arguments) => check::check(&arguments),
        Command::Compare(arguments) => compare::compare(&arguments),
        Command::Merge(arguments) => merge::merge(&arguments),
        Command::Watch(arguments) => watch::watch(&arguments, &words),
        Command::Init(arguments) => init::init(&arguments),
        Command::Doctor(arguments) => doctor::doctor(&arguments),
        Command::Images(arguments) => images::images(&arguments),
        Command::Clean(arguments) => clean::clean(&arguments),
        Command::Schema { of } => Ok(schema::schema(of)),
        Command::Completions { shell } => Ok(schema::completions(shell)),
    }
}

/// A run with a bad flag must not leave the last run's reports to be taken for its own.
fn withdraw_reports(words: &[OsString]) {
    let words: Vec<_> = words
        .iter()
        .skip(1)
        .map(|word| word.to_string_lossy())
        .collect();
    if words
        .first()
        .is_some_and(|command| ["run", "explore", "watch"].contains(&&**command))
    {
        let named = words
            .windows(2)
            .find(|pair| pair[0] == "--out")
            .map(|pair| &*pair[1]);
        let named = named.or_else(|| words.iter().find_map(|word| word.strip_prefix("--out=")));
        let _ = Output::withdraw_reports(&publish::output_folder(named.map(Into::into)));
    }
}

fn command_line(words: &[OsString]) -> String {
    shell_line(words.iter().map(|word| word.to_string_lossy().into_owned()))
}

/// A reader that has gone, as in `| head`, must not cost the run its reports.
fn say(text: &str) {
    let _ = writeln!(std::io::stdout(), "{}", for_terminal(text));
}

/// One command may read a manifest many times: for a base, an earlier release or another profile.
fn say_once(text: &str) {
    static SAID: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    if SAID.lock().insert(text.to_owned()) {
        say(text);
    }
}

fn warn(text: &str) {
    let _ = writeln!(std::io::stderr(), "{}", for_terminal(text));
}

fn complain(error: &dyn std::fmt::Display) {
    warn(&format!("error: {error}"));
}
