//! Finds the workload that is to be watched, its strategy, and the objects that belong to it.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::core::Selector;
use serde_json::Value;

use super::Request;
use crate::check::World;
use crate::cluster::{Api, Resource};
use crate::history::Change;
use crate::run::command::Invocation;
use crate::spec::{EvalError, Evaluator, Expression, Fact, Kind, Rollout, scope, suggest, text_of};

pub struct Subject {
    pub rollout: Rollout,
    /// For each kind, the query that selects its objects.
    pub queries: Vec<(Kind, String)>,
}

impl Subject {
    pub async fn find(api: &Api, request: &Request) -> Result<Self, String> {
        let (profile, live) = (&request.profile, &request.live);
        let first = profile
            .rollouts()
            .next()
            .expect("a profile that has loaded has a strategy");
        let workload = match poll(&first, request).await? {
            Some(change) => Value::clone(&change.object.tree()),
            None => fetch(api, &first.workload_kind, request).await?,
        };
        let strategy = match &live.strategy {
            Some(reading) => text_of(&read(reading, &workload)?),
            None if profile.strategies.len() == 1 => first.strategy,
            None => return Err(
                "the profile has several strategies; say in `live.strategy` which a workload has"
                    .into(),
            ),
        };
        let rollout = Rollout::new(profile, &strategy).ok_or_else(|| {
            format!(
                "`live.strategy` gives `{strategy}`, which the profile lacks; {}",
                suggest(&strategy, profile.strategies.keys())
            )
        })?;
        if !rollout.rolls_by_itself() {
            return Err(format!(
                "with the strategy `{strategy}` units move at a user's word, and a watch can't tell that from the controller's"
            ));
        }
        let labels = match (&request.selector, &live.selector) {
            (Some(labels), _) => labels.clone(),
            (None, Some(reading)) => spelled(read(reading, &workload)?)?,
            (None, None) => spelled(workload["spec"]["selector"].clone())?,
        };
        let query = |key: &str, value: &str| {
            form_urlencoded::Serializer::new(String::new())
                .append_pair(key, value)
                .finish()
        };
        let (read, units) = (rollout.kinds_read(), profile.units.kind.kind());
        let queries = rollout.kinds().into_iter().filter_map(|kind| {
            if kind == rollout.workload_kind {
                Some((
                    kind,
                    query(
                        "fieldSelector",
                        &format!("metadata.name={}", profile.workload_name()),
                    ),
                ))
            } else {
                (kind == units || read.contains(kind.kind.as_str()))
                    .then(|| (kind, query("labelSelector", &labels)))
            }
        });
        let queries = queries.collect();
        Ok(Self { rollout, queries })
    }
}

/// The workload, if it lives outside the cluster.
pub async fn poll(rollout: &Rollout, request: &Request) -> Result<Option<Change>, String> {
    let Some(command) = &rollout.profile.status.command else {
        return Ok(None);
    };
    let world = World::new(rollout, &request.namespace, jiff::Timestamp::now());
    // No controller was started, so none has ports of ours.
    let given = serde_json::json!({"ports": {}});
    let invocation = world.evaluate_for(world.intent(), &given, |cel| {
        Invocation::new((&command.program, &command.args), None, cel)
    });
    let invocation = invocation.map_err(|error| error.to_string())?;
    let patience = rollout.profile.timing.start.0;
    invocation
        .read_workload(rollout, None, patience)
        .await
        .map(Some)
}

async fn fetch(api: &Api, kind: &Kind, request: &Request) -> Result<Value, String> {
    let resource = Resource::discover(api, kind)
        .await
        .map_err(|error| error.to_string())?;
    let (name, namespace) = (request.profile.workload_name(), &request.namespace);
    let workload = api
        .get(&format!("{}/{name}", resource.within(namespace)))
        .await;
    workload.map_err(|error| match error.code() {
        Some(404) => format!("there is no {} `{name}` in the namespace `{namespace}`; check the name and --namespace", kind.kind),
        _ => error.to_string(),
    })
}

fn read(reading: &Expression<scope::Workload>, workload: &Value) -> Result<Value, String> {
    let facts = |fact: Fact<'_>| match fact {
        Fact::Variable("workload") => Ok(crate::spec::Answer::Borrowed(workload)),
        _ => Err("`live.strategy` and `live.selector` see only `workload`".to_owned()),
    };
    Evaluator::new(&facts)
        .value(reading)
        .map_err(|error: EvalError| error.to_string())
}

fn spelled(selector: Value) -> Result<String, String> {
    let selector = serde_json::from_value::<LabelSelector>(selector).ok();
    let selector = selector.and_then(|selector| Selector::try_from(selector).ok());
    let labels = selector
        .map(|selector| selector.to_string())
        .filter(|labels| !labels.is_empty());
    labels.ok_or_else(|| {
        "the workload has no label selector for its units; give one with --selector".to_owned()
    })
}
