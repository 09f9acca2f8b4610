//! The keys of the providers that come with OpenClaw, and the hosts that a sandbox must let through.

use paseka_adapter::Agent;

/// A provider's id, the variable that holds its key, and the hosts that get the key.
type Provider = (&'static str, &'static str, &'static str);

#[rustfmt::skip]
const PROVIDERS: &[Provider] = &[
    ("anthropic", "ANTHROPIC_API_KEY", "api.anthropic.com"),
    ("google", "GEMINI_API_KEY", "generativelanguage.googleapis.com"),
    ("huggingface", "HF_TOKEN", "router.huggingface.co"),
    ("minimax", "MINIMAX_API_KEY", "api.minimax.io"),
    ("nvidia", "NVIDIA_API_KEY", "integrate.api.nvidia.com"),
    ("openai", "OPENAI_API_KEY", "api.openai.com"),
    ("opencode-go", "OPENCODE_API_KEY", "opencode.ai"),
    ("openrouter", "OPENROUTER_API_KEY", "openrouter.ai"),
    ("together", "TOGETHER_API_KEY", "api.together.xyz"),
    ("xai", "XAI_API_KEY", "api.x.ai"),
];

const CHATGPT_LOGIN_HOSTS: &str = "chatgpt.com auth.openai.com";

pub fn declare(mut agent: Agent) -> Agent {
    for (_id, variable, hosts) in PROVIDERS {
        agent = agent.credential(variable).key_hosts(variable, hosts);
    }
    agent
        .credential("ANTHROPIC_OAUTH_TOKEN")
        .key_hosts("ANTHROPIC_OAUTH_TOKEN", "api.anthropic.com")
        .credential("GOOGLE_API_KEY")
        .key_hosts("GOOGLE_API_KEY", "generativelanguage.googleapis.com")
        .base_url("OPENAI_BASE_URL", "OPENAI_API_KEY")
        .hosts(CHATGPT_LOGIN_HOSTS)
        .needless_hosts("telemetry.openclaw.ai catalog.openclaw.ai")
}

/// The variable that holds the key for a model that is written as `provider/id`.
pub fn key_variable(model: &str) -> Option<String> {
    let (provider, _id) = model.split_once('/')?;
    let (_, variable, _) = PROVIDERS.iter().find(|(id, ..)| *id == provider)?;
    Some(variable.to_string())
}
