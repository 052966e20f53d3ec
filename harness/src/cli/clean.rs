//! `rollcheck clean`.

use super::args::Clean;
use super::runtime::block_on;
use super::{UsageError, complain, say};
use crate::cluster::Context;
use crate::report::exit;
use crate::tenant::{Runs, sweep};

pub fn clean(arguments: &Clean) -> Result<u8, UsageError> {
    let context = Context::named(&arguments.context).map_err(UsageError::Other)?;
    match block_on(remove_leftovers(&context)) {
        Ok(()) => Ok(exit::PASSED),
        Err(error) => {
            complain(&error);
            Ok(exit::NO_VERDICT)
        }
    }
}

async fn remove_leftovers(context: &Context) -> Result<(), Box<dyn std::error::Error>> {
    let (api, _) = context.connect().await?;
    let runs = Runs::of(&api).await?;
    for run in &runs.alive {
        say(&format!(
            "The run `{run}` is still going on, and is left alone"
        ));
    }
    for run in &runs.dead {
        let count = sweep(&api, run).await?;
        say(&format!(
            "Removed the {count} objects and namespaces of the run `{run}`"
        ));
    }
    if runs.dead.is_empty() {
        say("No killed run has left anything");
    }
    Ok(())
}
