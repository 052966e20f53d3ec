//! `rollcheck images`.

use std::io::Write;

use super::args::Images;
use super::{UsageError, say};
use crate::nodes::real::archive;
use crate::report::exit;
use crate::run::{Plan, catalog};

pub fn images(arguments: &Images) -> Result<u8, UsageError> {
    let (choice, out) = (&arguments.choice, &arguments.out);
    let mut profile = catalog::profile(&arguments.profile, &choice.settings)?;
    // The run may have an `--upgrade-from`.
    profile.site.has_previous = true;
    let images = Plan::new(profile, &[], &choice.selection())?.pod_images();
    if images.is_empty() {
        return Err(UsageError::Other(
            "no scenario is chosen; check --suite and --filter".into(),
        ));
    }
    archive(&arguments.repository, &images, &arguments.arch)
        .and_then(|bytes| std::fs::File::create_new(out)?.write_all(&bytes))
        .map_err(|error| {
            UsageError::Other(format!("could not write {}: {error}", out.display()))
        })?;
    for image in &images {
        say(&format!("{}/{image}", arguments.repository));
    }
    Ok(exit::PASSED)
}
