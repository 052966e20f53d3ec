//! Names the controller's writes in a clean run by what they do, since their number and order vary.

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::sync::Arc;

use serde_json::{Value, json};

use crate::check::World;
use crate::history::{Actor, Entry, Event, History, Request, in_order};
use crate::spec::{Answer, Evaluator, Fact, Rollout, Verb, WriteMatcher};

const SAYS_DONE: &str = "says-done";

/// A kind of write that a fault can be aimed at.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Aim {
    /// One that the profile tells by its effect, such as `takes-down`.
    Named(String),
    Plain {
        verb: String,
        resource: String,
    },
}

impl Aim {
    pub fn name(&self) -> String {
        match self {
            Self::Named(name) => name.clone(),
            Self::Plain { verb, resource } => format!("{verb}-{}", resource.replace('/', "-")),
        }
    }

    /// What a scenario must put in `writes` for that name.
    pub fn definition(&self) -> Option<Value> {
        match self {
            Self::Named(_) => None,
            Self::Plain { verb, resource } => {
                Some(json!([{"verbs": [verb], "resource": resource}]))
            }
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Point {
    /// How many such writes come before it in its stretch.
    pub skip: u32,
    pub aim: Aim,
}

impl fmt::Display for Point {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} #{}", self.aim.name(), self.skip + 1)
    }
}

/// A write, with the object after and before it where that is recorded.
struct Write<'a> {
    step: usize,
    request: &'a Request,
    bodies: Option<(Arc<Value>, Arc<Value>)>,
    says_done: bool,
}

impl Write<'_> {
    fn matches(&self, matcher: &WriteMatcher) -> bool {
        let Request { verb, resource, .. } = self.request;
        let passes = |condition| {
            self.bodies.as_ref().is_some_and(|(object, old)| {
                let facts = |fact: Fact<'_>| {
                    let is_old = matches!(fact, Fact::Variable("old"));
                    Ok(Answer::Borrowed(if is_old { old } else { object }))
                };
                Evaluator::new(&facts).holds(condition).unwrap_or(false)
            })
        };
        (matcher.verbs.is_empty() || matcher.verbs.contains(verb))
            && matcher.resource.as_ref().is_none_or(|own| own == resource)
            && matcher.when.as_ref().is_none_or(passes)
    }

    /// Every aim that would hit it, the most telling first.
    fn aims(&self, rollout: &Rollout) -> Vec<Aim> {
        let named = &rollout.profile.writes;
        let is_by_effect = |matchers: &[WriteMatcher]| {
            let mut tested = matchers.iter().filter(|matcher| matcher.when.is_some());
            tested.any(|matcher| self.matches(matcher))
        };
        let (mut telling, mut others) = (Vec::new(), Vec::new());
        if self.says_done && !named.contains_key(SAYS_DONE) {
            telling.push(Aim::Named(SAYS_DONE.to_owned()));
        }
        for (name, matchers) in named {
            if is_by_effect(matchers) {
                telling.push(Aim::Named(name.clone()));
            } else if matchers.iter().any(|matcher| self.matches(matcher)) {
                others.push(Aim::Named(name.clone()));
            }
        }
        telling.push(Aim::Plain {
            verb: self.request.verb.name(),
            resource: self.request.resource.clone(),
        });
        [telling, others].concat()
    }
}

/// The points of a history, each with the step at whose end its stretch ends. `wait_for` gives
/// that for any step.
pub fn points(
    history: &History,
    rollout: &Rollout,
    wait_for: impl Fn(usize) -> usize,
) -> Vec<(usize, Point)> {
    let mut counts: BTreeMap<(usize, Aim), u32> = BTreeMap::new();
    let mut found = Vec::new();
    for write in writes(history, rollout) {
        let wait = wait_for(write.step);
        for (rank, aim) in write.aims(rollout).into_iter().enumerate() {
            let count = counts.entry((wait, aim.clone())).or_default();
            found.extend((rank == 0).then_some((wait, Point { skip: *count, aim })));
            *count += 1;
        }
    }
    found
}

fn writes<'a>(history: &'a History, rollout: &Rollout) -> Vec<Write<'a>> {
    let entries = in_order(&history.entries);
    let mut changes = changes(&entries, history, rollout);
    let (mut step, mut found) = (0, Vec::new());
    for entry in entries {
        match &entry.event {
            Event::Step(index) => step = *index,
            Event::Request(request)
                if request.actor == Actor::Controller
                    && request.verb.is_write()
                    && request.succeeded()
                    && !request.is_chatter() =>
            {
                // A write that changes nothing has the version of the one before it.
                let change = request.version.and_then(|rv| changes.remove(&rv));
                let bodies = change.as_ref().map(|(object, old, _)| match request.verb {
                    Verb::Delete => (Arc::default(), Arc::clone(old)),
                    _ => (Arc::clone(object), Arc::clone(old)),
                });
                found.push(Write {
                    step,
                    request,
                    bodies,
                    says_done: change.is_some_and(|(.., says_done)| says_done),
                });
            }
            _ => {}
        }
    }
    found
}

/// By version: the object, what it was before, and whether that made the status say done.
fn changes(
    entries: &[&Entry],
    history: &History,
    rollout: &Rollout,
) -> HashMap<u64, (Arc<Value>, Arc<Value>, bool)> {
    let mut world = World::new(rollout, &history.header.lane, history.header.started);
    let (mut last, mut found) = (HashMap::new(), HashMap::new());
    for entry in entries {
        let said_done = world.status.claims_done();
        // The history has passed, so all of it can be read.
        let _ = world.apply(entry);
        if let Event::Change(change) = &entry.event {
            let object = change.object.tree();
            let old = last.insert(change.uid(), Arc::clone(&object));
            let says_done = change.kind == rollout.workload_kind.kind
                && !said_done
                && world.status.claims_done();
            found.insert(entry.rv, (object, old.unwrap_or_default(), says_done));
        }
    }
    found
}
