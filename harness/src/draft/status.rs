//! Readings for the fields of the status that have the usual names.

use super::TO_DO;
use super::schema::Schema;
use super::workload::Workload;

const COUNTS: [(&str, &[&str]); 4] = [
    ("replicas", &["replicas"]),
    ("ready", &["readyReplicas"]),
    ("available", &["availableReplicas"]),
    ("updated", &["updatedReplicas"]),
];
const REVISIONS: [(&str, &[&str]); 2] = [
    ("currentRevision", &["currentRevision"]),
    ("updateRevision", &["updateRevision", "updatedRevision"]),
];

fn read(field: &str, absent: &str) -> String {
    format!("workload.?status.?{field}.orValue({absent})")
}

/// The `status` section, and the features that follow from it.
pub fn draft(schema: &Schema<'_>, workload: &Workload) -> (Vec<String>, Vec<&'static str>) {
    let mut lines = vec![
        "status:".to_owned(),
        format!("  observed: {}", observed(schema)),
    ];
    lines.extend(done(schema, workload));
    let mut add = |readings: &[(&str, &[&str])], absent| {
        let before = lines.len();
        lines.extend(readings.iter().filter_map(|(key, names)| {
            Some(format!(
                "  {key}: {}",
                read(schema.in_status(names)?, absent)
            ))
        }));
        lines.len() - before == readings.len()
    };
    add(&COUNTS, "0");
    let features = add(&REVISIONS, "''").then_some("revisions");
    (lines, features.into_iter().collect())
}

fn observed(schema: &Schema<'_>) -> String {
    const FIELD: &str = "observedGeneration";
    let field = schema.field(&format!("status.{FIELD}"));
    let in_conditions = schema.field(&format!("status.conditions.{FIELD}"));
    match schema.in_status(&[FIELD]) {
        Some(_) if field.is_some_and(|field| field["type"] == "string") => {
            format!(
                "{} == string(workload.metadata.generation)",
                read(FIELD, "''")
            )
        }
        Some(_) => format!("{} >= workload.metadata.generation", read(FIELD, "0")),
        None if in_conditions.is_some() => format!(
            "{}.exists(c, c.?{FIELD}.orValue(0) >= workload.metadata.generation)",
            read("conditions", "[]")
        ),
        None => format!("false  # {TO_DO}: true once the controller has seen the latest spec"),
    }
}

fn done(schema: &Schema<'_>, workload: &Workload) -> Vec<String> {
    let all = |names: &[&str]| {
        let field = schema.in_status(names)?;
        Some(format!("{} == spec.replicas", read(field, "0")))
    };
    let kept = if workload.features.contains(&"partition") {
        " - spec.partition"
    } else {
        ""
    };
    let updated = schema
        .in_status(&["updatedReplicas"])
        .map(|field| format!("{} >= spec.replicas{kept}", read(field, "0")));
    let Some((available, updated)) = all(&["availableReplicas", "readyReplicas"]).zip(updated)
    else {
        let fields = schema.definition.fields_in(&schema.kind, "status");
        return vec![
            format!("  # The status has: {}", fields.join(", ").escape_debug()),
            format!("  done: false  # {TO_DO}: true once it claims that the rollout is over"),
        ];
    };
    let parts: Vec<String> = all(&["replicas"])
        .into_iter()
        .chain([available, updated])
        .collect();
    vec![
        format!("  done: >-  # {TO_DO}: is this what its users wait for?"),
        format!("    {}", parts.join(" &&\n    ")),
    ]
}
