//! Runs rollcheck in a folder of its own, and reads what it wrote.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use parking_lot::{RwLock, RwLockReadGuard, RwLockWriteGuard};
use serde_json::Value;
use tempfile::TempDir;

/// A whole profile keeps every core busy, so it runs with no other test beside it.
static MACHINE: RwLock<()> = RwLock::new(());

pub const PLAIN_UPDATE: &str = "legacy-compatibility/update[strategy=rolling]";

pub struct Project {
    folder: TempDir,
    _shared: Option<RwLockReadGuard<'static, ()>>,
    _whole: Option<RwLockWriteGuard<'static, ()>>,
}

pub struct Ran {
    pub code: i32,
    /// Standard output, then standard error.
    pub text: String,
}

impl Project {
    pub fn new() -> Self {
        Self {
            folder: TempDir::new().unwrap(),
            _shared: Some(MACHINE.read()),
            _whole: None,
        }
    }

    pub fn with_whole_machine() -> Self {
        Self {
            folder: TempDir::new().unwrap(),
            _shared: None,
            _whole: Some(MACHINE.write()),
        }
    }

    /// Leaves the folder behind, for a failure that would be hard to get again.
    pub fn keep(self) -> PathBuf {
        self.folder.keep()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), text).unwrap();
    }

    /// Written by a child, since a file that this process has open for writing can't be run.
    pub fn script(&self, name: &str, body: &str) {
        let mut install = Command::new("sh");
        install.args([
            "-c",
            r#"printf '#!/bin/sh\n%s\n' "$1" > "$0" && chmod +x "$0""#,
        ]);
        assert!(
            install
                .arg(self.path(name))
                .arg(body)
                .status()
                .unwrap()
                .success()
        );
    }

    /// A profile `wrapped.yaml`: the Deployment controller, started by a shell script that finds
    /// kube-controller-manager in `$MANAGER`.
    pub fn wrap_controller(&self, body: &str) {
        self.script("wrapper", body);
        let controller = "{program: ./wrapper, env: {MANAGER: '${binaries.controllerManager}'}}";
        self.write(
            "wrapped.yaml",
            &format!("version: 1\nname: wrapped\nextends: deployment\ncontroller: {controller}\n"),
        );
    }

    /// `line` is split as a shell would split it.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_rollcheck"));
        command
            .args(shlex::split(line).unwrap())
            .current_dir(self.folder.path())
            .env("KUBECONFIG", self.path("kubeconfig"))
            .env_remove("ARTIFACTS")
            .env_remove("GITHUB_ACTIONS")
            .env_remove("GITHUB_STEP_SUMMARY");
        command
    }

    pub fn run(&self, line: &str) -> Ran {
        self.command(line).output().unwrap().into()
    }

    /// Runs a script in the project's folder, and gives what it prints.
    #[track_caller]
    pub fn shell(&self, script: &str) -> String {
        let mut shell = Command::new("sh");
        shell.args(["-ec", script]).current_dir(self.path(""));
        let output = shell
            .env("KUBECONFIG", self.path("kubeconfig"))
            .output()
            .unwrap();
        let printed = String::from_utf8_lossy(&output.stdout).into_owned();
        Ran::from(output).exits(0);
        printed
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path("rollcheck-results").join(name)).unwrap()
    }

    pub fn report(&self) -> Value {
        self.report_in("rollcheck-results")
    }

    /// The report of a run that was given `--out`.
    pub fn report_in(&self, folder: &str) -> Value {
        let text = std::fs::read_to_string(self.path(folder).join("report.json")).unwrap();
        serde_json::from_str(&text).unwrap()
    }

    /// The `suite/name` of each case with this outcome.
    pub fn cases(&self, outcome: &str) -> Vec<String> {
        let report = self.report();
        let cases = report["cases"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|case| case["outcome"] == outcome);
        cases
            .map(|case| {
                format!(
                    "{}/{}",
                    case["suite"].as_str().unwrap(),
                    case["name"].as_str().unwrap()
                )
            })
            .collect()
    }

    /// What `junit.xml` tells of one case, whose name is given without its suite.
    fn explanation(&self, name: &str) -> String {
        let xml = self.read("junit.xml");
        let document = roxmltree::Document::parse(&xml).unwrap();
        let case = document
            .descendants()
            .find(|node| node.has_tag_name("testcase") && node.attribute("name") == Some(name))
            .unwrap_or_else(|| panic!("{name} is not in:\n{xml}"));
        let texts = case.descendants().filter(roxmltree::Node::is_text);
        texts.filter_map(|node| node.text()).collect()
    }

    #[track_caller]
    pub fn explains(&self, name: &str, parts: &[&str]) {
        let told = self.explanation(name);
        for part in parts {
            assert!(told.contains(part), "`{part}` is not in:\n{told}");
        }
    }

    /// How many elements with this name `junit.xml` has.
    pub fn in_junit(&self, element: &str) -> usize {
        let xml = self.read("junit.xml");
        let document = roxmltree::Document::parse(&xml).unwrap();
        document
            .descendants()
            .filter(|node| node.has_tag_name(element))
            .count()
    }
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        Self {
            code: output.status.code().unwrap_or(-1),
            text,
        }
    }
}

impl Ran {
    #[track_caller]
    pub fn exits(&self, code: i32) -> &Self {
        assert_eq!(self.code, code, "{}", self.text);
        self
    }

    #[track_caller]
    pub fn says(&self, part: &str) -> &Self {
        assert!(
            self.text.contains(part),
            "`{part}` is not in:\n{}",
            self.text
        );
        self
    }
}

pub fn in_repository(path: &str) -> String {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(path);
    shlex::try_quote(path.to_str().unwrap())
        .unwrap()
        .into_owned()
}

pub fn repository_file(path: &str) -> String {
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join(path);
    std::fs::read_to_string(file).unwrap_or_else(|error| panic!("{path}: {error}"))
}

/// With `UPDATE_DOCS` set, writes the page first.
#[track_caller]
pub fn assert_generated(path: &str, page: &str) {
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(Path::new(env!("CARGO_MANIFEST_DIR")).join(path), page).unwrap();
    }
    assert!(
        page == repository_file(path),
        "{path} is out of date; run this test with UPDATE_DOCS=1"
    );
}
