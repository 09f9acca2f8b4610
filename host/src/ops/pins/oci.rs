//! Components in OCI registries, in the CNCF layout for Wasm: a config, and one `application/wasm` layer.

use std::collections::{BTreeMap, BTreeSet};

pub use oci_client::Reference;
use oci_client::client::{ClientConfig, ClientProtocol, Config, ImageLayer};
use oci_client::errors::OciDistributionError;
use oci_client::manifest::{ImageIndexEntry, OCI_IMAGE_MEDIA_TYPE, OciImageManifest};
use oci_client::secrets::RegistryAuth;
use oci_client::{Client, RegistryOperation};
use reqwest::header::HeaderValue;
use serde::Serialize;

use super::download::{
    CONNECT_LIMIT, OnBytes, SILENCE_LIMIT, TOTAL_LIMIT, causes, collect, is_loopback,
};
use super::login::Login;
use super::source::{Fetched, Offer, is_host};
use crate::adapter::Component;
use crate::base::environ::Environ;
use crate::base::problem::{Kind, Problem};
use crate::base::{block_on, text};
use crate::plan::TOKEN_VARIABLE;

const LAYER_TYPE: &str = "application/wasm";
const CONFIG_TYPE: &str = "application/vnd.wasm.config.v0+json";
const SIGNATURE_ANNOTATION: &str = "paseka.adapter.signature";
/// What an author can say of a component, and the standard annotation for each.
const CLAIMS: [(&str, &str); 3] = [
    ("author", "authors"),
    ("license", "licenses"),
    ("repository", "source"),
];

const TAGS_IN_A_PAGE: usize = 100;
const MOST_TAGS: usize = 20_000;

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

/// A reference in a registry, with the login for that.
pub struct Repository<'a> {
    reference: &'a Reference,
    login: Login,
}

impl<'a> Repository<'a> {
    pub fn new(reference: &'a Reference, environ: &Environ) -> Result<Self, Problem> {
        Ok(Self {
            reference,
            login: Login::find(reference, environ)?,
        })
    }

    pub fn pull(&self, on_bytes: OnBytes<'_>) -> Result<Fetched, Problem> {
        let manifest = match (self.manifest(), self.reference.digest()) {
            (Ok(manifest), _) => manifest,
            // The digest that `publish` prints and the lock holds is the layer's, and names no manifest.
            (Err(_), Some(digest)) => {
                return Ok(Fetched {
                    bytes: self.pull_layer(digest, on_bytes)?,
                    ..Fetched::default()
                });
            }
            (Err(problem), None) => return Err(problem),
        };
        let bytes = self.pull_layer(self.layer_of(&manifest)?, on_bytes)?;
        let mut annotations = manifest.annotations.unwrap_or_default();
        let mut claims = BTreeMap::new();
        for (claim, key) in CLAIMS {
            if let Some(value) = annotations.get(&standard(key)) {
                claims.insert(claim.into(), text::one_line(value, 200));
            }
        }
        Ok(Fetched {
            bytes,
            signature: annotations.remove(SIGNATURE_ANNOTATION),
            claims,
        })
    }

    pub fn pull_layer(&self, digest: &str, on_bytes: OnBytes<'_>) -> Result<Vec<u8>, Problem> {
        let pulled = self.session(RegistryOperation::Pull, async |client, _| {
            let blob = client.pull_blob_stream(self.reference, digest).await?;
            Ok(collect(blob.stream, blob.content_length, on_bytes).await)
        })?;
        pulled.map_err(|why| {
            Problem::of(
                Kind::Unreachable,
                format!("cannot pull {}: {why}", self.reference),
            )
        })
    }

    /// What the reference names now. It fetches no component.
    pub fn offer(&self) -> Result<Offer, Problem> {
        let manifest = self.manifest()?;
        let sha256 = self
            .layer_of(&manifest)?
            .trim_start_matches("sha256:")
            .into();
        let mut annotations = manifest.annotations.unwrap_or_default();
        Ok(Offer {
            sha256,
            signature: annotations.remove(SIGNATURE_ANNOTATION),
        })
    }

    pub fn tags(&self) -> Result<BTreeSet<String>, Problem> {
        self.session(RegistryOperation::Pull, async |client, auth| {
            let mut tags = BTreeSet::new();
            let mut last = None;
            loop {
                let page = client
                    .list_tags(self.reference, auth, Some(TAGS_IN_A_PAGE), last.as_deref())
                    .await?
                    .tags;
                let (known, is_full) = (tags.len(), page.len() >= TAGS_IN_A_PAGE);
                last = page.last().cloned();
                tags.extend(page);
                // Some registries ignore paging, and give all tags each time.
                if !is_full || tags.len() == known || tags.len() > MOST_TAGS {
                    return Ok(tags);
                }
            }
        })
    }

    pub fn push(&self, component: &Component, release: Fetched) -> Result<(), Problem> {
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
        let mut annotations = BTreeMap::from([(standard("version"), first.version.clone())]);
        for (claim, key) in CLAIMS {
            if let Some(value) = release.claims.get(claim) {
                annotations.insert(standard(key), value.clone());
            }
        }
        if let Some(signature) = release.signature {
            annotations.insert(SIGNATURE_ANNOTATION.into(), signature);
        }

        let title = BTreeMap::from([(standard("title"), format!("{}.wasm", first.id))]);
        let layers = [ImageLayer::new(
            release.bytes,
            LAYER_TYPE.into(),
            Some(title),
        )];
        let mut manifest = OciImageManifest::build(&layers, &config, Some(annotations));
        manifest.media_type = Some(OCI_IMAGE_MEDIA_TYPE.into());
        self.session(RegistryOperation::Push, async |client, _| {
            let [layer] = &layers;
            client
                .push_blob(self.reference, layer.data.clone(), &layer.sha256_digest())
                .await?;
            client
                .push_blob(self.reference, config.data.clone(), &config.sha256_digest())
                .await?;
            // The client's own encoding of a manifest leaves the newlines of a signature unescaped.
            let kind = HeaderValue::from_static(OCI_IMAGE_MEDIA_TYPE);
            client
                .push_manifest_raw(self.reference, text::json(&manifest), kind)
                .await
                .map(drop)
        })
    }

