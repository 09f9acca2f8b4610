//! The paseka adapter for `@NAME@`. It does no I/O: it only says what to run.

use paseka_adapter::{Adapter, Agent, Launch, Param, Refusal, Request};

struct Mapper;

impl Adapter for Mapper {
    /// The host warns about params that are not listed here, and refuses powers that are not.
    fn describe() -> Vec<Agent> {
        let agent = Agent::new("@NAME@", env!("CARGO_PKG_VERSION"))
            .binary("@NAME@")
            .params(&[Param::Model, Param::Yolo])
            // For `sandbox: true`: its key, and the only host that is to get it.
            .credential("@KEY@")
            .key_hosts("@KEY@", "api.@NAME@.example")
            .reserved("--model= --yes");
        vec![agent]
    }

    /// Builds the arguments. The host picks the executable and starts it.
    fn plan(request: &Request) -> Result<Launch, Refusal> {
        paseka_adapter::log!("planning in {}", request.workspace); // shown with --log-level debug
        let mut launch = Launch::new();
        launch
            .opt("--model", request.model.as_deref())
            .flag("--yes", request.yolo);
        launch.args(&request.extra_args);
        launch.credential = Some("@KEY@".into());
        // On stdin a prompt has no size limit, and cannot be taken for a flag.
        launch.stdin_text(request.joined_prompt());
        Ok(launch)
    }

    // As it is, stdout is the answer and the exit code decides. For an agent that prints JSON
    // lines, add `fn session`, and implement the trait in sdk/src/session.rs.
}

paseka_adapter::export!(Mapper);
