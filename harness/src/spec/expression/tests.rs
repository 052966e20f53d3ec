use proptest::prelude::*;
use rstest::rstest;
use serde_json::json;

use super::*;

fn condition(source: &str) -> Result<Condition, String> {
    Expression::parse(source)?.try_into()
}

fn with_evaluator<T>(run: impl FnOnce(&mut Evaluator<'_>) -> T) -> T {
    let facts = |fact: Fact<'_>| {
        Ok(Answer::Owned(match fact {
            Fact::Count(_) => json!({"v1": 2, "v2": 1}),
            Fact::Objects(_) => json!([{"size": 2}, {"size": 3}]),
            Fact::Variable("workload") => json!({"status": {"replicas": 3}}),
            Fact::Variable(_) => json!(false),
        }))
    };
    run(&mut Evaluator::new(&facts))
}

#[rstest]
#[case("dnoe", "did you mean `done`?")]
#[case("done || availble() == 1", "did you mean `available`?")]
#[case("status.redy == 1", "did you mean `ready`?")]
#[case("units.all(u, u.verison == 'v1')", "did you mean `version`?")]
#[case("status.?redy.orValue(0) == 0", "did you mean `ready`?")]
#[case("ready == 3", "did you mean `ready()`?")]
#[case("ready()", "is a number, not true or false")]
#[case("done && ready()", "`&&` takes true or false")]
#[case("ready() != '3'", "compares a number with a string")]
#[case("ready(2) == 1", "takes nothing, or a version")]
#[case("size(objects(lane)) == 1", "takes a kind")]
#[case("ready() = 3", "not valid CEL")]
#[case("[1].all(a, [1].all(b, [1].all(c, [1].all(d, true))))", "loops nest")]
fn refuses(#[case] source: &str, #[case] message: &str) {
    let error = condition(source).unwrap_err();
    assert!(error.contains(message), "{error}");
}

#[rstest]
#[case("ready() == 3 && ready('v2') == 1 && ready('v3') == 0")]
#[case("objects('Box').map(b, b.size).sum() == 5")]
#[case("workload.status.replicas + 1 == 4")]
#[case("workload.?status.?missing.orValue(0) == 0")]
#[case("roundUp('25%', 5) == 2 && roundDown('25%', 5) == 1 && roundUp(3, 5) == 3")]
#[case("roundUp('50%', 4) == 2 && min(1, 2) == 1 && max(1, 2) == 2")]
#[case("'a:b'.split(':')[1] == 'b' && [2, 1, 2].distinct().sort() == [1, 2]")]
fn holds(#[case] source: &str) {
    assert!(with_evaluator(|e| e.holds(&condition(source).unwrap())).unwrap());
}

#[rstest]
#[case("workload.status.ready == 0", "there is no `ready`")]
#[case("workload.status", "not true or false")]
fn an_error_is_never_a_result(#[case] source: &str, #[case] message: &str) {
    let error = with_evaluator(|e| e.holds(&condition(source).unwrap())).unwrap_err();
    assert!(error.to_string().contains(message), "{error}");
}

#[rstest]
#[case("ready() == 3 && ready('v2') >= 2 && done", &["ready('v2') >= 2: `ready('v2')` is 1", "done: "])]
#[case("done || held && ready() == 3", &["done || held && ready() == 3: "])]
#[case("'&&' == 'x' && true", &["'&&' == 'x': "])]
fn names_the_false_parts(#[case] source: &str, #[case] expected: &[&str]) {
    let clauses = with_evaluator(|e| condition(source).unwrap().false_clauses(e));
    let seen = clauses
        .iter()
        .map(|c| format!("{}: {}", c.clause.source(), c.seen.join(", ")));
    assert_eq!(seen.collect::<Vec<_>>(), expected);
}

#[rstest]
#[case::doubling_strings(format!("['ab']{} == []", ".map(s, s + s)".repeat(40)))]
#[case::doubling_lists(format!("[1]{} == []", ".map(s, [s, s])".repeat(40)))]
#[case::replacing(format!("'a'{} == ''", ".replace('a', 'aaaaaaaa')".repeat(12)))]
#[case::long_lists(format!("{0}.all(a, {0}.all(b, {0}.all(c, true)))", format!("{:?}", [1; 400])))]
#[case::one_list_thrice(format!("[{:?}].all(l, l.all(a, l.map(b, l) != []))", [1; 1200]))]
fn a_runaway_is_refused_before_it_is_evaluated(#[case] source: String) {
    let error = condition(&source).unwrap_err();
    assert!(error.contains("more than 10000000 steps"), "{error}");
}

#[test]
fn a_comment_holds_no_operator() {
    let condition = condition("done // or ||| isn't &&&\n && held").unwrap();
    assert!(condition.hangs_on("held"));
    assert_eq!(with_evaluator(|e| condition.false_clauses(e)).len(), 2);
}

