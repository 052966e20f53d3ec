//! Removes what carries one run's mark, with all that is in its namespaces, and nothing else.

use std::collections::BTreeSet;
use std::time::Duration;

use futures::future::join_all;
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::{Map, Value, json};
use tokio::time::{Instant, sleep};

use super::{NAMESPACES, TenantError, home_of, lanes_of};
use crate::cluster::{Api, ApiError, PatchKind, Resource};
use crate::nodes::real::{tell_to_exit, waiting_containers};
use crate::spec::{REAL_POOL, RUN_LABEL, items, name_of, text};

const POLL: Duration = Duration::from_millis(300);
/// After this long with nothing gone, finalizers are taken to have no controller any more. It is
/// more than the namespace controller waits before it begins.
const FINALIZING: Duration = Duration::from_secs(8);
const PATIENCE: Duration = Duration::from_mins(2);
const AT_ONCE: usize = 8;

struct Marked {
    resource: Resource,
    object: Value,
}

fn path_of(resource: &Resource, object: &Value) -> String {
    let namespace = text(&object["metadata"]["namespace"]);
    format!("{}/{}", resource.within(namespace), name_of(object))
}

/// A run has made nothing of a kind that it may not list, or that has gone.
async fn list(api: &Api, path: &str) -> Result<Vec<Value>, ApiError> {
    match list_surely(api, path).await {
        Err(error) if matches!(error.code(), Some(403 | 405)) => Ok(Vec::new()),
        listed => listed,
    }
}

async fn list_surely(api: &Api, path: &str) -> Result<Vec<Value>, ApiError> {
    /// A new kind's cache, or a busy server, says to come back.
    const TRIES: u32 = 10;
    let mut tries = 1;
    loop {
        return match api.get(path).await {
            Ok(mut list) => Ok(serde_json::from_value(list["items"].take()).unwrap_or_default()),
            Err(error) if error.code() == Some(404) => Ok(Vec::new()),
            Err(error) if matches!(error.code(), Some(429 | 503 | 504)) && tries < TRIES => {
                tries += 1;
                sleep(POLL).await;
                continue;
            }
            Err(error) => Err(error),
        };
    }
}

async fn marked(
    api: &Api,
    resources: &[Resource],
    selector: &str,
) -> Result<Vec<Marked>, ApiError> {
    let of = async |resource: &Resource| {
        let path = format!("{}?labelSelector={selector}", resource.everywhere());
        let objects = match list(api, &path).await {
            // Its conversion webhook is down. If that was ours, so is the CRD.
            Err(error) if error.to_string().contains("conversion webhook") => Vec::new(),
            listed => listed?,
        };
        let pair = |object| Marked {
            resource: resource.clone(),
            object,
        };
        Ok::<_, ApiError>(objects.into_iter().map(pair).collect::<Vec<_>>())
    };
    stream::iter(resources)
        .map(of)
        .buffered(AT_ONCE)
        .try_concat()
        .await
}

pub(super) async fn marked_runs(api: &Api) -> Result<BTreeSet<String>, ApiError> {
    let all = marked(api, &Resource::all(api).await?, RUN_LABEL).await?;
    let run = |one: &Marked| {
        Some(
            one.object["metadata"]["labels"][RUN_LABEL]
                .as_str()?
                .to_owned(),
        )
    };
    Ok(all.iter().filter_map(run).collect())
}

/// Returns how many marked objects there were.
pub async fn sweep(api: &Api, run: &str) -> Result<usize, TenantError> {
    let (resources, selector) = (Resource::all(api).await?, format!("{RUN_LABEL}%3D{run}"));
    let all = marked(api, &resources, &selector).await?;
    let count = all.len();
    // Webhooks that nobody serves would refuse the rest, and a namespace can't go without its CRDs.
    let (webhooks, all): (Vec<_>, Vec<_>) = all
        .into_iter()
        .partition(|one| one.resource.plural.ends_with("webhookconfigurations"));
    let (namespaces, rest): (Vec<_>, Vec<_>) = all
        .into_iter()
        .partition(|one| one.resource.plural == "namespaces");
    check_unused(api, run, &rest, &namespaces).await?;
    let mut outcome = remove(api, &webhooks, &resources, &selector).await;
    outcome = outcome.and(leave_pools(api, run).await.map_err(Into::into));
    let reaped = stream::iter(&namespaces).map(|one| reap_pods(api, name_of(&one.object)));
    reaped.buffer_unordered(AT_ONCE).collect::<Vec<_>>().await;
    for doomed in [namespaces, rest] {
        outcome = outcome.and(remove(api, &doomed, &resources, &selector).await);
    }
    outcome.map(|()| count)
}

