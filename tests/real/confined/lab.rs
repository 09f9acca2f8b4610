//! A network of a test's own, in which names lead to servers that the test has made.

use std::ops::Deref;
use std::os::unix::fs::MetadataExt;

use serde_json::Value;

use crate::support::*;

/// For documentation only, so nothing on the internet has it. The proxy takes it for a public one.
pub const PUBLIC: &str = "203.0.113.7";
const PRIVATE: &str = "10.9.8.7";
const LINK_LOCAL: &str = "169.254.0.7";
const NAMES: [(&str, &str); 3] = [
    (PUBLIC, "api.example other.example a.docs.example"),
    (PRIVATE, "inner.docs.example"),
    (LINK_LOCAL, "linked.example"),
];
/// The port of the host on which `servers.py` listens, and that of its own proxy.
pub const LOCAL_PORT: u16 = 5432;
pub const PROXY_PORT: u16 = 3128;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum User {
    Root,
    Ordinary,
}

/// A colony whose every command runs in the lab, as the given user.
pub struct Lab {
    colony: Colony,
    /// The words that enter the lab as root.
    enter: Vec<String>,
    _holder: Running,
}

impl Deref for Lab {
    type Target = Colony;

    fn deref(&self) -> &Colony {
        &self.colony
    }
}

impl Lab {
    pub fn new(user: User, colony: Colony) -> Self {
        Self::with_names(user, colony, &[])
    }

    /// `more_names` lead to [`PUBLIC`] too. The certificate in `tls/` has every name.
    pub fn with_names(user: User, colony: Colony, more_names: &[&str]) -> Self {
        let mut hosts = format!("127.0.0.1 localhost\n{PUBLIC} {}\n", more_names.join(" "));
        for (address, names) in NAMES {
            hosts += &format!("{address} {names}\n");
        }
        colony.write(colony.outside("hosts"), &hosts);
        make_certificates(&colony, &hosts);

        // Another user may not be able to reach the folder of the build.
        let binary = colony.outside("own/paseka");
        colony.write(&binary, "");
        let set_up = format!(
            "ip link set lo up; for address in {PUBLIC} {PRIVATE} {LINK_LOCAL}; do ip address add $address dev lo; done
             mount --bind ../hosts /etc/hosts; mount --bind \"$0\" ../own/paseka; echo ready $$; exec sleep 900"
        );
        let args = [
            "--net",
            "--mount",
            "sh",
            "-ec",
            &set_up,
            colony.binary.to_str().unwrap(),
        ];
        let mut unshare = colony.command("unshare", &args);
        unshare
            .env("PATH", std::env::var("PATH").unwrap())
            .env_remove("PASEKA_TEST_MARK");
        let holder = Running::start(&mut unshare, b"");
        let pid = holder.wait_for("ready ").trim().replace("ready ", "");

        let enter = format!("nsenter --target {pid} --net --mount");
        let mut enter = Vec::from_iter(enter.split(' ').map(String::from));
        // Entering leaves the folder, and a descriptor of it would lead back out of the lab.
        enter.extend(["env".into(), format!("--chdir={}", colony.root.display())]);
        let roots = colony.outside("tls/ca.pem");
        let mut colony = colony.env("SSL_CERT_FILE", roots.to_str().unwrap());
        colony.binary = binary;
        let mut wrapper = enter.clone();
        if user == User::Ordinary {
            let cache = colony.home.join(".cache");
            colony = colony.env("XDG_CACHE_HOME", cache.to_str().unwrap());
            wrapper.extend(hand_over(&colony).split(' ').map(String::from));
        }
        colony.wrapper = wrapper;
        Self {
            colony,
            enter,
            _holder: holder,
        }
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.colony = self.colony.env(name, value);
        self
    }

    /// Starts a Python program of `tests/mock` in the lab, as root, and waits until it says `ready`.
    pub fn serve(&self, program: &str, args: &[&str]) -> Running {
        let mut command = std::process::Command::new(&self.enter[0]);
        command.args(&self.enter[1..]).arg("python3");
        command
            .arg(repository().join("tests/mock").join(program))
            .args(args);
        let server = Running::start(&mut command, b"");
        server.wait_for("ready");
        server
    }

    /// Starts `servers.py`.
    pub fn servers(&self) -> Running {
        self.serve("servers.py", &[self.outside("").to_str().unwrap()])
    }

    /// What those servers were sent.
    pub fn requests(&self) -> Vec<Value> {
        ndjson(&std::fs::read_to_string(self.outside("requests")).unwrap_or_default())
    }
}

fn make_certificates(colony: &Colony, hosts: &str) {
    let names = hosts
        .lines()
        .flat_map(|line| line.split_whitespace().skip(1));
    let names = Vec::from_iter(names.map(|name| format!("DNS:{name}"))).join(",");
    let new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes";
    let code = format!(
        "mkdir ../tls; cd ../tls; {new} -subj /CN=lab -addext keyUsage=keyCertSign -keyout ca.key -out ca.pem
         {new} -subj /CN=server -CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE \
           -addext subjectAltName={names} -keyout server.key -out server.pem"
    );
    colony.sh(&code).ok();
}

/// Gives the colony to an ordinary user, and gives the command that becomes that user.
fn hand_over(colony: &Colony) -> String {
    let has_other_users = std::fs::read_to_string("/proc/self/uid_map")
        .unwrap()
        .contains("4294967295");
    if !has_other_users {
        // The tests were started by an ordinary user, who only seems to be root here.
        return "unshare --map-user=1000 --map-group=1000".into();
    }
    let user = 100_000 + colony.home.metadata().unwrap().ino() % 1_000_000;
    colony.sh(&format!("chown -R {user}:{user} ..")).ok();
    format!("setpriv --reuid={user} --regid={user} --clear-groups")
}
