use rstest::rstest;

use super::{Part, Shard, merge};
use crate::report::Report;
use crate::report::provenance::Build;
use crate::report::tests::{concluded, report};

/// Of three, of which the second has failed.
fn shard(index: usize) -> (String, Report) {
    let tries = [if index == 2 { "until@2" } else { "" }];
    let mut report = report(vec![concluded(&format!("case{index}"), &tries)]);
    report.provenance.controller = Some(Build::default());
    report.provenance.unasked_restarts = Some(1);
    report.shard = Some(Shard {
        part: Part { index, count: 3 },
        plan: "plan".into(),
        all_cases: 3,
        elsewhere: Vec::new(),
    });
    (format!("out{index}"), report)
}

#[test]
fn shards_join_in_any_order() {
    let merged = merge(&[3, 1, 2].map(shard)).unwrap();
    let names: Vec<_> = merged.cases.iter().map(|case| &case.scenario).collect();
    assert_eq!(names, ["case1", "case2", "case3"]);
    assert_eq!((merged.counts.passed, merged.exit_code), (2, 1));
    assert_eq!(merged.provenance.unasked_restarts, Some(3));
}

#[rstest]
#[case(&[1, 3], |_: &mut Report| (), "shard 2/3 is missing")]
#[case(&[2], |_: &mut Report| (), "shards 1/3, 3/3 are missing")]
#[case(&[1, 2, 3, 2], |_: &mut Report| (), "shard 2/3 is there twice")]
#[case(&[1, 2, 3], |r: &mut Report| r.shard = None, "out3 is not a shard")]
#[case(&[1, 2, 3], |r: &mut Report| r.seed = 7, "`seed` is 0 in one and 7 in the other")]
#[case(&[1, 2, 3], |r: &mut Report| r.provenance.controller.as_mut().unwrap().sha256 = Some("f".into()), "`checksum`")]
#[case(&[1, 2, 3], |r: &mut Report| r.shard.as_mut().unwrap().part.count = 4, "1/3 and 3/4")]
#[case(&[1, 2, 3], |r: &mut Report| r.shard.as_mut().unwrap().plan.clear(), "chose different cases")]
#[case(&[1, 2, 3], |r: &mut Report| r.cases.clear(), "2 different cases of 3")]
fn what_is_not_one_whole_run_is_refused(
    #[case] indexes: &[usize],
    #[case] alter_last: fn(&mut Report),
    #[case] message: &str,
) {
    let mut shards: Vec<_> = indexes.iter().copied().map(shard).collect();
    alter_last(&mut shards.last_mut().unwrap().1);
    let error = merge(&shards).unwrap_err().to_string();
    assert!(error.contains(message), "{error}");
}