#[rstest]
#[case::triple("'''a'&&& |||'''")]
#[case::triple_double(r#""""a" && (b""""#)]
#[case::escape_in_triple(r"'''a\''' && b'''")]
#[case::raw(r"r'a\'")]
#[case::raw_triple(r"R'''a' || b\'''")]
#[case::escaped_quote(r"'a\' && b'")]
#[case::escaped_backslash(r"'a\\'")]
#[case::empty("''")]
fn a_string_holds_no_operator(#[case] string: &str) {
    let comparison = format!("'x' == {string}");
    let condition = condition(&format!("done && {comparison} && held")).unwrap();
    assert!(condition.hangs_on("held"));
    let clauses = with_evaluator(|e| condition.false_clauses(e));
    let sources: Vec<&str> = clauses.iter().map(|one| one.clause.source()).collect();
    assert_eq!(sources, ["done", comparison.as_str(), "held"]);
}

#[test]
fn a_long_chain_does_not_overflow_the_stack() {
    for source in [
        format!("1{} == 0", "+1".repeat(2000)),
        format!("workload{} == 0", ".a".repeat(2000)),
    ] {
        let holds = condition(&source).map(|parsed| with_evaluator(|e| e.holds(&parsed)));
        assert!(!matches!(holds, Ok(Ok(true))));
    }
}

#[test]
fn deep_nesting_is_refused_without_overflowing_the_stack() {
    assert!(condition(&format!("{}true{}", "(".repeat(2000), ")".repeat(2000))).is_err());
}

/// Selections, tests and loops over `workload` and `objects('Box')`, nested in each other.
fn readings() -> impl Strategy<Value = String> {
    const FORMS: [&str; 17] = [
        "$.a",
        "$.b",
        "$.?a.?b.orValue(#)",
        "$.?b.orValue(#)",
        "$['a']",
        "$[?'b'].orValue(#)",
        "('a' in $)",
        "['a' in $.c, 'b' in $['c'], #]",
        "[has($.a), #]",
        "[size($), 'b' in #]",
        "{'a': $, 'b': #}",
        "[$].map(workload, #)",
        "$.map(key, #)[0] == #",
        "objects('Box').map(workload, $)",
        "objects('Box').filter(item, has(item.a))[0]",
        "objects('Box').map(item, [item.?a.?b.orValue(0), $])",
        "[objects('Box').all(item, has(item.b)), objects('Box')[0].a]",
    ];
    Just("workload".to_owned()).prop_recursive(3, 8, 2, |inner| {
        let form = prop::sample::select(&FORMS[..]);
        (form, inner.clone(), inner).prop_map(|(form, a, b)| form.replace('$', &a).replace('#', &b))
    })
}

#[test]
fn an_expression_is_handed_only_what_it_can_reach() {
    let source =
        "workload.?a['b'] == 1 && 'b' in workload.a && objects('Box').all(item, has(item.c))";
    let condition = condition(source).unwrap();
    let handed = |name: &str| {
        let mut readings = condition.compiled.readings.iter();
        &readings.find(|reading| reading.name == name).unwrap().reach
    };
    let only = |field: &str, within| reach::Reach::Fields([(field.to_owned(), within)].into());
    let whole = reach::Reach::Whole;
    assert_eq!(*handed(&reading::hidden("Box")), only("c", whole.clone()));
    assert_eq!(*handed("workload"), only("a", only("b", whole)));
}

proptest! {
    #![proptest_config(crate::testing::seeded())]

    #[test]
    fn what_is_out_of_reach_changes_no_result(source in readings()) {
        let object = json!({"a": {"a": {"a": 1, "b": 2}, "b": {"a": 3}}, "b": {"b": {"b": 4}}, "c": ["a", {"b": 6}]});
        let facts = |fact: Fact<'_>| Ok(Answer::Owned(match fact {
            Fact::Objects(_) => json!([object, {"b": 5}]),
            _ => object.clone(),
        }));
        if let Ok(mut expression) = Expression::<scope::Lane>::parse(&source) {
            let narrow = Evaluator::new(&facts).value(&expression).ok();
            let compiled = Arc::get_mut(&mut expression.compiled).unwrap();
            compiled.readings = Reading::all(&compiled.uses, &Reaches::default());
            prop_assert_eq!(narrow, Evaluator::new(&facts).value(&expression).ok());
        }
    }

    #[test]
    fn any_text_is_judged_without_a_panic(source in r#"(done|ready|[()\[\]'"\\.?:é&|=<1 ]){0,16}"#) {
        if let Ok(condition) = condition(&source) {
            let holds = with_evaluator(|e| e.holds(&condition));
            let clauses = with_evaluator(|e| condition.false_clauses(e));
            prop_assert!(holds.is_err() || holds.unwrap() == clauses.is_empty());
        }
    }
}
