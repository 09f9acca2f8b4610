//! Google's Antigravity CLI, `agy`.

mod files;
mod session;
mod stream;

use paseka_adapter::{Adapter, Agent, Feature, Formats, Launch, Param, Refusal, Request, Session};

use crate::session::Run;

/// agy gives up after 5 minutes unless told otherwise. The host's own limits should come first.
const PRINT_TIMEOUT_S: u64 = 24 * 60 * 60;

const FORMATS: Formats = Formats::new(&["--output-format"], "stream-json", "text");

struct Antigravity;

impl Adapter for Antigravity {
    fn describe() -> Vec<Agent> {
        let agent = Agent::new("antigravity", env!("CARGO_PKG_VERSION"))
            .header("agy -p (non-interactive)")
            .binary("agy")
            .min_version("1.1.10")
            .params(&[Param::Model, Param::Yolo, Param::Reasoning])
            .features(&[Feature::Resume, Feature::Raw, Feature::Usage, Feature::JoinedPrompt])
            .reserved(
                "-p= --print= --prompt= -i=? --prompt-interactive=? -c --continue --conversation= --model= \
                 --effort= --print-timeout= --log-file= --settings= --output-format= --input-format= \
                 --dangerously-skip-permissions",
            )
            .may_read(&format!("~/{}/", files::BRAIN));
        vec![agent]
    }

    fn plan(request: &Request) -> Result<Launch, Refusal> {
        let mut launch = Launch::new();
        launch.structured = FORMATS.is_structured(request);
        if request.command.is_some() {
            return Ok(launch);
        }
        // Without yolo, a command needs an approval that nobody is there to give.
        launch.can_emit_events = request.yolo;
        let prompt = request.joined_with("\n\n---\n\n");
        // A leading `/` would name one of agy's own commands.
        let guard = if prompt.trim_start().starts_with('/') {
            "Task:\n"
        } else {
            ""
        };
        let timeout_s = PRINT_TIMEOUT_S.max(request.timeout_ms.unwrap_or(0) / 1000 + 60);
        launch
            .arg(format!("--print={guard}{prompt}"))
            .opt("--output-format", (!request.raw).then_some("stream-json"))
            .args(["--print-timeout", &format!("{timeout_s}s")])
            .args([
                "--log-file",
                &files::log_path(request),
                "--add-dir",
                &request.workspace,
            ])
            .opt("--model", request.model.as_deref())
            .opt("--effort", request.reasoning.as_deref())
            .flag("--dangerously-skip-permissions", request.yolo)
            .opt("--conversation", request.resume_id())
            .args(&request.extra_args);
        if request.raw {
            launch.warn("--raw costs the usage, the tool calls and the watchdogs");
        }
        Ok(launch)
    }

    fn session(request: &Request) -> Box<dyn Session> {
        Box::new(Run::new(request))
    }
}

paseka_adapter::export!(Antigravity);
