//! Model ids, reasoning variants, and the variable that holds each provider's key.

use paseka_adapter::{Launch, Refusal, Request};

use crate::vendor::Vendor;

pub const KEYS: &[(&str, &str)] = &[
    ("anthropic", "ANTHROPIC_API_KEY"),
    ("azure", "AZURE_API_KEY"),
    ("cerebras", "CEREBRAS_API_KEY"),
    ("deepseek", "DEEPSEEK_API_KEY"),
    ("fireworks-ai", "FIREWORKS_API_KEY"),
    ("google", "GOOGLE_GENERATIVE_AI_API_KEY"),
    ("groq", "GROQ_API_KEY"),
    ("huggingface", "HF_TOKEN"),
    ("minimax", "MINIMAX_API_KEY"),
    ("mistral", "MISTRAL_API_KEY"),
    ("moonshotai", "MOONSHOT_API_KEY"),
    ("nvidia", "NVIDIA_API_KEY"),
    ("openai", "OPENAI_API_KEY"),
    ("opencode", "OPENCODE_API_KEY"),
    ("openrouter", "OPENROUTER_API_KEY"),
    ("togetherai", "TOGETHER_API_KEY"),
    ("vercel", "AI_GATEWAY_API_KEY"),
    ("xai", "XAI_API_KEY"),
    ("zai", "ZHIPU_API_KEY"),
];

const USUAL_VARIANTS: [&str; 7] = ["none", "minimal", "low", "medium", "high", "xhigh", "max"];

/// The model to pass on, if there is one.
pub fn checked<'a>(request: &'a Request, launch: &mut Launch) -> Result<Option<&'a str>, Refusal> {
    let vendor = Vendor::of(request);
    // A user's config can define any variant, so an unusual one is no error.
    if let Some(variant) = request
        .reasoning
        .as_deref()
        .filter(|variant| !USUAL_VARIANTS.contains(variant))
    {
        launch.warn(format!(
            "`{variant}` is not a usual reasoning level, and {} ignores a variant that the model lacks",
            vendor.name()
        ));
    }
    let Some(model) = request.model.as_deref() else {
        return Ok(None);
    };
    match model.split_once('/') {
        Some((provider, "")) => {
            launch.warn(format!(
                "the provider `{provider}` has no model, so {} uses its default",
                vendor.name()
            ));
            Ok(None)
        }
        None | Some(("", _)) if !vendor.is_fork() => Err(Refusal::new(
            format!("opencode cannot run the model `{model}`, which names no provider"),
            "write it as `provider/model`; `opencode models` lists them",
        )),
        _ => Ok(Some(model)),
    }
}

pub fn credential(request: &Request) -> Option<String> {
    let model = request
        .model
        .as_deref()
        .or(request.command_flag("--model"))
        .or(request.command_flag("-m"))?;
    let (provider, _) = model
        .split_once('/')
        .filter(|_| !Vendor::of(request).is_fork())?;
    KEYS.iter()
        .find(|(name, _)| *name == provider)
        .map(|(_, variable)| (*variable).into())
}

/// Version 2 has no `--variant`, and reads it from `provider/model#variant`.
pub fn with_variant(
    model: Option<&str>,
    variant: Option<&str>,
    launch: &mut Launch,
) -> Option<String> {
    match (model, variant) {
        (Some(model), Some(variant)) if !model.contains('#') => {
            return Some(format!("{model}#{variant}"));
        }
        (Some(_), Some(_)) => {
            launch.warn("`reasoning` is not applied: the model already names a variant")
        }
        (None, Some(_)) => {
            launch.warn("`reasoning` is not applied: opencode 2 takes it only with a `model`")
        }
        (_, None) => launch,
    };
    model.map(String::from)
}
