//! Exploring with no cluster, from made-up clean runs and failures.

mod inquiries;
mod tries;

use std::sync::Arc;

use super::base::Base;
use super::point::{Aim, Point};
use super::recipe::{Made, Recipe};
use super::upset::{Fault, Upset, UserAction};
use crate::run::{Plan, Selection, catalog};

const UPDATE: &str = "legacy-compatibility/update[strategy=rolling]";

fn point(skip: u32) -> Point {
    let aim = Aim::Named("takes-down".into());
    Point { skip, aim }
}

/// As if each `until` had had three take-downs and a status write.
fn base(profile: &str, id: &str) -> Arc<Base> {
    let selection = Selection {
        suites: vec![id.split('/').next().unwrap().into()],
        ..Selection::default()
    };
    let plan = Plan::new(catalog::profile(profile, &[]).unwrap(), &[], &selection).unwrap();
    let planned = plan.cases.into_iter().find(|one| one.case.id() == id);
    let planned = planned.unwrap();
    let mut base = Base::new(planned.case, planned.scenario, planned.rollout);
    let aim = Aim::Plain {
        verb: "update".into(),
        resource: "deployments/status".into(),
    };
    for stretch in base.stretches.iter_mut().filter(|one| one.start < one.wait) {
        stretch.points.extend((0..3).map(point));
        stretch.points.insert(Point {
            skip: 0,
            aim: aim.clone(),
        });
    }
    if profile == "deployment" {
        base.peaks.insert("ReplicaSet".into(), 2);
    }
    Arc::new(base)
}

fn at(skip: u32, fault: Fault, action: Option<UserAction>) -> Upset {
    Upset::At {
        point: point(skip),
        fault,
        action,
    }
}

fn in_update(upset: Upset) -> Made {
    let recipe = Recipe::new(&base("deployment", UPDATE), 1, upset);
    recipe.make().unwrap()
}
