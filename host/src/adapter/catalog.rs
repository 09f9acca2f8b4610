//! Which component serves an id: a file named for this command, a pin, or a built-in.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::contract::Request;
use super::lock::{Lock, Pin};
use super::{Component, Descriptor, Fault, Guest, Loader, SIZE_LIMIT, builtin, check};
use crate::base::files;
use crate::base::problem::{Place, Problem};
use crate::secret::Secrets;
use crate::yaml::Declared;

/// Where a launch's adapter came from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Source {
    /// `builtin`, the lock's source, or the path of a file.
    pub source: String,
    pub pinned: bool,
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
        let ids = || component.agents.iter().map(|agent| agent.id.as_str());
        let absent = || {
            let hint = format!("it serves: {}", ids().collect::<Vec<_>>().join(", "));
            Problem::new(format!(
                "the component {} does not serve the id `{id}`",
                source.source
            ))
            .hint(hint)
        };
        let index = ids().position(|served| served == id).ok_or_else(absent)?;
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
        let answer = self.instantiate().and_then(|mut guest| guest.plan(request));
        let launch = answer
            .map_err(|fault| fault.of(self.id()))?
            .map_err(|refusal| {
                let clip =
                    |text: &str| crate::base::text::clip(&secrets.hide(text), 2048).into_owned();
                let message = format!(
                    "the adapter `{}` refuses this launch: {}",
                    self.id(),
                    clip(&refusal.reason)
                );
                Problem {
                    hint: refusal.hint.as_deref().map(clip),
                    ..Problem::new(message)
                }
            })?;
        check::Rules {
            agent: self.about(),
            request,
            secrets,
        }
        .launch(launch)
    }
}

/// The adapters that a command can use.
#[derive(Clone)]
pub struct Catalog {
    pub loader: Loader,
    pub lock: Lock,
    /// `--adapter-file`, by id.
    files: BTreeMap<String, PathBuf>,
    /// Where the colony requires pins.
    pins_required: Option<Place>,
    /// Adapters that are used as they are: one whose update is previewed, or all that a reactor began with.
    held: BTreeMap<String, Adapter>,
}

impl Catalog {
    pub fn new(
        loader: Loader,
        lock: Lock,
        files: &[(String, PathBuf)],
        pins_required: Option<Place>,
    ) -> Self {
        let mut catalog = Self {
            loader,
            lock,
            files: BTreeMap::new(),
            pins_required,
            held: BTreeMap::new(),
        };
        let canonical = |id: &String| catalog.canonical(id).unwrap_or(id).to_owned();
        catalog.files = files
            .iter()
            .map(|(id, path)| (canonical(id), path.clone()))
            .collect();
        catalog
    }

    pub fn hold(&mut self, adapter: Adapter) {
        self.held.insert(adapter.id().into(), adapter);
    }

    pub fn ids(&self) -> BTreeSet<&str> {
        let pinned = self.lock.pins.iter().map(|pin| &pin.value.id);
        self.files
            .keys()
            .chain(pinned)
            .map(String::as_str)
            .chain(builtin::all().map(|(_, agent)| agent.id))
            .collect()
    }

    /// The id that a name stands for. An alias never takes the place of another adapter's id.
    pub fn canonical<'a>(&'a self, name: &'a str) -> Option<&'a str> {
        if self.files.contains_key(name) || self.lock.get(name).is_some() {
            return Some(name);
        }
        let aliased = || {
            self.lock
                .pins
                .iter()
                .map(|pin| &pin.value)
                .find(|pin| pin.aliases.iter().any(|alias| alias == name))
        };
        builtin::find(name)
            .map(|(_, agent)| agent.id)
            .or_else(|| Some(&aliased()?.id))
    }

    /// As [`Catalog::canonical`], with an error that lists the ids.
    pub fn require<'a>(&'a self, name: &'a str) -> Result<&'a str, Problem> {
        self.canonical(name)
            .ok_or_else(|| Problem::unknown("adapter", name, self.ids()))
    }

    /// Whether the binary's own component serves the id.
    pub fn is_builtin(&self, id: &str) -> bool {
        !self.files.contains_key(id) && self.lock.get(id).is_none() && builtin::find(id).is_some()
    }

