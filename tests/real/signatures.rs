//! Signatures, held both ways against the real `ssh-keygen`.

use serde_json::json;

use super::registry::{colony, forget_downloads, registry};
use crate::support::wasm::{patched, rogue};
use crate::support::*;

const LOCK: &str = ".paseka/adapters.lock";

/// It has the keys `author` and `stranger`, and requires a signature by the first.
fn demanding() -> Colony {
    let colony = colony();
    colony
        .sh("for key in author stranger; do ssh-keygen -q -t ed25519 -N '' -C $key -f $key; done")
        .ok();
    let key = colony.read("author.pub");
    colony.manifest(&format!(
        "adapters:\n  require_signatures: true\n  trusted_signers: ['{}']",
        key.trim()
    ))
}

fn sign(colony: &Colony, key: &str, namespace: &str, file: &str) {
    colony
        .sh(&format!(
            "rm -f {file}.sig; ssh-keygen -q -Y sign -n {namespace} -f {key} {file}"
        ))
        .ok();
}

#[test]
#[ignore = "needs ssh-keygen"]
fn what_ssh_keygen_signs_is_verified_before_it_is_compiled() {
    let colony = demanding().file("junk.wasm", "not a component");
    let add = |file: &str| colony.run(&format!("adapter add {file}"));
    add("junk.wasm").refused(&["is not signed", "colony.yaml:3"]);
    sign(&colony, "stranger", "paseka-adapter", "junk.wasm");
    add("junk.wasm").refused(&["not a trusted signer", "ssh-ed25519 AAAA"]);
    colony.sh("cp junk.wasm.sig rogue.wasm.sig").ok();
    add("rogue.wasm").refused(&["does not fit its bytes"]);
    sign(&colony, "author", "git", "rogue.wasm");
    add("rogue.wasm").refused(&["namespace"]);
    colony
        .run("--adapter-file rogue=rogue.wasm bee run b -b task")
        .refused(&["namespace"]);

    sign(&colony, "author", "paseka-adapter", "rogue.wasm");
    colony.write(
        "rogue.wasm.sig",
        format!(
            "\u{feff}{}\r\n",
            colony.read("rogue.wasm.sig").replace('\n', "\r\n")
        ),
    );
    let fingerprint = colony
        .sh("ssh-keygen -l -f author.pub | cut -d' ' -f2")
        .ok()
        .stdout;
    has_all(
        &add("rogue.wasm").ok().stdout,
        &[fingerprint.trim(), "(trusted)"],
    );
    colony.run("adapter pin script").ok();
    colony.run("bee run b -b task").ok();
    has_all(&colony.read(LOCK), &["version: 2\n"]);

    // A key that is no longer trusted stops the next launch.
    let colony = colony.manifest("adapters: {require_signatures: true}");
    colony
        .run("bee run b -b task")
        .refused(&["not a trusted signer"]);
    colony.run("adapter remove rogue").ok();
    has_all(&colony.read(LOCK), &["version: 1\n"]);
    colony
        .manifest("adapters:\n  trusted_signers: [author.pub]")
        .run("adapter add rogue.wasm")
        .refused(&["colony.yaml:3", "`.pub` file"]);
}

#[test]
#[ignore = "needs ssh-keygen"]
fn a_change_of_signer_alone_is_listed_and_rolled_back() {
    let colony = demanding().manifest("");
    colony.run("adapter add rogue.wasm").ok();
    let unsigned = colony.read(LOCK);
    let colony = colony.committed();
    sign(&colony, "author", "paseka-adapter", "rogue.wasm");
    has_fields(
        &colony.run("adapter outdated --json").exits(1).json()[0],
        json!({"moved": false, "signerChanged": true}),
    );
    colony.run("adapter update rogue").ok();
    colony.run("adapter outdated").ok();
    colony.run("adapter rollback rogue").refused(&["no signer"]);
    colony.run("adapter rollback rogue --yes").ok();
    assert_eq!(colony.read(LOCK), unsigned);
}

#[test]
#[ignore = "needs ssh-keygen and docker-registry"]
fn what_is_published_with_a_signature_is_verified_by_ssh_keygen_and_keeps_its_signer() {
    let colony = demanding();
    let (_server, host) = registry(&colony, "");
    let publish = |flags: &str| {
        colony.run(&format!(
            "adapter publish rogue.wasm {host}/rogue:1 {flags}"
        ))
    };
    colony
        .sh("ssh-keygen -q -t ed25519 -N secret -f guarded; ssh-keygen -q -t ecdsa -N '' -f other")
        .ok();
    for (key, words) in [
        ("author.pub", "is a public key"),
        ("guarded", "has a passphrase"),
        ("other", "ssh-ed25519"),
        ("none", "does not exist"),
    ] {
        publish(&format!("--sign {key}")).refused(&[words]);
    }
    publish("--sign author").ok();
    colony.run(&format!("adapter add {host}/rogue:1")).ok();
    colony.sh(&format!(
        "sed -n '/BEGIN SSH/,/END SSH/s/^ *//p' {LOCK} > ours.sig; echo \"author $(cat author.pub)\" > signers
        ssh-keygen -Y verify -f signers -I author -n paseka-adapter -s ours.sig < rogue.wasm"
    )).ok();
    forget_downloads(&colony);
    colony.run("adapter sync").ok();
    colony.run("adapter outdated").ok();
    publish("--sign stranger").ok();
    has_all(
        &colony.run("adapter outdated").exits(1).stdout,
        &["other signer"],
    );

    let colony = colony.manifest("");
    let publish = |flags: &str| {
        colony.run(&format!(
            "adapter publish rogue.wasm {host}/rogue:1 {flags}"
        ))
    };
    colony.write("rogue.wasm", patched(rogue(), &[("7.1.0", "7.2.0")]));
    colony.write("rogue.wasm.sig", colony.read("author.pub"));
    has_all(
        &publish("").ok().stderr,
        &[
            "is not an SSH signature",
            "has a signature now, and loses it",
        ],
    );
    colony.run("adapter update rogue").refused(&["no signer"]);
    sign(&colony, "stranger", "paseka-adapter", "rogue.wasm");
    publish("").ok();
    has_fields(
        &colony.run("adapter update rogue --json").exits(2).json(),
        json!({"code": "needs_consent"}),
    );
    has_all(
        &colony.run("adapter update rogue --yes").ok().stdout,
        &["| signer | `SHA256:"],
    );
    colony.run("adapter verify").ok();
}
