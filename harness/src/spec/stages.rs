//! Updates that go in stages: batch by batch, or component by component.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::intent::Intent;

/// A part of the workload that rolls by itself, after those before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Component {
    pub replicas: u32,
    /// In place of the workload's own budget.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_unavailable: Option<u32>,
}

impl Intent {
    /// How many units are updated by the end of each batch that may go, or `None` with no plan.
    /// No batch of a plan that doesn't add up may go.
    pub fn batch_ends(&self) -> Option<Vec<i64>> {
        let (replicas, mut ends) = (i64::from(self.replicas), Vec::new());
        for batch in &self.batches {
            ends.push(ends.last().unwrap_or(&0) + batch.rounded_up(replicas));
        }
        if *ends.last()? != replicas {
            ends.clear();
        }
        ends.truncate(self.batch_limit.map_or(usize::MAX, |limit| limit as usize));
        Some(ends)
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use serde_json::{Value, json};

    use super::*;

    #[rstest]
    #[case(json!({}), None, 0)]
    #[case(json!({"batches": [1, "50%", 1]}), Some(vec![1, 3, 4]), 0)]
    #[case(json!({"batches": [1, 2, 1], "batchLimit": 2}), Some(vec![1, 3]), 1)]
    #[case(json!({"batches": [1, 1]}), Some(vec![]), 4)]
    #[case(json!({"batches": [1, "100%"]}), Some(vec![]), 4)]
    fn a_plan_keeps_old_what_no_batch_may_reach(
        #[case] mut plan: Value,
        #[case] ends: Option<Vec<i64>>,
        #[case] kept: i64,
    ) {
        plan["replicas"] = 4.into();
        let intent: Intent = serde_json::from_value(plan).unwrap();
        assert_eq!((intent.batch_ends(), intent.kept_old()), (ends, kept));
    }
}
