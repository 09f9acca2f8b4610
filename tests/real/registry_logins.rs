//! Logging in to a real registry.

use serde_json::{Value, json};

use super::free_port;
use super::registry::{CERTIFICATE, colony, forget_downloads, registry};
use crate::support::*;

/// The password is `fake-password`.
const HTPASSWD: &str = "user:$2b$04$batYM2wSbOu/0I14cuF4befvqdwRuDuxcRfKBeyHDtMPBC5myDi42";

const SIGN_A_TOKEN: &str = r#"encode() { openssl base64 -A | tr '+/' '-_' | tr -d =; }
head=$(printf '{"alg":"RS256","typ":"JWT","x5c":["%s"]}' $(openssl x509 -in cert.pem -outform der | openssl base64 -A) | encode)
claims=$(printf '{"iss":"test","aud":"test","exp":%s,"access":[{"type":"repository","name":"rogue","actions":["pull","push"]}]}' $(($(date +%s) + 3000)) | encode)
printf %s.%s.%s $head $claims $(printf %s.%s $head $claims | openssl dgst -sha256 -sign key.pem | encode)"#;

/// A registry that takes only the tokens of its token server.
struct Guarded {
    host: String,
    token: String,
    _servers: [Running; 2],
}

fn guarded(colony: &Colony) -> Guarded {
    let port = free_port();
    let token = colony
        .sh(&format!("{CERTIFICATE}\n{SIGN_A_TOKEN}"))
        .ok()
        .stdout;
    let script = repository().join("tests/mock/token_server.py");
    let issuer = colony.serve(
        "python3",
        &[script.to_str().unwrap(), &port.to_string(), &token],
        port,
    );
    let auth = format!(
        "auth: {{token: {{realm: 'http://127.0.0.1:{port}/token', service: test, issuer: test, rootcertbundle: cert.pem}}}}"
    );
    let (server, host) = registry(colony, &auth);
    Guarded {
        host,
        token,
        _servers: [issuer, server],
    }
}

fn configure_docker(colony: &Colony, config: Value) {
    colony.write(colony.home.join(".docker/config.json"), config.to_string());
}

#[test]
#[ignore = "needs docker-registry"]
fn dockers_login_is_used() {
    let colony = colony().file("htpasswd", HTPASSWD);
    let (_server, host) = registry(&colony, "auth: {htpasswd: {realm: test, path: htpasswd}}");
    let publish = || colony.run(&format!("adapter publish rogue.wasm {host}/rogue:1"));
    publish().refused(&["docker login"]);
    let login = base64::Engine::encode(&base64::prelude::BASE64_STANDARD, "user:fake-password");
    configure_docker(&colony, json!({"auths": {&host: {"auth": login}}}));
    publish().ok();
    colony
        .run(&format!("adapter add oci://{host}/rogue:1"))
        .ok();
    forget_downloads(&colony);
    colony.run("adapter sync").ok();
}

#[test]
#[ignore = "needs docker-registry and openssl"]
fn a_token_is_given_to_its_host_as_it_is_or_traded_for_one() {
    let colony = colony();
    let Guarded {
        host,
        token,
        _servers,
    } = guarded(&colony);
    let with_token = |value: String, line: &str| {
        colony.sh(&format!(
            "PASEKA_REGISTRY_TOKEN={value} paseka adapter {line}"
        ))
    };
    let publish = format!("publish rogue.wasm {host}/rogue:7.1.0");
    with_token(format!("other.invalid={token}"), &publish).exits(2);
    with_token(format!("{host}=user:wrong"), &publish).refused(&["USER:TOKEN"]);
    with_token(format!("{host}={token}"), &publish).ok();
    with_token(
        format!("{host}=user:fake-password"),
        &format!("add {host}/rogue:^7"),
    )
    .ok();

    configure_docker(
        &colony,
        json!({"auths": {&host: {"identitytoken": "fake-refresh"}}}),
    );
    forget_downloads(&colony);
    for line in ["sync", "outdated", &publish] {
        colony.run(&format!("adapter {line}")).ok();
    }
}

#[test]
#[ignore = "needs docker-registry and openssl"]
fn a_credential_helper_is_used_and_its_trouble_is_named() {
    let colony = colony()
        .program(
            "docker-credential-good",
            r#"cat > /dev/null; echo '{"Username":"user","Secret":"fake-password"}'"#,
        )
        .program(
            "docker-credential-locked",
            "cat > /dev/null; echo 'the keyring is locked' >&2; exit 1",
        )
        .program(
            "docker-credential-asking",
            "while [ -e ~/.docker ]; do sleep 0.2; done",
        );
    let registry = guarded(&colony);
    let publish_with = |helper: &str| {
        configure_docker(&colony, json!({"credsStore": helper}));
        colony.run(&format!(
            "adapter publish rogue.wasm {}/rogue:1",
            registry.host
        ))
    };
    publish_with("good").ok();
    publish_with("locked").refused(&["the keyring is locked"]);
    publish_with("missing").refused(&["docker-credential-* program", "is missing"]);
    publish_with("asking").refused(&["waiting for Docker's credential helper", "gave no answer"]);
}
