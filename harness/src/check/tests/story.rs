//! Writes histories, from one line of shorthand for each thing that happens.

use serde_json::{Value, json};

use crate::check::{Verdict, check};
use crate::history::{Actor, Change, Entry, Event, Header, History, Request};
use crate::spec::{APP_LABEL, Document, Intent, Profile, Scenario, Step, Verb, merge};

const PROFILE: &str = r"
version: 1
name: test
controller: {program: none}
workload: {apiVersion: test/v1, kind: Set, metadata: {name: app}}
units:
  identity: unit.metadata.name.substring(0, 1)
  component: |
    unit.metadata.name < 'c' ? 0 : 1
status:
  observed: workload.status.observed == workload.metadata.generation
  done: workload.status.done
  ready: workload.status.ready
features: [rolling-update]
strategies:
  only: {defaults: {maxUnavailable: 1, maxSurge: 0}}
";

/// The identities of the units that a story can start with.
pub const PLACES: [&str; 5] = ["a", "b", "c", "d", "e"];

pub struct Story {
    pub history: History,
    scenario: Scenario,
    intent: Intent,
    next_step: usize,
    rv: u64,
    ms: u64,
    workload: Value,
    pods: Vec<Value>,
}

impl Story {
    /// Starts with its units rolled out at v1, and `steps` still to come. They are `a`, `b` and `c`,
    /// unless `create` gives another size.
    pub fn new(always: &str, create: &str, steps: &str) -> Self {
        // A budget that a profile states is checked, and each test is about one rule.
        let budget = match always {
            "within-budget" => json!({"maxUnavailable": "spec.maxUnavailable"}),
            "within-surge" => json!({"maxSurge": "spec.maxSurge"}),
            _ => json!({}),
        };
        Self::with_profile(&json!({"budget": budget}), always, create, steps)
    }

    /// The same, with `overlay` laid over the profile.
    pub fn with_profile(overlay: &Value, always: &str, create: &str, steps: &str) -> Self {
        let size = if create.contains("replicas") {
            ""
        } else {
            "replicas: 3,"
        };
        let text = format!(
            "{{version: 1, title: t, always: [{always}], \
             steps: [create: {{{size} {create}}}, until: done, {steps}]}}"
        );
        let scenario = Scenario::variants(Document::parse("s", &text).unwrap())
            .unwrap()
            .remove(0)
            .scenario;
        let mut profile = Document::parse("p", PROFILE).unwrap().to_json();
        merge(&mut profile, overlay);
        let profile = Profile::load(
            Document::parse("p", &profile.to_string()).unwrap(),
            &[],
            &|_, _| unreachable!(),
        )
        .unwrap();
        let header = Header {
            site: crate::spec::Site::default(),
            version: Header::VERSION,
            case: "suite/case".into(),
            lane: "lane".into(),
            started: jiff::Timestamp::UNIX_EPOCH,
            seed: 1,
            strategy: "only".into(),
            scenario: scenario.source.clone(),
            profile: profile.source.clone(),
        };
        let status = json!({"observed": 0, "done": false, "ready": 0});
        let mut story = Self {
            history: History {
                header,
                entries: Vec::new(),
            },
            scenario,
            intent: profile.rollouts().next().unwrap().defaults,
            next_step: 0,
            rv: 0,
            ms: 0,
            workload: json!({"metadata": {"name": "app", "uid": "app", "generation": 0}, "status": status}),
            pods: Vec::new(),
        };
        story.tell("step; step");
        let places = &PLACES[..story.intent.replicas as usize];
        for place in places {
            story.create(place, "v1");
        }
        for place in places {
            story.pod("ready", place);
        }
        story.tell(&format!(
            "wait 10; status {} done; quiet; reached",
            places.len()
        ));
        story
    }

    /// Plays `lines`, then ends the history as a lane would, and judges it.
    pub fn verdict(mut self, lines: &str) -> Verdict {
        self.tell(lines).end();
        check(&self.history)
    }

    pub fn end(&mut self) {
        self.mark(Event::Step(self.scenario.steps.len()));
        self.mark(Event::End);
    }

    pub fn tell(&mut self, lines: &str) -> &mut Self {
        for line in lines
            .split(';')
            .map(str::trim)
            .filter(|line| !line.is_empty())
        {
            match line.split_whitespace().collect::<Vec<_>>().as_slice() {
                ["step"] => self.step(),
                ["quiet"] => self.mark(Event::Quiet),
                ["reached"] => self.mark(Event::Reached),
                ["expired"] => self.mark(Event::Expired { ms: 5000 }),
                ["fired"] => self.mark(Event::Fired(self.next_step - 1)),
                ["exited"] => self.mark(Event::ControllerExited("exit status: 2".into())),
                ["wait", seconds] => self.ms += seconds.parse::<u64>().unwrap() * 1000,
                ["status", ready, flags @ ..] => self.status(ready.parse().unwrap(), flags),
                ["litter"] => {
                    let metadata = json!({"name": self.rv.to_string(), "uid": self.rv.to_string()});
                    self.write(
                        Actor::Controller,
                        Verb::Create,
                        "Revision",
                        json!({"metadata": metadata}),
                        false,
                    );
                }
                ["create", name, version] => self.create(name, version),
                [what, name] => self.pod(what, name),
                _ => panic!("can't tell `{line}`"),
            }
        }
        self
    }

