//! Keeps a quick scenario from making pods of several versions within one second.
//!
//! Creation times are whole seconds, and controllers sort by them to tell an available pod from
//! its successor. A real pod takes longer than that to become available, so they never meet a tie.

use std::time::Duration;

use jiff::Timestamp;
use tokio::time::sleep;

use super::Lane;
use crate::history::Snapshot;
use crate::spec::{Step, text};

const SECOND: Duration = Duration::from_secs(1);

impl Lane<'_> {
    /// With one change, the version tells the two apart. Nor is the last of several ever delayed,
    /// since its moment may be the scenario's point.
    pub(super) async fn let_units_age(&self) {
        let mut changes = self.scenario.steps[self.step..]
            .iter()
            .map(changes_template);
        if changes.next() != Some(true) || !changes.any(|is_change| is_change) {
            return;
        }
        let (world, kind) = (&self.journal.world, self.rollout.profile.units.kind.kind());
        let is_available = |object: &&Snapshot| {
            let unit = world.units.get(object.uid());
            unit.is_some_and(|unit| unit.available)
        };
        let available = world.objects(&kind.kind).filter(is_available);
        if let Some(youngest) = available.filter_map(creation).max() {
            sleep(rest_of_second(youngest, Timestamp::now())).await;
        }
    }
}

fn changes_template(step: &Step) -> bool {
    matches!(step, Step::Act(action, _) if action.changes_template())
}

fn creation(object: &Snapshot) -> Option<Timestamp> {
    let tree = object.tree();
    text(&tree["metadata"]["creationTimestamp"]).parse().ok()
}

/// The clock of a cluster elsewhere may be ahead of ours.
fn rest_of_second(began: Timestamp, now: Timestamp) -> Duration {
    let gone = Duration::try_from(now.duration_since(began));
    SECOND.saturating_sub(gone.unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case(10_300, 700)]
    #[case(11_000, 0)]
    #[case::on_a_clock_that_is_behind(4_000, 1000)]
    fn the_wait_ends_with_the_second(#[case] now: i64, #[case] expected: u64) {
        let [began, now] = [10_000, now].map(|ms| Timestamp::from_millisecond(ms).unwrap());
        assert_eq!(rest_of_second(began, now), Duration::from_millis(expected));
    }
}
