//! The fields in which two versions of an object differ.

use std::fmt::Write;

use serde_json::{Map, Value};

pub struct Difference<'a> {
    pub path: String,
    pub old: &'a Value,
    pub new: &'a Value,
}

/// Keys in `ignored` are passed over at any depth. A list that changes its length differs whole.
pub fn differences<'a>(old: &'a Value, new: &'a Value, ignored: &[&str]) -> Vec<Difference<'a>> {
    let mut walk = Walk {
        ignored,
        path: String::new(),
        found: Vec::new(),
    };
    walk.values(old, new);
    walk.found
}

struct Walk<'a, 'i> {
    ignored: &'i [&'i str],
    path: String,
    found: Vec<Difference<'a>>,
}

impl<'a> Walk<'a, '_> {
    fn values(&mut self, old: &'a Value, new: &'a Value) {
        match (old, new) {
            (Value::Object(before), Value::Object(after)) => self.maps(before, after),
            (Value::Array(before), Value::Array(after)) if before.len() == after.len() => {
                let outer = self.path.len();
                for (index, (old, new)) in before.iter().zip(after).enumerate() {
                    let _ = write!(self.path, "[{index}]");
                    self.values(old, new);
                    self.path.truncate(outer);
                }
            }
            _ if old == new => {}
            _ => self.found.push(Difference {
                path: self.path.clone(),
                old,
                new,
            }),
        }
    }

    fn maps(&mut self, before: &'a Map<String, Value>, after: &'a Map<String, Value>) {
        // Most keys keep their order from one version to the next, and so need no hashing.
        let (mut in_order, mut kept) = (before.iter().peekable(), 0);
        for (key, new) in after {
            let next = in_order.next_if(|(own, _)| *own == key);
            let old = next.map(|(_, old)| old).or_else(|| before.get(key));
            kept += usize::from(old.is_some());
            self.field(key, old.unwrap_or(&Value::Null), new);
        }
        if kept < before.len() {
            for (key, old) in before.iter().filter(|(key, _)| !after.contains_key(*key)) {
                self.field(key, old, &Value::Null);
            }
        }
    }

    fn field(&mut self, key: &str, old: &'a Value, new: &'a Value) {
        if self.ignored.contains(&key) {
            return;
        }
        let outer = self.path.len();
        self.path.extend([if outer == 0 { "" } else { "." }, key]);
        self.values(old, new);
        self.path.truncate(outer);
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use serde_json::json;

    use super::*;

    #[rstest]
    #[case::another_order(json!({"a": 1, "b": 2}), json!({"b": 2, "a": 1}), &[])]
    #[case::one_key_for_another(json!({"a": 1, "b": 2}), json!({"b": 2, "c": 3}), &["c", "a"])]
    #[case::within_a_list(json!({"a": [0, {"b": 1}], "c": 1}), json!({"a": [0, {"b": 2}], "c": 2}), &["a[1].b", "c"])]
    #[case::a_longer_list(json!({"a": [1]}), json!({"a": [1, 2]}), &["a"])]
    #[case::an_ignored_key(json!({"a": {"noise": 1}}), json!({"a": {"noise": 2}}), &[])]
    fn each_difference_has_its_path(
        #[case] old: Value,
        #[case] new: Value,
        #[case] expected: &[&str],
    ) {
        let found = differences(&old, &new, &["noise"]);
        let paths: Vec<_> = found.iter().map(|one| one.path.as_str()).collect();
        assert_eq!(paths, expected);
    }
}
