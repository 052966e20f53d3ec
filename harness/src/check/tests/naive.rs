//! The checker against one that keeps no counts, and works out every whole state from the start.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::sample::Index;
use serde_json::Value;

use super::UPDATE;
use super::story::Story;
use crate::check::check;
use crate::history::{Actor, Entry, Event, History, in_order};

const REPLICAS: usize = 3;

#[derive(Clone)]
#[expect(clippy::struct_excessive_bools, reason = "independent facts")]
struct Pod {
    name: String,
    is_new: bool,
    is_live: bool,
    is_ready: bool,
    is_available: bool,
}

type Pods = BTreeMap<String, Pod>;

fn pods(entries: &[Entry]) -> Pods {
    let mut pods = Pods::new();
    for entry in entries {
        let Event::Change(change) = &entry.event else {
            continue;
        };
        pods.remove(change.uid());
        if change.kind == "Pod" && !change.deleted {
            let object = change.object.tree();
            let image = &object["spec"]["containers"][0]["image"];
            let is_live = object["metadata"]["deletionTimestamp"].is_null();
            let is_ready = is_live && object["status"]["conditions"][0]["status"] == "True";
            let pod = Pod {
                name: change.name().to_owned(),
                is_new: image == "app:v2",
                is_live,
                is_ready,
                is_available: is_ready
                    && object["status"]["containerStatuses"][0]["image"] == *image,
            };
            pods.insert(change.uid().to_owned(), pod);
        }
    }
    pods
}

fn count(pods: &Pods, test: impl Fn(&Pod) -> bool) -> usize {
    pods.values().filter(|pod| test(pod)).count()
}

/// In a story, each change comes straight after the request that made it.
fn is_by_controller(entries: &[Entry], at: usize) -> bool {
    matches!(&entries[at - 1].event, Event::Request(request) if request.actor == Actor::Controller)
}

/// The pods that are available in `from`, and not in `to`.
fn lost<'a>(from: &'a Pods, to: &Pods) -> Vec<(&'a String, &'a Pod)> {
    let stays = |uid: &String| to.get(uid).is_some_and(|pod| pod.is_available);
    from.iter()
        .filter(|(uid, pod)| pod.is_available && !stays(uid))
        .collect()
}

/// What the status said in its last two versions.
fn claims(entries: &[Entry]) -> Vec<[Value; 3]> {
    let claim = |entry: &Entry| match &entry.event {
        Event::Change(change) if change.kind == "Set" => {
            let set = change.object.tree();
            let (status, generation) = (&set["status"], &set["metadata"]["generation"]);
            Some([
                status["done"].clone(),
                (status["observed"] == *generation).into(),
                status["ready"].clone(),
            ])
        }
        _ => None,
    };
    entries.iter().rev().filter_map(claim).take(2).collect()
}

fn breaks(rule: &str, entries: &[Entry], at: usize) -> bool {
    let Event::Change(change) = &entries[at].event else {
        return false;
    };
    if !is_by_controller(entries, at) {
        return false;
    }
    let (before, now) = (pods(&entries[..at]), pods(&entries[..=at]));
    // In these stories, every quiet moment follows a true status.
    let seen = (0..at)
        .rfind(|at| entries[*at].event == Event::Quiet)
        .unwrap();
    let (mut unseen_losses, mut unseen_gains) = (Vec::new(), Vec::new());
    for at in (seen..at).filter(|at| !is_by_controller(entries, *at)) {
        let (before, after) = (pods(&entries[..at]), pods(&entries[..=at]));
        unseen_losses.extend(lost(&before, &after).into_iter().map(|(_, pod)| pod.is_new));
        unseen_gains.extend(
            lost(&after, &before)
                .into_iter()
                .map(|(uid, _)| uid.clone()),
        );
    }
    let created = now
        .get(change.uid())
        .filter(|_| !before.contains_key(change.uid()));
    let shares_place = |a: &Pod, b: &Pod| a.name != b.name && a.name[..1] == b.name[..1];
    match rule {
        "within-budget" => lost(&before, &now).into_iter().any(|(uid, victim)| {
            count(&now, |pod| pod.is_available) + unseen_losses.len() < REPLICAS - 1
                && !unseen_gains.contains(uid)
                && count(&now, |pod| pod.is_available && shares_place(pod, victim)) == 0
        }),
        "within-surge" => created.is_some() && count(&now, |pod| pod.is_live) > REPLICAS,
        "no-overlap" => created.is_some_and(|new| count(&now, |pod| pod.is_new != new.is_new) > 0),
        "one-per-identity" => {
            created.is_some_and(|new| count(&now, |pod| shares_place(pod, new)) > 0)
        }
        _ => {
            let claims = claims(&entries[..=at]);
            let believed = count(&now, |pod| pod.is_available && pod.is_new)
                + unseen_losses.iter().filter(|is_new| **is_new).count();
            change.kind == "Set"
                && claims[0][..2] == [true, true]
                && claims[0] != claims[1]
                && (believed < REPLICAS || count(&now, |pod| pod.is_live && !pod.is_new) > 0)
        }
    }
}

