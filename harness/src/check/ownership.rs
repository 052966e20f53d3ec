//! The rules about who owns which field, from `managedFields` and the proxy's record of each write.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde_json::Value;

use crate::history::{Actor, Change, OWN_MANAGER, Request};
use crate::spec::{FOREIGN_MANAGER, Rule, SharedField, items, text_of};

/// A manager's name, and whether it applies.
type Owner = (String, bool);
/// By each field's path.
type Owners = BTreeMap<String, BTreeSet<Owner>>;

#[derive(Default)]
pub struct Ownership {
    /// By the object's UID.
    owners: HashMap<String, Owners>,
    guarded: Vec<Guarded>,
    /// How often the controller has been stopped.
    stops: u32,
    /// That count, when the controller first wrote under each name.
    first_seen: HashMap<String, u32>,
    /// For each object's UID and field, the managers that have taken it from one another.
    takers: HashMap<(String, String), Vec<String>>,
}

/// A field that another manager has set.
struct Guarded {
    /// As in `Deployment app`, since an object that is made again must keep it too.
    object: String,
    field: SharedField,
    value: Value,
}

/// One change, with what is known of who made it.
struct Handover<'a> {
    change: &'a Change,
    object: String,
    before: &'a Owners,
    after: &'a Owners,
    write: String,
}

impl Ownership {
    pub fn note_stop(&mut self) {
        self.stops += 1;
    }

    /// The user's own scaling overrules another manager's.
    pub fn note_replicas(&mut self, replicas: u32) {
        self.guarded
            .retain(|one| one.field != SharedField::Replicas || one.value == replicas);
    }

    /// `setting` is the field that the present step has another manager set. Returns the rules that
    /// the change breaks, where `None` is `keeps-foreign-fields`.
    pub fn change(
        &mut self,
        change: &Change,
        author: Option<&Request>,
        setting: Option<SharedField>,
    ) -> Vec<(Option<Rule>, String)> {
        let before = self.owners.remove(change.uid()).unwrap_or_default();
        if change.deleted {
            return Vec::new();
        }
        let managers = change.managers.as_ref();
        let after = managers.map(|all| owners(&all.tree())).unwrap_or_default();
        let handover = Handover {
            change,
            object: format!("{} {}", change.kind, change.name()),
            before: &before,
            after: &after,
            write: author.map_or(String::new(), |request| format!(", with `{request}`")),
        };
        let manager = author.and_then(|request| request.manager.as_deref());
        if let Some(field) = setting.filter(|_| manager == Some(FOREIGN_MANAGER)) {
            self.guarded
                .retain(|one| (&one.object, one.field) != (&handover.object, field));
            self.guarded.push(Guarded {
                object: handover.object.clone(),
                field,
                value: field.read(&change.object.tree()).clone(),
            });
        }
        let is_by = |actor| author.is_some_and(|request| request.actor == actor);
        let trampled = self.trampled(&handover, manager);
        let own = manager.filter(|_| is_by(Actor::Controller));
        let found = [
            (None, trampled.filter(|_| !is_by(Actor::Scenario))),
            (
                Some(Rule::StableManagers),
                own.and_then(|name| self.renamed(&handover, name)),
            ),
            (Some(Rule::NoFieldFights), self.traded(&handover)),
        ];
        self.owners.insert(change.uid().to_owned(), after);
        let broken = found.into_iter();
        broken
            .filter_map(|(rule, how)| Some((rule, how?)))
            .collect()
    }

    fn trampled(&mut self, handover: &Handover<'_>, manager: Option<&str>) -> Option<String> {
        let Handover {
            change,
            object,
            write,
            ..
        } = handover;
        let is_lost = |one: &mut Guarded| {
            one.object == *object && one.value != *one.field.read(&change.object.tree())
        };
        let Guarded { field, value, .. } = self.guarded.extract_if(.., is_lost).last()?;
        let path = field.path();
        let owner = handover.after.get(&path).and_then(BTreeSet::first);
        let taker = manager.or(owner.map(|(name, _)| name.as_str()));
        let taker = taker.map_or("an unknown manager".to_owned(), |name| format!("`{name}`"));
        let deed = match field.read(&change.object.tree()).clone() {
            Value::Null => "removed it".to_owned(),
            other => format!("made it {other}"),
        };
        Some(format!(
            "`{path}` of {object} was set to {value} by `{FOREIGN_MANAGER}`, and {taker} {deed}{write}"
        ))
    }

    /// A controller may have several managers, so a new name counts only where it does an old one's work.
    fn renamed(&mut self, handover: &Handover<'_>, name: &str) -> Option<String> {
        let Handover { object, write, .. } = handover;
        let since = *self.first_seen.entry(name.to_owned()).or_insert(self.stops);
        let mut owned = handover.after.iter().filter_map(|(path, owners)| {
            let (_, applies) = owners.iter().find(|(owner, _)| owner == name)?;
            Some((path, *applies))
        });
        if holds_uid(name) {
            let (path, _) = owned.next()?;
            return Some(format!(
                "`{path}` of {object} is managed as `{name}`, a name with a UID in it{write}"
            ));
        }
        owned.find_map(|(path, applies)| {
            let (old, _) = handover.before.get(path)?.iter().find(|(old, applied)| {
                *applied == applies && self.first_seen.get(old).is_some_and(|first| *first < since)
            })?;
            Some(format!(
                "`{path}` of {object} was managed as `{old}` before the restart, and as `{name}` after it{write}"
            ))
        })
    }

