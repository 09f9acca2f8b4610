//! Logins, limits and replicas on a NATS server, and the rule of one checkout.

use base64::prelude::*;
use nkeys::KeyPair;
use serde_json::{Value, json};

use super::free_port;
use crate::queue::hive::*;
use crate::support::*;

/// A colony with one queued task, and a server with this configuration.
fn serving(colony: Colony, configuration: &str) -> (Colony, Running) {
    let port = free_port();
    let colony = colony
        .script("builder", NOTES, "")
        .with_tools()
        .env("PASEKA_NATS_URL", &format!("nats://127.0.0.1:{port}"));
    colony.write(
        "../nats.conf",
        format!("listen: 127.0.0.1:{port}\njetstream {{store_dir: \"../nats\"}}\n{configuration}"),
    );
    let server = colony.serve("nats-server", &["-c", "../nats.conf"], port);
    colony.run("task create --body text --autorun").ok();
    (colony, server)
}

#[track_caller]
fn runs_its_task(colony: &Colony) {
    has_fields(
        &colony.run("run --until-idle --json").ok().json(),
        json!({"total": {"completed": 1}}),
    );
}

fn token(issuer: &KeyPair, subject: &KeyPair, claims: Value) -> String {
    let encoded = |part: Value| BASE64_URL_SAFE_NO_PAD.encode(part.to_string());
    let body = json!({"jti": "test", "iat": 1, "name": "test", "iss": issuer.public_key(), "sub": subject.public_key(), "nats": claims});
    let signed = format!(
        "{}.{}",
        encoded(json!({"typ": "JWT", "alg": "ed25519-nkey"})),
        encoded(body)
    );
    format!(
        "{signed}.{}",
        BASE64_URL_SAFE_NO_PAD.encode(issuer.sign(signed.as_bytes()).unwrap())
    )
}

#[test]
#[ignore = "needs nats-server"]
fn a_credentials_file_logs_in_to_an_account_that_demands_limits() {
    let [operator, system, account, user] = [
        KeyPair::new_operator(),
        KeyPair::new_account(),
        KeyPair::new_account(),
        KeyPair::new_user(),
    ];
    let unlimited = json!({"subs": -1, "data": -1, "payload": -1, "conn": -1});
    let mut limits = unlimited.clone();
    limits.as_object_mut().unwrap().extend(
        [
            ("disk_storage", json!(-1)),
            ("streams", json!(-1)),
            ("consumer", json!(-1)),
            ("max_bytes_required", json!(true)),
        ]
        .map(|(key, value)| (key.into(), value)),
    );
    let of_account = |key, limits| {
        token(
            &operator,
            key,
            json!({"type": "account", "version": 2, "limits": limits}),
        )
    };
    let configuration = format!(
        "operator: {}\nsystem_account: {1}\nresolver: MEMORY\nresolver_preload: {{{1}: {2}, {3}: {4}}}",
        token(
            &operator,
            &operator,
            json!({"type": "operator", "version": 2})
        ),
        system.public_key(),
        of_account(&system, unlimited),
        account.public_key(),
        of_account(&account, limits),
    );
    let of_user = token(
        &account,
        &user,
        json!({"type": "user", "version": 2, "subs": -1, "data": -1, "payload": -1}),
    );
    let creds = format!(
        "-----BEGIN NATS USER JWT-----\r\n{of_user}\r\n------END NATS USER JWT------\r\n\r\n-----BEGIN USER NKEY SEED-----\r\n{}\r\n------END USER NKEY SEED------\r\n",
        user.seed().unwrap()
    );

    let (colony, _server) = serving(Colony::new(), &configuration);
    colony
        .run("run --until-idle")
        .refused(&["nats.credentials"]);
    let colony = colony
        .machine("user.creds", &creds)
        .machine("config.yaml", "nats: {credentials: user.creds}");
    colony
        .run("run --until-idle")
        .refused(&["nats.stream.max_bytes"]);
    runs_its_task(&colony.manifest("nats: {stream: {max_bytes: 8MiB}, bucket: {max_bytes: 1MB}}"));
}

#[test]
#[ignore = "needs nats-server"]
fn an_nkey_logs_in() {
    let user = KeyPair::new_user();
    let seed = user.seed().unwrap();
    let (colony, _server) = serving(
        Colony::new(),
        &format!("authorization {{users: [{{nkey: {}}}]}}", user.public_key()),
    );
    let colony = colony.machine("config.yaml", &format!("nats: {{nkey: {seed}}}"));
    assert!(
        !colony
            .run("run --until-idle")
            .refused(&["line 1", "names no file"])
            .stderr
            .contains(&seed)
    );
    runs_its_task(
        &colony
            .file("../home/user.nk", &format!("{seed}\n"))
            .machine("config.yaml", "nats: {nkey: ~/user.nk}"),
    );
}

#[test]
#[ignore = "needs nats-server"]
fn a_client_certificate_logs_in() {
    let colony = Colony::new();
    let new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes";
    let signed = "-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1";
    colony.sh(&format!("cd; {new} -subj /CN=ca -keyout ca.key -out ca.pem; for who in server client; do {new} -subj /CN=$who {signed} -keyout $who.key -out $who.pem; done")).ok();
    let (colony, _server) = serving(
        colony,
        r#"tls {cert_file: "../home/server.pem", key_file: "../home/server.key", ca_file: "../home/ca.pem", verify: true}"#,
    );
    let colony = colony.machine("config.yaml", "nats: {tls: {ca: ~/ca.pem}}");
    colony.run("run --until-idle").refused(&["nats.tls.cert"]);
    runs_its_task(&colony.machine(
        "config.yaml",
        "nats: {tls: {ca: ~/ca.pem, cert: ~/client.pem, key: ~/client.key}}",
    ));
}

#[test]
#[ignore = "needs nats-server"]
fn limits_reach_a_stream_that_is_there_already() {
    let mut hive = Hive::new(Backend::Nats, Colony::new());
    hive.work().ok();
    hive.colony = hive
        .colony
        .manifest("nats: {stream: {max_bytes: 2 MiB, max_age: 5m}, bucket: {max_bytes: 1048576}}");
    hive.work().ok();
    let limits = |name: &str| {
        hive.ask_the_server(async |context| {
            let config = context
                .get_stream(name)
                .await
                .ok()?
                .cached_info()
                .config
                .clone();
            Some((config.max_bytes, config.max_age.as_secs()))
        })
    };
    assert_eq!(
        (
            limits("PASEKA_test_EVENTS"),
            limits("KV_PASEKA_test_LEDGER")
        ),
        (Some((2 << 20, 300)), Some((1 << 20, 0)))
    );
    hive.colony = hive.colony.file(
        ".paseka/colony.yaml",
        "slug: other\nnats: {stream: {replicas: 3}}",
    );
    hive.work().refused(&["lower `replicas`"]);
}

#[test]
#[ignore = "needs nats-server"]
fn a_reactor_in_a_second_checkout_is_refused() {
    let hive = Hive::new(Backend::Nats, Colony::new());
    let first = hive.reactor("");
    hive.sh("cp -R . ../second").ok();
    let second = "run -C ../second --until-idle";
    hive.run(second).refused(&[
        "another checkout",
        "my cölony",
        "has a reactor",
        "nats.git_remote",
    ]);
    first.signal(rustix::process::Signal::TERM);
    first.wait().ok();
    hive.run(second).refused(&["--take-over"]);
    hive.run(&format!("{second} --take-over")).ok();

    // A checkout that has been moved is in nobody's way.
    hive.sh("mv ../second ../third").ok();
    hive.run("run -C ../third --until-idle").ok();
}
