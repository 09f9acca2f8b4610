//! Each provider's key, and the hosts that a sandbox must let through.

use paseka_adapter::Agent;

use crate::vendor::Vendor;

/// A provider's id, the variable that holds its key, and the hosts that get the key.
type Provider = (&'static str, &'static str, &'static str);

/// Azure has no fixed host, so its key goes only to the URL in its variable.
#[rustfmt::skip]
const PROVIDERS: &[Provider] = &[
    ("anthropic", "ANTHROPIC_API_KEY", "api.anthropic.com"),
    ("azure", "AZURE_OPENAI_API_KEY", ""),
    ("cerebras", "CEREBRAS_API_KEY", "api.cerebras.ai"),
    ("deepseek", "DEEPSEEK_API_KEY", "api.deepseek.com"),
    ("fireworks", "FIREWORKS_API_KEY", "api.fireworks.ai"),
    ("google", "GEMINI_API_KEY", "generativelanguage.googleapis.com"),
    ("groq", "GROQ_API_KEY", "api.groq.com"),
    ("huggingface", "HF_TOKEN", "router.huggingface.co"),
    ("kimi-coding", "KIMI_API_KEY", "api.kimi.com"),
    ("minimax", "MINIMAX_API_KEY", "api.minimax.io"),
    ("mistral", "MISTRAL_API_KEY", "api.mistral.ai"),
    ("moonshotai", "MOONSHOT_API_KEY", "api.moonshot.ai"),
    ("nvidia", "NVIDIA_API_KEY", "integrate.api.nvidia.com"),
    ("openai", "OPENAI_API_KEY", "api.openai.com"),
    ("opencode", "OPENCODE_API_KEY", "opencode.ai"),
    ("openrouter", "OPENROUTER_API_KEY", "openrouter.ai"),
    ("together", "TOGETHER_API_KEY", "api.together.ai api.together.xyz"),
    ("vercel-ai-gateway", "AI_GATEWAY_API_KEY", "ai-gateway.vercel.sh"),
    ("xai", "XAI_API_KEY", "api.x.ai"),
    ("zai", "ZAI_API_KEY", "api.z.ai"),
];

/// Ids that omp has for some of those providers, each with the id in the table.
const OMP_IDS: [(&str, &str); 3] = [
    ("kimi-code", "kimi-coding"),
    ("moonshot", "moonshotai"),
    ("opencode-zen", "opencode"),
];

const CHATGPT_LOGIN_HOSTS: &str = "chatgpt.com auth.openai.com";

/// omp's catalogue and its reports of faults, then providers that it asks for their models even
/// without a key.
const OMP_NEEDLESS_HOSTS: &str = "catalog.stencil.so qa.omp.sh api.commandcode.ai api.kilo.ai \
    api.venice.ai coding-intl.dashscope.aliyuncs.com hyper.charm.land zenmux.ai";

pub fn declare(vendor: Vendor, mut agent: Agent) -> Agent {
    for (_id, variable, hosts) in PROVIDERS {
        agent = agent.credential(variable).key_hosts(variable, hosts);
    }
    let agent = agent
        .credential("ANTHROPIC_OAUTH_TOKEN")
        .key_hosts("ANTHROPIC_OAUTH_TOKEN", "api.anthropic.com")
        .base_url("AZURE_OPENAI_BASE_URL", "AZURE_OPENAI_API_KEY")
        .hosts(CHATGPT_LOGIN_HOSTS);

    match vendor {
        Vendor::Pi => agent
            .credential("ANTHROPIC_AUTH_TOKEN")
            .key_hosts("ANTHROPIC_AUTH_TOKEN", "api.anthropic.com")
            // A Claude login is refreshed here.
            .hosts("platform.claude.com")
            .needless_hosts("pi.dev"),
        Vendor::Omp => agent
            .base_url(
                "ANTHROPIC_BASE_URL",
                "ANTHROPIC_API_KEY ANTHROPIC_OAUTH_TOKEN",
            )
            .base_url("MOONSHOT_BASE_URL", "MOONSHOT_API_KEY")
            .needless_hosts(OMP_NEEDLESS_HOSTS),
    }
}

pub fn key_variable(provider: &str) -> Option<String> {
    let provider = provider.to_ascii_lowercase();
    let provider = match OMP_IDS.iter().find(|(omp_id, _)| *omp_id == provider) {
        Some((_, id)) => id,
        None => provider.as_str(),
    };
    let (_, variable, _) = PROVIDERS.iter().find(|(id, ..)| *id == provider)?;
    Some(variable.to_string())
}
