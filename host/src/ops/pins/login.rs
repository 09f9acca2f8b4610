//! The login for a registry: from a variable, or from `docker login`.

use std::sync::mpsc;
use std::time::Duration;

use docker_credential::{CredentialRetrievalError, DockerCredential};
use oci_client::Reference;
use oci_client::secrets::RegistryAuth;
use reqwest::Url;
use serde::Deserialize;

use super::{download, source};
use crate::base::environ::Environ;
use crate::base::problem::Problem;
use crate::base::{text, threads};
use crate::plan::TOKEN_VARIABLE;

/// A credential helper may wait for a person. It is mentioned after the first time, and given up after the second.
const HELPER_NOTICE: Duration = Duration::from_secs(2);
const HELPER_LIMIT: Duration = Duration::from_secs(25);

/// The name under which Docker files the login for its own registry.
const DOCKER_HUB_HOST: &str = "index.docker.io";

pub enum Login {
    Ready(RegistryAuth),
    /// Docker calls it an identity token. The registry's token server trades it for a short-lived one.
    RefreshToken(String),
    /// Why Docker's login cannot be used. A public registry needs none.
    Unavailable(String),
}

impl Login {
    /// A token names its host, because a cloned colony's lock chooses which registry is asked.
    pub fn find(reference: &Reference, environ: &Environ) -> Result<Self, Problem> {
        let Some(pairs) = environ.get(TOKEN_VARIABLE) else {
            return of_docker(reference);
        };
        for pair in pairs.split(',') {
            match pair.trim().split_once('=') {
                Some((host, token)) if host == reference.registry() => {
                    return Ok(Self::Ready(of_token(token)));
                }
                Some((host, _)) if source::is_host(host) => {}
                _ => {
                    let problem =
                        Problem::new(format!("{TOKEN_VARIABLE} does not name a registry"));
                    return Err(problem
                        .hint("write HOST=USER:TOKEN or HOST=TOKEN, with commas between several"));
                }
            }
        }
        of_docker(reference)
    }

    /// `api` is the registry's `/v2/`, and `scope` says what is to be done there.
    pub async fn for_scope(&self, api: &str, scope: &str) -> RegistryAuth {
        match self {
            Self::Ready(auth) => auth.clone(),
            Self::Unavailable(_) => RegistryAuth::Anonymous,
            Self::RefreshToken(token) => match trade(api, scope, token).await {
                Some(access_token) => RegistryAuth::Bearer(access_token),
                // Some token servers have no such trade, and take it as this user's password.
                None => RegistryAuth::Basic("<token>".into(), token.clone()),
            },
        }
    }
}

/// No bearer token has a colon.
fn of_token(token: &str) -> RegistryAuth {
    match token.split_once(':') {
        Some((user, password)) => RegistryAuth::Basic(user.into(), password.into()),
        None => RegistryAuth::Bearer(token.into()),
    }
}

fn of_docker(reference: &Reference) -> Result<Login, Problem> {
    let server = docker_server(reference);
    let (sender, receiver) = mpsc::channel();
    threads::spawn("paseka-login", move || {
        let _ = sender.send(docker_credential::get_credential(&server));
    })?;
    let answer = receiver.recv_timeout(HELPER_NOTICE).or_else(|_| {
        tracing::warn!(
            "waiting for Docker's credential helper, which may be asking for a passphrase"
        );
        receiver.recv_timeout(HELPER_LIMIT - HELPER_NOTICE)
    });
    Ok(match answer {
        Ok(Ok(DockerCredential::UsernamePassword(user, password))) => {
            Login::Ready(RegistryAuth::Basic(user, password))
        }
        Ok(Ok(DockerCredential::IdentityToken(token))) => Login::RefreshToken(token),
        Ok(Err(error)) => after_failure(error),
        Err(_) => Login::Unavailable(format!(
            "its credential helper gave no answer within {} s",
            HELPER_LIMIT.as_secs()
        )),
    })
}

fn docker_server(reference: &Reference) -> String {
    match reference.resolve_registry() {
        DOCKER_HUB_HOST => format!("https://{DOCKER_HUB_HOST}/v1/"),
        host => host.into(),
    }
}

fn after_failure(error: CredentialRetrievalError) -> Login {
    use CredentialRetrievalError::{
        ConfigNotFound, ConfigReadError, HelperCommunicationError, HelperFailure,
        NoCredentialConfigured,
    };
    Login::Unavailable(match error {
        // The crate does not tell a missing file from one that cannot be read.
        NoCredentialConfigured | ConfigNotFound | ConfigReadError => return Login::Ready(RegistryAuth::Anonymous),
        HelperCommunicationError => "the docker-credential-* program that its config.json names is missing, or did not start".into(),
        HelperFailure { helper, stdout, stderr } => format!("`{helper}` says: {}", text::one_line(&format!("{stdout} {stderr}"), 400)),
        other => other.to_string(),
    })
}

/// Gives a short-lived token.
async fn trade(api: &str, scope: &str, refresh_token: &str) -> Option<String> {
    #[derive(Deserialize)]
    struct Granted {
        access_token: String,
    }

    let api = Url::parse(api).ok()?;
    let refusal = download::client_for(&api)
        .ok()?
        .get(api)
        .send()
        .await
        .ok()?;
    let header = refusal.headers().get(reqwest::header::WWW_AUTHENTICATE)?;
    let challenges = http_auth::parse_challenges(header.to_str().ok()?).ok()?;
    let bearer = challenges
        .iter()
        .find(|challenge| challenge.scheme.eq_ignore_ascii_case("bearer"))?;
    let parameter = |name: &str| {
        let (_, value) = bearer
            .params
            .iter()
            .find(|(key, _)| key.eq_ignore_ascii_case(name))?;
        Some(value.to_unescaped())
    };

    let realm = Url::parse(&parameter("realm")?)
        .ok()
        .filter(download::is_allowed)?;
    let form = [
        ("grant_type", "refresh_token"),
        ("refresh_token", refresh_token),
        ("client_id", "paseka"),
        ("service", &parameter("service").unwrap_or_default()),
        ("scope", scope),
    ];
    let answer = download::client_for(&realm)
        .ok()?
        .post(realm)
        .form(&form)
        .send()
        .await
        .ok()?;
    let granted: Granted = serde_json::from_slice(&answer.bytes().await.ok()?).ok()?;
    Some(granted.access_token)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_dockers_own_registry_is_filed_under_a_url() {
        let server = |reference: &str| docker_server(&reference.parse().unwrap());
        assert_eq!(
            server("docker.io/team/tool:1"),
            format!("https://{DOCKER_HUB_HOST}/v1/")
        );
        assert_eq!(
            server("registry.example:5000/tool:1"),
            "registry.example:5000"
        );
    }
}
