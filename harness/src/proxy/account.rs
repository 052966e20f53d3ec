//! Forwards requests with the controller's own credentials, and notes what RBAC denies it.

use std::collections::BTreeMap;

use http::{Request, Response, StatusCode};
use kube::client::Body;
use tokio::sync::watch;

use crate::cluster::wire::gist;
use crate::cluster::{Api, ApiError};
use crate::spec::one_line;

pub struct Account {
    /// As `namespace/name`.
    name: String,
    api: Api,
    /// Each rule that it lacks, with where it first needed that.
    denied: watch::Sender<BTreeMap<String, String>>,
}

impl Account {
    pub fn new(name: String, api: Api) -> Self {
        Self {
            name,
            api,
            denied: watch::Sender::default(),
        }
    }

    pub(super) async fn send(&self, request: Request<Body>) -> Result<Response<Body>, ApiError> {
        let response = self.api.send(request).await?;
        if response.status() != StatusCode::FORBIDDEN {
            return Ok(response);
        }
        let (head, body) = response.into_parts();
        let body = body.collect_bytes().await.map_err(ApiError::transport)?;
        let status = gist(&body);
        let text = String::from_utf8_lossy(&body);
        if let Some((rule, place)) = lacking(status["message"].as_str().unwrap_or(&text)) {
            self.denied.send_modify(|denied| {
                denied.entry(rule).or_insert(place);
            });
        }
        Ok(Response::from_parts(head, body.into()))
    }

    pub async fn is_denied(&self) {
        let mut denied = self.denied.subscribe();
        let _ = denied.wait_for(|denied| !denied.is_empty()).await;
    }

    /// What it has been denied so far, if anything.
    pub fn complaint(&self) -> Option<String> {
        let denied = self.denied.borrow();
        let lines: Vec<String> = denied
            .iter()
            .map(|(rule, place)| format!("  {rule} {place}"))
            .collect();
        let (first, _) = denied.first_key_value()?;
        Some(format!(
            "the ServiceAccount {} may not {first}\nAdd a rule for each of these to its roles:\n{}",
            self.name,
            lines.join("\n")
        ))
    }
}

/// The permission and the place that a refusal names, if it is RBAC's. Admission and quotas answer
/// 403 too, and a webhook may quote a refusal that it met itself.
fn lacking(message: &str) -> Option<(String, String)> {
    if message.contains("denied the request") || message.contains("denied request") {
        return None;
    }
    let (object, reason) = message.split_once("forbidden: ")?;
    if let Some((_, rules)) = reason.split_once("to grant RBAC permissions not currently held:") {
        let rules = one_line(rules);
        let object = object.trim_end_matches(" is ");
        return Some((format!("grant {rules}"), format!("in {object}")));
    }
    let (_, request) = reason.strip_prefix("User \"")?.split_once("\" cannot ")?;
    let (verb, rest) = request.split_once(' ')?;
    Some(match rest.splitn(5, '"').collect::<Vec<_>>()[..] {
        ["resource ", resource, _, "", place] => {
            (format!("{verb} {resource}"), place.trim().to_owned())
        }
        ["resource ", resource, _, group, place] => (
            format!("{verb} {resource} of the API group {group}"),
            place.trim().to_owned(),
        ),
        [_, path, ..] => (format!("{verb} {path}"), "as a non-resource URL".to_owned()),
        _ => (request.to_owned(), String::new()),
    })
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case(
        r#"pods is forbidden: User "u" cannot list resource "pods" in API group "" at the cluster scope"#,
        Some("list pods | at the cluster scope")
    )]
    #[case(
        r#"sets.a.b "x" is forbidden: User "u" cannot patch resource "sets/status" in API group "a.b" in the namespace "n""#,
        Some(r#"patch sets/status of the API group a.b | in the namespace "n""#)
    )]
    #[case(
        r#"forbidden: User "u" cannot get path "/metrics""#,
        Some("get /metrics | as a non-resource URL")
    )]
    #[case(
        "roles \"r\" is forbidden: user \"u\" (groups=[]) is attempting to grant RBAC permissions not currently held:\n{Verbs:[\"get\"]}",
        Some(r#"grant {Verbs:["get"]} | in roles "r""#)
    )]
    #[case(r#"pods "p" is forbidden: exceeded quota: q, requested: pods=1"#, None)]
    #[case(
        r#"pods "p" is forbidden: no PriorityClass with name x was found"#,
        None
    )]
    #[case(
        r#"admission webhook "w" denied the request: pods is forbidden: User "u" cannot list resource "pods" in API group "" at the cluster scope"#,
        None
    )]
    fn tells_rbac_from_other_refusals(#[case] message: &str, #[case] expected: Option<&str>) {
        let found = lacking(message).map(|(rule, place)| format!("{rule} | {place}"));
        assert_eq!(found.as_deref(), expected);
    }
}
