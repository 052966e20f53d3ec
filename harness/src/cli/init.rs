//! `rollcheck init`.

use std::fs::File;
use std::io::{ErrorKind, Write};

use super::args::Init;
use super::{UsageError, say, say_once};
use crate::draft::{self, TO_DO};
use crate::manifests::{read_file, read_folder};
use crate::report::exit;

pub fn init(Init { crd, sample, out }: &Init) -> Result<u8, UsageError> {
    let is_folder = crd.is_dir();
    let definitions = if is_folder {
        read_folder(crd, &say_once)
    } else {
        read_file(crd, &say_once)
    };
    let text = definitions
        .and_then(|definitions| {
            draft::profile(&definitions, &read_file(sample, &say_once)?, crd, is_folder)
        })
        .map_err(UsageError::Other)?;
    let name = out.display();
    let written = File::create_new(out).and_then(|mut file| file.write_all(text.as_bytes()));
    written.map_err(|error| {
        UsageError::Other(match error.kind() {
            ErrorKind::AlreadyExists => {
                format!("{name} exists, and is left as it is; name another file with --out")
            }
            _ => format!("could not write {name}: {error}; name another file with --out"),
        })
    })?;
    let marks = text.matches(&format!("{TO_DO}:")).count();
    let path = name.to_string();
    let path = shlex::try_quote(&path).unwrap_or_default();
    say(&format!(
        "Wrote {name}, with {marks} places marked {TO_DO}. Settle those, and then run:\n  \
         rollcheck doctor --profile {path}"
    ));
    Ok(exit::PASSED)
}
