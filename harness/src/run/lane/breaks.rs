//! The `break` step: chooses units, and has their nodes break them.

use super::{Lane, Stop};
use crate::history::{Actor, Request};
use crate::nodes::NodeWrite;
use crate::spec::{Break, Breakage};

const TOO_FEW: &str = "units were to be broken";
const REFUSED: &str = "` failed: ";

impl Lane<'_> {
    pub(super) async fn break_units(
        &mut self,
        Break {
            how,
            on,
            version,
            count,
        }: &Break,
    ) -> Result<(), Stop> {
        let kind = self.rollout.profile.units.kind.kind();
        self.catch_up(std::slice::from_ref(&kind)).await?;
        let named = on.as_ref().map(|on| self.chosen(on)).transpose()?;
        let wanted = count.map_or(1, |count| count.get() as usize);
        let units = self.journal.world.units.sorted().into_iter();
        let can_break =
            units.filter(|unit| unit.is_live() && (unit.ready || *how != Breakage::Unready));
        let chosen = can_break.filter(|unit| {
            version
                .as_ref()
                .is_none_or(|version| *version == unit.version)
                && named
                    .as_ref()
                    .is_none_or(|named| named.iter().any(|one| one["uid"] == unit.uid))
        });
        let chosen: Vec<String> = chosen.take(wanted).map(|unit| unit.uid.clone()).collect();
        let writes: Vec<NodeWrite> = chosen
            .iter()
            .filter_map(|uid| self.journal.nodes.breaking(uid, *how))
            .collect();
        if writes.len() < wanted {
            return Err(too_few(wanted, writes.len()));
        }
        let mut sent = Vec::new();
        for write in &writes {
            let request = self.send(self.node_write(Actor::Scenario, write)).await?;
            if !request.succeeded() {
                return Err(refused(&request));
            }
            sent.push((kind.clone(), request));
        }
        self.record_writes(sent).await
    }
}

fn too_few(wanted: usize, found: usize) -> Stop {
    Stop::Other(format!("{wanted} {TOO_FEW}, but only {found} fit"))
}

fn refused(request: &Request) -> Stop {
    let reason = request.message.as_deref().unwrap_or_default();
    Stop::Failed(format!("`{request}{REFUSED}{reason}"))
}

/// Whether a lane gave up for want of a unit to break. Its history keeps only these words.
pub fn had_no_unit(words: &str) -> bool {
    words.contains(TOO_FEW) || (words.contains(REFUSED) && words.ends_with("not found"))
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use serde_json::json;

    use super::*;
    use crate::spec::Verb;

    fn deletion(code: u16, message: &str) -> Stop {
        let request = Request::new(Actor::Scenario, Verb::Delete, "pods".into(), "a".into());
        refused(&request.answered(code, &json!({"message": message})))
    }

    #[rstest]
    #[case::none_fits(too_few(1, 0), true)]
    #[case::just_gone(deletion(404, "pods \"a\" not found"), true)]
    #[case::an_outage(deletion(500, "etcdserver: timed out"), false)]
    fn its_words_tell_whether_there_was_a_unit(#[case] stop: Stop, #[case] expected: bool) {
        assert_eq!(had_no_unit(&stop.to_string()), expected);
    }
}
