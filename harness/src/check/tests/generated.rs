//! Generates histories: mostly a sound rollout, with a slip or an outside change now and then.

use std::cell::RefCell;
use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, TestCaseError, TestCaseResult, TestRunner};

use super::states::{Pod, Pods, count, pods, recent_states};
use super::story::{PLACES, Story};
use crate::history::{Entry, Event, History};

/// What the scenario asks for.
#[derive(Debug, Clone)]
pub struct Plan {
    pub replicas: usize,
    pub max_unavailable: usize,
    pub max_surge: usize,
    pub partition: usize,
    pub batches: Vec<usize>,
    pub batch_limit: usize,
}

/// The places of the first component, as the story's profile reads them.
pub const FIRST_COMPONENT: [&str; 2] = ["a", "b"];

#[derive(Debug, Clone)]
pub struct Script {
    /// The rule that it is meant to try.
    rule: &'static str,
    pub plan: Plan,
    choices: Vec<(u8, Index)>,
    arrival_seed: u64,
}

/// Enough for both verdicts of every rule, and no more, since each loads a profile twice.
const CASES: u32 = 80;

/// Tries `test` on the same scripts in every run. It says whether the rule was broken.
pub fn for_both_verdicts(
    rule: &'static str,
    test: impl Fn(&Script) -> Result<bool, TestCaseError>,
) {
    let config = Config {
        cases: CASES,
        ..crate::testing::seeded()
    };
    run_for_both_verdicts(config, &scripts(rule), |script: Script| test(&script));
}

/// The same on any inputs.
pub fn run_for_both_verdicts<S: Strategy>(
    config: Config,
    inputs: &S,
    test: impl Fn(S::Value) -> Result<bool, TestCaseError>,
) {
    let outcomes = RefCell::new(BTreeSet::new());
    let record = |input: S::Value| -> TestCaseResult {
        let is_broken = test(input)?;
        outcomes.borrow_mut().insert(is_broken);
        Ok(())
    };
    TestRunner::new(config).run(inputs, record).unwrap();
    assert_eq!(outcomes.borrow().len(), 2, "both verdicts must come up");
}

fn scripts(rule: &'static str) -> impl Strategy<Value = Script> {
    let choices = prop::collection::vec((0..26_u8, any::<Index>()), 1..60);
    (any::<u64>(), choices, any::<u64>()).prop_map(move |(plan_seed, choices, arrival_seed)| {
        let mut random = fastrand::Rng::with_seed(plan_seed);
        let (replicas, max_surge) = (random.usize(2..=PLACES.len()), random.usize(0..=2));
        let mut plan = Plan {
            replicas,
            // With neither, no rollout could begin.
            max_unavailable: random.usize(usize::from(max_surge == 0)..=2),
            max_surge,
            partition: 0,
            batches: Vec::new(),
            batch_limit: 0,
        };
        if rule == "within-partition" {
            plan.partition = random.usize(0..=replicas);
        }
        if rule == "batch-by-batch" {
            let batches = PLACES[..replicas].chunks(random.usize(1..=2));
            plan.batches = batches.map(<[&str]>::len).collect();
            plan.batch_limit = random.usize(1..=replicas);
            // Now and then, a plan that doesn't add up.
            plan.batches.extend((random.u8(0..8) == 0).then_some(1));
        }
        if rule == "in-component-order" {
            plan.replicas = replicas.max(FIRST_COMPONENT.len() + 1);
        }
        Script {
            rule,
            plan,
            choices,
            arrival_seed,
        }
    })
}

impl Script {
    /// The history, and where the update begins in it.
    pub fn history(&self) -> (History, usize) {
        let mut story = self.opening();
        story.tell("step; step");
        let start = story.history.entries.len();
        for (number, (choice, index)) in self.choices.iter().enumerate() {
            let lines = self.lines(&story.history.entries, number, *choice, *index);
            story.tell(&lines.unwrap_or_default());
        }
        story.tell("reached").end();
        (story.history, start)
    }

    /// Each kind, and the lane's own record, keeps its order and nothing more.
    pub fn shuffled(&self, history: &History) -> History {
        let stream = |entry: &Entry| match &entry.event {
            Event::Change(change) if change.kind == "Pod" => 1_usize,
            Event::Change(change) if change.kind == "Set" => 2,
            Event::Change(_) => 3,
            _ => 0,
        };
        let mut turns: Vec<usize> = history.entries.iter().map(stream).collect();
        fastrand::Rng::with_seed(self.arrival_seed).shuffle(&mut turns);
        let mut streams = [0, 1, 2, 3].map(|own| {
            history
                .entries
                .iter()
                .filter(move |entry| stream(entry) == own)
        });
        let entries = turns
            .into_iter()
            .filter_map(|turn| streams[turn].next().cloned());
        History {
            header: history.header.clone(),
            entries: entries.collect(),
        }
    }

