//! Each provider's key, and the hosts that a sandbox must let through.

use paseka_adapter::Agent;

/// A provider's id, the variable that holds its key, and the hosts that get the key.
type Provider = (&'static str, &'static str, &'static str);

#[rustfmt::skip]
const PROVIDERS: &[Provider] = &[
    ("anthropic", "ANTHROPIC_API_KEY", "api.anthropic.com"),
    ("azure", "AZURE_API_KEY", "*.openai.azure.com"),
    ("cerebras", "CEREBRAS_API_KEY", "api.cerebras.ai"),
    ("deepseek", "DEEPSEEK_API_KEY", "api.deepseek.com"),
    ("fireworks-ai", "FIREWORKS_API_KEY", "api.fireworks.ai"),
    ("google", "GOOGLE_GENERATIVE_AI_API_KEY", "generativelanguage.googleapis.com"),
    ("groq", "GROQ_API_KEY", "api.groq.com"),
    ("huggingface", "HF_TOKEN", "router.huggingface.co"),
    ("minimax", "MINIMAX_API_KEY", "api.minimax.io"),
    ("mistral", "MISTRAL_API_KEY", "api.mistral.ai"),
    ("moonshotai", "MOONSHOT_API_KEY", "api.moonshot.ai"),
    ("nvidia", "NVIDIA_API_KEY", "integrate.api.nvidia.com"),
    ("openai", "OPENAI_API_KEY", "api.openai.com"),
    ("opencode", "OPENCODE_API_KEY", "opencode.ai"),
    ("openrouter", "OPENROUTER_API_KEY", "openrouter.ai"),
    ("togetherai", "TOGETHER_API_KEY", "api.together.xyz"),
    ("vercel", "AI_GATEWAY_API_KEY", "ai-gateway.vercel.sh"),
    ("xai", "XAI_API_KEY", "api.x.ai"),
    ("zai", "ZHIPU_API_KEY", "api.z.ai"),
];

const CHATGPT_LOGIN_HOSTS: &str = "chatgpt.com auth.openai.com";

/// The catalogue of models, and the registry from which every start tries to fetch the plugin SDK.
const NEEDLESS_HOSTS: &str = "models.opencode.ai models.dev registry.npmjs.org";

pub fn declare(mut agent: Agent) -> Agent {
    for (_id, variable, hosts) in PROVIDERS {
        agent = agent.credential(variable).key_hosts(variable, hosts);
    }
    agent
        .hosts(CHATGPT_LOGIN_HOSTS)
        .needless_hosts(NEEDLESS_HOSTS)
}

/// Only version 1 reads these variables.
pub fn declare_base_urls(agent: Agent) -> Agent {
    agent
        .base_url("ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY")
        .base_url("OPENAI_BASE_URL", "OPENAI_API_KEY")
}

pub fn key_variable(provider: &str) -> Option<String> {
    let (_, variable, _) = PROVIDERS.iter().find(|(id, ..)| *id == provider)?;
    Some(variable.to_string())
}
