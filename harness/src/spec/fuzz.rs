//! Damages real files at random. Each must then be read, or refused with its place, and never panic.

use proptest::prelude::*;

use super::{Document, Profile, Scenario, SpecError};
use crate::testing::damaged;

const SCENARIOS: [&str; 3] = [
    include_str!("../../../suites/restart-recovery/lagging-watch.yaml"),
    include_str!("../../../suites/restart-recovery/crash-during-update.yaml"),
    include_str!("../../../suites/barrier-withdrawal/withdraw-at-barrier.yaml"),
];
const PROFILES: [&str; 2] = [
    include_str!("../../../fixtures/deployment/profile.yaml"),
    include_str!("../../../fixtures/statefulset/profile.yaml"),
];

fn profile(text: &str) -> Result<Profile, SpecError> {
    Profile::load(Document::parse("f", text)?, &[], &|_, _| Err("no".into()))
}

fn has_place(error: &SpecError, text: &str) -> bool {
    let line = error.to_string().split(':').nth(1).map(str::parse::<usize>);
    line.is_some_and(|line| line.is_ok_and(|line| line <= text.split(['\n', '\r']).count() + 1))
}

proptest! {
    #![proptest_config(crate::testing::seeded())]

    #[test]
    fn a_scenario_is_refused_or_opens_again_from_its_history(text in damaged(&SCENARIOS)) {
        match Document::parse("f", &text).and_then(Scenario::variants) {
            Ok(variants) => for variant in variants {
                prop_assert!(Scenario::from_source(&variant.scenario.source).is_ok());
            },
            Err(error) => prop_assert!(has_place(&error, &text), "{error}"),
        }
    }

    #[test]
    fn a_profile_is_refused_or_opens_again_from_its_history(text in damaged(&PROFILES)) {
        match profile(&text) {
            Ok(profile) => {
                let stored = Profile::from_source(&profile.source).unwrap();
                prop_assert_eq!(stored.rollouts().count(), profile.strategies.len());
            }
            Err(error) => prop_assert!(has_place(&error, &text), "{error}"),
        }
    }
}
