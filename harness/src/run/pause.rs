//! Keeps the cluster up after a failure, for the user to look around.

use tokio::sync::oneshot;

use super::error::RunError;
use super::results::Results;
use super::stage::Stage;
use crate::process::shell_line;
use crate::report::{Outcome, text};

/// Returns at Enter, or at once if there is no input to wait for.
pub async fn pause(results: &Results<'_>, stage: &Stage) -> Result<(), RunError> {
    let Some(lane) = &results.failed_lane else {
        return Ok(());
    };
    let path = stage.kubeconfig().map_err(RunError::Other)?;
    let failed = results
        .report
        .cases
        .iter()
        .filter(|case| case.outcome == Outcome::Failed);
    let stories: Vec<String> = failed.map(text::story).collect();
    results.observer.tell(&format!(
        "\n{}\n\nPaused, with the cluster and the controller still running. To look around:\n\n  \
         export KUBECONFIG={}\n  kubectl --namespace {lane} get pods\n\nPress Enter to end the run.",
        stories.join("\n\n"),
        shell_line([path.display().to_string()]),
    ));
    // A thread of its own, since a runtime waits for its blocking tasks even after Ctrl-C.
    let (pressed, enter) = oneshot::channel();
    std::thread::spawn(move || pressed.send(std::io::stdin().read_line(&mut String::new())));
    if !matches!(enter.await, Ok(Ok(1..))) {
        results
            .observer
            .tell("There is no input to wait for, so the run ends now.");
    }
    Ok(())
}
