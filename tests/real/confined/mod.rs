//! The sandbox, with the real bubblewrap. Each promise of `docs/security.md` is tried on decoys and
//! servers that the test has made, in a namespace of its own.

/// Makes a test for root, and one for an ordinary user, of each function.
macro_rules! for_each_user {
    ($($check:ident)*) => {$(
        mod $check {
            #[test]
            #[ignore = "needs bubblewrap"]
            fn as_root() {
                super::$check(super::User::Root);
            }

            #[test]
            #[ignore = "needs bubblewrap"]
            fn as_an_ordinary_user() {
                super::$check(super::User::Ordinary);
            }
        }
    )*};
}

mod chores;
mod events;
mod files;
mod git;
mod lab;
mod lifetime;
mod network;
mod usable;
mod vendors;

use self::lab::{Lab, User};
use crate::support::*;

/// A colony whose bee `s` runs its task as shell code, with this value of `sandbox` and more keys.
fn shell_colony(sandbox: &str, more_keys: &str) -> Colony {
    let bee = format!(
        "adapter: script\ncommand: [sh, -ec, $PROMPT]\nparams:\n  sandbox: {sandbox}\n{more_keys}"
    );
    Colony::new().bee("s", &bee)
}

impl Lab {
    fn confined(&self, code: &str) -> Done {
        self.shell("", code)
    }

    fn shell(&self, flags: &str, code: &str) -> Done {
        self.run_with(&format!("bee run s --json {flags} -b"), &[code])
    }

    /// The answer of code that must succeed confined.
    #[track_caller]
    fn answer(&self, flags: &str, code: &str) -> String {
        text(&self.shell(flags, code).ok().last()["summary"]).into()
    }

    /// The code fails in the sandbox, and then works outside it. It gives the first outcome.
    #[track_caller]
    fn stops(&self, flags: &str, code: &str) -> serde_json::Value {
        let confined = self.shell(flags, &format!("echo started; {code}")).last();
        assert_eq!(confined["status"], "failed", "the sandbox allows: {code}");
        assert!(
            text(&confined["summary"]).starts_with("started"),
            "{confined}"
        );
        let free = self.shell(&format!("{flags} --no-sandbox"), code).last();
        assert_eq!(
            free["status"], "completed",
            "it fails anyway: {code}\n{free}"
        );
        confined
    }
}
