//! Where one attempt's programs run: on the host, or in a sandbox that lasts for that attempt.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpStream};
use std::path::Path;

use super::control_server::{Audience, Server};
use super::{Run, settle};
use crate::adapter::powers::Confined;
use crate::base::files;
use crate::base::problem::{Doing, Problem};
use crate::git::{Portable, Repository};
use crate::plan::Invocation;
use crate::plan::confinement::Inside;
use crate::process::{Mounts, Runner, Sandbox};
use crate::proxy::{self, Door, Gate, Policy, Proxy};
use crate::sandbox::Starting;
use crate::sandbox::home::Home;
use crate::store::live::SOCKET;

pub struct Venue {
    pub runner: Runner,
    enclosure: Option<Enclosure>,
}

/// What serves a sandbox from outside.
struct Enclosure {
    mounts: Mounts,
    _proxy: Proxy,
    _control: Server,
    _home: Home,
}

impl Venue {
    /// In a sandbox if the invocation is confined. Call [`settle::after_attempt`] once that is closed.
    pub(super) fn open(run: &Run, invocation: &Invocation) -> Result<Self, Problem> {
        match (
            invocation.mounts(&run.spec),
            &invocation.policy,
            &run.spec.confinement,
        ) {
            (Some(mounts), Some(policy), Some(confinement)) => {
                Self::confined(run, mounts, policy, &confinement.home)
            }
            _ => Ok(Self::on_the_host(run)),
        }
    }

    pub(super) fn on_the_host(run: &Run) -> Self {
        Self {
            runner: run.runner.clone(),
            enclosure: None,
        }
    }

    pub(super) fn confined(
        run: &Run,
        mounts: Mounts,
        policy: &Policy,
        home: &Path,
    ) -> Result<Self, Problem> {
        let spec = &run.spec;
        let inside = Inside::of(&spec.site);
        let home = Home::open(home)?;
        make_own_folders(run, &inside)?;
        let read_settings = || {
            Portable::read(
                &spec.environ,
                &run.runner,
                &spec.site.workspace,
                &run.bounds,
            )
        };
        let settings_so_far = settle::before_attempt(run, read_settings)?;

        // Bubblewrap builds the sandbox meanwhile.
        let starting = Starting::new(&spec.environ, &run.runner, &mounts)?;
        home.set_git_identity(&settings_so_far.unwrap_or_else(read_settings).identity())?;
        let gate = Gate::new(policy.clone(), &spec.environ, run.ledger.clone())?;
        files::replace(&inside.bundle, &gate.bundle, 0o600)?;
        let control = Server::start(run, &inside.private.join(SOCKET), Audience::Agent)?;

        let runner = starting.finish()?;
        let doors = runner
            .sandbox()
            .map(|sandbox| doors(sandbox, policy))
            .transpose()?;
        let enclosure = Enclosure {
            mounts,
            _proxy: Proxy::start(gate, doors.unwrap_or_default())?,
            _control: control,
            _home: home,
        };
        Ok(Self {
            runner,
            enclosure: Some(enclosure),
        })
    }

    /// Where the host finds a path that an adapter gave.
    pub fn host_path(&self, path: &Confined) -> Confined {
        match &self.enclosure {
            Some(enclosure) => path.moved(|base| enclosure.mounts.host_path(base)),
            None => path.clone(),
        }
    }

    /// Connects to a port of the agent's loopback.
    pub fn connect(&self, port: u16) -> io::Result<TcpStream> {
        let address = SocketAddr::from((Ipv4Addr::LOCALHOST, port));
        match self.runner.sandbox() {
            Some(sandbox) => sandbox.connect(address),
            None => TcpStream::connect_timeout(&address, std::time::Duration::from_secs(1)),
        }
    }

    /// Ends the sandbox, and says whether all of its processes are gone. Without one it cannot say.
    pub fn close(self) -> Option<bool> {
        self.runner.sandbox().map(Sandbox::close)
    }
}

fn make_own_folders(run: &Run, inside: &Inside) -> Result<(), Problem> {
    let spec = &run.spec;
    let site = &spec.site;
    site.run.lend_outputs()?;
    files::private_dir(&site.artifacts_dir())?;

    // An earlier attempt's socket would be in the way.
    let _ = std::fs::remove_dir_all(&inside.private);
    let adapters_files = spec
        .agent
        .briefing
        .private_dir
        .file_name()
        .unwrap_or_default();
    files::private_dir(&inside.private.join(adapters_files))?;
    let link = inside.private.join("paseka");
    std::os::unix::fs::symlink(&spec.runner.binary, &link).doing("create", &link)?;
    files::create(&inside.blank, b"")?;

    let checkout = Repository::containing(&site.root);
    if let Some(settings) = checkout.and_then(|checkout| checkout.settings_without_logins()) {
        files::create(&inside.git_settings, settings.as_bytes())?;
    }
    Ok(())
}

/// The proxy's own port, and each port of the host that is to answer at the same address inside.
fn doors(sandbox: &Sandbox, policy: &Policy) -> Result<Vec<Door>, Problem> {
    let listen = |port: u16| {
        let listener = sandbox.listen((Ipv4Addr::LOCALHOST, port).into());
        listener.map_err(|error| {
            Problem::system(&format!("listen on port {port} in the sandbox"), &error)
        })
    };
    let mut doors = vec![Door {
        listener: listen(proxy::PORT)?,
        host_port: None,
    }];
    for port in policy.hosts.iter().filter_map(|rule| rule.local_port()) {
        let mut listeners = vec![listen(port)?];
        listeners.extend(sandbox.listen((Ipv6Addr::LOCALHOST, port).into()));
        doors.extend(listeners.into_iter().map(|listener| Door {
            listener,
            host_port: Some(port),
        }));
    }
    Ok(doors)
}
