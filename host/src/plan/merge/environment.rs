//! The agent's environment: assembled, not inherited by accident.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};

use serde_json::Value;

use super::expand;
use super::layers::Merged;
use super::origin::Field;
use crate::adapter::contract::{Change, Variable};
use crate::adapter::powers::covers;
use crate::base::environ::{DEFAULT_PATH, Environ, Variables, is_essential, is_variable_name};
use crate::base::problem::{Findings, Problem};
use crate::config::params::EnvMode;
use crate::secret::Secrets;

/// What listings show for a literal `env` value.
pub const HIDDEN: &str = "[hidden]";

/// A complete environment, and how it differs from the launcher's.
#[derive(Clone, Default)]
pub struct Environment {
    pub variables: Variables,
    /// What was set, as listings may show it once secrets are masked, and with `None` what was removed.
    pub changes: BTreeMap<String, Option<String>>,
    /// The names in `params.env`, which an adapter cannot remove.
    declared: BTreeSet<String>,
}

impl Environment {
    /// The launcher's variables, the strict filter, and `params.env`.
    pub fn new(
        environ: &Environ,
        merged: &Merged,
        secrets: &mut Secrets,
        findings: &mut Findings,
    ) -> Self {
        let mut environment = Self {
            variables: environ.variables.clone(),
            ..Self::default()
        };
        if merged.env_mode.get() == Some(&EnvMode::Strict) {
            environment
                .variables
                .retain(|name, _| name.to_str().is_some_and(is_essential));
        }
        for (name, field) in &merged.env {
            let (text, at) = (field.get().map_or("", String::as_str), field.place());
            if name.is_empty() || name.contains(['=', '\0']) || text.contains('\0') {
                findings.errors.push(
                    Problem::new(format!("`{name}` cannot be set as a variable"))
                        .at_some(at)
                        .hint("remove any `=` from the name, and any NUL"),
                );
                continue;
            }
            let value = expand::value(text, |source| {
                let found = environ
                    .variables
                    .get(OsStr::new(source))
                    .map(|value| value.to_string_lossy().into_owned());
                match &found {
                    Some(value) if !is_public(source) => drop(secrets.add(source, value)),
                    Some(_) => {}
                    None => findings.warnings.push(
                        Problem::new(format!("`{name}` refers to ${source}, which is not set"))
                            .at_some(at)
                            .hint("export it, or write `$$` for a dollar"),
                    ),
                }
                Some(found.unwrap_or_default())
            });
            environment.set_hidden(name, &value);
            environment.declared.insert(name.clone());
        }
        environment
    }

    pub fn get(&self, name: &str) -> Option<String> {
        self.variables
            .get(OsStr::new(name))
            .map(|value| value.to_string_lossy().into_owned())
    }

    pub fn set(&mut self, name: &str, value: &str) {
        self.variables.insert(name.into(), value.into());
        self.changes.insert(name.into(), Some(value.into()));
    }

    /// Sets a variable whose value no listing shows, however short it is.
    fn set_hidden(&mut self, name: &str, value: &str) {
        self.set(name, value);
        self.changes.insert(name.into(), Some(HIDDEN.into()));
    }

    pub fn prepend_path(&mut self, dir: &str) {
        let mut path = OsString::from(format!("{dir}:"));
        path.push(
            self.variables
                .get(OsStr::new("PATH"))
                .map_or(OsStr::new(DEFAULT_PATH), OsString::as_os_str),
        );
        self.variables.insert("PATH".into(), path);
        let rest = if self.declared.contains("PATH") {
            HIDDEN
        } else {
            "$PATH"
        };
        self.changes
            .insert("PATH".into(), Some(format!("{dir}:{rest}")));
    }

    pub fn unset(&mut self, name: &str) {
        self.changes.remove(name);
        if self.variables.remove(OsStr::new(name)).is_some() {
            self.changes.insert(name.into(), None);
        }
    }

    /// Hands on the key: under the name in `api_key_env`, and under the vendor's. Says whether there is one.
    pub fn credential(
        &mut self,
        environ: &Environ,
        api_key_env: &Field<String>,
        vendor: Option<&str>,
    ) -> bool {
        let Some(source) = api_key_env.get().map(String::as_str).or(vendor) else {
            return false;
        };
        let declared = self.get(source).filter(|_| self.declared.contains(source));
        let Some(key) = declared
            .or_else(|| environ.get(source).map(String::from))
            .filter(|key| !key.is_empty())
        else {
            return false;
        };
        std::iter::once(source)
            .chain(vendor)
            .for_each(|name| self.set_hidden(name, &key));
        true
    }

    /// Makes an adapter's changes, and gives warnings about the user's values that they replace.
    pub fn apply(
        &mut self,
        changes: &[Variable],
        secrets: &Secrets,
    ) -> Result<Vec<Problem>, Problem> {
        let mut warnings = Vec::new();
        for Variable { name, change } in changes {
            match change {
                Change::Set(value) => {
                    if self.declared.contains(name) {
                        warnings.push(Problem::new(format!(
                            "the adapter sets {name} itself, in place of the value in `env`"
                        )));
                    }
                    self.set(name, &secrets.expand(&value.text, value.json));
                    self.changes.insert(name.clone(), Some(value.text.clone()));
                }
                Change::MergeJson(value) => {
                    let not_json = |whose: &str| {
                        Problem::new(format!(
                            "{whose} {name} is not a JSON object, so the two cannot be merged"
                        ))
                        .hint(format!("correct or unset {name}"))
                    };
                    let object =
                        |text: &str| serde_json::from_str(text).ok().filter(Value::is_object);
                    let inherited = self.get(name).filter(|text| !text.trim().is_empty());
                    let mut merged = object(inherited.as_deref().unwrap_or("{}"))
                        .ok_or_else(|| not_json("the inherited"))?;
                    merge(
                        &mut merged,
                        object(&secrets.expand(&value.text, true))
                            .ok_or_else(|| not_json("the adapter's"))?,
                    );
                    self.set(name, &merged.to_string());
                    // The inherited part may hold keys that the launcher does not know to be secret.
                    self.changes.insert(
                        name.clone(),
                        Some(if inherited.is_some() {
                            format!("{HIDDEN} + {}", value.text)
                        } else {
                            value.text.clone()
                        }),
                    );
                }
                Change::Unset => {
                    let present = self.variables.keys().filter_map(|present| present.to_str());
                    let covered: Vec<String> = present
                        .filter(|present| {
                            covers(name, present) && !self.declared.contains(*present)
                        })
                        .map(String::from)
                        .collect();
                    covered
                        .iter()
                        .filter(|present| crate::adapter::powers::check_variable(present).is_ok())
                        .for_each(|present| self.unset(present));
                }
            }
        }
        Ok(warnings)
    }
}

/// Paths and locale settings. Masking `$HOME` would mangle every path in the agent's output.
pub fn is_public(name: &str) -> bool {
    is_variable_name(name)
        && ((is_essential(name) && !name.starts_with("PASEKA_")) || name.starts_with("XDG_"))
}

/// Objects merge by key and lists are appended to. Anything else is replaced.
fn merge(base: &mut Value, over: Value) {
    match (base, over) {
        (Value::Object(base), Value::Object(over)) => over
            .into_iter()
            .for_each(|(key, value)| merge(base.entry(key).or_insert(Value::Null), value)),
        (Value::Array(base), Value::Array(over)) => base.extend(over),
        (base, over) => *base = over,
    }
}
