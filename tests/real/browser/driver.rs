//! A browser on a Console, used as a person would use it.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::real::free_port;
use crate::support::console::{Console, answer, client};
use crate::support::*;

pub const TAB: &str = "\u{e004}";
pub const ENTER: &str = "\u{e007}";
pub const ESCAPE: &str = "\u{e00c}";
pub const DOWN: &str = "\u{e015}";

const PATIENCE: std::time::Duration = std::time::Duration::from_secs(60);

/// An open dialog keeps a person from all that is behind it.
const FIND: &str = "const [selector, words] = arguments;
    const all = [...(document.querySelector('dialog[open]') ?? document).querySelectorAll(selector)];
    const found = all.find((one) => (one.innerText ?? '').startsWith(words) && one.ariaDisabled !== 'true');
    found?.scrollIntoView({block: 'center'});
    return found;";

pub struct Browser {
    session: String,
    pub console: Console,
    _driver: Running,
}

impl Browser {
    /// Starts a Console, and opens its address with this after the `#`.
    pub fn open(colony: &Colony, place: &str) -> Self {
        let port = free_port();
        let mut browser = Self {
            session: format!("http://127.0.0.1:{port}/session"),
            console: Console::start(colony),
            _driver: colony.serve("chromedriver", &[&format!("--port={port}")], port),
        };
        let mut args = vec![
            "--headless",
            "--disable-gpu",
            "--disable-dev-shm-usage",
            "--disable-background-networking",
            "--no-first-run",
            "--window-size=1280,900",
        ];
        // Chromium's own sandbox does not start as root.
        args.extend(
            rustix::process::geteuid()
                .is_root()
                .then_some("--no-sandbox"),
        );
        let options =
            json!({"goog:chromeOptions": {"args": args}, "goog:loggingPrefs": {"browser": "ALL"}});
        let started = browser.post("", json!({"capabilities": {"alwaysMatch": options}}));
        browser.session += &format!("/{}", text(&started["sessionId"]));
        browser.post(
            "/url",
            json!({"url": format!("{}#{place}", browser.console.url)}),
        );
        browser
    }

    #[track_caller]
    fn post(&self, path: &str, body: Value) -> Value {
        let (status, mut reply) = answer(
            client()
                .post(format!("{}{path}", self.session))
                .body(body.to_string()),
        );
        assert_eq!(status, 200, "{path}: {reply:.600}");
        reply["value"].take()
    }

    #[track_caller]
    pub fn eval(&self, expression: &str) -> Value {
        self.post(
            "/execute/sync",
            json!({"script": format!("return {expression}"), "args": []}),
        )
    }

    pub fn go(&self, place: &str) {
        self.eval(&format!("location.hash = {}", json!(place)));
    }

    pub fn reload(&self) {
        self.post("/refresh", json!({}));
    }

    #[track_caller]
    fn find(&self, selector: &str, words: &str) -> Value {
        let look = || {
            Some(self.post(
                "/execute/sync",
                json!({"script": FIND, "args": [selector, words]}),
            ))
            .filter(Value::is_object)
        };
        match within(PATIENCE, look) {
            Some(found) => found,
            None => panic!(
                "no {selector} starts with `{words}` in:\n{:.4000}",
                self.text("body")
            ),
        }
    }

    #[track_caller]
    fn act(&self, element: &Value, action: &str, body: Value) {
        let id = text(element.as_object().unwrap().values().next().unwrap());
        self.post(&format!("/element/{id}/{action}"), body);
    }

    #[track_caller]
    pub fn click(&self, selector: &str, words: &str) {
        self.act(&self.find(selector, words), "click", json!({}));
    }

    /// Clicks the first button or link whose label starts so.
    #[track_caller]
    pub fn press(&self, label: &str) {
        self.click("button, a", label);
    }

    pub fn double_click(&self, label: &str) {
        let mut steps = vec![
            json!({"type": "pointerMove", "origin": self.find("button", label), "x": 0, "y": 0}),
        ];
        steps.extend(
            ["pointerDown", "pointerUp"]
                .repeat(2)
                .iter()
                .map(|step| json!({"type": step, "button": 0})),
        );
        self.post(
            "/actions",
            json!({"actions": [{"type": "pointer", "id": "mouse", "actions": steps}]}),
        );
    }

