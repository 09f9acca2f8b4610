//! Three NATS servers, and three clones of one colony, each in a network namespace of its own.

use std::process::Command;

use crate::queue::hive::{Backend, Hive};
use crate::support::*;

const SERVERS: &str = "10.7.0.1";

pub struct Cluster {
    pub clones: Vec<Hive>,
    pub servers: Vec<Option<Running>>,
    /// The remote is a folder, so a clone that is cut off could still push to it.
    pub origin: Colony,
    /// The servers' own is first.
    namespaces: Vec<Namespace>,
}

struct Namespace {
    pid: String,
    _holder: Running,
}

impl Namespace {
    fn new() -> Self {
        let holder = Running::start(
            Command::new("unshare").args([
                "--net",
                "sh",
                "-ec",
                "ip link set lo up; echo ready $$; exec sleep 900",
            ]),
            b"",
        );
        Self {
            pid: holder.wait_for("ready ").trim().replace("ready ", ""),
            _holder: holder,
        }
    }

    fn enter(&self) -> Vec<String> {
        ["nsenter", "--target", &self.pid, "--net"]
            .map(String::from)
            .into()
    }

    fn start(&self, code: &str) -> Running {
        Running::start(
            Command::new("nsenter")
                .args(&self.enter()[1..])
                .args(["sh", "-ec", code]),
            b"",
        )
    }
}

impl Cluster {
    /// `manifest` has more keys for the colony.
    pub fn new(origin: Colony, manifest: &str) -> Self {
        let origin = origin.manifest(&format!("nats: {{git_remote: origin, stream: {{replicas: 3}}, bucket: {{replicas: 3}}}}\n{manifest}")).committed();
        origin.sh("git clone -q --bare . ../remote.git").ok();
        let mut cluster = Self {
            clones: Vec::new(),
            servers: Vec::new(),
            origin,
            namespaces: vec![Namespace::new()],
        };
        cluster.namespaces[0]
            .start(&format!("ip address add {SERVERS} dev lo"))
            .wait()
            .ok();
        for number in 1..=3 {
            cluster.add_server(number);
            cluster.add_clone(number);
        }
        eventually("the cluster to choose its leader", || {
            (cluster.clones[0].run("energy show --trace any").code == 0).then_some(())
        });
        cluster
    }

    fn add_server(&mut self, number: usize) {
        let routes = [1, 2, 3]
            .map(|other| format!("nats://{SERVERS}:622{other}"))
            .join(",");
        let store = self.origin.outside(&format!("nats{number}"));
        let command = format!(
            "exec nats-server -js -sd {} -n n{number} -a {SERVERS} -p 422{number} --cluster_name test --cluster nats://{SERVERS}:622{number} --routes {routes}",
            store.display()
        );
        self.servers.push(Some(self.namespaces[0].start(&command)));
    }

    fn add_clone(&mut self, number: usize) {
        let namespace = Namespace::new();
        let link = format!(
            "ip link add name to{number} type veth peer name out netns {}; ip address add 10.7.{number}.1/24 dev to{number}; ip link set to{number} up",
            namespace.pid
        );
        self.namespaces[0].start(&link).wait().ok();
        namespace.start(&format!("ip address add 10.7.{number}.2/24 dev out; ip link set out up; ip route add {SERVERS} via 10.7.{number}.1")).wait().ok();

        let address = [1, 2, 3]
            .map(|server| format!("nats://{SERVERS}:422{server}"))
            .join(",");
        let mut colony = Colony::folder()
            .with_tools()
            .env("PASEKA_NATS_URL", &address)
            .env("MACHINE", &number.to_string())
            .env("SHARED", self.origin.root.to_str().unwrap());
        colony
            .sh(&format!(
                "git clone -q {} .",
                self.origin.outside("remote.git").display()
            ))
            .ok();
        colony.wrapper = namespace.enter();
        self.clones.push(Hive {
            colony,
            backend: Backend::Nats,
            port: 0,
            server: None,
        });
        self.namespaces.push(namespace);
    }

    /// `state` is `down` or `up`, and `index` is the clone's.
    pub fn set_link(&self, index: usize, state: &str) {
        self.namespaces[0]
            .start(&format!("ip link set to{} {state}", index + 1))
            .wait()
            .ok();
    }

    pub fn reactor(&self, index: usize) -> Running {
        let reactor = self.clones[index].spawn("run --ack-wait 4s --concurrency 1", &[]);
        reactor.wait_for("listening");
        reactor
    }

    pub fn remote(&self, git_args: &str) -> String {
        self.origin
            .sh(&format!("git --git-dir ../remote.git {git_args}"))
            .ok()
            .stdout
    }

    pub fn await_states(&self, index: usize, states: &str) {
        let clone = &self.clones[index];
        let seen = within(std::time::Duration::from_secs(120), || {
            (clone.states() == states).then_some(())
        });
        assert!(
            seen.is_some(),
            "wanted {states}\nand got {}\n{}",
            clone.states(),
            clone.run("replay t").stdout
        );
    }
}
