//! The names that an expression may use, by where it stands.

use super::lint::Type::{self, Bool, Int, Record, Text, Unknown, Version};

pub trait Scope: Clone + std::fmt::Debug {
    const VARIABLES: &'static [(&'static str, Type)];
    const FUNCTIONS: &'static [&'static str] = &[];
}

/// The functions that count units, of all versions or of the one given.
pub const COUNTS: [&str; 7] = [
    "carrying",
    "live",
    "ready",
    "available",
    "terminating",
    "created",
    "takenDown",
];

const SPEC: Type = Record(&[
    ("replicas", Int),
    ("version", Text),
    ("flaw", Unknown),
    ("maxUnavailable", Unknown),
    ("maxSurge", Unknown),
    ("minReadySeconds", Int),
    ("partition", Int),
    ("paused", Bool),
    ("volumeClaims", Bool),
    ("touches", Int),
    ("concurrent", Bool),
    ("patches", Unknown),
    ("batches", Unknown),
    ("batchLimit", Unknown),
    ("components", Unknown),
    ("options", Unknown),
    ("roles", Unknown),
    ("rollouts", Int),
    ("cancelled", Bool),
]);

const STATUS: Type = Record(&[
    ("observed", Bool),
    ("done", Bool),
    ("replicas", Int),
    ("ready", Int),
    ("available", Int),
    ("updated", Int),
    ("currentRevision", Text),
    ("updateRevision", Text),
    ("patches", Int),
    ("facts", Unknown),
]);

const UNIT: Type = Record(&[
    ("name", Text),
    ("uid", Text),
    ("version", Version),
    ("identity", Text),
    ("component", Int),
    ("ready", Bool),
    ("available", Bool),
    ("terminating", Bool),
    ("finished", Bool),
    ("midLifecycle", Bool),
    ("node", Text),
    ("claims", Unknown),
    ("facts", Unknown),
]);

/// A scenario's conditions and objects, and a profile's workload and actions.
#[derive(Debug, Clone)]
pub struct Lane;

impl Scope for Lane {
    const VARIABLES: &'static [(&'static str, Type)] = &[
        ("done", Bool),
        ("statusTrue", Bool),
        ("crashed", Bool),
        ("held", Bool),
        ("refused", Int),
        ("denied", Bool),
        ("denial", Text),
        ("tracks", Unknown),
        ("patch", Unknown),
        ("unit", UNIT),
        ("args", Unknown),
        ("ports", Unknown),
        ("wanted", Unknown),
        ("outOfDate", Int),
        ("spec", SPEC),
        ("status", STATUS),
        (
            "budget",
            Record(&[("maxUnavailable", Int), ("maxSurge", Int)]),
        ),
        ("units", Type::List(&UNIT)),
        ("leftovers", Type::List(&Text)),
        ("workload", Unknown),
        ("saved", Unknown),
        ("lane", Text),
        ("name", Text),
        ("selector", Unknown),
        ("template", Unknown),
        ("claims", Unknown),
    ];
    const FUNCTIONS: &'static [&'static str] = &[
        "live",
        "ready",
        "available",
        "terminating",
        "created",
        "takenDown",
        "carrying",
        "objects",
    ];
}

/// A profile's reading of the workload.
#[derive(Debug, Clone)]
pub struct Workload;

impl Scope for Workload {
    const VARIABLES: &'static [(&'static str, Type)] = &[("workload", Unknown), ("spec", SPEC)];
    const FUNCTIONS: &'static [&'static str] = &["objects"];
}

/// A profile's reading of one patch's track.
#[derive(Debug, Clone)]
pub struct Track;

impl Scope for Track {
    const VARIABLES: &'static [(&'static str, Type)] = &[("workload", Unknown), ("patch", Unknown)];
}

/// What follows from the user's wishes alone.
#[derive(Debug, Clone)]
pub struct Spec;

impl Scope for Spec {
    const VARIABLES: &'static [(&'static str, Type)] = &[("spec", SPEC)];
}

/// A profile's reading of one unit.
#[derive(Debug, Clone)]
pub struct Unit;

impl Scope for Unit {
    const VARIABLES: &'static [(&'static str, Type)] = &[("unit", Unknown)];
}

/// A test on one of the controller's writes.
#[derive(Debug, Clone)]
pub struct Write;

impl Scope for Write {
    const VARIABLES: &'static [(&'static str, Type)] = &[("object", Unknown), ("old", Unknown)];
}

/// The controller's command line and environment.
#[derive(Debug, Clone)]
pub struct Launch;

impl Scope for Launch {
    const VARIABLES: &'static [(&'static str, Type)] = &[
        ("kubeconfig", Text),
        ("certDir", Text),
        ("address", Text),
        ("ports", Unknown),
        (
            "binaries",
            Record(&[("controllerManager", Text), ("beside", Text)]),
        ),
    ];
}
