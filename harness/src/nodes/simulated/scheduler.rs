//! Which nodes a pod may run on: selectors, required node affinity, taints and cordons.

use serde_json::{Value, json};

use crate::spec::{items, text};

pub fn fits(pod: &Value, node: &Value) -> bool {
    let (spec, labels) = (&pod["spec"], &node["metadata"]["labels"]);
    let is_selected = spec["nodeSelector"]
        .as_object()
        .into_iter()
        .flatten()
        .all(|(key, value)| labels[key] == *value);
    let terms = &spec["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]
        ["nodeSelectorTerms"];
    let is_wanted = terms.is_null() || items(terms).any(|term| satisfies(node, term));
    let cordon = (node["spec"]["unschedulable"] == true)
        .then(|| json!({"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}));
    let mut taints = items(&node["spec"]["taints"])
        .chain(&cordon)
        .filter(|taint| taint["effect"] != "PreferNoSchedule");
    is_selected
        && is_wanted
        && taints
            .all(|taint| items(&spec["tolerations"]).any(|toleration| tolerates(toleration, taint)))
}

fn satisfies(node: &Value, term: &Value) -> bool {
    let label = |requirement: &Value| &node["metadata"]["labels"][text(&requirement["key"])];
    let by_label =
        items(&term["matchExpressions"]).map(|requirement| meets(label(requirement), requirement));
    let by_name = items(&term["matchFields"])
        .map(|requirement| meets(&node["metadata"]["name"], requirement));
    // An empty term matches nothing.
    by_label
        .chain(by_name)
        .reduce(|all, one| all && one)
        .unwrap_or(false)
}

fn meets(value: &Value, requirement: &Value) -> bool {
    let is_listed = items(&requirement["values"]).any(|listed| listed == value);
    let number = |value: &Value| text(value).parse::<i64>().ok();
    let numbers = number(value).zip(number(&requirement["values"][0]));
    match text(&requirement["operator"]) {
        "In" => is_listed,
        "NotIn" => !is_listed,
        "Exists" => !value.is_null(),
        "DoesNotExist" => value.is_null(),
        "Gt" => numbers.is_some_and(|(value, bound)| value > bound),
        "Lt" => numbers.is_some_and(|(value, bound)| value < bound),
        _ => false,
    }
}

fn tolerates(toleration: &Value, taint: &Value) -> bool {
    let covers = |key: &str| text(&toleration[key]).is_empty() || toleration[key] == taint[key];
    let value_fits =
        toleration["operator"] == "Exists" || text(&toleration["value"]) == text(&taint["value"]);
    covers("key") && covers("effect") && value_fits
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    fn requiring(term: &Value) -> Value {
        let required = json!({"nodeSelectorTerms": [term]});
        json!({"affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": required}}})
    }

    fn label(key: &str, operator: &str, value: &str) -> Value {
        requiring(
            &json!({"matchExpressions": [{"key": key, "operator": operator, "values": [value]}]}),
        )
    }

    fn named(name: &str) -> Value {
        requiring(
            &json!({"matchFields": [{"key": "metadata.name", "operator": "In", "values": [name]}]}),
        )
    }

    fn tainted(effect: &str) -> Value {
        json!({"taints": [{"key": "gpu", "value": "yes", "effect": effect}]})
    }

    #[rstest]
    #[case(json!({"nodeSelector": {"size": "4"}}), json!({}), true)]
    #[case(json!({"nodeSelector": {"size": "5"}}), json!({}), false)]
    #[case(named("a"), json!({}), true)]
    #[case(named("b"), json!({}), false)]
    #[case(requiring(&json!({})), json!({}), false)]
    #[case(label("size", "NotIn", "4"), json!({}), false)]
    #[case(label("zone", "NotIn", "4"), json!({}), true)]
    #[case(label("zone", "Exists", ""), json!({}), false)]
    #[case(label("size", "Gt", "3"), json!({}), true)]
    #[case(label("size", "Lt", "3"), json!({}), false)]
    #[case(json!({}), json!({"unschedulable": true}), false)]
    #[case(json!({"tolerations": [{"operator": "Exists"}]}), json!({"unschedulable": true}), true)]
    #[case(json!({}), tainted("NoExecute"), false)]
    #[case(json!({}), tainted("PreferNoSchedule"), true)]
    #[case(json!({"tolerations": [{"key": "gpu", "value": "yes"}]}), tainted("NoSchedule"), true)]
    #[case(json!({"tolerations": [{"key": "gpu", "value": "no"}]}), tainted("NoSchedule"), false)]
    fn decides(#[case] pod: Value, #[case] node: Value, #[case] expected: bool) {
        let node = json!({"metadata": {"name": "a", "labels": {"size": "4"}}, "spec": node});
        assert_eq!(fits(&json!({"spec": pod}), &node), expected);
    }
}
