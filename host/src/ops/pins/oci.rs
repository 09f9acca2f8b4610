//! Components in OCI registries, in the CNCF layout for Wasm: a config, and one `application/wasm` layer.

use std::collections::BTreeMap;

use docker_credential::{CredentialRetrievalError, DockerCredential};
use oci_client::client::{ClientConfig, ClientProtocol, Config, ImageLayer};
use oci_client::errors::OciDistributionError;
use oci_client::manifest::{OCI_IMAGE_MEDIA_TYPE, OciImageManifest};
use oci_client::secrets::RegistryAuth;
use oci_client::{Client, Reference, RegistryOperation};
use serde::Serialize;

use super::download::{
    CONNECT_LIMIT, OnBytes, SILENCE_LIMIT, TOTAL_LIMIT, causes, collect, is_loopback,
};
use crate::adapter::Component;
use crate::base::environ::Environ;
use crate::base::problem::{Kind, Problem};
use crate::base::text;
use crate::plan::TOKEN_VARIABLE;

const LAYER_TYPE: &str = "application/wasm";
const CONFIG_TYPE: &str = "application/vnd.wasm.config.v0+json";

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct WasmConfig<'a> {
    architecture: &'a str,
    os: &'a str,
    created: jiff::Timestamp,
    layer_digests: [String; 1],
    component: Interfaces<'a>,
}

#[derive(Serialize)]
struct Interfaces<'a> {
    exports: &'a [String],
    imports: &'a [String],
}

/// How container tools tell a registry's host from the first part of a name.
pub(super) fn is_host(word: &str) -> bool {
    word.contains(['.', ':']) || word == "localhost"
}

/// The host must be spelt out. A default registry would send a mistyped name to a stranger.
pub fn reference(text: &str) -> Result<Reference, Problem> {
    let text = text.strip_prefix("oci://").unwrap_or(text);
    let has_host = text.split_once('/').is_some_and(|(host, _)| is_host(host));
    if has_host && let Ok(reference) = text.parse() {
        return Ok(reference);
    }
    Err(Problem::new(format!("`{text}` is not an OCI reference"))
        .hint("write HOST/NAME:TAG, with the name in lowercase"))
}

/// With a `sha256`, exactly those bytes are asked for, wherever the tag points now.
pub(super) async fn pull(
    reference: &Reference,
    sha256: Option<&str>,
    environ: &Environ,
    on_bytes: OnBytes<'_>,
) -> Result<Vec<u8>, Problem> {
    let client = client(reference)?;
    let login = login(reference, environ)?;
    let pull = async {
        let digest = layer_digest(&client, reference, &login, sha256).await?;
        let blob = client.pull_blob_stream(reference, digest.as_str()).await;
        let blob = blob.map_err(|error| failure("pull", reference, &error))?;
        let bytes = collect(blob.stream, blob.content_length, on_bytes).await;
        bytes.map_err(|why| {
            Problem::of(Kind::Unreachable, format!("cannot pull {reference}: {why}"))
        })
    };
    match tokio::time::timeout(TOTAL_LIMIT, pull).await {
        Ok(pulled) => pulled,
        Err(_) => Err(Problem::of(
            Kind::Unreachable,
            format!("{reference} did not arrive within ten minutes"),
        )),
    }
}

/// Logs in, and names the blob to pull.
async fn layer_digest(
    client: &Client,
    reference: &Reference,
    login: &RegistryAuth,
    sha256: Option<&str>,
) -> Result<String, Problem> {
    let failed = |error| failure("pull", reference, &error);
    if let Some(sha256) = sha256 {
        client
            .store_auth_if_needed(reference.resolve_registry(), login)
            .await;
        client
            .auth(reference, login, RegistryOperation::Pull)
            .await
            .map_err(failed)?;
        return Ok(format!("sha256:{sha256}"));
    }
    let (manifest, _) = client
        .pull_image_manifest(reference, login)
        .await
        .map_err(failed)?;
    match manifest.layers.as_slice() {
        [layer] if layer.media_type == LAYER_TYPE => Ok(layer.digest.clone()),
        _ => Err(
            Problem::new(format!("{reference} is not a Wasm artifact")).hint(format!(
                "it must have exactly one layer, of type {LAYER_TYPE}"
            )),
        ),
    }
}

