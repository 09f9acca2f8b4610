//! Components in OCI registries, in the CNCF layout for Wasm: a config, and one `application/wasm` layer.

use docker_credential::{CredentialRetrievalError, DockerCredential};
use oci_client::client::{ClientConfig, ClientProtocol, Config, ImageLayer};
use oci_client::errors::OciDistributionError;
use oci_client::manifest::{OCI_IMAGE_MEDIA_TYPE, OciImageManifest};
use oci_client::secrets::RegistryAuth;
use oci_client::{Client, Reference, RegistryOperation};
use serde::Serialize;

use super::Progress;
use super::download::{CONNECT_LIMIT, SILENCE_LIMIT, TOTAL_LIMIT, causes, collect, is_loopback};
use crate::adapter::Component;
use crate::base::environ::Environ;
use crate::base::problem::Problem;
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
    text.parse().ok().filter(|_| has_host).ok_or_else(|| {
        Problem::new(format!("`{text}` is not an OCI reference"))
            .hint("write HOST/NAME:TAG, with the name in lowercase")
    })
}

pub(super) async fn pull(
    reference: &Reference,
    digest: Option<&str>,
    environ: &Environ,
    progress: Progress<'_>,
) -> Result<Vec<u8>, Problem> {
    let (client, login) = (client(reference)?, login(reference, environ)?);
    let failed = |error| failure("pull", reference, &error);
    let pull = async {
        let digest = match digest {
            Some(digest) => {
                client
                    .store_auth_if_needed(reference.resolve_registry(), &login)
                    .await;
                client
                    .auth(reference, &login, RegistryOperation::Pull)
                    .await
                    .map_err(failed)?;
                format!("sha256:{digest}")
            }
            None => {
                match client
                    .pull_image_manifest(reference, &login)
                    .await
                    .map_err(failed)?
                    .0
                    .layers
                    .as_slice()
                {
                    [layer] if layer.media_type == LAYER_TYPE => layer.digest.clone(),
                    _ => {
                        return Err(Problem::new(format!("{reference} is not a Wasm artifact"))
                            .hint(format!(
                                "it must have exactly one layer, of type {LAYER_TYPE}"
                            )));
                    }
                }
            }
        };
        let blob = client
            .pull_blob_stream(reference, digest.as_str())
            .await
            .map_err(failed)?;
        collect(blob.stream, blob.content_length, progress)
            .await
            .map_err(|reason| Problem::new(format!("cannot pull {reference}: {reason}")))
    };
    tokio::time::timeout(TOTAL_LIMIT, pull)
        .await
        .map_err(|_| Problem::new(format!("{reference} did not arrive within ten minutes")))?
}

pub async fn push(
    reference: &Reference,
    component: &Component,
    bytes: Vec<u8>,
    environ: &Environ,
) -> Result<(), Problem> {
    let Component {
        exports,
        imports,
        sha256,
        agents,
        ..
    } = component;
    let layer_digests = [format!("sha256:{sha256}")];
    let config = WasmConfig {
        architecture: "wasm",
        os: "wasip2",
        created: jiff::Timestamp::now(),
        layer_digests,
        component: Interfaces { exports, imports },
    };
    let config = Config::new(text::json(&config), CONFIG_TYPE.into(), None);
    let note = |key: &str, value: String| {
        Some([(format!("org.opencontainers.image.{key}"), value)].into())
    };
    let layers = [ImageLayer::new(
        bytes,
        LAYER_TYPE.into(),
        note("title", format!("{}.wasm", agents[0].id)),
    )];
    let manifest =
        OciImageManifest::build(&layers, &config, note("version", agents[0].version.clone()));
    let manifest = OciImageManifest {
        media_type: Some(OCI_IMAGE_MEDIA_TYPE.into()),
        ..manifest
    };
    let pushed = client(reference)?
        .push(
            reference,
            &layers,
            config,
            &login(reference, environ)?,
            Some(manifest),
        )
        .await;
    pushed
        .map(drop)
        .map_err(|error| failure("publish to", reference, &error))
}

/// A registry on loopback is spoken to in plain http, as container tools do.
fn client(reference: &Reference) -> Result<Client, Problem> {
    crate::base::tls::install();
    let registry = reference.registry();
    let local = is_loopback(registry.rsplit_once(':').map_or(registry, |(host, _)| host));
    let config = ClientConfig {
        protocol: ClientProtocol::HttpsExcept(Vec::from_iter(local.then(|| registry.into()))),
        connect_timeout: Some(CONNECT_LIMIT),
        read_timeout: Some(SILENCE_LIMIT),
        use_monolithic_push: true,
        ..ClientConfig::default()
    };
    Client::try_from(config).map_err(|error| failure("reach", reference, &error))
}

/// A token names its host, because a cloned colony's lock chooses which registry is asked.
fn login(reference: &Reference, environ: &Environ) -> Result<RegistryAuth, Problem> {
    for pair in environ
        .get(TOKEN_VARIABLE)
        .into_iter()
        .flat_map(|pairs| pairs.split(','))
    {
        let parts = pair
            .trim()
            .split_once('=')
            .filter(|(host, _)| is_host(host));
        let (host, token) = parts.ok_or_else(|| {
            Problem::new(format!("{TOKEN_VARIABLE} does not name a registry"))
                .hint("write HOST=TOKEN, with commas between several")
        })?;
        if host == reference.registry() {
            return Ok(RegistryAuth::Bearer(token.into()));
        }
    }
    match docker_credential::get_credential(reference.resolve_registry()) {
        Ok(DockerCredential::UsernamePassword(name, password)) => {
            Ok(RegistryAuth::Basic(name, password))
        }
        Ok(DockerCredential::IdentityToken(token)) => {
            Ok(RegistryAuth::Basic("<token>".into(), token))
        }
        Err(error) => {
            if matches!(
                error,
                CredentialRetrievalError::CredentialDecodingError
                    | CredentialRetrievalError::MalformedHelperResponse
            ) {
                tracing::warn!(
                    "Docker's login for {} cannot be read, so none is used",
                    reference.registry()
                );
            }
            Ok(RegistryAuth::Anonymous)
        }
    }
}

fn failure(verb: &str, reference: &Reference, error: &OciDistributionError) -> Problem {
    let reason = match error {
        OciDistributionError::RegistryError { envelope, .. } => text::one_line(
            &envelope
                .errors
                .iter()
                .map(|error| error.message.as_str())
                .collect::<Vec<_>>()
                .join("; "),
            600,
        ),
        other => causes(other),
    };
    let host = reference.registry();
    let denied = ["uthoriz", "uthenticat", "denied", "401", "403"]
        .iter()
        .any(|word| reason.contains(word));
    let hint = if denied {
        format!("log in with `docker login {host}`, or set {TOKEN_VARIABLE}={host}=TOKEN")
    } else {
        "check the reference and the network".into()
    };
    Problem::new(format!("cannot {verb} {reference}: {reason}")).hint(hint)
}
