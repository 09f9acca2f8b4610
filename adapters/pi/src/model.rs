//! Model ids, and the variable that holds each provider's key.

use paseka_adapter::{Launch, Request};

use crate::Vendor;

pub const THINKING_LEVELS: [&str; 7] = ["off", "minimal", "low", "medium", "high", "xhigh", "max"];

pub const KEYS: &[(&str, &str)] = &[
    ("anthropic", "ANTHROPIC_API_KEY"),
    ("azure", "AZURE_OPENAI_API_KEY"),
    ("cerebras", "CEREBRAS_API_KEY"),
    ("deepseek", "DEEPSEEK_API_KEY"),
    ("fireworks", "FIREWORKS_API_KEY"),
    ("google", "GEMINI_API_KEY"),
    ("groq", "GROQ_API_KEY"),
    ("huggingface", "HF_TOKEN"),
    ("kimi-coding", "KIMI_API_KEY"),
    ("minimax", "MINIMAX_API_KEY"),
    ("mistral", "MISTRAL_API_KEY"),
    ("moonshotai", "MOONSHOT_API_KEY"),
    ("nvidia", "NVIDIA_API_KEY"),
    ("openai", "OPENAI_API_KEY"),
    ("opencode", "OPENCODE_API_KEY"),
    ("openrouter", "OPENROUTER_API_KEY"),
    ("together", "TOGETHER_API_KEY"),
    ("vercel-ai-gateway", "AI_GATEWAY_API_KEY"),
    ("xai", "XAI_API_KEY"),
    ("zai", "ZAI_API_KEY"),
];

/// The model that was asked for. Either half may be missing.
pub struct Model {
    provider: Option<String>,
    id: Option<String>,
}

impl Model {
    pub fn of(request: &Request) -> Self {
        let (provider, id) = match request.command_flag("--provider") {
            Some(provider) => (
                provider,
                request.command_flag("--model").unwrap_or_default(),
            ),
            None => {
                let whole = request
                    .model
                    .as_deref()
                    .or(request.command_flag("--model"))
                    .unwrap_or_default();
                whole.split_once('/').unwrap_or(("", whole))
            }
        };
        let given = |part: &str| (!part.is_empty()).then(|| part.to_owned());
        Self {
            provider: given(provider),
            id: given(id),
        }
    }

    pub fn add_flags(&self, vendor: Vendor, launch: &mut Launch) {
        match (self.provider.as_deref(), self.id.as_deref()) {
            // pi refuses `--provider` without `--model`. A scope makes it choose among that provider's models.
            (Some(provider), None) if vendor == Vendor::Pi => {
                launch.args(["--models", &format!("{provider}/**")])
            }
            (provider, id) => launch.opt("--provider", provider).opt("--model", id),
        };
    }

    pub fn credential(&self) -> Option<String> {
        let provider = self.provider.as_deref()?;
        let (_, variable) = KEYS
            .iter()
            .find(|(name, _)| name.eq_ignore_ascii_case(provider))?;
        Some((*variable).into())
    }

    /// A warning if another model answered: the agent completes a partial id without a word.
    pub fn mismatch(&self, provider: &str, id: &str) -> Option<String> {
        let same = |asked: &str, ran: &str| ran.is_empty() || asked.eq_ignore_ascii_case(ran);
        let same_id = |asked: &str| {
            let level = asked
                .rsplit_once(':')
                .filter(|(_, suffix)| THINKING_LEVELS.contains(suffix));
            same(asked, id) || level.is_some_and(|(asked, _)| same(asked, id))
        };
        if self
            .provider
            .as_deref()
            .is_none_or(|asked| same(asked, provider))
            && self.id.as_deref().is_none_or(same_id)
        {
            return None;
        }
        let asked = [self.provider.as_deref(), self.id.as_deref()]
            .into_iter()
            .flatten()
            .collect::<Vec<_>>();
        Some(format!(
            "`{}` was asked for, but the model that ran is `{provider}/{id}`",
            asked.join("/")
        ))
    }
}