    fn manifest(&self) -> Result<OciImageManifest, Problem> {
        self.session(RegistryOperation::Pull, async |client, auth| {
            let (manifest, _) = client.pull_image_manifest(self.reference, auth).await?;
            Ok(manifest)
        })
    }

    fn layer_of<'m>(&self, manifest: &'m OciImageManifest) -> Result<&'m str, Problem> {
        match manifest.layers.as_slice() {
            [layer] if layer.media_type == LAYER_TYPE => Ok(&layer.digest),
            _ => Err(
                Problem::new(format!("{} is not a Wasm artifact", self.reference)).hint(format!(
                    "it must have exactly one layer, of type {LAYER_TYPE}"
                )),
            ),
        }
    }

    /// Logs in, and does some work within the time limit.
    fn session<T>(
        &self,
        operation: RegistryOperation,
        work: impl AsyncFnOnce(&Client, &RegistryAuth) -> Result<T, OciDistributionError>,
    ) -> Result<T, Problem> {
        let (verb, actions) = match operation {
            RegistryOperation::Pull => ("pull", "pull"),
            RegistryOperation::Push => ("publish to", "pull,push"),
        };
        let reference = self.reference;
        let session = async {
            let scheme = if self.is_on_loopback() {
                "http"
            } else {
                "https"
            };
            let api = format!("{scheme}://{}/v2/", reference.resolve_registry());
            let scope = format!("repository:{}:{actions}", reference.repository());
            let auth = self.login.for_scope(&api, &scope).await;
            let client = self.client()?;
            client
                .store_auth_if_needed(reference.resolve_registry(), &auth)
                .await;
            client.auth(reference, &auth, operation).await?;
            work(&client, &auth).await
        };
        match block_on(async { tokio::time::timeout(TOTAL_LIMIT, session).await })? {
            Ok(result) => result.map_err(|error| self.failure(verb, &error)),
            Err(_) => Err(Problem::of(
                Kind::Unreachable,
                format!("cannot {verb} {reference} within ten minutes"),
            )),
        }
    }

    /// Such a registry is spoken to in plain http, as container tools do.
    fn is_on_loopback(&self) -> bool {
        let registry = self.reference.registry();
        is_loopback(registry.rsplit_once(':').map_or(registry, |(host, _)| host))
    }

    fn client(&self) -> Result<Client, OciDistributionError> {
        crate::base::tls::install();
        let mut plain_registries = Vec::new();
        if self.is_on_loopback() {
            plain_registries.push(self.reference.registry().into());
        }
        Client::try_from(ClientConfig {
            protocol: ClientProtocol::HttpsExcept(plain_registries),
            connect_timeout: Some(CONNECT_LIMIT),
            read_timeout: Some(SILENCE_LIMIT),
            use_monolithic_push: true,
            platform_resolver: Some(Box::new(wasm_entry)),
            ..ClientConfig::default()
        })
    }

    fn failure(&self, verb: &str, error: &OciDistributionError) -> Problem {
        let reason = match error {
            OciDistributionError::RegistryError { envelope, .. } => {
                let messages =
                    Vec::from_iter(envelope.errors.iter().map(|error| error.message.as_str()));
                text::one_line(&messages.join("; "), 600)
            }
            other => causes(other),
        };
        let mut message = format!("cannot {verb} {}: {reason}", self.reference);
        if !is_a_denial(error, &reason) {
            return Problem::of(Kind::Unreachable, message)
                .hint("check the reference and the network");
        }
        if let Login::Unavailable(why) = &self.login {
            message += &format!("; Docker's login was not used, since {why}");
        }
        let host = self.reference.registry();
        Problem::of(Kind::Forbidden, message).hint(format!(
            "log in with `docker login {host}`, or set {TOKEN_VARIABLE}={host}=USER:TOKEN"
        ))
    }
}

fn is_a_denial(error: &OciDistributionError, reason: &str) -> bool {
    const WORDS_OF_DENIAL: [&str; 3] = ["uthoriz", "uthenticat", "denied"];
    matches!(
        error,
        OciDistributionError::ServerError {
            code: 401 | 403,
            ..
        }
    ) || WORDS_OF_DENIAL.iter().any(|word| reason.contains(word))
}

/// Of an image index, the digest of the entry that is for Wasm.
fn wasm_entry(entries: &[ImageIndexEntry]) -> Option<String> {
    let is_for_wasm = |entry: &&ImageIndexEntry| {
        entry
            .platform
            .as_ref()
            .is_some_and(|platform| platform.architecture.to_string() == "wasm")
    };
    let is_for_any = |entry: &&ImageIndexEntry| entry.platform.is_none();
    let entry = entries
        .iter()
        .find(is_for_wasm)
        .or(entries.iter().find(is_for_any))?;
    Some(entry.digest.clone())
}

fn standard(key: &str) -> String {
    format!("org.opencontainers.image.{key}")
}
