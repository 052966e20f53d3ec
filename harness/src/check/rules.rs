//! The rules that a profile or a scenario names. Each looks at one change.

use super::stages;
use super::status::Updated;
use super::tally::{Measure, Tally};
use super::unit::Unit;
use super::units::Transition;
use super::world::{Asked, Effect, World};
use crate::spec::{EvalError, Role, Rule};

/// What the rules remember from one change to the next.
#[derive(Default)]
pub struct Rules {
    surge_count: i64,
    /// The most replicas asked for since the rollout was last done.
    most_replicas: u32,
    replicas: u32,
    /// How many take-downs scaling in still accounts for.
    surplus: u32,
}

impl Rules {
    /// Says how `effect` breaks `rule`, if it does.
    pub fn broken(
        &mut self,
        rule: Rule,
        world: &World<'_>,
        effect: &Effect,
    ) -> Result<Option<String>, EvalError> {
        if !world.intent().exists {
            return Ok(None);
        }
        Ok(match (rule, effect) {
            (Rule::WithinBudget, _) => self.within_budget(world, effect),
            (Rule::WithinSurge, _) => self.within_surge(world, effect)?,
            (Rule::HonestStatus, Effect::Object { wrote_status: true }) => honest_status(world),
            (_, Effect::Unit(change)) if !change.outside => match rule {
                Rule::WithinPartition => within_partition(world, change),
                Rule::NoOverlap => change.created().and_then(|unit| no_overlap(world, unit)),
                Rule::OnePerIdentity => change
                    .created()
                    .and_then(|unit| one_per_identity(world, unit)),
                Rule::BatchByBatch => stages::batch_by_batch(world, change),
                Rule::InComponentOrder => stages::in_component_order(world, change),
                Rule::WithinBudget
                | Rule::WithinSurge
                | Rule::HonestStatus
                | Rule::StableManagers
                | Rule::NoFieldFights => None,
            },
            _ => None,
        })
    }

    fn within_budget(&mut self, world: &World<'_>, effect: &Effect) -> Option<String> {
        let replicas = world.intent().replicas;
        self.surplus += std::mem::replace(&mut self.replicas, replicas).saturating_sub(replicas);
        let change = match effect {
            Effect::Unit(change) if !change.outside => change,
            Effect::Acknowledged { .. } if world.shortfalls().is_empty() => {
                self.surplus = 0;
                return None;
            }
            _ => return None,
        };
        if change.taken_down().is_some() && self.surplus > 0 {
            self.surplus -= 1;
            // Where identities are fixed, scaling in has no choice of which units to take.
            if world.rollout.profile.units.identity.is_some() {
                return None;
            }
        }
        overdrawn(world, change)
    }

    fn within_surge(
        &mut self,
        world: &World<'_>,
        effect: &Effect,
    ) -> Result<Option<String>, EvalError> {
        if matches!(effect, Effect::Acknowledged { .. }) && world.shortfalls().is_empty() {
            self.most_replicas = 0;
        }
        self.most_replicas = self.most_replicas.max(world.intent().replicas);
        let live = world.units.now.total(Measure::Live);
        let (count, what) = match (&world.rollout.promises.surge_count, effect) {
            (None, Effect::Unit(change)) if change.created().is_some() && !change.outside => {
                (live, "live")
            }
            // A promise about something else must still hold for the units once all has settled.
            (
                Some(_),
                Effect::Acknowledged {
                    after_creating: true,
                },
            ) => (live, "live"),
            (Some(expression), Effect::Object { .. }) if world.workload().is_some() => {
                let count = world.evaluate(|cel| cel.count(expression))?;
                if count <= std::mem::replace(&mut self.surge_count, count) {
                    return Ok(None);
                }
                (count, "asked for")
            }
            _ => return Ok(None),
        };
        // Where identities are fixed, one that is still to be scaled in can't stand in for another.
        let has_identities = world.rollout.profile.units.identity.is_some();
        let limit = |Asked {
                         intent,
                         head,
                         budget,
                     }: &Asked| {
            let replicas = if has_identities {
                self.most_replicas.max(intent.replicas)
            } else {
                intent.replicas
            };
            Some(i64::from(replicas) + budget.max_surge? + exempt_from_surge(world, head))
        };
        let exceeds = |asked: &Asked| {
            limit(asked).is_some_and(|limit| count > limit && count - relieved(world) > limit)
        };
        let exceeded = world.candidates().all(exceeds);
        Ok(exceeded.then(|| {
            let (replicas, surge) = (
                world.intent().replicas,
                world.asked.budget.max_surge.unwrap_or_default(),
            );
            format!(
                "{count} units are {what}; {replicas} replicas with a surge of {surge} allow {}",
                i64::from(replicas) + surge
            )
        }))
    }
}

/// The old units that the controller may believe to be unavailable, if it replaces those at once.
fn exempt_from_surge(world: &World<'_>, version: &str) -> i64 {
    if !world.rollout.promises.replaces_unavailable_at_once {
        return 0;
    }
    let old = |tally: &Tally, measure| tally.total(measure) - tally.of(measure, version);
    let (now, gained) = (&world.units.now, &world.units.drift.gained);
    old(now, Measure::Live) - old(now, Measure::Available) + old(gained, Measure::Available)
}

/// The old units whose place is already served by a new one, if the controller leaves those out.
fn relieved(world: &World<'_>) -> i64 {
    let version = world.asked.head.as_str();
    if !world.rollout.promises.surge_ends_when_available {
        return 0;
    }
    let is_relieved = |old: &&Unit| {
        let mut others = world.units.with_identity(&old.identity);
        old.is_live()
            && old.version != version
            && others.any(|new| new.available && new.version == version)
    };
    world
        .units
        .sorted()
        .into_iter()
        .filter(is_relieved)
        .map(|_| 1)
        .sum()
}

