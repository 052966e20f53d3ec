//! Drives Chromium over its debugging pipe.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

use crate::support::Project;

pub struct Browser {
    process: Child,
    replies: BufReader<ChildStdout>,
    session: Option<Value>,
    calls: u64,
    pub events: Vec<Value>,
}

impl Browser {
    pub fn open(project: &Project, page: &Path) -> Self {
        let flags = "--headless --remote-debugging-pipe --disable-gpu --disable-quic --no-first-run \
            --disable-background-networking --disable-component-update --disable-sync --window-size=1200,2000";
        let sandbox = if rustix::process::geteuid().is_root() {
            "--no-sandbox"
        } else {
            ""
        };
        let script = format!(
            "exec chromium {flags} {sandbox} --user-data-dir=\"$0\" 3<&0 4>&1 </dev/null >/dev/null 2>&1"
        );
        let mut shell = Command::new("sh");
        shell.args(["-c", &script]).arg(project.path("browser"));
        let mut process = shell
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut browser = Self {
            replies: BufReader::new(process.stdout.take().unwrap()),
            process,
            session: None,
            calls: 0,
            events: Vec::new(),
        };
        let tab = browser.call("Target.createTarget", &json!({"url": "about:blank"}));
        let tab = json!({"targetId": tab["targetId"], "flatten": true});
        browser.session = Some(browser.call("Target.attachToTarget", &tab)["sessionId"].take());
        for domain in ["Page", "Network", "Log", "Runtime"] {
            browser.call(&format!("{domain}.enable"), &json!({}));
        }
        browser.call(
            "Page.navigate",
            &json!({"url": format!("file://{}", page.display())}),
        );
        while !browser
            .events
            .iter()
            .any(|event| event["method"] == "Page.loadEventFired")
        {
            let event = browser.next();
            browser.events.push(event);
        }
        browser
    }

    fn next(&mut self) -> Value {
        let mut message = Vec::new();
        self.replies.read_until(0, &mut message).unwrap();
        message
            .pop()
            .expect("Chromium has ended; is `chromium` on PATH?");
        serde_json::from_slice(&message).unwrap()
    }

    fn call(&mut self, method: &str, params: &Value) -> Value {
        self.calls += 1;
        let mut call = json!({"id": self.calls, "method": method, "params": params});
        if let Some(session) = &self.session {
            call["sessionId"] = session.clone();
        }
        let _ = write!(self.process.stdin.as_mut().unwrap(), "{call}\0");
        loop {
            let mut message = self.next();
            if message["id"] == self.calls {
                assert!(message["error"].is_null(), "{message}");
                return message["result"].take();
            }
            self.events.push(message);
        }
    }

    pub fn evaluate(&mut self, script: &str) -> Value {
        let params = json!({"expression": script, "awaitPromise": true, "returnByValue": true});
        let mut reply = self.call("Runtime.evaluate", &params);
        assert!(reply["exceptionDetails"].is_null(), "{reply}");
        reply["result"]["value"].take()
    }

    pub fn count(&mut self, selector: &str) -> Value {
        self.evaluate(&format!("document.querySelectorAll('{selector}').length"))
    }

    pub fn wait_for(&mut self, selector: &str, count: usize) {
        self.evaluate(&format!(
            "new Promise((found, lost) => {{
                setTimeout(() => lost(new Error('too few of {selector}')), 60000);
                setInterval(() => document.querySelectorAll('{selector}').length >= {count} && found(), 10);
            }})"
        ));
    }

    pub fn press(&mut self, key: &str, code: u8) {
        let text = if key == "Enter" { "\r" } else { "" };
        for kind in ["keyDown", "keyUp"] {
            let event =
                json!({"type": kind, "key": key, "windowsVirtualKeyCode": code, "text": text});
            self.call("Input.dispatchKeyEvent", &event);
        }
    }

    pub fn click(&mut self, selector: &str) {
        let mut event = self.evaluate(&format!(
            "(({{x, y}}) => ({{x: x + 3, y: y + 3, button: 'left', clickCount: 1}}))(document.querySelector('{selector}').getBoundingClientRect())"
        ));
        for kind in ["mousePressed", "mouseReleased"] {
            event["type"] = kind.into();
            self.call("Input.dispatchMouseEvent", &event);
        }
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // It ends, with its helpers, when its pipe closes.
        drop(self.process.stdin.take());
        let _ = self.process.wait();
    }
}