    /// An id, then its aliases.
    pub fn names<'a>(&'a self, id: &'a str) -> Vec<&'a str> {
        let built_in = builtin::find(id)
            .into_iter()
            .flat_map(|(_, agent)| agent.aliases)
            .copied();
        let pinned = self
            .lock
            .get(id)
            .into_iter()
            .flat_map(|pin| &pin.value.aliases);
        let mut names = vec![id];
        names.extend(
            built_in
                .chain(pinned.map(String::as_str))
                .filter(|alias| self.canonical(alias) == Some(id))
                .collect::<BTreeSet<_>>(),
        );
        names
    }

    /// The credential variables of every known adapter. They are secrets whichever one runs.
    pub fn credentials(&self) -> BTreeSet<&str> {
        let pinned = self.lock.pins.iter().flat_map(|pin| &pin.value.powers);
        let built_in = builtin::all()
            .flat_map(|(_, agent)| agent.credentials)
            .copied();
        pinned
            .filter_map(|power| power.credential())
            .chain(built_in)
            .collect()
    }

    /// Loads an adapter to launch with. A pin that does not hold is an error, never a reason to fall back.
    pub fn load(&self, name: &str) -> Result<Adapter, Problem> {
        let id = self.require(name)?;
        if let Some(at) = self
            .pins_required
            .as_ref()
            .filter(|_| self.files.contains_key(id) || self.lock.get(id).is_none())
        {
            let hint = match self.files.contains_key(id) {
                true => "`--adapter-file` is not allowed here; use `paseka adapter add` or `paseka adapter update`".into(),
                false => format!("run `paseka adapter pin {id}`"),
            };
            return Err(Problem::new(format!(
                "this colony requires pins, and the adapter `{id}` is not pinned"
            ))
            .at(at)
            .hint(hint));
        }
        self.inspect(id)
    }

    /// As [`Catalog::load`], whether or not the colony requires pins.
    pub fn inspect(&self, name: &str) -> Result<Adapter, Problem> {
        let id = self.require(name)?;
        if let Some(held) = self.held.get(id) {
            return Ok(held.clone());
        }
        if let Some(path) = self.files.get(id) {
            let source = Source {
                source: path.display().to_string(),
                pinned: false,
            };
            return Adapter::new(self.load_file(path, id)?.0, id, source);
        }
        if let Some(pin) = self.lock.get(id) {
            return self.load_pin(pin);
        }
        let (builtin, _) =
            builtin::find(id).ok_or_else(|| Problem::unknown("adapter", id, self.ids()))?;
        let component = self.loader.load_builtin(builtin);
        Adapter::new(
            component.map_err(|fault| fault.of(id))?,
            id,
            Source {
                source: "builtin".into(),
                pinned: false,
            },
        )
    }

    /// Loads a component's file, and gives its bytes too.
    pub fn load_file(&self, path: &Path, name: &str) -> Result<(Arc<Component>, Vec<u8>), Problem> {
        let missing = || {
            Problem::new(format!(
                "the adapter file {} does not exist",
                path.display()
            ))
            .hint("`paseka adapter build` prints the path of what it builds")
        };
        let bytes = files::read(path, SIZE_LIMIT)?.ok_or_else(missing)?;
        Ok((
            self.loader
                .load(&bytes, name)
                .map_err(|fault| fault.of(name).at(&Place::file(path)))?,
            bytes,
        ))
    }

    pub fn load_pin(&self, declared: &Declared<Pin>) -> Result<Adapter, Problem> {
        let (pin, bytes) = (&declared.value, self.lock.bytes(declared)?);
        let component = self
            .loader
            .load_hashed(&bytes, pin.sha256.clone(), &pin.id, None);
        let source = Source {
            source: pin.source.clone(),
            pinned: true,
        };
        let adapter = component
            .map_err(|fault| fault.of(&pin.id))
            .and_then(|component| Adapter::new(component, &pin.id, source));
        let adapter = adapter.map_err(|problem| problem.at(&declared.at))?;
        if Pin::new(adapter.about(), &pin.source, &pin.sha256, pin.vendored) != *pin {
            let message = format!(
                "the adapter `{}` does not match its pin: its version, binary, aliases or powers are not those in the lock",
                pin.id
            );
            return Err(Problem::new(message).at(&declared.at).hint(format!(
                "review it with `paseka adapter update {} --dry-run`",
                pin.id
            )));
        }
        Ok(adapter)
    }
}
