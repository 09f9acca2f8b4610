//! Remote sources, with a real registry and a real TLS server on loopback.

use serde_json::json;

use super::free_port;
use crate::support::wasm::*;
use crate::support::*;

/// The password is `fake-password`.
const HTPASSWD: &str = "user:$2b$04$batYM2wSbOu/0I14cuF4befvqdwRuDuxcRfKBeyHDtMPBC5myDi42";
const CERTIFICATE: &str = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -days 2 -subj /CN=test \
    -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE 2>/dev/null";

/// A registry with more configuration, and its host.
pub fn registry(colony: &Colony, auth: &str) -> (Running, String) {
    let (port, config) = (free_port(), colony.outside("registry.yaml"));
    let storage = colony.outside("registry");
    colony.write(&config, format!("version: 0.1\nstorage: {{filesystem: {{rootdirectory: '{}'}}}}\nhttp: {{addr: '127.0.0.1:{port}'}}\n{auth}", storage.display()));
    (
        colony.serve(
            "docker-registry",
            &["serve", config.to_str().unwrap()],
            port,
        ),
        format!("127.0.0.1:{port}"),
    )
}

/// A colony with a download cache of its own.
fn colony() -> Colony {
    let colony = Colony::with_rogue("").with_tools();
    let cache = colony.outside("cache");
    colony.env("XDG_CACHE_HOME", cache.to_str().unwrap())
}

fn forget_downloads(colony: &Colony) {
    std::fs::remove_dir_all(colony.outside("cache/paseka/downloads")).unwrap();
}

#[test]
#[ignore = "needs docker-registry and skopeo"]
fn what_is_published_is_read_by_skopeo_and_synced_by_digest() {
    let colony = colony();
    let (server, host) = registry(&colony, "");
    let digest = format!(
        "sha256:{}",
        text(
            &colony
                .run(&format!(
                    "adapter publish rogue.wasm {host}/team/rogue:1 --json"
                ))
                .ok()
                .json()["sha256"]
        )
    );
    colony.sh(&format!("skopeo --insecure-policy copy --src-tls-verify=false docker://{host}/team/rogue:1 dir:copy; cmp rogue.wasm copy/{}", &digest[7..])).ok();
    let manifest: serde_json::Value =
        serde_json::from_str(&colony.read("copy/manifest.json")).unwrap();
    assert_eq!(
        manifest["config"]["mediaType"],
        "application/vnd.wasm.config.v0+json"
    );
    has_fields(
        &manifest["layers"][0],
        json!({"mediaType": "application/wasm", "digest": digest}),
    );

    colony.run(&format!("adapter add {host}/team/rogue:1")).ok();
    assert!(!colony.has(".paseka/adapters"));
    colony.write("next.wasm", patched(rogue(), &[("7.1.0", "7.2.0")]));
    colony
        .run(&format!("adapter publish next.wasm {host}/team/rogue:1"))
        .ok();
    forget_downloads(&colony);
    colony
        .run("bee run b -b task")
        .refused(&["paseka adapter sync"]);
    has_all(
        &colony.run("adapter sync").ok().stdout,
        &["fetched rogue 7.1.0"],
    );
    has_all(
        &colony.run("adapter update rogue --vendor").ok().stdout,
        &["7.1.0 → 7.2.0"],
    );
    colony
        .run(&format!("adapter add {host}/team/none:1"))
        .refused(&["cannot pull"]);

    drop(server);
    forget_downloads(&colony);
    colony.run("adapter sync").ok();
    colony.run("bee run b -b task").ok();
}

#[test]
#[ignore = "needs docker-registry"]
fn dockers_login_is_used() {
    let colony = colony().file("htpasswd", HTPASSWD);
    let (_server, host) = registry(&colony, "auth: {htpasswd: {realm: test, path: htpasswd}}");
    colony
        .run(&format!("adapter publish rogue.wasm {host}/rogue:1"))
        .refused(&["docker login"]);
    let login = base64::Engine::encode(&base64::prelude::BASE64_STANDARD, "user:fake-password");
    colony.write(
        colony.home.join(".docker/config.json"),
        json!({"auths": {&host: {"auth": login}}}).to_string(),
    );
    colony
        .run(&format!("adapter publish rogue.wasm {host}/rogue:1"))
        .ok();
    colony
        .run(&format!("adapter add oci://{host}/rogue:1"))
        .ok();
    forget_downloads(&colony);
    colony.run("adapter sync").ok();
}

#[test]
#[ignore = "needs docker-registry and openssl"]
fn a_bearer_token_is_given_or_fetched() {
    let (colony, port) = (colony(), free_port());
    let sign = r#"encode() { openssl base64 -A | tr '+/' '-_' | tr -d =; }
        head=$(printf '{"alg":"RS256","typ":"JWT","x5c":["%s"]}' $(openssl x509 -in cert.pem -outform der | openssl base64 -A) | encode)
        claims=$(printf '{"iss":"test","aud":"test","exp":%s,"access":[{"type":"repository","name":"rogue","actions":["pull","push"]}]}' $(($(date +%s) + 3000)) | encode)
        printf %s.%s.%s $head $claims $(printf %s.%s $head $claims | openssl dgst -sha256 -sign key.pem | encode)"#;
    let token = colony.sh(&format!("{CERTIFICATE}\n{sign}")).ok().stdout;
    let auth = format!(
        "auth: {{token: {{realm: 'http://127.0.0.1:{port}/token.json', service: test, issuer: test, rootcertbundle: cert.pem}}}}"
    );
    let (_server, host) = registry(&colony, &auth);
    let publish = |holder: &str| {
        colony.sh(&format!(
            "PASEKA_REGISTRY_TOKEN={holder}={token} paseka adapter publish rogue.wasm {host}/rogue:1"
        ))
    };
    publish("other.invalid").exits(2);
    publish(&host).ok();

    colony.write("token.json", json!({"token": token}).to_string());
    let _issuer = colony.serve(
        "python3",
        &[
            "-m",
            "http.server",
            "--bind",
            "127.0.0.1",
            &port.to_string(),
        ],
        port,
    );
    colony.run(&format!("adapter add {host}/rogue:1")).ok();
    forget_downloads(&colony);
    colony.run("adapter sync").ok();
}

#[test]
#[ignore = "needs openssl"]
fn an_https_source_is_verified_and_held_to_its_digest() {
    let (colony, port) = (colony(), free_port());
    colony.sh(CERTIFICATE).ok();
    let _server = colony.serve(
        "openssl",
        &[
            "s_server",
            "-WWW",
            "-cert",
            "cert.pem",
            "-key",
            "key.pem",
            "-accept",
            &format!("127.0.0.1:{port}"),
        ],
        port,
    );
    let add = format!("adapter add https://127.0.0.1:{port}/rogue.wasm");
    colony.run(&add).refused(&["certificate"]);
    let colony = colony.env("SSL_CERT_FILE", "cert.pem");
    colony.run(&add).ok();
    colony.run("bee run b -b task").ok();
    colony.write("rogue.wasm", patched(rogue(), &[("7.1.0", "7.2.0")]));
    forget_downloads(&colony);
    has_all(
        &colony.run("adapter sync").exits(1).stderr,
        &["now has sha256"],
    );
    colony
        .run("bee run b -b task")
        .refused(&["not on this machine"]);
}
