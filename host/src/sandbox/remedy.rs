//! What to do on a system where no sandbox starts.

use std::path::Path;

use crate::base::problem::{Kind, Problem};
use crate::base::text;

const TURN_IT_OFF: &str = "to run unconfined on this machine, put `params: {sandbox: false}` in a machine profile \
                           (profiles/NAME/config.yaml in the machine home) and `profile: NAME` in its config.yaml";
const APPARMOR: &str = "Ubuntu's AppArmor rule forbids user namespaces: install `apparmor-profiles`, copy \
                        /usr/share/apparmor/extra-profiles/bwrap-userns-restrict to /etc/apparmor.d/, and load it \
                        with `apparmor_parser -r`";
const CONTAINER: &str = "this container forbids user namespaces or a new /proc: start it with `--security-opt \
                         seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined`";
const SYSCTL: &str = "allow user namespaces: `sysctl user.max_user_namespaces` must be above 0, and \
                      `kernel.unprivileged_userns_clone`, where it exists, must be 1";

pub fn for_another_system() -> Problem {
    Problem::of(Kind::Sandbox, "the sandbox needs Linux").hint(TURN_IT_OFF)
}

pub fn for_no_bubblewrap() -> Problem {
    Problem::of(Kind::Sandbox, "the sandbox needs bubblewrap, and `bwrap` is not on PATH")
        .hint("install the package `bubblewrap`, for example with `apt install bubblewrap` or `dnf install bubblewrap`")
}

/// `words` are bubblewrap's.
pub fn for_failure(words: &str) -> Problem {
    let restriction =
        std::fs::read_to_string("/proc/sys/kernel/apparmor_restrict_unprivileged_userns");
    let system = System {
        has_the_apparmor_rule: restriction.is_ok_and(|value| value.trim() == "1"),
        is_a_container: ["/.dockerenv", "/run/.containerenv"]
            .iter()
            .any(|path| Path::new(path).exists()),
    };
    let words = text::non_blank(words).unwrap_or("bubblewrap gave no reason");
    let message = format!("the sandbox cannot start: {}", text::one_line(words, 600));
    Problem::of(Kind::Sandbox, message).hint(system.remedy(words))
}

struct System {
    has_the_apparmor_rule: bool,
    is_a_container: bool,
}

impl System {
    fn remedy(&self, words: &str) -> &'static str {
        let mentions = |phrases: &[&str]| phrases.iter().any(|phrase| words.contains(phrase));
        let is_about_namespaces =
            mentions(&["namespace", "mount proc", "make / slave", "pivot_root"]);
        let is_stripped_of_rights = mentions(&["RTM_NEWADDR", "uid map"]);
        if mentions(&[crate::process::warden::COMMAND]) {
            "the `paseka` binary is older than this library; upgrade it"
        } else if mentions(&["ENOSPC", "max_user_namespaces"]) {
            SYSCTL
        } else if is_stripped_of_rights || (is_about_namespaces && self.has_the_apparmor_rule) {
            APPARMOR
        } else if is_about_namespaces && self.is_a_container {
            CONTAINER
        } else if is_about_namespaces {
            SYSCTL
        } else {
            "`paseka bee plan` lists what is mounted, and `paseka doctor` tries a bare sandbox"
        }
    }
}

#[test]
fn each_system_gets_its_own_remedy() {
    const NO_NAMESPACE: &str = "bwrap: No permissions to create new namespace";
    for (words, has_the_apparmor_rule, is_a_container, remedy) in [
        (
            "bwrap: loopback: Failed RTM_NEWADDR: Operation not permitted",
            true,
            false,
            APPARMOR,
        ),
        (NO_NAMESPACE, true, false, APPARMOR),
        (NO_NAMESPACE, false, true, CONTAINER),
        (
            "bwrap: Can't mount proc on /newroot/proc: Operation not permitted",
            false,
            true,
            CONTAINER,
        ),
        (NO_NAMESPACE, false, false, SYSCTL),
    ] {
        let system = System {
            has_the_apparmor_rule,
            is_a_container,
        };
        assert_eq!(system.remedy(words), remedy, "{words}");
    }
}