    fn opening(&self) -> Story {
        let plan = &self.plan;
        let size = if self.rule == "in-component-order" {
            let first = FIRST_COMPONENT.len();
            let second = plan.replicas - first;
            format!("components: [{{replicas: {first}}}, {{replicas: {second}}}]")
        } else {
            format!("replicas: {}", plan.replicas)
        };
        let create = format!(
            "{size}, maxUnavailable: {}, maxSurge: {}",
            plan.max_unavailable, plan.max_surge
        );
        let update = match self.rule {
            "within-partition" => format!("version: v2, partition: {}", plan.partition),
            "batch-by-batch" => format!(
                "version: v2, batches: {:?}, batchLimit: {}",
                plan.batches, plan.batch_limit
            ),
            _ => "version: v2".to_owned(),
        };
        let is_always_on = matches!(self.rule, "true-done" | "rests-when-done");
        let named = if is_always_on { "" } else { self.rule };
        Story::new(
            named,
            &create,
            &format!("update: {{{update}}}, until: 'true'"),
        )
    }

    fn lines(&self, entries: &[Entry], number: usize, choice: u8, index: Index) -> Option<String> {
        let now = pods(entries);
        let on = |deed: &str, test: &dyn Fn(&Pod) -> bool| {
            let fitting: Vec<&Pod> = now.values().filter(|pod| test(pod)).collect();
            (!fitting.is_empty()).then(|| format!("{deed} {}", index.get(&fitting).name))
        };
        let ready = count(&now, |pod| pod.is_ready);
        let place = *index.get(&PLACES[..self.plan.replicas]);
        match (self.rule, choice) {
            ("honest-status", 2) if number.is_multiple_of(2) => Some(one_too_many(entries)),
            ("honest-status", 2) => Some(near_miss(&now, number, index)),
            ("honest-status", 5..8) => Some(late_status(entries, index)),
            // No rest is owed after a write to a pod, until the status has stopped saying done.
            ("rests-when-done", 4) => {
                on("evict", &|pod| pod.is_live).map(|evict| format!("{evict}; status {ready}"))
            }
            ("rests-when-done", 5) => Some("litter; litter".to_owned()),
            ("rests-when-done", 6..10) => Some(format!("status {ready} done; quiet")),
            (_, 0) => on("delete", &|pod| pod.is_live),
            (_, 1) => on("retag", &Pod::is_live_and_old),
            (_, 2) => Some(format!("create {place}{number} v2")),
            (_, 3) => on("unready", &|pod| pod.is_ready),
            (_, 4) => on("evict", &|pod| pod.is_live),
            (_, 5) => Some(format!("status {ready} done")),
            (_, 6..12) => Some(format!("status {ready}; quiet")),
            _ => self
                .sound_move(&now, number)
                .or_else(|| Some(format!("status {ready} done"))),
        }
    }

    /// The next move of a rollout that replaces one unit at a time.
    fn sound_move(&self, now: &Pods, number: usize) -> Option<String> {
        if let Some(pod) = now.values().find(|pod| !pod.is_live) {
            return Some(format!("gone {}", pod.name));
        }
        let places = &PLACES[..self.plan.replicas];
        let is_vacant = |place: &str| count(now, |pod| pod.place() == place) == 0;
        if let Some(place) = places.iter().copied().find(|place| is_vacant(place)) {
            let is_kept = count(now, |pod| pod.is_new) + self.plan.partition >= places.len();
            let version = if is_kept && self.plan.partition > 0 {
                "v1"
            } else {
                "v2"
            };
            return Some(format!("create {place}{number} {version}"));
        }
        if let Some(pod) = now.values().find(|pod| !pod.is_ready) {
            return Some(format!("ready {}", pod.name));
        }
        let next = now
            .values()
            .filter(|pod| !pod.is_new)
            .nth(self.plan.partition)?;
        Some(format!("delete {}", next.name))
    }
}

/// A count that was true at some time since the status last agreed.
fn late_status(entries: &[Entry], index: Index) -> String {
    let counts: Vec<usize> = recent_states(entries)
        .iter()
        .flat_map(|state| {
            let ready = count(state, |pod| pod.is_ready);
            [ready, ready + count(state, |pod| pod.is_lingering)]
        })
        .collect();
    format!("status {}", index.get(&counts))
}

/// A count that only counting some unit twice can give.
fn one_too_many(entries: &[Entry]) -> String {
    let states = (1..=entries.len()).flat_map(|end| pods(&entries[..end]));
    let ever_ready: BTreeSet<_> = states
        .filter_map(|(uid, pod)| pod.is_ready.then_some(uid))
        .collect();
    format!("status {}", ever_ready.len() + 1)
}

/// A count that is off by one. The checker allows for the stretch before the last agreement too,
/// so that is filled with changes which leave every ready unit so.
fn near_miss(now: &Pods, number: usize, index: Index) -> String {
    let ready = count(now, |pod| pod.is_ready);
    let too_many = ready + count(now, |pod| pod.is_lingering) + 1;
    let wrong = *index.get(&[too_many, ready.checked_sub(1).unwrap_or(too_many)]);
    let agree = format!("status {ready}; quiet");
    let stretch = format!("create z{number} v2; delete z{number}; gone z{number}");
    let old = now.values().find(|pod| pod.is_live_and_old());
    let in_place = old.map_or_else(String::new, |pod| format!("retag {}", pod.name));
    format!("{agree}; {stretch}; {in_place}; {agree}; status {wrong}")
}
