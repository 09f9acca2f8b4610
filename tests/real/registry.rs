//! Remote sources, with a real registry and a real TLS server on loopback.

use serde_json::json;

use super::free_port;
use crate::support::wasm::*;
use crate::support::*;

pub const CERTIFICATE: &str = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -days 2 -subj /CN=test \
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
pub fn colony() -> Colony {
    let colony = Colony::with_rogue("").with_tools();
    let cache = colony.outside("cache");
    colony.env("XDG_CACHE_HOME", cache.to_str().unwrap())
}

pub fn forget_downloads(colony: &Colony) {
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

#[test]
#[ignore = "needs docker-registry"]
fn newer_versions_are_found_and_taken() {
    let colony = colony();
    let (_server, host) = registry(&colony, "");
    let publish = |version: &str, tag: &str| {
        colony.write("next.wasm", patched(rogue(), &[("7.1.0", version)]));
        colony
            .run(&format!(
                "adapter publish next.wasm {host}/rogue:{tag} --license MIT --json"
            ))
            .ok()
            .json()
    };
    let pinned =
        || colony.run("adapter inspect rogue --json").json()["agents"][0]["version"].take();
    let first = publish("7.1.0", "7.1.0");
    has_all(
        &colony
            .run(&format!("adapter inspect oci://{host}/rogue:7.1.0"))
            .ok()
            .stdout,
        &["rogue-cli", "MIT"],
    );
    colony
        .run(&format!("adapter add oci://{host}/rogue:^7"))
        .ok();
    colony.run("adapter outdated").ok();

    for (version, tag) in [
        ("7.2.0", "7.2.0"),
        ("7.9.0", "v7.9.0"),
        ("8.0.0", "8.0.0"),
        ("9.0.0", "9.0.0-rc.1"),
    ] {
        publish(version, tag);
    }
    has_fields(
        &colony.run("adapter outdated --json").exits(1).json()[0],
        json!({"compatible": "7.9.0", "newest": "8.0.0", "moved": false}),
    );
    assert_eq!(
        colony
            .run("adapter versions rogue --json")
            .json()
            .as_array()
            .unwrap()
            .len(),
        5
    );
    let plain = colony.run("adapter update rogue").ok().stdout;
    assert!(
        plain.contains("8.0.0") && !plain.contains("up to date"),
        "{plain}"
    );

    let by_digest = format!(
        "rogue --to oci://{host}/rogue@sha256:{}",
        text(&first["sha256"])
    );
    for (words, version) in [
        ("--latest", "7.9.0"),
        ("rogue --to 7.2.0", "7.2.0"),
        ("rogue --to ^8", "8.0.0"),
        (&by_digest, "7.1.0"),
    ] {
        colony.run(&format!("adapter update {words}")).ok();
        assert_eq!(pinned(), version);
    }
    colony
        .run("adapter update rogue --to 6.0.0")
        .refused(&["no version that fits", "8.0.0"]);

    let doubts = publish("7.3.0", "7.1.0")["warnings"].to_string();
    has_all(
        &doubts,
        &[
            "conformance suite",
            "the tag says 7.1.0",
            "already exists with other bytes",
        ],
    );

    // A component that calls itself older than its tag is not behind that tag.
    publish("7.3.0", "8.1.0");
    colony.run("adapter update rogue --to 8.1.0").ok();
    colony.run("adapter outdated").ok();
}

#[test]
#[ignore = "needs docker-registry"]
fn the_wasm_entry_of_an_image_index_is_taken() {
    const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";
    const INDEX: &str = "application/vnd.oci.image.index.v1+json";
    let colony = colony();
    let (_server, host) = registry(&colony, "");
    colony
        .run(&format!("adapter publish rogue.wasm {host}/rogue:plain"))
        .ok();
    let client = crate::support::console::client();
    let manifest = client
        .get(format!("http://{host}/v2/rogue/manifests/plain"))
        .header("accept", MANIFEST)
        .send()
        .unwrap();
    let entry = json!({
        "mediaType": MANIFEST,
        "digest": manifest.headers()["docker-content-digest"].to_str().unwrap(),
        "size": manifest.content_length(),
        "platform": {"architecture": "wasm", "os": "wasip2"},
    });
    let index = json!({"schemaVersion": 2, "mediaType": INDEX, "manifests": [entry]});
    let put = client
        .put(format!("http://{host}/v2/rogue/manifests/index"))
        .header("content-type", INDEX)
        .body(index.to_string());
    assert_eq!(put.send().unwrap().status(), 201);
    colony.run(&format!("adapter add {host}/rogue:index")).ok();
}