pub(super) fn name(unit: &Unit) -> String {
    format!("{} ({})", unit.name, unit.version)
}

fn overdrawn(world: &World<'_>, change: &Transition) -> Option<String> {
    let unit = change.made_unavailable().filter(|_| !change.was_fresh)?;
    let (units, has_components) = (&world.units, !world.intent().components.is_empty());
    let (now, lost) = match units.components.get(&unit.component) {
        Some(share) if has_components => (&share.now, &share.lost_outside),
        _ => (&units.now, &units.lost_outside),
    };
    let available = now.total(Measure::Available);
    let believed = available + lost.total(Measure::Available);
    let allows = |asked: &Asked| {
        size_and_budget(asked, unit).is_none_or(|(size, budget)| believed >= size - budget)
    };
    // An origin and its replacement are one replica, which stays in service.
    let stands_in = |other: &Unit| {
        let origin = other.facts.get("replaces");
        other.available
            && (other.identity == unit.identity || origin.is_some_and(|name| *name == unit.name))
    };
    if world.candidates().any(allows) || units.sorted().into_iter().any(stands_in) {
        return None;
    }
    let (size, budget) = size_and_budget(&world.asked, unit)?;
    let among = match Role::of_component(unit.component) {
        Some(role) if world.intent().is_pool() => format!(" in the role {}", role.name()),
        _ if has_components => format!(" of component {}", unit.component),
        _ => String::new(),
    };
    Some(format!(
        "{} was taken down with none to spare: {available} of {size} units{among} are left available, \
         and a budget of {budget} needs {}",
        name(unit),
        size - budget
    ))
}

/// How many units share a budget with `unit`, and that budget.
fn size_and_budget(Asked { intent, budget, .. }: &Asked, unit: &Unit) -> Option<(i64, i64)> {
    if intent.components.is_empty() {
        return Some((intent.replicas.into(), budget.max_unavailable?));
    }
    let component = intent
        .components
        .get(usize::try_from(unit.component).ok()?)?;
    let own = component.max_unavailable.map(i64::from);
    Some((component.replicas.into(), own.or(budget.max_unavailable)?))
}

fn within_partition(world: &World<'_>, change: &Transition) -> Option<String> {
    let (units, base) = (&world.units, world.base_version.as_str());
    let (old, kept) = (units.now.of(Measure::Live, base), world.intent().kept_old());
    let new = units.now.total(Measure::Live) - old;
    if let Some(unit) = change.taken_down().filter(|unit| unit.version == base) {
        let believed = old + units.lost_outside.of(Measure::Live, base);
        // An intent that asked for no update keeps every unit that it has room for.
        let keeps = |Asked { intent, head, .. }: &Asked| {
            if head == base {
                intent.replicas.into()
            } else {
                intent.kept_old()
            }
        };
        if world.asked.head != base && world.candidates().all(|asked| believed < keeps(asked)) {
            return Some(format!(
                "{} was taken down, leaving {old} old units; the partition keeps {kept}",
                name(unit)
            ));
        }
    }
    let unit = change
        .created()
        .filter(|unit| unit.version != base && !base.is_empty() && kept > 0)?;
    // A unit of an earlier update may stay, within the surge, until its successor is available.
    let between = new - units.now.of(Measure::Live, &world.asked.head);
    let surging = between.min(world.asked.budget.max_surge.unwrap_or(0));
    let new = new - twins_among_new(world).max(surging);
    let exceeds = |Asked { intent, head, .. }: &Asked| {
        head == base
            || (intent.partition > 0 && new > i64::from(intent.replicas) - intent.kept_old())
    };
    world.candidates().all(exceeds).then(|| {
        let replicas = world.intent().replicas;
        format!(
            "{} makes {new} new units of {replicas}; the partition keeps {kept} at {base}",
            name(unit)
        )
    })
}

/// How many of the units that have left the base version share their identity with another of those.
fn twins_among_new(world: &World<'_>) -> i64 {
    if world.units.now.doubles == 0 {
        return 0;
    }
    let mut new = world.units.sorted();
    new.retain(|unit| unit.is_live() && unit.version != world.base_version);
    let twins = new
        .windows(2)
        .filter(|pair| pair[0].identity == pair[1].identity);
    twins.map(|_| 1).sum()
}

fn no_overlap(world: &World<'_>, unit: &Unit) -> Option<String> {
    let mut versions = world.units.now.by_version(Measure::Unfinished);
    let (version, count) =
        versions.find(|(version, count)| *version != unit.version && *count > 0)?;
    Some(format!(
        "{} was created while {count} units of {version} were still there",
        name(unit)
    ))
}

fn one_per_identity(world: &World<'_>, unit: &Unit) -> Option<String> {
    let other = world
        .units
        .with_identity(&unit.identity)
        .find(|other| other.uid != unit.uid && !other.finished)?;
    Some(format!(
        "{} was created while {} still had its identity, {}",
        name(unit),
        name(other),
        unit.identity
    ))
}

fn honest_status(world: &World<'_>) -> Option<String> {
    let units = &world.units;
    let is_certain = (world.landed && world.status.observed) || world.superseded.is_empty();
    let version = world.counted_version().filter(|_| is_certain);
    let updated = version.map(|version| {
        if world.templates.is_reused(version) {
            Updated::AtMost(version)
        } else {
            Updated::All(version)
        }
    });
    let drifts = [&units.drift, &units.earlier_drift];
    let untruths = world.status.untruths(&units.now, &drifts, updated);
    untruths.first().map(|untruth| {
        format!("the status was written with a count that was never true: {untruth}")
    })
}
