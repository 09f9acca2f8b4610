//! Runs a bee's own command. Its stdout is the answer, and its exit code decides.

use paseka_adapter::{Adapter, Agent, Feature, Launch, Refusal, Request};

struct Script;

impl Adapter for Script {
    fn describe() -> Vec<Agent> {
        let script = Agent::new("script", env!("CARGO_PKG_VERSION"))
            .header("the bee's command")
            .features(&[Feature::NeedsCommand, Feature::OptionalPrompt, Feature::Raw]);
        vec![script]
    }

    fn plan(_: &Request) -> Result<Launch, Refusal> {
        Ok(Launch::new())
    }
}

paseka_adapter::export!(Script);
