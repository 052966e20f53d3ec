//! What the tests that need a container engine share. `.ci/engine` gives them one of their own.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::reference::CONTROLLER;
use crate::support::Project;

pub const KEPT: &str = "--cluster kind --keep";
pub const EXISTING: &str = "--cluster existing --context kind-rollcheck";

impl Project {
    /// Makes the kept cluster if no other test has, and gives the project its kubeconfig.
    pub fn with_cluster() -> Self {
        let project = Self::with_whole_machine();
        if !project.shell("kind get clusters").contains("rollcheck\n") {
            let line = format!(
                "run --profile reference {KEPT} --filter legacy-compatibility/create[strategy=in-place"
            );
            project.run(&line).exits(0).says("The kind cluster stays");
        }
        project.shell("kind get kubeconfig --name rollcheck > kubeconfig");
        project
    }

    pub fn containers(&self) -> String {
        self.shell("podman ps --all --format '{{.Names}}' | sort; podman volume ls --quiet | sort")
    }

    /// Packs the reference controller with the libraries that it loads.
    pub fn build_reference_image(&self) -> &'static str {
        let program = CONTROLLER.display();
        self.shell(&format!(
            r#"mkdir root; cp '{program}' root/manager
            for file in $(ldd root/manager | grep -o '/[^ ]*'); do install -D "$file" "root$file"; done
            tar -C root -c . | podman import --change 'ENTRYPOINT ["/manager"]' - reference:test"#
        ));
        "reference:test"
    }

    /// Every object in the kept cluster, less Events, Leases and the nodes' heartbeats.
    pub fn everything(&self) -> BTreeMap<String, Value> {
        let kinds = "kubectl api-resources --verbs=list,delete -o name | grep -vE '^(events|leases)' | paste -sd,";
        let list: Value =
            serde_json::from_str(&self.shell(&format!("kubectl get -A -o json $({kinds})")))
                .unwrap();
        let keyed = |object: &Value| {
            let (mut object, metadata) = (object.clone(), &object["metadata"]);
            if object["kind"] == "Node" {
                object["status"].take();
                object["metadata"]["resourceVersion"].take();
            }
            (
                format!(
                    "{} {} {}",
                    object["kind"], metadata["namespace"], metadata["name"]
                ),
                object,
            )
        };
        list["items"]
            .as_array()
            .unwrap()
            .iter()
            .map(keyed)
            .collect()
    }

    /// The names of the objects that have come, gone or changed.
    pub fn changes_since(&self, before: &BTreeMap<String, Value>) -> Vec<String> {
        let after = self.everything();
        let names = before
            .keys()
            .chain(after.keys().filter(|name| !before.contains_key(*name)));
        names
            .filter(|name| before.get(*name) != after.get(*name))
            .cloned()
            .collect()
    }
}