    /// There and back once can be a hand-over that the user asked for, so it takes a third move.
    fn traded(&mut self, handover: &Handover<'_>) -> Option<String> {
        let Handover {
            change,
            object,
            before,
            after,
            write,
        } = handover;
        let mut found = None;
        for (path, now) in after.iter().filter(|(path, _)| !path.starts_with("status")) {
            let Some(then) = before.get(path) else {
                continue;
            };
            let Some(((loser, _), (taker, _))) =
                then.difference(now).next().zip(now.difference(then).next())
            else {
                continue;
            };
            let key = (change.uid().to_owned(), path.clone());
            let takers = self
                .takers
                .entry(key)
                .or_insert_with(|| vec![loser.clone()]);
            takers.push(taker.clone());
            if let [.., a, b, c, d] = &takers[..]
                && (a, b) == (c, d)
                && a != b
                && ![a, b].iter().any(|name| *name == OWN_MANAGER)
            {
                found.get_or_insert(format!(
                    "`{path}` of {object} has gone from `{a}` to `{b}`, back, and to `{b}` again{write}"
                ));
            }
        }
        found
    }
}

fn holds_uid(name: &str) -> bool {
    const SHAPE: &[u8] = b"xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";
    let fits = |(byte, shape): (&u8, &u8)| {
        byte == shape && *shape == b'-' || byte.is_ascii_hexdigit() && *shape == b'x'
    };
    let mut windows = name.as_bytes().windows(SHAPE.len());
    windows.any(|window| window.iter().zip(SHAPE).all(fits))
}

fn owners(managed_fields: &Value) -> Owners {
    let mut owners = Owners::new();
    for entry in items(managed_fields) {
        let owner = (text_of(&entry["manager"]), entry["operation"] == "Apply");
        leaves(&entry["fieldsV1"], "", &mut |path| {
            owners
                .entry(path.to_owned())
                .or_default()
                .insert(owner.clone());
        });
    }
    owners
}

/// Spells a path as in `spec.containers[name=app].image`.
fn leaves(fields: &Value, path: &str, visit: &mut dyn FnMut(&str)) {
    let members = fields.as_object().into_iter().flatten();
    let mut members = members
        .filter_map(|(key, inner)| Some((key.split_once(':')?, inner)))
        .peekable();
    if members.peek().is_none() && !path.is_empty() {
        visit(path);
    }
    for ((prefix, key), inner) in members {
        let next = match (prefix, serde_json::from_str(key)) {
            ("f", _) if path.is_empty() => key.to_owned(),
            ("f", _) => format!("{path}.{key}"),
            (_, Ok(Value::Object(keys))) => {
                let keys = keys
                    .iter()
                    .map(|(key, value)| format!("{key}={}", text_of(value)));
                format!("{path}[{}]", keys.collect::<Vec<_>>().join(","))
            }
            _ => format!("{path}[{key}]"),
        };
        leaves(inner, &next, visit);
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use serde_json::json;

    use super::*;
    use crate::spec::Verb;

    /// Each word is `manager=replicas`, by which that manager takes the field, or `stop`.
    fn broken(story: &str) -> String {
        let (mut ownership, mut found) = (Ownership::default(), Vec::new());
        for word in story.split(' ') {
            let Some((manager, replicas)) = word.split_once('=') else {
                ownership.note_stop();
                continue;
            };
            let is_ours = manager.starts_with(OWN_MANAGER);
            let actor = if is_ours {
                Actor::Scenario
            } else {
                Actor::Controller
            };
            let request = Request {
                manager: Some(manager.into()),
                ..Request::new(actor, Verb::Patch, "sets".into(), "app".into())
            };
            let fields = json!({"f:spec": {".": {}, "f:replicas": {}}});
            let change = Change {
                kind: "Set".into(),
                deleted: false,
                object: json!({"metadata": {"name": "app"}, "spec": {"replicas": replicas}}).into(),
                managers: serde_json::from_value(json!([{"manager": manager, "fieldsV1": fields}]))
                    .unwrap(),
            };
            found.extend(ownership.change(&change, Some(&request), Some(SharedField::Replicas)));
        }
        found.into_iter().map(|(_, message)| message).collect()
    }

    #[rstest]
    #[case(
        "a=2 rollcheck-other=3 a=0",
        "`spec.replicas` of Set app was set to \"3\" by `rollcheck-other`, and `a` made it \"0\", with `patch sets app`"
    )]
    #[case("a=2 rollcheck-other=3 a=3", "")]
    #[case("rollcheck-other=3 rollcheck=1 a=2", "")]
    #[case("a=0 b=3 a=1", "")]
    #[case(
        "a=0 b=3 a=0 b=3",
        "`spec.replicas` of Set app has gone from `a` to `b`, back, and to `b` again, with `patch sets app`"
    )]
    #[case("a=0 rollcheck=3 a=0 rollcheck=3", "")]
    #[case("a=0 b=3 stop b=2 a=1", "")]
    #[case(
        "a=0 stop b=0",
        "`spec.replicas` of Set app was managed as `a` before the restart, and as `b` after it, with `patch sets app`"
    )]
    #[case(
        "x-0f8fad5b-d9cb-469f-a165-70867728950e=1",
        "`spec.replicas` of Set app is managed as `x-0f8fad5b-d9cb-469f-a165-70867728950e`, a name with a UID in it, with `patch sets app`"
    )]
    fn a_failure_names_the_field_the_managers_and_the_write(
        #[case] story: &str,
        #[case] expected: &str,
    ) {
        assert_eq!(broken(story), expected);
    }

    #[test]
    fn a_list_item_is_named_by_its_keys() {
        let containers = json!({"k:{\"name\":\"injected\"}": {".": {}, "f:image": {}}});
        let fields = json!({"f:spec": {"f:template": {"f:spec": {"f:containers": containers}}}});
        let found = owners(&json!([{"manager": "a", "fieldsV1": fields}]));
        assert_eq!(
            found.into_keys().collect::<Vec<_>>(),
            [SharedField::Container.path()]
        );
    }
}
