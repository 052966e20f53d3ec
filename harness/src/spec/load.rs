//! Makes a profile of a file and of those that it extends, and finds the mistakes in it.

use serde_json::{Map, Value};

use super::command::Deed;
use super::document::Document;
use super::error::{SpecError, suggest};
use super::ignored_keys::check_actions;
use super::profile::Profile;
use super::rule;

const LONGEST_CHAIN: usize = 16;

/// Finds the profile that another extends, given the name of the file that asks for it.
pub type Loader<'a> = dyn Fn(&str, &str) -> Result<Result<Document, SpecError>, String> + 'a;

impl Profile {
    /// Resolves `extends`, gives `vars` the values in `settings`, and checks the result.
    pub fn load(
        document: Document,
        settings: &[(String, String)],
        loader: &Loader<'_>,
    ) -> Result<Self, SpecError> {
        let unnamed = document.get("name").is_none().then(|| {
            document.error("missing key `name`; reports show it, so give this profile its own")
        });
        let mut document = inherit(document, loader, LONGEST_CHAIN)?;
        let declared = document.take("vars");
        let mut vars: Map<String, Value> = declared
            .as_ref()
            .map(Document::decode)
            .transpose()?
            .unwrap_or_default();
        vars.entry("source").or_insert_with(|| ".".into());
        for (key, value) in settings {
            if !vars.contains_key(key) {
                let hint = suggest(key, vars.keys());
                let message = format!("`--set {key}` names none of this profile's `vars`; {hint}");
                return Err(declared.as_ref().unwrap_or(&document).error(message));
            }
            vars.insert(key.clone(), value.as_str().into());
        }
        let written = document.clone();
        document.substitute("vars", &vars)?;
        let mut profile: Self = document.decode()?;
        unnamed.map_or(Ok(()), Err)?;
        check_actions(&document)?;
        if let Some(controller) = &mut profile.controller {
            controller.locate(&written);
        }
        profile
            .check()
            .map_err(|(path, message)| document.nearest(path).error(message))?;
        document.take("controller");
        profile.source = document.to_json();
        profile.settings = settings.to_vec();
        Ok(profile)
    }

    /// The keys that make sense only together.
    fn check_parts(&self) -> Result<(), (&'static str, &'static str)> {
        let (shared, live) = (&self.leaves_to_others, self.live.as_ref());
        let mut writes = self.actions.values().flatten().filter_map(Deed::write);
        let mistakes = [
            (
                self.rolls_nodes() != self.units.role.is_some(),
                "units",
                "`kind: Node` and `role` go together",
            ),
            (
                !shared.child.is_empty() && shared.child_object.is_none(),
                "leavesToOthers",
                "`child` needs `childObject`, to name it",
            ),
            (
                self.is_outside()
                    && (!shared.workload.is_empty()
                        || writes.any(|write| write.details().object.is_none())),
                "actions",
                "with `status.command` the workload is not in the cluster, so nothing can write to it; use `run`",
            ),
            (
                live.is_some_and(|live| !live.spec.is_enough()),
                "live",
                "`spec` needs `replicas` and `version`, or `roles`",
            ),
        ];
        let first = mistakes.into_iter().find(|(is_made, ..)| *is_made);
        first.map_or(Ok(()), |(_, key, message)| Err((key, message)))
    }

    fn check(&self) -> Result<(), (Vec<String>, String)> {
        let at = |path: &[&str], message: &str| {
            Err((
                path.iter().map(|key| (*key).to_owned()).collect(),
                message.to_owned(),
            ))
        };
        let is_plain = |name: &str| {
            !name.is_empty()
                && name
                    .chars()
                    .all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
        };
        if !is_plain(&self.name) {
            return at(
                &["name"],
                "a name holds ASCII letters, digits, `-` and `_` only",
            );
        } else if self.controller.is_none() {
            return at(&[], "missing key `controller`");
        } else if self.timing.quiet.0 * 10 > self.timing.deadline.0 {
            return at(
                &["timing"],
                "`deadline` must be at least ten times `quiet`; raise it",
            );
        } else if let Some((name, _)) = self.actions.iter().find(|(_, writes)| writes.is_empty()) {
            return at(
                &["actions", &name.0],
                "an action needs a write; add one, or leave the action out",
            );
        } else if self.strategies.is_empty() {
            return at(
                &["strategies"],
                "a profile needs a strategy, such as `default: {}`",
            );
        }
        self.check_parts()
            .or_else(|(key, message)| at(&[key], message))?;
        for rollout in self.rollouts() {
            if !is_plain(&rollout.strategy) {
                return at(
                    &["strategies", &rollout.strategy],
                    "a name holds ASCII letters, digits, `-` and `_` only",
                );
            }
            rollout
                .check()
                .or_else(|message| at(&["strategies", &rollout.strategy], &message))?;
        }
        for (index, known) in self.known_failures.iter().enumerate() {
            let path = ["knownFailures", &index.to_string()];
            if known.link.is_none() && known.reproduction.is_none() {
                return at(
                    &path,
                    "a known failure needs a public `link`, or a `reproduction` with kubectl",
                );
            } else if let Err(message) = rule::check_reported(&known.rule) {
                return at(&path, &message);
            } else if known
                .without
                .as_ref()
                .is_some_and(|name| !self.detect.names(name))
            {
                return at(&path, "`without` must name a feature in `detect`");
            } else if !known.scenario.contains('/') {
                return at(
                    &path,
                    "name the scenario with its suite, as in `restart-recovery/restart-at-rest`",
                );
            }
        }
        Ok(())
    }
}

fn inherit(
    mut document: Document,
    loader: &Loader<'_>,
    chain: usize,
) -> Result<Document, SpecError> {
    let Some(extends) = document.take("extends") else {
        return Ok(document);
    };
    if chain == 0 {
        return Err(
            extends.error("these profiles extend each other in a circle; remove one `extends`")
        );
    }
    let name: String = extends.decode()?;
    let base =
        loader(&name, &extends.origin.source.name).map_err(|message| extends.error(message))??;
    let mut base = inherit(base, loader, chain - 1)?;
    // The base can vouch only for a controller that is started as it says.
    let changes = document.get("controller");
    if changes.is_some_and(|changes| changes.get("coexists").is_none())
        && let Some(controller) = base.get_mut("controller")
    {
        controller.take("coexists");
    }
    base.overlay(document)?;
    Ok(base)
}
