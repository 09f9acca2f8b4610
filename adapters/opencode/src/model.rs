//! Model ids, reasoning variants, and the variable that holds each provider's key.

use paseka_adapter::{Launch, Refusal, Request};

use crate::providers;
use crate::vendor::Vendor;

const USUAL_VARIANTS: [&str; 7] = ["none", "minimal", "low", "medium", "high", "xhigh", "max"];

/// A user's config can define any variant, so an unusual one is not an error.
pub fn warn_of_unusual_variant(request: &Request, launch: &mut Launch) {
    if let Some(variant) = request.reasoning.as_deref()
        && !USUAL_VARIANTS.contains(&variant)
    {
        let name = Vendor::of(request).name();
        launch.warn(format!(
            "`{variant}` is not a usual reasoning level, and {name} ignores a variant that the \
             model lacks"
        ));
    }
}

/// Returns the model to pass to the agent, or `None` if the agent should use its default.
pub fn validate<'a>(request: &'a Request, launch: &mut Launch) -> Result<Option<&'a str>, Refusal> {
    let Some(model) = request.model.as_deref() else {
        return Ok(None);
    };
    let vendor = Vendor::of(request);

    if let Some((provider, "")) = model.split_once('/')
        && !provider.is_empty()
    {
        let name = vendor.name();
        launch.warn(format!(
            "the provider `{provider}` has no model, so {name} uses its default"
        ));
        return Ok(None);
    }

    let names_provider = model.contains('/') && !model.starts_with('/');
    if !names_provider && !vendor.is_fork() {
        return Err(Refusal::new(
            format!("opencode cannot run the model `{model}`, which names no provider"),
            "write it as `provider/model`; `opencode models` lists them",
        ));
    }
    Ok(Some(model))
}

/// The variable that holds the key of the model's provider.
pub fn key_variable(request: &Request) -> Option<String> {
    if Vendor::of(request).is_fork() {
        return None;
    }

    let model_in_command = request
        .command_flag("--model")
        .or(request.command_flag("-m"));
    let model = request.model.as_deref().or(model_in_command)?;
    let (provider, _id) = model.split_once('/')?;
    providers::key_variable(provider)
}

/// Version 2 has no `--variant`, and reads the variant from `provider/model#variant`.
pub fn with_variant(
    model: Option<&str>,
    variant: Option<&str>,
    launch: &mut Launch,
) -> Option<String> {
    let Some(variant) = variant else {
        return model.map(String::from);
    };
    let Some(model) = model else {
        launch.warn("`reasoning` is not applied: opencode 2 takes it only with a `model`");
        return None;
    };
    if model.contains('#') {
        launch.warn("`reasoning` is not applied: the model already names a variant");
        return Some(model.into());
    }
    Some(format!("{model}#{variant}"))
}
