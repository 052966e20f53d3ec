//! `report.html`, in Chromium.

use serde_json::Value;

use crate::browser::Browser;
use crate::support::Project;

const HOSTILE: &str = "</script></pre><img src=http://localhost:1/ onerror=alert(1)>";

/// One failure, with hostile text in its title and in an object, copied to make 500 cases.
fn large_report(project: &Project) {
    project.write(
        "mine/bad.yaml",
        &format!(
            "version: 1\ntitle: {HOSTILE}\nrequires: [max-unavailable]\nsteps:
  - apply: {{object: {{apiVersion: v1, kind: ConfigMap, metadata: {{name: note}}, data: {{text: '{HOSTILE}'}}}}}}
  - create: {{replicas: 3}}
  - until: done
  - restart
  - always: available() == 3
  - update: v2
  - until: done"
        ),
    );
    project
        .run("run --profile deployment --suite mine --shard 1/1 --out one")
        .exits(1);
    let mut report = project.report_in("one");
    let mut cases = report["cases"].as_array().unwrap().iter();
    let failed = cases
        .find(|case| case["outcome"] == "failed")
        .unwrap()
        .clone();
    let copy = |number| {
        let mut case = failed.clone();
        case["name"] = format!("copy{number:03}").into();
        case
    };
    report["cases"] = (0..500).map(copy).collect();
    report["shard"]["allCases"] = 500.into();
    project.write("one/report.json", &report.to_string());
    project.run("merge one").exits(1);
}

#[test]
#[ignore = "needs Chromium; the README has the command"]
fn a_failure_can_be_explored_by_mouse_and_by_keyboard() {
    let project = Project::new();
    large_report(&project);
    let mut browser = Browser::open(&project, &project.path("rollcheck-results/report.html"));
    browser.wait_for(".moment", 3);
    assert_eq!(browser.count(".case"), 500);
    assert_eq!(browser.count(".drawing"), 3, "only what is open is drawn");
    let panel = |browser: &mut Browser| {
        browser
            .evaluate("document.querySelector('.moment').innerText")
            .to_string()
    };
    let breaking = panel(&mut browser);
    for part in [
        "Broke always here",
        "Written by the controller",
        "deletionTimestamp",
    ] {
        assert!(breaking.contains(part), "{breaking}");
    }
    let drawn = browser
        .evaluate("document.querySelector('.drawing').textContent")
        .to_string();
    for part in ["v1", "✕", "▶", "broke here"] {
        assert!(drawn.contains(part), "{drawn}");
    }

    for _ in 0..6 {
        browser.press("Tab", 9);
    }
    assert_eq!(browser.evaluate("document.activeElement.role"), "slider");
    browser.press("Home", 36);
    browser.press("ArrowRight", 39);
    let mut has_met_the_note = false;
    for _ in 0..5 {
        has_met_the_note |= panel(&mut browser).contains(HOSTILE);
        browser.press("ArrowRight", 39);
    }
    assert!(has_met_the_note);
    browser.press("Tab", 9);
    browser.press("Enter", 13);
    assert_eq!(panel(&mut browser), breaking);

    browser.click(".bar.unready");
    assert!(
        panel(&mut browser).contains("create pods"),
        "{}",
        panel(&mut browser)
    );
    browser.evaluate("location.hash = 'mine/copy499'");
    browser.wait_for(".moment", 4);

    assert_eq!(browser.count("img"), 0);
    let of = |method: &str| {
        browser
            .events
            .iter()
            .filter(|event| event["method"] == method)
            .collect::<Vec<_>>()
    };
    assert_eq!(of("Network.requestWillBeSent").len(), 1);
    for trouble in ["Log.entryAdded", "Runtime.exceptionThrown"] {
        assert_eq!(of(trouble), [&Value::Null; 0]);
    }
}
