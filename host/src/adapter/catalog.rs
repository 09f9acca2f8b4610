//! Which component serves an id: a file named for this command, a pin, or a built-in.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::contract::Request;
use super::lock::{Lock, Pin};
use super::policy::{BUILTIN, Policy};
use super::powers::Power;
use super::signature;
use super::{Component, Descriptor, Fault, Guest, Loader, SIZE_LIMIT, builtin, check};
use crate::base::files;
use crate::base::problem::{Kind, Place, Problem};
use crate::secret::Secrets;
use crate::yaml::Declared;

/// Where a launch's adapter came from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Source {
    /// `builtin`, the lock's source, or the path of a file.
    pub source: String,
    pub pinned: bool,
}

impl Source {
    pub fn builtin() -> Self {
        Self::unpinned(BUILTIN)
    }

    pub fn unpinned(source: impl Into<String>) -> Self {
        Self {
            source: source.into(),
            pinned: false,
        }
    }

    pub fn pinned(source: impl Into<String>) -> Self {
        Self {
            source: source.into(),
            pinned: true,
        }
    }
}

/// One id of a loaded component.
#[derive(Clone)]
pub struct Adapter {
    pub component: Arc<Component>,
    pub source: Source,
    index: usize,
}

impl Adapter {
    pub fn new(component: Arc<Component>, id: &str, source: Source) -> Result<Self, Problem> {
        let ids = component.ids();
        let Some(index) = ids.iter().position(|served| *served == id) else {
            let message = format!(
                "the component {} does not serve the id `{id}`",
                source.source
            );
            let hint = format!("it serves: {}", ids.join(", "));
            return Err(Problem::of(Kind::NotFound, message).hint(hint));
        };
        Ok(Self {
            component,
            source,
            index,
        })
    }

    pub fn about(&self) -> &Descriptor {
        &self.component.agents[self.index]
    }

    pub fn id(&self) -> &str {
        &self.about().id
    }

    pub fn instantiate(&self) -> Result<Guest, Fault> {
        self.component.instantiate(self.id())
    }

    /// Asks a fresh instance for a launch, and checks the answer.
    pub fn plan(&self, request: &Request, secrets: &Secrets) -> Result<check::Checked, Problem> {
        let id = self.id();
        let mut guest = self.instantiate().map_err(|fault| fault.of(id))?;
        match guest.plan(request).map_err(|fault| fault.of(id))? {
            Ok(launch) => self.rules(request, secrets).launch(launch),
            Err(refusal) => {
                let reason = secrets.hide_and_clip(&refusal.reason, 2048);
                let message = format!("the adapter `{id}` refuses this launch: {reason}");
                let mut problem = Problem::of(Kind::Unsupported, message);
                problem.hint = refusal.hint.map(|hint| secrets.hide_and_clip(&hint, 2048));
                Err(problem)
            }
        }
    }

    /// What the adapter may do in the launch that `request` describes.
    pub fn rules<'a>(&'a self, request: &'a Request, secrets: &'a Secrets) -> check::Rules<'a> {
        check::Rules {
            agent: self.about(),
            request,
            secrets,
        }
    }
}

/// The adapters that a command can use.
#[derive(Clone)]
pub struct Catalog {
    pub loader: Loader,
    pub lock: Lock,
    /// `--adapter-file`, by id.
    files: BTreeMap<String, PathBuf>,
    pub policy: Policy,
    /// Adapters that are used as they are: one whose update is previewed, or all that a reactor began with.
    held: BTreeMap<String, Adapter>,
}

impl Catalog {
    pub fn new(loader: Loader, lock: Lock, files: &[(String, PathBuf)], policy: Policy) -> Self {
        let mut catalog = Self {
            loader,
            lock,
            files: BTreeMap::new(),
            policy,
            held: BTreeMap::new(),
        };
        for (name, path) in files {
            let id = catalog.canonical(name).unwrap_or(name).to_ascii_lowercase();
            catalog.files.insert(id, path.clone());
        }
        catalog
    }

    pub fn hold(&mut self, adapter: Adapter) {
        self.held.insert(adapter.id().into(), adapter);
    }

    pub fn ids(&self) -> BTreeSet<&str> {
        let mut ids = BTreeSet::new();
        ids.extend(self.files.keys().map(String::as_str));
        ids.extend(self.lock.pins.iter().map(|pin| pin.value.id.as_str()));
        ids.extend(builtin::all().map(|(_, agent)| agent.id));
        ids
    }

    /// The id that a name stands for, in any letter case. An alias never takes the place of another
    /// adapter's id.
    pub fn canonical(&self, name: &str) -> Option<&str> {
        let name = name.trim().to_ascii_lowercase();
        if let Some((id, _)) = self.files.get_key_value(&name) {
            return Some(id);
        }
        if let Some(pin) = self.lock.get(&name) {
            return Some(&pin.value.id);
        }
        if let Some((_, agent)) = builtin::find(&name) {
            return Some(agent.id);
        }
        let mut pins = self.lock.pins.iter().map(|pin| &pin.value);
        let pin = pins.find(|pin| pin.aliases.contains(&name))?;
        Some(&pin.id)
    }

    /// As [`Catalog::canonical`], with an error that lists the ids.
    pub fn require(&self, name: &str) -> Result<&str, Problem> {
        self.canonical(name)
            .ok_or_else(|| Problem::not_found("adapter", name, self.ids()))
    }

    /// Whether the binary's own component serves the id.
    pub fn is_builtin(&self, id: &str) -> bool {
        !self.files.contains_key(id) && self.lock.get(id).is_none() && builtin::find(id).is_some()
    }

