//! The real agents, confined, on their default endpoints. In the lab those names lead to the mock.

use serde_json::{Value, json};

use super::{Lab, User};
use crate::support::*;

const KEY: &str = "sk-test-Zq8w3Lm0vTb7NcY4kPd9Ue2Hs6Ja1Gx5Rf";

#[derive(Clone, Copy)]
struct Vendor {
    /// A bee, up to the inside of `params`.
    bee: &'static str,
    key_variable: &'static str,
    host: &'static str,
}

const fn on_anthropic(bee: &'static str) -> Vendor {
    Vendor {
        bee,
        key_variable: "ANTHROPIC_API_KEY",
        host: "api.anthropic.com",
    }
}

const CLAUDE: Vendor = on_anthropic("adapter: claude\nparams:");
const PI: Vendor = on_anthropic("adapter: pi\nparams:\n  model: anthropic/claude-sonnet-4-6");
const OMP: Vendor = on_anthropic("adapter: omp\nparams:\n  model: anthropic/claude-sonnet-4-6");
const OPENCODE: Vendor =
    on_anthropic("adapter: opencode\nparams:\n  model: anthropic/claude-sonnet-4-6");
const CODEX: Vendor = Vendor {
    bee: "adapter: codex\nparams:\n  model: gpt-5.5",
    key_variable: "OPENAI_API_KEY",
    host: "api.openai.com",
};
const GEMINI: Vendor = Vendor {
    bee: "adapter: gemini\nparams:\n  model: gemini-2.5-pro",
    key_variable: "GEMINI_API_KEY",
    host: "generativelanguage.googleapis.com",
};
const QWEN: Vendor = Vendor {
    bee: "adapter: qwen\nparams:",
    key_variable: "OPENAI_API_KEY",
    host: "dashscope.aliyuncs.com",
};
/// The mock does not speak GitHub's own protocol, so this one has another provider.
const COPILOT: Vendor = Vendor {
    bee: "adapter: copilot\nparams:\n  model: mock-model\n  env: {COPILOT_PROVIDER_BASE_URL: https://llm.example/v1}",
    key_variable: "COPILOT_PROVIDER_API_KEY",
    host: "llm.example",
};

/// The lab, and the mock that serves it with these arguments.
fn lab_of(vendor: Vendor, user: User, mock_args: &[&str]) -> (Lab, Running) {
    let colony = Colony::new()
        .bee(
            "b",
            &format!("{}\n  sandbox: true\n  yolo: true", vendor.bee),
        )
        .committed()
        .with_tools();
    let lab = Lab::with_names(user, colony, &[vendor.host]).env(vendor.key_variable, KEY);
    let (tls, log) = (lab.outside("tls"), lab.outside("requests"));
    let own = [
        "--port",
        "443",
        "--tls",
        tls.to_str().unwrap(),
        "--log",
        log.to_str().unwrap(),
    ];
    let mock = lab.serve("mock_model.py", &[&own, mock_args].concat());
    (lab, mock)
}

fn finishes_and_resumes_and_never_sees_its_key(vendor: Vendor) {
    let command = format!(
        "(env; cat /proc/[0-9]*/environ; grep -rsa -o '{}.*' $HOME /tmp) > seen.txt 2>&1; true",
        &KEY[..20]
    );
    let (lab, _mock) = lab_of(
        vendor,
        User::Root,
        &["--scenario", "shell", "--command", &command],
    );
    let first = lab.run("bee run b -b first-task --json").ok().last();
    has_fields(
        &first,
        json!({"summary": "Done: wrote hello.txt.", "sandbox": {"refusedHosts": []}}),
    );
    let seen = lab.read("seen.txt");
    assert!(seen.contains("HTTPS_PROXY=") && !seen.contains(KEY));
    let has_the_key = |request: &Value| request["headers"].to_string().contains(KEY);
    assert!(lab.requests().iter().all(has_the_key));
    lab.assert_nowhere(lab.home.join(".local/state").to_str().unwrap(), KEY);

    let second = lab
        .run_with(
            "session resume -b second-task --json",
            &[text(&first["agentId"])],
        )
        .ok()
        .last();
    has_fields(
        &second,
        json!({"providerSessionId": first["providerSessionId"], "resumeRejected": false}),
    );
}

macro_rules! vendors {
    ($($name:ident = $vendor:ident;)*) => {$(
        #[test]
        #[ignore = "needs bubblewrap and the real agent"]
        fn $name() {
            finishes_and_resumes_and_never_sees_its_key($vendor);
        }
    )*};
}

vendors! {
    claude = CLAUDE;
    pi = PI;
    omp = OMP;
    opencode = OPENCODE;
    codex = CODEX;
    gemini = GEMINI;
    qwen = QWEN;
    copilot = COPILOT;
}

/// opencode sits a limit out in silence, and says nothing of its end.
#[test]
#[ignore = "needs bubblewrap and the real agent"]
fn the_proxy_tells_of_a_limit_that_the_agent_keeps_to_itself() {
    let (lab, _mock) = lab_of(OPENCODE, User::Root, &["--scenario", "quota"]);
    let outcome = lab
        .run("bee run b -b task --json --wait-for-limit 10m")
        .exits(1)
        .last();
    assert!(
        outcome["retryAt"].is_string() && outcome["cause"].is_string(),
        "{outcome}"
    );
    has_all(
        &outcome["warnings"].to_string(),
        &["outlasts `wait_for_limit`"],
    );
}
