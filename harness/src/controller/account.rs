//! The controller's own `ServiceAccount`: its token, and the roles that must be in force first.

use serde_json::{Value, json};

use super::ControllerError;
use super::install::{PATIENCE, until};
use crate::cluster::{Api, ApiError, PatchKind};
use crate::spec::{ServiceAccount, items, name_of, text};
use crate::tenant::Tenant;

const RBAC: &str = "/apis/rbac.authorization.k8s.io/v1";
const CANARY: &str = "rollcheck-canary";
const YEAR: u64 = 365 * 24 * 3600;

/// A client with the account's own token, so that the API server treats it just as in a pod.
pub async fn sign_in(tenant: &Tenant, account: &ServiceAccount) -> Result<Api, ControllerError> {
    let api = &tenant.api;
    let failed = |problem: String| ControllerError::Install {
        what: format!("the roles of the ServiceAccount {account}"),
        problem,
    };
    let prepare = async {
        if tenant.run().is_none() {
            aggregate(api).await?;
        }
        grant_canaries(tenant).await?;
        let ServiceAccount { namespace, name } = account;
        let path = format!("/api/v1/namespaces/{namespace}/serviceaccounts/{name}/token");
        let request = json!({"spec": {"expirationSeconds": YEAR}});
        let reply = api.create(&path, &request).await?;
        api.with_token(text(&reply["status"]["token"]))
    };
    let own = prepare.await.map_err(|error| failed(error.to_string()))?;
    let in_force = until(PATIENCE, async || canaries_pass(tenant).await);
    in_force.await.map_err(failed)?;
    Ok(own)
}

/// Fills in the roles that gather others' rules, `view` and `edit` among them. The controller that
/// does so in a real cluster would still be starting when the first request came.
async fn aggregate(api: &Api) -> Result<(), ApiError> {
    let all = format!("{RBAC}/clusterroles");
    loop {
        let (list, mut has_grown) = (api.get(&all).await?, false);
        for role in items(&list["items"]) {
            let mut rules: Vec<Value> = items(&role["rules"]).cloned().collect();
            let before = rules.len();
            for selector in items(&role["aggregationRule"]["clusterRoleSelectors"]) {
                let parts = items(&list["items"])
                    .filter(|part| selects(selector, &part["metadata"]["labels"]));
                for rule in parts.flat_map(|part| items(&part["rules"])) {
                    if !rules.contains(rule) {
                        rules.push(rule.clone());
                    }
                }
            }
            if rules.len() > before {
                let name = name_of(role);
                let (path, change) = (format!("{all}/{name}"), json!({"rules": rules}));
                api.patch(&path, PatchKind::Merge, &change).await?;
                has_grown = true;
            }
        }
        if !has_grown {
            return Ok(());
        }
    }
}

fn selects(selector: &Value, labels: &Value) -> bool {
    let mut pairs = selector["matchLabels"].as_object().into_iter().flatten();
    let holds = |test: &Value| {
        let label = &labels[text(&test["key"])];
        let is_listed = items(&test["values"]).any(|value| value == label);
        match test["operator"].as_str() {
            Some("In") => is_listed,
            Some("NotIn") => !is_listed,
            Some("Exists") => !label.is_null(),
            _ => label.is_null(),
        }
    };
    pairs.all(|(key, value)| labels[key] == *value)
        && items(&selector["matchExpressions"]).all(holds)
}

/// The authorizer learns of each kind of role and binding in order. So it knows all that were
/// installed once it honours these, which come last and concern nobody.
async fn grant_canaries(tenant: &Tenant) -> Result<(), ApiError> {
    let (api, name) = (&tenant.api, tenant.unique(CANARY));
    let home = format!("/namespaces/{}", tenant.home());
    for (kind, scope) in [("ClusterRole", ""), ("Role", &home)] {
        let (path, metadata) = (
            format!("{RBAC}{scope}/{}", kind.to_lowercase()),
            json!({"name": name}),
        );
        let grant = json!({"verbs": ["get"], "apiGroups": [CANARY], "resources": [kind]});
        let role = json!({"metadata": metadata, "rules": [grant]});
        api.create(&format!("{path}s"), &tenant.marked(role))
            .await?;
        let binding = json!({
            "metadata": metadata,
            "roleRef": {"kind": kind, "name": name},
            "subjects": [{"kind": "User", "name": name}],
        });
        api.create(&format!("{path}bindings"), &tenant.marked(binding))
            .await?;
    }
    Ok(())
}

async fn canaries_pass(tenant: &Tenant) -> Result<(), String> {
    for kind in ["ClusterRole", "Role"] {
        let request =
            json!({"namespace": tenant.home(), "verb": "get", "group": CANARY, "resource": kind});
        let review =
            json!({"spec": {"user": tenant.unique(CANARY), "resourceAttributes": request}});
        let path = "/apis/authorization.k8s.io/v1/subjectaccessreviews";
        let reply = tenant.api.create(path, &review).await;
        if reply.map_err(|error| error.to_string())?["status"]["allowed"] != true {
            return Err(format!("the API server does not honour a new {kind}"));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case(json!({"matchLabels": {"a": "1"}}), true)]
    #[case(json!({"matchLabels": {"a": "1", "b": "1"}}), false)]
    #[case(json!({"matchExpressions": [{"key": "a", "operator": "In", "values": ["1"]}]}), true)]
    #[case(json!({"matchExpressions": [{"key": "a", "operator": "NotIn", "values": ["1"]}]}), false)]
    #[case(json!({"matchExpressions": [{"key": "b", "operator": "Exists"}]}), false)]
    #[case(json!({"matchExpressions": [{"key": "b", "operator": "DoesNotExist"}]}), true)]
    fn selects_roles_by_their_labels(#[case] selector: Value, #[case] expected: bool) {
        assert_eq!(selects(&selector, &json!({"a": "1"})), expected);
    }
}
