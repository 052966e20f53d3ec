//! `rollcheck schema` and `rollcheck completions`: what editors and shells complete from.

use clap::CommandFactory;
use clap_complete::Shell;

use super::args::{Arguments, FileKind};
use super::{project, say};
use crate::report::exit;
use crate::spec::schema;

pub fn schema(of: FileKind) -> u8 {
    let schema = match of {
        FileKind::Scenario => schema::scenario(),
        FileKind::Profile => schema::profile(),
        FileKind::Project => project::schema(),
    };
    say(&format!("{schema:#}"));
    exit::PASSED
}

pub fn completions(shell: Shell) -> u8 {
    // The crate panics if its reader has gone, and a script must reach the shell as it is.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "rollcheck", &mut script);
    let _ = std::io::Write::write_all(&mut std::io::stdout(), &script);
    exit::PASSED
}
