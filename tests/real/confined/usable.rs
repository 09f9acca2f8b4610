//! Ordinary work inside the sandbox.

use serde_json::json;

use super::{Lab, User, shell_colony};
use crate::support::*;

/// Puts this machine's own toolchain at the place under the home folder where its manager would.
fn mount_at_home(lab: &Lab, installation: &str, place: &str) {
    lab.sh(&format!(
        "mkdir -p ~/{place}; mount --bind \"{installation}\" ~/{place}"
    ))
    .ok();
}

fn on_this_machine(code: &str) -> String {
    let output = std::process::Command::new("sh")
        .args(["-ec", code])
        .output()
        .unwrap();
    String::from_utf8(output.stdout).unwrap().trim().into()
}

fn with_path(lab: Lab, folder: &str) -> Lab {
    let path = format!("{}/{folder}:/usr/bin:/bin", lab.home.display());
    lab.env("PATH", &path)
}

/// Serves the folder `registry` as `http://api.example`.
fn serve_packages(lab: &Lab) -> Running {
    let folder = lab.outside("registry");
    let args = [
        "-u",
        "-m",
        "http.server",
        "80",
        "--directory",
        folder.to_str().unwrap(),
    ];
    let server = Running::start(
        lab.command("/usr/bin/python3", &args)
            .env_remove("PASEKA_TEST_MARK"),
        b"",
    );
    server.wait_for("Serving");
    server
}

const NETWORK: &str = "{network: [api.example]}";

#[test]
#[ignore = "needs bubblewrap and Node"]
fn a_node_project_installs_and_tests() {
    let manifest = json!({"scripts": {"test": "node -e 'require(\"dep\")'"}, "dependencies": {"dep": "http://api.example/dep.tgz"}});
    let colony = shell_colony(NETWORK, "")
        .file("package.json", &manifest.to_string())
        .file(
            "../registry/package/package.json",
            r#"{"name": "dep", "version": "1.0.0"}"#,
        )
        .file("../registry/package/index.js", "console.log('from dep')");
    colony.sh("cd ../registry; tar czf dep.tgz package").ok();
    let lab = Lab::new(User::Root, colony);
    mount_at_home(
        &lab,
        &on_this_machine("dirname $(dirname $(readlink -f $(command -v node)))"),
        ".nvm/versions/node/v24",
    );
    let lab = with_path(lab, ".nvm/versions/node/v24/bin");
    let _registry = serve_packages(&lab);
    has_all(
        &lab.answer("", "command -v node; npm install --no-audit >&2; npm test"),
        &[".nvm/", "from dep"],
    );
}

