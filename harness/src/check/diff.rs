//! The fields in which two versions of an object differ.

use serde_json::Value;

pub struct Difference<'a> {
    pub path: String,
    pub old: &'a Value,
    pub new: &'a Value,
}

/// Keys in `ignored` are passed over at any depth. A list that changes its length differs whole.
pub fn differences<'a>(old: &'a Value, new: &'a Value, ignored: &[&str]) -> Vec<Difference<'a>> {
    let mut found = Vec::new();
    if old != new {
        compare(String::new(), old, new, ignored, &mut found);
    }
    found
}

/// For two values that differ.
fn compare<'a>(
    path: String,
    old: &'a Value,
    new: &'a Value,
    ignored: &[&str],
    found: &mut Vec<Difference<'a>>,
) {
    match (old, new) {
        (Value::Object(before), Value::Object(after)) => {
            let gone = before.keys().filter(|key| !after.contains_key(*key));
            let keys = after.keys().chain(gone);
            let dot = if path.is_empty() { "" } else { "." };
            for key in keys.filter(|key| !ignored.contains(&key.as_str())) {
                let (old, new) = (&old[key], &new[key]);
                if old != new {
                    compare(format!("{path}{dot}{key}"), old, new, ignored, found);
                }
            }
        }
        (Value::Array(before), Value::Array(after)) if before.len() == after.len() => {
            let pairs = before.iter().zip(after).enumerate();
            for (index, (old, new)) in pairs.filter(|(_, (old, new))| old != new) {
                compare(format!("{path}[{index}]"), old, new, ignored, found);
            }
        }
        _ => found.push(Difference { path, old, new }),
    }
}
