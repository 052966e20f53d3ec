//! The controller's own Deployment, for a run in which it runs from an image.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::namespace_of;
use crate::spec::{Controller, items, merge, name_of, text};

const DEFAULT_CONTAINER: &str = "kubectl.kubernetes.io/default-container";

#[derive(Debug, Clone)]
pub struct Deployment {
    pub namespace: String,
    pub name: String,
    template: Value,
    /// The index of the controller's own.
    container: usize,
}

impl Deployment {
    /// Takes it out of `objects`. Of several, it is the one with the profile's account.
    pub fn take(objects: &mut Vec<Value>, controller: &Controller) -> Result<Self, String> {
        let account = controller
            .service_account
            .as_ref()
            .map(|account| &*account.name);
        let all = (0..objects.len()).filter(|at| objects[*at]["kind"] == "Deployment");
        let mut found: Vec<usize> = all.collect();
        if found.len() > 1 {
            found.retain(|at| {
                let pod = &objects[*at]["spec"]["template"]["spec"];
                Some(text(&pod["serviceAccountName"])) == account
            });
        }
        let [index] = found[..] else {
            return Err(
                "must install just one Deployment, or one with its `serviceAccount`, to run \
                 from an image; add it to `controller.deploy`, and `omit` any other by its name"
                    .to_owned(),
            );
        };
        let object = objects.remove(index);
        let template = object["spec"]["template"].clone();
        let named = template["metadata"]["annotations"][DEFAULT_CONTAINER].as_str();
        let is_own = |container: &Value| container["name"] == named.unwrap_or("manager");
        let container = items(&template["spec"]["containers"])
            .position(is_own)
            .unwrap_or(0);
        if !template["spec"]["containers"][container].is_object() {
            return Err("installs a Deployment with no container".to_owned());
        }
        Ok(Self {
            namespace: namespace_of(&object).to_owned(),
            name: name_of(&object).to_owned(),
            template,
            container,
        })
    }

    fn own(&self) -> &Value {
        &self.template["spec"]["containers"][self.container]
    }

    pub fn container_name(&self) -> &str {
        text(&self.own()["name"])
    }

    pub fn with_image(mut self, image: &str, must_pull: bool) -> Self {
        let container = &mut self.template["spec"]["containers"][self.container];
        container["image"] = image.into();
        container["imagePullPolicy"] = if must_pull { "Always" } else { "IfNotPresent" }.into();
        // A controller that a busy node starves would be taken for a stuck one.
        merge(
            container,
            &json!({"resources": {"requests": {"cpu": "250m"}, "limits": {"cpu": null}}}),
        );
        self
    }

    pub fn metrics_port(&self) -> Option<u64> {
        let mut ports = items(&self.own()["ports"]);
        ports.find(|port| port["name"] == "metrics")?["containerPort"].as_u64()
    }

    /// The names of the Secrets that it mounts.
    pub fn secrets(&self) -> impl Iterator<Item = &str> {
        items(&self.template["spec"]["volumes"])
            .filter_map(|volume| volume["secret"]["secretName"].as_str())
    }

    /// A pod that is never restarted.
    pub fn pod(&self, name: &str, more_arguments: &[String]) -> Value {
        let mut pod = self.template.clone();
        pod["metadata"]["name"] = name.into();
        pod["spec"]["restartPolicy"] = "Never".into();
        let more = more_arguments.iter().map(|argument| json!(argument));
        let arguments: Value = items(&self.own()["args"]).cloned().chain(more).collect();
        pod["spec"]["containers"][self.container]["args"] = arguments;
        pod
    }
}

/// The names under which the API server calls the webhooks among `objects`.
pub fn service_names(objects: &[Value]) -> BTreeSet<String> {
    let webhooks = objects.iter().flat_map(|object| {
        items(&object["webhooks"]).chain([&object["spec"]["conversion"]["webhook"]])
    });
    let name = |webhook: &Value| {
        let service = webhook.pointer("/clientConfig/service")?;
        Some(format!(
            "{}.{}.svc",
            text(&service["name"]),
            text(&service["namespace"])
        ))
    };
    webhooks.filter_map(name).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn deployment(name: &str, account: &str) -> Value {
        let containers =
            json!([{"name": "proxy", "image": "p"}, {"name": "manager", "args": ["-a"]}]);
        let spec = json!({"serviceAccountName": account, "containers": containers});
        json!({"kind": "Deployment", "metadata": {"name": name}, "spec": {"template": {"spec": spec}}})
    }

    fn controller(account: &str) -> Controller {
        serde_json::from_value(json!({"program": "x", "serviceAccount": account})).unwrap()
    }

    #[test]
    fn the_image_goes_into_the_managers_container_of_the_accounts_deployment() {
        let mut objects = vec![deployment("ui", "ui"), deployment("own", "manager")];
        let taken = Deployment::take(&mut objects, &controller("a/manager")).unwrap();
        assert_eq!((&*taken.name, objects.len()), ("own", 1));
        let pod = taken.with_image("i:1", false).pod("p", &["-b".to_owned()]);
        let containers = &pod["spec"]["containers"];
        assert_eq!(
            [&containers[0]["image"], &containers[1]["image"]],
            ["p", "i:1"]
        );
        assert_eq!(containers[1]["args"], json!(["-a", "-b"]));
    }

    #[test]
    fn never_guesses_between_two() {
        let mut objects = vec![deployment("a", "a"), deployment("b", "b")];
        let error = Deployment::take(&mut objects, &controller("a/c")).unwrap_err();
        assert!(error.contains("just one Deployment"), "{error}");
    }
}