/// Somebody may have begun to use a CRD that a killed run had left.
async fn check_unused(
    api: &Api,
    run: &str,
    marked: &[Marked],
    namespaces: &[Marked],
) -> Result<(), TenantError> {
    let namespaces: Vec<&str> = namespaces.iter().map(|one| name_of(&one.object)).collect();
    for Marked { object, .. } in marked
        .iter()
        .filter(|one| one.resource.plural == "customresourcedefinitions")
    {
        let objects = stored(api, object).await?;
        if let Some(used) = objects.iter().find(|one| is_foreign(one, run, &namespaces)) {
            let (plural, namespace) = (
                &object["spec"]["names"]["plural"],
                &used["metadata"]["namespace"],
            );
            let within = namespace.as_str().map(|name| format!("namespaces/{name}/"));
            let path = format!(
                "{}{}/{}",
                within.unwrap_or_default(),
                text(plural),
                name_of(used)
            );
            return Err(TenantError::InUse(path));
        }
    }
    Ok(())
}

fn is_foreign(object: &Value, run: &str, namespaces: &[&str]) -> bool {
    let metadata = &object["metadata"];
    let is_within = match metadata["namespace"].as_str() {
        Some(namespace) => namespaces.contains(&namespace),
        // A namespace from the manifests has a name that anyone may use.
        None => [lanes_of(run), home_of(run)]
            .iter()
            .any(|own| name_of(object).contains(own)),
    };
    metadata["labels"][RUN_LABEL].is_null() && !is_within
}

/// Read in the version that is stored, which takes no conversion webhook. Neither a refusal nor a
/// gap in discovery passes for there being none.
async fn stored(api: &Api, definition: &Value) -> Result<Vec<Value>, ApiError> {
    let spec = &definition["spec"];
    let served = items(&spec["versions"]).filter(|version| version["served"] == true);
    let Some(version) = served.max_by_key(|version| version["storage"] == true) else {
        return Ok(Vec::new());
    };
    let [group, version, plural] =
        [&spec["group"], &version["name"], &spec["names"]["plural"]].map(text);
    list_surely(api, &format!("/apis/{group}/{version}/{plural}")).await
}

/// Deletes them, and waits until they are gone.
async fn remove(
    api: &Api,
    doomed: &[Marked],
    resources: &[Resource],
    selector: &str,
) -> Result<(), TenantError> {
    let mut kinds: Vec<Resource> = doomed.iter().map(|one| one.resource.clone()).collect();
    kinds.dedup_by_key(|resource| resource.everywhere());
    for Marked { resource, object } in doomed {
        let options = json!({
            "preconditions": {"uid": object["metadata"]["uid"]},
            "propagationPolicy": "Background",
        });
        match api.delete(&path_of(resource, object), &options).await {
            Err(error) if !matches!(error.code(), Some(404 | 409)) => return Err(error.into()),
            _ => {}
        }
    }
    let (mut fewest, mut progress, mut pushed) = (usize::MAX, Instant::now(), Instant::now());
    loop {
        let left = marked(api, &kinds, selector).await?;
        if left.is_empty() {
            return Ok(());
        } else if left.len() < fewest {
            (fewest, progress) = (left.len(), Instant::now());
        } else if progress.elapsed() > PATIENCE {
            let name = |one: &Marked| format!("{}/{}", one.resource.plural, name_of(&one.object));
            return Err(TenantError::Stuck(left.iter().take(10).map(name).collect()));
        } else if progress.max(pushed).elapsed() > FINALIZING {
            for one in &left {
                push(api, one, resources).await;
            }
            pushed = Instant::now();
        }
        sleep(POLL).await;
    }
}