pub async fn push(
    reference: &Reference,
    component: &Component,
    bytes: Vec<u8>,
    environ: &Environ,
) -> Result<(), Problem> {
    let config = WasmConfig {
        architecture: "wasm",
        os: "wasip2",
        created: jiff::Timestamp::now(),
        layer_digests: [format!("sha256:{}", component.sha256)],
        component: Interfaces {
            exports: &component.exports,
            imports: &component.imports,
        },
    };
    let config = Config::new(text::json(&config), CONFIG_TYPE.into(), None);
    let first = &component.agents[0];
    let title = annotation("title", format!("{}.wasm", first.id));
    let version = annotation("version", first.version.clone());
    let layers = [ImageLayer::new(bytes, LAYER_TYPE.into(), Some(title))];
    let mut manifest = OciImageManifest::build(&layers, &config, Some(version));
    manifest.media_type = Some(OCI_IMAGE_MEDIA_TYPE.into());

    let client = client(reference)?;
    let login = login(reference, environ)?;
    let pushed = client
        .push(reference, &layers, config, &login, Some(manifest))
        .await;
    pushed.map_err(|error| failure("publish to", reference, &error))?;
    Ok(())
}

fn annotation(key: &str, value: String) -> BTreeMap<String, String> {
    BTreeMap::from([(format!("org.opencontainers.image.{key}"), value)])
}

/// A registry on loopback is spoken to in plain http, as container tools do.
fn client(reference: &Reference) -> Result<Client, Problem> {
    crate::base::tls::install();
    let registry = reference.registry();
    let host = registry.rsplit_once(':').map_or(registry, |(host, _)| host);
    let mut plain_registries = Vec::new();
    if is_loopback(host) {
        plain_registries.push(registry.into());
    }
    let config = ClientConfig {
        protocol: ClientProtocol::HttpsExcept(plain_registries),
        connect_timeout: Some(CONNECT_LIMIT),
        read_timeout: Some(SILENCE_LIMIT),
        use_monolithic_push: true,
        ..ClientConfig::default()
    };
    Client::try_from(config).map_err(|error| failure("reach", reference, &error))
}

/// A token names its host, because a cloned colony's lock chooses which registry is asked.
fn login(reference: &Reference, environ: &Environ) -> Result<RegistryAuth, Problem> {
    let Some(pairs) = environ.get(TOKEN_VARIABLE) else {
        return Ok(docker_login(reference));
    };
    for pair in pairs.split(',') {
        match pair.trim().split_once('=') {
            Some((host, token)) if host == reference.registry() => {
                return Ok(RegistryAuth::Bearer(token.into()));
            }
            Some((host, _)) if is_host(host) => {}
            _ => {
                let problem = Problem::new(format!("{TOKEN_VARIABLE} does not name a registry"));
                return Err(problem.hint("write HOST=TOKEN, with commas between several"));
            }
        }
    }
    Ok(docker_login(reference))
}

fn docker_login(reference: &Reference) -> RegistryAuth {
    use CredentialRetrievalError::{CredentialDecodingError, MalformedHelperResponse};
    match docker_credential::get_credential(reference.resolve_registry()) {
        Ok(DockerCredential::UsernamePassword(name, password)) => {
            RegistryAuth::Basic(name, password)
        }
        Ok(DockerCredential::IdentityToken(token)) => RegistryAuth::Basic("<token>".into(), token),
        Err(CredentialDecodingError | MalformedHelperResponse) => {
            let registry = reference.registry();
            tracing::warn!("Docker's login for {registry} cannot be read, so none is used");
            RegistryAuth::Anonymous
        }
        Err(_) => RegistryAuth::Anonymous,
    }
}

fn failure(verb: &str, reference: &Reference, error: &OciDistributionError) -> Problem {
    const WORDS_OF_DENIAL: [&str; 5] = ["uthoriz", "uthenticat", "denied", "401", "403"];
    let reason = match error {
        OciDistributionError::RegistryError { envelope, .. } => {
            let messages: Vec<&str> = envelope
                .errors
                .iter()
                .map(|error| error.message.as_str())
                .collect();
            text::one_line(&messages.join("; "), 600)
        }
        other => causes(other),
    };
    let message = format!("cannot {verb} {reference}: {reason}");
    if WORDS_OF_DENIAL.iter().any(|word| reason.contains(word)) {
        let host = reference.registry();
        let hint =
            format!("log in with `docker login {host}`, or set {TOKEN_VARIABLE}={host}=TOKEN");
        return Problem::of(Kind::Forbidden, message).hint(hint);
    }
    Problem::of(Kind::Unreachable, message).hint("check the reference and the network")
}