    /// An id, then its aliases.
    pub fn names<'a>(&'a self, id: &'a str) -> Vec<&'a str> {
        let mut aliases = BTreeSet::new();
        if let Some((_, agent)) = builtin::find(id) {
            aliases.extend(agent.aliases.iter().copied());
        }
        if let Some(pin) = self.lock.get(id) {
            aliases.extend(pin.value.aliases.iter().map(String::as_str));
        }
        aliases.retain(|alias| self.canonical(alias) == Some(id));

        let mut names = vec![id];
        names.extend(aliases);
        names
    }

    /// The credential variables of every known adapter. They are secrets whichever one runs.
    pub fn credentials(&self) -> BTreeSet<&str> {
        let mut names = BTreeSet::new();
        for pin in &self.lock.pins {
            names.extend(pin.value.powers.iter().filter_map(Power::credential));
        }
        for (_, agent) in builtin::all() {
            names.extend(agent.credentials.iter().copied());
        }
        names
    }

    /// Loads an adapter to launch with. A pin that does not hold is an error, never a reason to fall back.
    pub fn load(&self, name: &str) -> Result<Adapter, Problem> {
        let id = self.require(name)?;
        let Some(required_at) = &self.policy.pins_required else {
            return self.inspect(id);
        };
        let hint = if self.files.contains_key(id) {
            "`--adapter-file` is not allowed here; use `paseka adapter add` or `paseka adapter \
            update`"
                .into()
        } else if self.lock.get(id).is_none() {
            format!("run `paseka adapter pin {id}`")
        } else {
            return self.inspect(id);
        };
        let message = format!("this colony requires pins, and the adapter `{id}` is not pinned");
        Err(Problem::of(Kind::PinMismatch, message)
            .at(required_at)
            .hint(hint))
    }

    /// As [`Catalog::load`], whether or not the colony requires pins.
    pub fn inspect(&self, name: &str) -> Result<Adapter, Problem> {
        let id = self.require(name)?;
        if let Some(held) = self.held.get(id) {
            return Ok(held.clone());
        }
        if let Some(path) = self.files.get(id) {
            let component = self.load_unpinned(path, id)?;
            return Adapter::new(component, id, Source::unpinned(path.display().to_string()));
        }
        if let Some(pin) = self.lock.get(id) {
            return self.load_pin(pin);
        }
        let Some((builtin, _)) = builtin::find(id) else {
            return Err(Problem::not_found("adapter", id, self.ids()));
        };
        let component = self
            .loader
            .load_builtin(builtin)
            .map_err(|fault| fault.of(id))?;
        Adapter::new(component, id, Source::builtin())
    }

    /// Loads a component's file for its author, whatever the colony demands, and gives its bytes too.
    pub fn load_file(&self, path: &Path, name: &str) -> Result<(Arc<Component>, Vec<u8>), Problem> {
        let bytes = read_component(path)?;
        Ok((self.compile_file(path, &bytes, name)?, bytes))
    }

    fn load_unpinned(&self, path: &Path, id: &str) -> Result<Arc<Component>, Problem> {
        let source = format!("file:{}", path.display());
        self.policy.admit_source(&source)?;
        let bytes = read_component(path)?;
        // An author's `.sig` is out of date after each build, so it counts only where one is needed.
        if self.policy.signatures_required.is_some() {
            let signature = signature::beside(path)?;
            self.policy
                .admit_bytes(id, &source, &bytes, signature.as_deref())?;
        }
        self.compile_file(path, &bytes, id)
    }

    fn compile_file(
        &self,
        path: &Path,
        bytes: &[u8],
        name: &str,
    ) -> Result<Arc<Component>, Problem> {
        let loaded = self.loader.load(bytes, name);
        loaded.map_err(|fault| fault.of(name).at(&Place::file(path)))
    }

    pub fn load_pin(&self, declared: &Declared<Pin>) -> Result<Adapter, Problem> {
        let Declared { value: pin, at } = declared;
        let id = &pin.id;
        let bytes = self.lock.bytes(declared)?;
        self.policy.admit_source(&pin.source)?;
        let admitted = self
            .policy
            .admit_bytes(id, &pin.source, &bytes, pin.signature.as_deref());
        let signed = admitted.map_err(|problem| problem.or_at(Some(at)))?;
        let loaded = self.loader.load_hashed(&bytes, &pin.sha256, id);
        let component = loaded.map_err(|fault| fault.of(id).at(at))?;
        let adapter = Adapter::new(component, id, Source::pinned(&pin.source))
            .map_err(|problem| problem.at(at))?;

        let found = Pin {
            signer: signed.map(|signed| signed.signer),
            signature: pin.signature.clone(),
            ..Pin::new(adapter.about(), &pin.source, &pin.sha256, pin.vendored)
        };
        if found != *pin {
            let message = format!(
                "the adapter `{id}` does not match its pin: its signer, version, binary, aliases or powers \
                are not those in the lock"
            );
            let hint = format!("review it with `paseka adapter update {id} --dry-run`");
            return Err(Problem::of(Kind::PinMismatch, message).at(at).hint(hint));
        }
        Ok(adapter)
    }
}

fn read_component(path: &Path) -> Result<Vec<u8>, Problem> {
    files::read(path, SIZE_LIMIT)?.ok_or_else(|| {
        let message = format!("the adapter file {} does not exist", path.display());
        Problem::of(Kind::NotFound, message)
            .hint("`paseka adapter build` prints the path of what it builds")
    })
}
