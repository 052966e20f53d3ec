//! What a request is for, read from its method and path.

use http::{Method, Uri};

use crate::cluster::wire::gist;
use crate::spec::{Verb, name_of};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Target {
    pub verb: Verb,
    /// With its subresource, as in `pods/status`.
    pub resource: String,
    pub namespace: String,
    pub name: String,
    /// The name of the node that it creates, which only its body has.
    pub new_node: String,
    pub is_dry_run: bool,
    /// It starts from an earlier version, not from the present state.
    pub resumes: bool,
    /// It lists every namespace in pages, as a client does before it watches, or has a watch begin
    /// with that list.
    pub fills_cache: bool,
}

impl Target {
    /// `None` for discovery, health checks and the like.
    pub fn of(method: &Method, uri: &Uri) -> Option<Self> {
        let segments: Vec<&str> = uri.path().split('/').filter(|s| !s.is_empty()).collect();
        let (["api", _, rest @ ..] | ["apis", _, _, rest @ ..]) = segments.as_slice() else {
            return None;
        };
        let (is_old_watch, rest) = rest
            .strip_prefix(&["watch"])
            .map_or((false, rest), |rest| (true, rest));
        let (namespace, rest) = match rest {
            ["namespaces", _, "status" | "finalize"] => ("", rest),
            ["namespaces", namespace, rest @ ..] if !rest.is_empty() => (*namespace, rest),
            _ => ("", rest),
        };
        let (resource, name) = match rest {
            [] => return None,
            [resource] => ((*resource).to_owned(), ""),
            [resource, name] => ((*resource).to_owned(), *name),
            [resource, name, subresource, ..] => (format!("{resource}/{subresource}"), *name),
        };
        let query = || form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes());
        let is_watch = query()
            .any(|(key, value)| key == "watch" && !matches!(&*value, "0" | "false" | "False"));
        let verb = match *method {
            Method::POST => Verb::Create,
            Method::PUT => Verb::Update,
            Method::PATCH => Verb::Patch,
            Method::DELETE if name.is_empty() => Verb::DeleteCollection,
            Method::DELETE => Verb::Delete,
            _ if is_watch || is_old_watch => Verb::Watch,
            _ if name.is_empty() => Verb::List,
            _ => Verb::Get,
        };
        let streams_list =
            query().any(|(key, value)| key == "sendInitialEvents" && value == "true");
        let pages_list = verb == Verb::List && query().any(|(key, _)| key == "limit");
        Some(Self {
            verb,
            resource,
            namespace: namespace.to_owned(),
            name: name.to_owned(),
            new_node: String::new(),
            resumes: query()
                .any(|(key, value)| key == "resourceVersion" && !matches!(&*value, "" | "0"))
                && !streams_list,
            fills_cache: namespace.is_empty() && (pages_list || streams_list),
            is_dry_run: query().any(|(key, _)| key == "dryRun"),
        })
    }

    pub fn with_body(mut self, body: &[u8]) -> Self {
        if (self.verb, self.resource.as_str()) == (Verb::Create, "nodes") {
            self.new_node = name_of(&gist(body)).into();
        } else if matches!(self.verb, Verb::Delete | Verb::DeleteCollection) && !body.is_empty() {
            self.is_dry_run = asks_for_dry_run(body);
        }
        self
    }

    /// The lane that it concerns, if it concerns one. A lane's nodes are named `<lane>-<word>`.
    pub fn lane(&self) -> &str {
        let name = if self.name.is_empty() {
            &self.new_node
        } else {
            &self.name
        };
        match name.rsplit_once('-') {
            Some((lane, _)) if self.resource.split('/').next() == Some("nodes") => lane,
            _ => &self.namespace,
        }
    }

    /// Whether the reply may go on for as long as the client listens.
    pub fn is_stream(&self) -> bool {
        let subresource = self
            .resource
            .split_once('/')
            .map(|(_, subresource)| subresource);
        matches!(
            subresource,
            Some("log" | "exec" | "attach" | "portforward" | "proxy")
        )
    }
}

/// A deletion that has options in its body ignores those in its query.
fn asks_for_dry_run(options: &[u8]) -> bool {
    /// Field 5 of `DeleteOptions`, with its only value.
    const IN_PROTOBUF: &[u8] = b"\x2a\x03All";
    serde_json::from_slice::<serde_json::Value>(options).map_or_else(
        |_| memchr::memmem::find(options, IN_PROTOBUF).is_some(),
        |options| options["dryRun"][0].is_string(),
    )
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("GET /api/v1/pods?watch=true", Some((Verb::Watch, "pods", "")))]
    #[case("GET /api/v1/watch/namespaces/a/pods", Some((Verb::Watch, "pods", "a")))]
    #[case("GET /api/v1/pods?watch=false", Some((Verb::List, "pods", "")))]
    #[case("GET /api/v1/namespaces/a", Some((Verb::Get, "namespaces", "")))]
    #[case("PUT /api/v1/namespaces/a/finalize", Some((Verb::Update, "namespaces/finalize", "")))]
    #[case("POST /api/v1/namespaces/a/pods/p/eviction", Some((Verb::Create, "pods/eviction", "a")))]
    #[case("DELETE /apis/apps/v1/namespaces/a/replicasets", Some((Verb::DeleteCollection, "replicasets", "a")))]
    #[case("PATCH /api/v1/nodes/lane-0007-2/status", Some((Verb::Patch, "nodes/status", "lane-0007")))]
    #[case("GET /apis/apps/v1", None)]
    #[case("GET /version", None)]
    fn reads(#[case] line: &str, #[case] expected: Option<(Verb, &str, &str)>) {
        let (method, uri) = line.split_once(' ').unwrap();
        let target = Target::of(&method.parse().unwrap(), &uri.parse().unwrap());
        assert_eq!(
            target
                .as_ref()
                .map(|t| (t.verb, t.resource.as_str(), t.lane())),
            expected
        );
    }

    #[rstest]
    #[case("?dryRun=All", b"", true)]
    #[case("", br#"{"dryRun": ["All"]}"#, true)]
    #[case("", b"k8s\0\x12\x05\x2a\x03All", true)]
    #[case("?dryRun=All", b"{}", false)]
    fn a_deletion_can_be_a_dry_run(
        #[case] query: &str,
        #[case] body: &[u8],
        #[case] expected: bool,
    ) {
        let uri = format!("/api/v1/namespaces/a/pods/p{query}");
        let target = Target::of(&Method::DELETE, &uri.parse().unwrap()).unwrap();
        assert_eq!(target.with_body(body).is_dry_run, expected);
    }
}