/// Takes away the finalizers that hold an object of ours, or anything in a namespace of ours.
async fn push(api: &Api, Marked { resource, object }: &Marked, resources: &[Resource]) {
    match resource.plural.as_str() {
        // Its finalizer is the API server's, which deletes its objects.
        "customresourcedefinitions" => {}
        "namespaces" => {
            reap_pods(api, name_of(object)).await;
            for resource in resources.iter().filter(|resource| resource.namespaced) {
                let inside = list(api, &resource.within(name_of(object))).await;
                for object in inside.unwrap_or_default() {
                    release(api, &path_of(resource, &object), &object).await;
                }
            }
        }
        _ => release(api, &path_of(resource, object), object).await,
    }
}

async fn release(api: &Api, path: &str, object: &Value) {
    if items(&object["metadata"]["finalizers"]).next().is_some() {
        let change = json!({"metadata": {"uid": object["metadata"]["uid"], "finalizers": null}});
        let _ = api.patch(path, PatchKind::Merge, &change).await;
    }
}

async fn leave_pools(api: &Api, run: &str) -> Result<(), ApiError> {
    let prefix = format!("{REAL_POOL}{}", lanes_of(run));
    for node in list(api, "/api/v1/nodes").await? {
        let keys = node["metadata"]["labels"]
            .as_object()
            .into_iter()
            .flat_map(Map::keys);
        let ours = keys.filter(|key| key.starts_with(&prefix));
        let labels: Map<String, Value> = ours.map(|key| (key.clone(), Value::Null)).collect();
        if !labels.is_empty() {
            let (path, change) = (
                format!("/api/v1/nodes/{}", name_of(&node)),
                json!({"metadata": {"labels": labels}}),
            );
            api.patch(&path, PatchKind::Merge, &change).await?;
        }
    }
    Ok(())
}

/// Deletes a namespace's pods, and ends the containers that would outstay SIGTERM. Says whether
/// there were none.
pub async fn reap_pods(api: &Api, namespace: &str) -> bool {
    let all = format!("{NAMESPACES}/{namespace}/pods");
    let Ok(pods) = list(api, &all).await else {
        return false;
    };
    let reap = async |pod: &Value| {
        let path = format!("{all}/{}", name_of(pod));
        // A kubelet keeps to the first grace that it has seen, so this alone is not enough.
        let _ = api.delete(&path, &json!({"gracePeriodSeconds": 1})).await;
        release(api, &path, pod).await;
        for (container, _) in waiting_containers(pod) {
            let name = text(&container["name"]);
            let _ = tell_to_exit(api, &format!("{path}/attach"), name).await;
        }
    };
    join_all(pods.iter().map(reap)).await;
    pods.is_empty()
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case::named_like_an_installed_namespace(json!({"name": "acme-settings"}), true)]
    #[case::named_after_another_run(json!({"name": "lane-zzzzzz-000001"}), true)]
    #[case::in_a_namespace_of_a_like_name(json!({"name": "app", "namespace": "acme-shop"}), true)]
    #[case::named_after_a_lane(json!({"name": "pool-lane-bcdfgh-000001"}), false)]
    #[case::named_after_the_home(json!({"name": "rollcheck-bcdfgh-probe"}), false)]
    #[case::in_an_installed_namespace(json!({"name": "app", "namespace": "acme"}), false)]
    #[case::marked(json!({"name": "app", "labels": {RUN_LABEL: "bcdfgh"}}), false)]
    fn a_likeness_of_names_does_not_make_an_object_ours(
        #[case] metadata: Value,
        #[case] expected: bool,
    ) {
        let namespaces = ["acme", "lane-bcdfgh-000001", "rollcheck-bcdfgh"];
        let mut object = json!({});
        object["metadata"] = metadata;
        assert_eq!(is_foreign(&object, "bcdfgh", &namespaces), expected);
    }
}