    #[track_caller]
    pub fn choose(&self, name: &str, label: &str) {
        self.click(&format!("select[name={name}] option"), label);
    }

    #[track_caller]
    pub fn fill(&self, selector: &str, words: &str) {
        self.act(&self.find(selector, ""), "value", json!({"text": words}));
    }

    /// Types into whatever has the focus.
    pub fn keys(&self, keys: &str) {
        let strokes = keys
            .chars()
            .flat_map(|key| ["keyDown", "keyUp"].map(|step| json!({"type": step, "value": key})));
        self.post(
            "/actions",
            json!({"actions": [{"type": "key", "id": "keys", "actions": Vec::from_iter(strokes)}]}),
        );
    }

    /// The label of what has the focus.
    pub fn focused(&self) -> String {
        text(&self.eval(
            "document.activeElement.ariaLabel ?? document.activeElement.innerText.slice(0, 80)",
        ))
        .into()
    }

    #[track_caller]
    pub fn tab_to(&self, label: &str) {
        for _ in 0..200 {
            self.keys(TAB);
            if self.focused().starts_with(label) {
                return;
            }
        }
        panic!("the keyboard does not reach `{label}`");
    }

    pub fn text(&self, selector: &str) -> String {
        let all = format!("[...document.querySelectorAll({})]", json!(selector));
        text(&self.eval(&format!("{all}.map((one) => one.innerText).join('\\n')"))).into()
    }

    #[track_caller]
    pub fn shows(&self, selector: &str, words: &str) {
        if within(PATIENCE, || {
            self.text(selector).contains(words).then_some(())
        })
        .is_none()
        {
            panic!(
                "{selector} lacks `{words}` in:\n{:.4000}",
                self.text("body")
            );
        }
    }

    /// Fails if a script has thrown, or the page has tried what its policy forbids.
    #[track_caller]
    pub fn assert_no_errors(&self) {
        let log = self.post("/se/log", json!({"type": "browser"}));
        let is_an_error =
            |entry: &&Value| entry["level"] == "SEVERE" && entry["source"] != "network";
        assert_eq!(
            Vec::from_iter(log.as_array().unwrap().iter().filter(is_an_error)),
            [&Value::Null; 0]
        );
    }

    fn devtools(&self, command: &str, params: Value) -> Value {
        self.post(
            "/goog/cdp/execute",
            json!({"cmd": command, "params": params}),
        )
    }

    /// Fails if the page is wider than a phone or a desk's screen. It saves pictures in the target folder, for people to look at.
    #[track_caller]
    pub fn photograph(&self, name: &str) {
        for (look, scheme, width) in [
            ("phone", "light", 390),
            ("dark", "dark", 1280),
            ("light", "light", 1280),
        ] {
            self.devtools(
                "Emulation.setEmulatedMedia",
                json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]}),
            );
            let resize = |height: &Value| {
                let metrics = json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false});
                self.devtools("Emulation.setDeviceMetricsOverride", metrics);
                self.eval(
                    "new Promise((done) => requestAnimationFrame(() => setTimeout(done, 100)))",
                );
            };
            resize(&json!(800));
            resize(&self.eval("Math.min(2400, document.documentElement.scrollHeight)"));
            let picture = self.devtools("Page.captureScreenshot", json!({}));
            let path = format!("{}/console-{name}-{look}.png", env!("CARGO_TARGET_TMPDIR"));
            std::fs::write(
                path,
                BASE64_STANDARD.decode(text(&picture["data"])).unwrap(),
            )
            .unwrap();
            assert!(
                self.eval("document.documentElement.scrollWidth")
                    .as_u64()
                    .unwrap()
                    <= width,
                "{name} is too wide for {width}"
            );
        }
        self.devtools("Emulation.clearDeviceMetricsOverride", json!({}));
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        let _ = client().delete(&self.session).send();
    }
}
