//! The two rules that are always on: a claim of done is true, and the controller then rests.

use std::collections::HashMap;

use super::rules::name;
use super::tally::Measure;
use super::units::Units;
use super::world::{Asked, Effect, World};
use crate::history::{Actor, Entry, Event};
use crate::spec::Intent;

/// What `rests-when-done` remembers from one change to the next.
#[derive(Default)]
pub struct Rest {
    /// The scenario has written something, and the status has not been written since.
    is_unanswered: bool,
    /// It has written something that no generation counts, and the status still says done.
    is_commanded: bool,
    /// How often each unit, and each other kind, has changed since the rollout was done, while it is.
    resting: Option<HashMap<String, u32>>,
}

impl Rest {
    /// Once done, the controller changes nothing until something outside does.
    pub fn broken(&mut self, world: &World<'_>, entry: &Entry, effect: &Effect) -> Option<String> {
        /// A closing write or two may trail the claim of done; a loop goes on.
        const TRAILING_WRITES: u32 = 2;
        match (&entry.event, effect) {
            (_, Effect::Acknowledged { .. })
                if self.resting.is_none() && !self.is_unanswered && !self.is_commanded =>
            {
                self.resting = world.shortfalls().is_empty().then(HashMap::new);
            }
            (Event::Request(request), _) if request.actor.is_outside() => {
                // A write to a pod or a companion object leaves the old claim of done standing.
                self.is_unanswered |= request.actor == Actor::Scenario;
                self.is_commanded |= request.actor == Actor::Scenario && world.landed;
                self.resting = None;
            }
            // A real kubelet's requests are not on record.
            (_, Effect::Unit(change))
                if change.outside && world.rollout.profile.site.has_real_nodes() =>
            {
                self.resting = None;
            }
            (_, Effect::Object { wrote_status: true }) => {
                self.is_unanswered = false;
                self.is_commanded &= world.status.done;
            }
            (Event::Change(change), _) if change.kind == "Event" => return None,
            (Event::Intent(_), _) => self.resting = None,
            (Event::ControllerStarted, _) => self.resting.iter_mut().for_each(HashMap::clear),
            (_, Effect::Unit(change)) if self.resting.is_some() && !change.outside => {
                let touched = change
                    .taken_down()
                    .or(change.made_unavailable())
                    .map(|unit| (unit, "taken down"));
                if let Some((unit, how)) =
                    touched.or(change.created().map(|unit| (unit, "created")))
                {
                    return Some(format!(
                        "{} was {how} after the rollout was done, with no outside change",
                        name(unit)
                    ));
                }
            }
            _ => {}
        }
        let (Event::Change(change), Some(counts)) = (&entry.event, &mut self.resting) else {
            return None;
        };
        // Such times are whole seconds, so they feed a loop only while the machine is slow.
        if world.only_restamped {
            return None;
        }
        // By kind, or a loop that makes a new object each time round would go unseen.
        let key = if matches!(effect, Effect::Unit(_)) || change.deleted {
            change.uid()
        } else {
            &change.kind
        };
        let count = counts.entry(key.to_owned()).or_default();
        *count += 1;
        (*count > TRAILING_WRITES).then(|| {
            format!(
                "{} {} was written, the last of {count} such writes after the rollout was done, with no outside change",
                change.kind,
                change.name()
            )
        })
    }
}

/// A claim of done is never written while a unit that should be updated is old or unavailable.
pub fn true_done(world: &World<'_>, effect: &Effect) -> Option<String> {
    let is_claim =
        matches!(effect, Effect::Object { wrote_status: true }) && world.status.claims_done();
    // A write of something else, such as a time, carries the old claim along and makes no new one.
    if !is_claim || !world.status_is_new || !world.intent().exists {
        return None;
    }
    let units = &world.units;
    let objection = |Asked {
                         intent,
                         head: version,
                         ..
                     }: &Asked| {
        let wanted = world.rollout.to_update(intent);
        let available = units.now.of(Measure::Available, version);
        let old = units.now.total(Measure::Live) - units.now.of(Measure::Live, version);
        if available + units.lost_outside.of(Measure::Available, version) < wanted {
            Some(format!(
                "the status was written as done with {available} of {wanted} units available at {version}"
            ))
        } else if wanted > 0 && old > intent.kept_old() {
            Some(format!(
                "the status was written as done with {old} units not at {version}"
            ))
        } else {
            untrue_of_patches(units, intent)
        }
    };
    // The claim says that the latest spec was seen, so an earlier one is no excuse once it has landed.
    let excused = !world.landed
        && world
            .superseded
            .iter()
            .any(|asked| objection(asked).is_none());
    let unrolled = world.unrolled().filter(|_| world.landed);
    let unrolled = unrolled.map(|lack| format!("the status was written as done, but {lack}"));
    objection(&world.asked).filter(|_| !excused).or(unrolled)
}

fn untrue_of_patches(units: &Units, intent: &Intent) -> Option<String> {
    let mut patches = intent.patches.iter().filter(|_| !intent.paused);
    patches.find_map(|(name, patch)| {
        let wanted = patch.carriers(intent.replicas)?;
        let carriers = units.now.carrying(Measure::Live, name);
        let believed = units.now.carrying(Measure::Available, name)
            + units.lost_outside.carrying(Measure::Available, name);
        (believed < wanted || carriers > wanted).then(|| {
            format!(
                "the status was written as done with patch {name} on {carriers} units, \
                 and available on {believed}; it should be on {wanted}"
            )
        })
    })
}