    fn mark(&mut self, event: Event) {
        self.history.entries.push(Entry {
            ms: self.ms,
            rv: self.rv,
            event,
        });
    }

    fn step(&mut self) {
        self.mark(Event::Step(self.next_step));
        let asked = match &self.scenario.steps[self.next_step] {
            Step::Act(action, change) => Some(self.intent.after(*action, change)),
            Step::Foreign(foreign) => Some(foreign.after(&self.intent)),
            _ => None,
        };
        if let Some(intent) = asked {
            self.intent = intent;
            self.mark(Event::Intent(self.intent.clone().into()));
            let generation = &mut self.workload["metadata"]["generation"];
            *generation = (generation.as_i64().unwrap() + 1).into();
            self.write(
                Actor::Scenario,
                Verb::Patch,
                "Set",
                self.workload.clone(),
                false,
            );
            self.mark(Event::Answered { denied: None });
        }
        self.next_step += 1;
    }

    /// `stale` leaves the observed generation as it was.
    fn status(&mut self, ready: i64, flags: &[&str]) {
        let observed = if flags.contains(&"stale") {
            "/status/observed"
        } else {
            "/metadata/generation"
        };
        let observed = self.workload.pointer(observed).cloned();
        self.workload["status"] = json!({"observed": observed, "done": flags.contains(&"done"), "ready": ready, "at": self.rv});
        if let Some(count) = flags.iter().find_map(|flag| flag.strip_prefix("updated=")) {
            self.workload["status"]["updated"] = count.parse::<i64>().unwrap().into();
        }
        self.write(
            Actor::Controller,
            Verb::Update,
            "Set",
            self.workload.clone(),
            false,
        );
    }

    fn create(&mut self, name: &str, version: &str) {
        let containers = json!([{"name": "app", "image": format!("app:{version}")}]);
        let pod = json!({
            "metadata": {"name": name, "uid": format!("{name}-{}", self.rv), "labels": {APP_LABEL: "app"}},
            "spec": {"nodeName": "node", "containers": containers},
            "status": {"containerStatuses": containers},
        });
        self.pods.push(pod.clone());
        self.write(Actor::Controller, Verb::Create, "Pod", pod, false);
    }

    fn pod(&mut self, what: &str, name: &str) {
        let pod = self
            .pods
            .iter_mut()
            .rfind(|pod| pod["metadata"]["name"] == name)
            .unwrap();
        let since = jiff::Timestamp::from_second((self.ms / 1000).cast_signed()).unwrap();
        let (actor, verb) = match what {
            "ready" | "unready" => {
                let status = if what == "ready" { "True" } else { "False" };
                pod["status"]["conditions"] =
                    json!([{"type": "Ready", "status": status, "lastTransitionTime": since}]);
                (Actor::Nodes, Verb::Update)
            }
            "retag" => {
                pod["spec"]["containers"][0]["image"] = "app:v2".into();
                (Actor::Controller, Verb::Patch)
            }
            "command" => (Actor::Scenario, Verb::Patch),
            "delete" => (Actor::Controller, Verb::Delete),
            "evict" => (Actor::Scenario, Verb::Delete),
            "gone" => (Actor::Nodes, Verb::Delete),
            _ => panic!("can't `{what}` a pod"),
        };
        if verb == Verb::Delete {
            pod["metadata"]["deletionTimestamp"] = json!(since);
        }
        let pod = pod.clone();
        self.write(actor, verb, "Pod", pod, what == "gone");
    }

    fn write(&mut self, actor: Actor, verb: Verb, kind: &str, mut object: Value, deleted: bool) {
        object["metadata"]["resourceVersion"] = (self.rv + 1).to_string().into();
        let mut request = Request::new(
            actor,
            verb,
            format!("{}s", kind.to_lowercase()),
            String::new(),
        )
        .answered(200, &object);
        request.version.take_if(|_| verb == Verb::Delete);
        self.mark(Event::Request(request));
        self.rv += 1;
        self.mark(Event::Change(Change {
            kind: kind.into(),
            deleted,
            object: object.into(),
            managers: None,
        }));
    }
}
