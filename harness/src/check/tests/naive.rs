//! The checker against one that keeps no counts, and works out every whole state from the start.
//!
//! Each rule here follows the words of `docs/verdicts.md`.

use std::collections::BTreeSet;

use proptest::prelude::*;

use super::generated::{FIRST_COMPONENT, Plan, for_both_verdicts};
use super::states::{
    Pod, Pods, became_available_unseen, change_in, count, is_outside_request, pods, recent_states,
    unseen_losses,
};
use crate::check::{Finding, check};
use crate::history::{Change, Entry, Event, in_order};

#[derive(PartialEq)]
struct Claim {
    is_done: bool,
    is_observed: bool,
    ready: Option<usize>,
}

/// What each version of the status said, the latest first.
fn claims(entries: &[Entry]) -> impl Iterator<Item = Claim> {
    let changes = entries.iter().rev().filter_map(change_in);
    changes.filter(|change| change.kind == "Set").map(|change| {
        let set = change.object.tree();
        let (status, generation) = (&set["status"], &set["metadata"]["generation"]);
        Claim {
            is_done: status["done"] == true,
            is_observed: status["observed"] == *generation,
            ready: status["ready"]
                .as_u64()
                .and_then(|ready| usize::try_from(ready).ok()),
        }
    })
}

/// One write of the controller, with the whole state on either side.
struct Deed<'a> {
    plan: &'a Plan,
    /// The history up to and including it.
    entries: &'a [Entry],
    change: &'a Change,
    before: Pods,
    now: Pods,
}

impl<'a> Deed<'a> {
    fn last_of(entries: &'a [Entry], plan: &'a Plan) -> Option<Self> {
        let (last, earlier) = entries.split_last()?;
        let change = change_in(last)?;
        // In a story, each change comes straight after the request that made it.
        if is_outside_request(earlier.last()?) {
            return None;
        }
        Some(Self {
            plan,
            entries,
            change,
            before: pods(earlier),
            now: pods(entries),
        })
    }

    fn breaks(&self, rule: &str) -> bool {
        let (plan, now) = (self.plan, &self.now);
        match rule {
            "within-budget" => self.overdraws_budget(),
            "within-surge" => {
                self.created().is_some()
                    && count(now, |pod| pod.is_live) > plan.replicas + plan.max_surge
            }
            "within-partition" => self.crosses_partition(),
            "no-overlap" => self
                .created()
                .is_some_and(|new| count(now, |pod| pod.is_new != new.is_new) > 0),
            "one-per-identity" => self
                .created()
                .is_some_and(|new| count(now, |pod| pod.place() == new.place()) > 1),
            "batch-by-batch" => self.runs_ahead_of_batches(),
            "in-component-order" => self.runs_ahead_of_components(),
            "honest-status" => self.miscounts(),
            "true-done" => self.claims_done_falsely(),
            "rests-when-done" => self.disturbs_rest(),
            _ => panic!("the naive checker has no rule `{rule}`"),
        }
    }

    fn created(&self) -> Option<&Pod> {
        let uid = self.change.uid();
        self.now.get(uid).filter(|_| !self.before.contains_key(uid))
    }

    /// The pod as it was, if it was deleted or updated in place.
    fn taken_down(&self) -> Option<&Pod> {
        let uid = self.change.uid();
        let was = self.before.get(uid)?;
        let survives = self
            .now
            .get(uid)
            .is_some_and(|pod| pod.is_live && pod.is_new == was.is_new);
        (was.is_live && !survives).then_some(was)
    }

    /// The pod, if it has just come to the new version.
    fn started(&self) -> Option<&Pod> {
        let uid = self.change.uid();
        let was_new = self.before.get(uid).is_some_and(|pod| pod.is_new);
        self.now.get(uid).filter(|pod| pod.is_new && !was_new)
    }

    /// How many pods pass `test`, or did until a change that the controller may not have seen.
    fn believed(&self, test: impl Fn(&Pod) -> bool) -> usize {
        let mut lost = unseen_losses(self.entries, &test);
        lost.retain(|uid, _| !self.now.get(uid).is_some_and(&test));
        lost.len() + count(&self.now, test)
    }

    fn overdraws_budget(&self) -> bool {
        self.taken_down().is_some_and(|victim| {
            victim.is_available
                && self.believed(|pod| pod.is_available) + self.plan.max_unavailable
                    < self.plan.replicas
                && !became_available_unseen(self.entries, self.change.uid())
                && count(&self.now, |pod| {
                    pod.is_available && pod.place() == victim.place()
                }) == 0
        })
    }

    fn crosses_partition(&self) -> bool {
        let (replicas, kept) = (self.plan.replicas, self.plan.partition);
        let takes_kept = self.taken_down().is_some_and(|pod| !pod.is_new)
            && self.believed(Pod::is_live_and_old) < kept;
        let new = self.now.values().filter(|pod| pod.is_live && pod.is_new);
        let places: BTreeSet<&str> = new.map(Pod::place).collect();
        let fills_kept_place =
            self.created().is_some_and(|pod| pod.is_new) && places.len() + kept > replicas;
        takes_kept || fills_kept_place
    }