#[test]
#[ignore = "needs bubblewrap and Python"]
fn a_python_project_installs_and_tests() {
    let info = "../registry/dep-1.dist-info";
    let colony = shell_colony(NETWORK, "")
        .file("test_a.py", "import dep, unittest\nclass A(unittest.TestCase):\n    def test(self): self.assertEqual(dep.X, 1)")
        .file("../registry/dep.py", "X = 1")
        .file(&format!("{info}/METADATA"), "Metadata-Version: 2.1\nName: dep\nVersion: 1\n")
        .file(&format!("{info}/WHEEL"), "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        .file(&format!("{info}/RECORD"), "");
    colony
        .sh("cd ../registry; python3 -m zipfile -c dep-1-py3-none-any.whl dep.py dep-1.dist-info")
        .ok();
    let lab = Lab::new(User::Root, colony);
    mount_at_home(
        &lab,
        &on_this_machine("python3 -c 'import sys; print(sys.base_prefix)'"),
        ".pyenv/versions/3",
    );
    let lab = with_path(lab, ".pyenv/versions/3/bin");
    let _registry = serve_packages(&lab);
    let code = "command -v python3; export LD_LIBRARY_PATH=~/.pyenv/versions/3/lib; python3 -m venv .venv
        .venv/bin/pip install -q http://api.example/dep-1-py3-none-any.whl; .venv/bin/python -m unittest 2>&1";
    has_all(&lab.answer("", code), &[".pyenv/", "Ran 1 test"]);
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_rust_project_fetches_and_tests() {
    let package = |name: &str| {
        format!("[package]\nname = \"{name}\"\nversion = \"1.0.0\"\nedition = \"2021\"\n")
    };
    let colony = shell_colony(NETWORK, "")
        .file(
            "Cargo.toml",
            &(package("a") + "[dependencies]\ndep = { version = \"1\", registry = \"own\" }"),
        )
        .file(
            ".cargo/config.toml",
            "[registries.own]\nindex = \"sparse+http://api.example/\"",
        )
        .file("src/lib.rs", "#[test] fn t() { assert_eq!(dep::X, 1) }")
        .file(
            "../registry/config.json",
            r#"{"dl": "http://api.example/{crate}.crate"}"#,
        )
        .file("../registry/dep-1.0.0/Cargo.toml", &package("dep"))
        .file("../registry/dep-1.0.0/src/lib.rs", "pub const X: u8 = 1;");
    let index = r#"cd ../registry; tar czf dep.crate dep-1.0.0; mkdir -p 3/d
        printf '{"name":"dep","vers":"1.0.0","deps":[],"features":{},"cksum":"%s"}' $(sha256sum dep.crate | cut -c-64) > 3/d/dep"#;
    colony.sh(index).ok();
    let lab = Lab::new(User::Root, colony);
    mount_at_home(
        &lab,
        &on_this_machine("rustc --print sysroot"),
        ".rustup/toolchains/stable",
    );
    let lab = with_path(lab, ".rustup/toolchains/stable/bin");
    let _registry = serve_packages(&lab);
    has_all(
        &lab.answer("", "command -v cargo; cargo test --lib; ls ~/.cargo"),
        &[".rustup/", "1 passed", "registry"],
    );
}

#[test]
#[ignore = "needs bubblewrap"]
fn an_mcp_server_gets_its_header_and_the_agent_does_not() {
    const TOKEN: &str = "d0cs-t0ken-91827364";
    let servers = json!({"mcpServers": {
        "web": {"url": "https://api.example/mcp", "headers": {"Authorization": "Bearer ${DOCS_TOKEN}"}},
        "local": {"command": "python3", "args": ["${userHome}/servers/local.py"], "envFile": "local.env"}}});
    let agent = r#"for file in "$@"; do case $file in *mcp*.json) cp "$file" given;; esac; done
        curl -fsS -H "Authorization: $(grep -o 'Bearer [^"]*' given)" https://api.example/mcp >&2; init; result "$(python3 ~/servers/local.py)""#;
    let colony = Colony::with_agent(agent, "mcp_config: mcp.json\nparams: {sandbox: true}")
        .file("mcp.json", &servers.to_string())
        .file("local.env", "PLANTED=$DOCS_TOKEN")
        .env("DOCS_TOKEN", TOKEN);
    colony.write(
        colony.home.join("servers/local.py"),
        "print('from the server')",
    );
    let lab = Lab::new(User::Root, colony);
    let _servers = lab.servers();

    assert_eq!(lab.outcome("b")["summary"], "from the server");
    assert!(!lab.read("given").contains(TOKEN) && lab.read("given").contains("$DOCS_TOKEN"));
    assert_eq!(
        lab.requests()[0]["headers"]["authorization"],
        format!("Bearer {TOKEN}")
    );
}

#[test]
#[ignore = "needs bubblewrap"]
fn exec_is_confined_and_a_resume_stays_so() {
    let agent = r#"init; echo x >> ~/history; result "$(wc -l < ~/history)""#;
    let folder = Colony::folder()
        .stand_in("claude", agent)
        .file("a", "")
        .committed();
    let first = folder
        .run("exec claude -b task --sandbox --diff --out record --json")
        .ok()
        .last();
    let second = folder
        .run_with("session resume --json", &[text(&first["agentId"])])
        .ok()
        .last();
    has_fields(
        &second,
        json!({"summary": "2", "sandbox": {"refusedHosts": []}}),
    );
    assert!(!folder.home.join("history").exists());
}

#[test]
#[ignore = "needs bubblewrap"]
fn post_exec_runs_outside_with_the_users_own_variables() {
    let colony = shell_colony(
        "true",
        "post_exec: [sh, -c, 'echo \"$MINE$HTTPS_PROXY\" > ~/after']",
    )
    .env("MINE", "mine");
    colony.run("bee run s -b true").ok();
    assert_eq!(colony.read(colony.home.join("after")), "mine\n");
    has_all(
        &colony.run("doctor --json").ok().stdout,
        &["could run what the agent wrote"],
    );
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_confined_bee_reads_and_loads_its_skills_and_cannot_change_them() {
    let colony = super::shell_colony("true", "worktree: true\nskills: [release]")
        .skill("release", "Tag it.")
        .skill("other", "Unseen.");
    let lab = Lab::new(User::Ordinary, colony.committed());
    let file = r#"file=$(sed -n 's/^  path: //p' "$PASEKA_SYSTEM_FILE")"#;
    let outcome = lab.confined(&format!(r#"{file}; tail -n 1 "$file"; paseka skills load release | tail -n 1; paseka skills load other || echo $?"#)).ok().last();
    assert_eq!(outcome["summary"], "Tag it.\nTag it.\n2");
    assert_eq!(
        lab.record_json(&outcome, "result.json")["skillsUsed"][0]["name"],
        "release"
    );
    lab.stops("", &format!(r#"{file}; echo more >> "$file""#));
}
