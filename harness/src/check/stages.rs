//! The rules for updates that go in stages: batches, and components.

use super::rules::name;
use super::tally::Measure;
use super::unit::Unit;
use super::units::{Share, Transition};
use super::world::{Asked, World};

/// The unit, if the change moves an update on, and the words for what happened to it.
fn advance<'a>(world: &World<'_>, change: &'a Transition) -> Option<(&'a Unit, &'static str)> {
    let head = &world.asked.head;
    if *head == world.base_version {
        return None;
    }
    let brought_up = change.brought_up().filter(|unit| unit.version == *head);
    let taken_down = change.taken_down().filter(|unit| unit.version != *head);
    (brought_up.map(|unit| (unit, "was started")))
        .or(taken_down.map(|unit| (unit, "was taken down")))
}

pub fn batch_by_batch(world: &World<'_>, change: &Transition) -> Option<String> {
    let (unit, happened) = advance(world, change)?;
    let (now, lost, head) = (
        &world.units.now,
        &world.units.lost_outside,
        &world.asked.head,
    );
    // An update in place is both a start and a take-down.
    let started = (unit.version == *head).then(|| now.of(Measure::Live, head));
    let taken_down = change.taken_down().map(|_| {
        let old =
            [now, lost].map(|tally| tally.total(Measure::Live) - tally.of(Measure::Live, head));
        world.filled - old.iter().sum::<i64>()
    });
    let moved = started.max(taken_down)?;
    let available = now.of(Measure::Available, head);
    let believed = available + lost.of(Measure::Available, head);
    let reach = |asked: &Asked| {
        if asked.head == world.base_version {
            return Some(0);
        }
        let ends = asked.intent.batch_ends()?;
        let current = ends.iter().find(|end| **end > believed).or(ends.last());
        Some(current.copied().unwrap_or(0))
    };
    if world
        .candidates()
        .any(|asked| reach(asked).is_none_or(|reach| moved <= reach))
    {
        return None;
    }
    Some(format!(
        "{} {happened}, which moves {moved} units; with {available} available at {head}, the batches allow {}",
        name(unit),
        reach(&world.asked)?
    ))
}

pub fn in_component_order(world: &World<'_>, change: &Transition) -> Option<String> {
    let (unit, happened) = advance(world, change)?;
    // Until it has seen a later update, it may go on with the one before.
    let mut updates = world.superseded.iter().filter(|asked| {
        ![&world.base_version, &unit.version].contains(&&asked.head)
            && unit.version != world.asked.head
            && !asked.intent.components.is_empty()
    });
    if updates.any(|asked| unfinished_before(world, unit, asked).is_none()) {
        return None;
    }
    let lack = unfinished_before(world, unit, &world.asked)?;
    Some(format!(
        "{} of component {} {happened} before {lack}",
        name(unit),
        unit.component
    ))
}

/// Describes the first component before the unit's that is not yet as asked.
fn unfinished_before(world: &World<'_>, unit: &Unit, asked: &Asked) -> Option<String> {
    let (head, empty) = (&asked.head, Share::default());
    let mut earlier = (0..unit.component).zip(&asked.intent.components);
    earlier.find_map(|(place, component)| {
        let Share { now, lost_outside } = world.units.components.get(&place).unwrap_or(&empty);
        let available = now.of(Measure::Available, head);
        let old = now.total(Measure::Live) - now.of(Measure::Live, head);
        let believed = available + lost_outside.of(Measure::Available, head);
        (believed < component.replicas.into() || old > 0).then(|| {
            format!(
                "component {place} had finished: \
                 {available} of its {} units are available at {head}, and {old} are old",
                component.replicas
            )
        })
    })
}