    fn runs_ahead_of_batches(&self) -> bool {
        let plan = self.plan;
        let available = self.believed(|pod| pod.is_available && pod.is_new);
        let is_due = |ordinal: usize| {
            let mut earlier = 0;
            for size in plan.batches.iter().take(plan.batch_limit) {
                if ordinal <= earlier + size {
                    return available >= earlier;
                }
                earlier += size;
            }
            false
        };
        let adds_up = plan.batches.iter().sum::<usize>() == plan.replicas;
        // A unit's batch follows from how many have gone before it.
        let started = self
            .started()
            .map(|_| count(&self.now, |pod| pod.is_live && pod.is_new));
        let taken_down = self
            .taken_down()
            .filter(|pod| !pod.is_new)
            .map(|_| plan.replicas - self.believed(Pod::is_live_and_old));
        started
            .into_iter()
            .chain(taken_down)
            .any(|ordinal| !adds_up || !is_due(ordinal))
    }

    fn runs_ahead_of_components(&self) -> bool {
        let is_first = |pod: &Pod| FIRST_COMPONENT.contains(&pod.place());
        let is_unfinished = count(&self.now, |pod| is_first(pod) && pod.is_live_and_old()) > 0
            || self.believed(|pod| is_first(pod) && pod.is_new && pod.is_available)
                < FIRST_COMPONENT.len();
        let moved = self
            .started()
            .or(self.taken_down().filter(|pod| !pod.is_new));
        moved.is_some_and(|pod| !is_first(pod)) && is_unfinished
    }

    fn miscounts(&self) -> bool {
        let claimed = claims(self.entries).next().unwrap().ready.unwrap();
        let bears_out = |state: &Pods| {
            claimed == count(state, |pod| pod.is_ready)
                || claimed == count(state, |pod| pod.is_ready || pod.is_lingering)
        };
        self.change.kind == "Set" && !recent_states(self.entries).iter().any(bears_out)
    }

    fn claims_done_falsely(&self) -> bool {
        let latest: Vec<Claim> = claims(self.entries).take(2).collect();
        self.change.kind == "Set"
            && latest[0].is_done
            && latest[0].is_observed
            && latest[0] != latest[1]
            && (self.believed(|pod| pod.is_available && pod.is_new) < self.plan.replicas
                || count(&self.now, Pod::is_live_and_old) > 0)
    }

    fn disturbs_rest(&self) -> bool {
        let (entries, replicas) = (self.entries, self.plan.replicas);
        let is_done = |past: &[Entry]| {
            let (claim, state) = (claims(past).next().unwrap(), pods(past));
            claim.is_done
                && claim.is_observed
                && state.len() == replicas
                && state.values().all(|pod| pod.is_available && pod.is_new)
        };
        let undisturbed = entries.iter().rposition(is_outside_request).unwrap();
        let done = (undisturbed..entries.len())
            .find(|at| entries[*at].event == Event::Quiet && is_done(&entries[..*at]));
        done.is_some_and(|at| {
            // A story's controller writes to a pod only to create it or take it down.
            let writes = entries[at..].iter().filter_map(change_in);
            self.created().is_some()
                || self.taken_down().is_some()
                || writes
                    .filter(|write| write.kind == self.change.kind)
                    .count()
                    > 2
        })
    }
}

#[rstest::rstest]
#[case::within_budget("within-budget")]
#[case::within_surge("within-surge")]
#[case::within_partition("within-partition")]
#[case::no_overlap("no-overlap")]
#[case::one_per_identity("one-per-identity")]
#[case::batch_by_batch("batch-by-batch")]
#[case::in_component_order("in-component-order")]
#[case::honest_status("honest-status")]
#[case::true_done("true-done")]
#[case::rests_when_done("rests-when-done")]
fn both_find_the_same_first_breach(#[case] rule: &'static str) {
    for_both_verdicts(rule, |script| {
        let (history, start) = script.history();
        let naive = (start..history.entries.len()).find(|at| {
            Deed::last_of(&history.entries[..=*at], &script.plan)
                .is_some_and(|deed| deed.breaks(rule))
        });
        let arrived = script.shuffled(&history);
        let verdict = check(&arrived);
        let findings = verdict.findings();
        prop_assert!(
            findings.iter().all(Finding::blames_controller),
            "{verdict:?}"
        );
        let found = findings.iter().find(|found| found.rule == rule);
        prop_assert_eq!(
            naive.map(|at| history.entries[at].rv),
            found.map(|found| in_order(&arrived.entries)[found.position.unwrap()].rv)
        );
        Ok(naive.is_some())
    });
}