/// Mostly a sound rollout, with a slip of the controller or an outside change now and then.
/// Returns the history, and where the update begins in it.
fn story(rule: &str, choices: &[(u8, Index)]) -> (History, usize) {
    let mut story = Story::new(if rule == "true-done" { "" } else { rule }, "", UPDATE);
    story.tell("step; step");
    let start = story.history.entries.len();
    for (number, (choice, index)) in choices.iter().enumerate() {
        let now = pods(&story.history.entries);
        let on = |deed: &str, test: &dyn Fn(&Pod) -> bool| {
            let fitting: Vec<&Pod> = now.values().filter(|pod| test(pod)).collect();
            (!fitting.is_empty()).then(|| format!("{deed} {}", index.get(&fitting).name))
        };
        let vacant = ["a", "b", "c"]
            .into_iter()
            .find(|place| count(&now, |pod| pod.name.starts_with(place)) == 0);
        let ready = count(&now, |pod| pod.is_ready);
        let line = match choice {
            0 => on("delete", &|pod| pod.is_live),
            1 => on("retag", &|pod| pod.is_live && !pod.is_new),
            2 => Some(format!("create {}{number} v2", index.get(&["a", "b", "c"]))),
            3 => on("unready", &|pod| pod.is_ready),
            4 => on("evict", &|pod| pod.is_live),
            5 => Some(format!("status {ready} done")),
            6..12 => Some(format!("status {ready}; quiet")),
            _ => on("gone", &|pod| !pod.is_live)
                .or(vacant.map(|place| format!("create {place}{number} v2")))
                .or(on("ready", &|pod| !pod.is_ready))
                .or(on("delete", &|pod| !pod.is_new))
                .or(Some(format!("status {ready} done"))),
        };
        story.tell(&line.unwrap_or_default());
    }
    story.tell("reached").end();
    (story.history, start)
}

/// Each kind, and the lane's own record, keeps its order and nothing more.
fn shuffled(history: &History, seed: u64) -> History {
    let stream = |entry: &Entry| match &entry.event {
        Event::Change(change) => 1 + usize::from(change.kind == "Pod"),
        _ => 0,
    };
    let mut turns: Vec<usize> = history.entries.iter().map(stream).collect();
    fastrand::Rng::with_seed(seed).shuffle(&mut turns);
    let mut streams = [0, 1, 2].map(|own| {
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

/// The version of the first change that breaks the rule, by each checker.
fn first_breaches(rule: &str, choices: &[(u8, Index)], seed: u64) -> [Option<u64>; 2] {
    let (history, start) = story(rule, choices);
    let naive = (start..history.entries.len()).find(|at| breaks(rule, &history.entries, *at));
    let arrived = shuffled(&history, seed);
    let verdict = check(&arrived);
    assert!(
        verdict
            .findings()
            .iter()
            .all(crate::check::Finding::blames_controller),
        "{verdict:?}"
    );
    let found = verdict.findings().iter().find(|found| found.rule == rule);
    [
        naive.map(|at| history.entries[at].rv),
        found.map(|found| in_order(&arrived.entries)[found.position.unwrap()].rv),
    ]
}

#[rstest::rstest]
fn both_find_the_same_first_breach(
    #[values(
        "within-budget",
        "within-surge",
        "no-overlap",
        "one-per-identity",
        "true-done"
    )]
    rule: &str,
) {
    let choices = prop::collection::vec((0..26_u8, any::<Index>()), 1..40);
    let outcomes = std::cell::RefCell::new(std::collections::BTreeSet::new());
    let mut runner = proptest::test_runner::TestRunner::new(crate::testing::seeded());
    let agree = |(choices, seed): (Vec<_>, u64)| {
        let [naive, ours] = first_breaches(rule, &choices, seed);
        prop_assert_eq!(naive, ours);
        outcomes.borrow_mut().insert(naive.is_some());
        Ok(())
    };
    runner.run(&(choices, any::<u64>()), agree).unwrap();
    assert_eq!(outcomes.borrow().len(), 2, "both verdicts must come up");
}
