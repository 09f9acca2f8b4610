//! The agent's environment: assembled, not inherited by accident.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};

use serde_json::Value;

use super::expand;
use super::layers::Merged;
use super::origin::Field;
use crate::adapter::check::WORD_LIMIT;
use crate::adapter::contract::{Change, Payload, Variable};
use crate::adapter::powers::{check_variable, covers};
use crate::base::environ::{Environ, Variables, is_essential, is_variable_name, search_path};
use crate::base::problem::{Findings, Kind, Problem};
use crate::base::text;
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
            let value = expand_declared(name, field, environ, secrets, findings);
            if let Err(problem) = check_settable(name, &value) {
                findings.error(problem.at_some(field.place()));
                continue;
            }
            environment.set_hidden(name, &value);
            if !is_public(name) {
                secrets.add_written(name, &value);
            }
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
    pub fn set_hidden(&mut self, name: &str, value: &str) {
        self.set(name, value);
        self.changes.insert(name.into(), Some(HIDDEN.into()));
    }

    pub fn prepend_path(&mut self, dir: &str) {
        let mut path = OsString::from(format!("{dir}:"));
        path.push(search_path(&self.variables));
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

    /// Whether `params.env` sets it.
    pub fn is_declared(&self, name: &str) -> bool {
        self.declared.contains(name)
    }

    /// The same changes, made to all of the launcher's variables.
    pub fn without_strict(&self, environ: &Environ) -> Self {
        let mut whole = self.clone();
        for (name, value) in &environ.variables {
            let is_changed = name
                .to_str()
                .is_some_and(|name| self.changes.contains_key(name));
            if !is_changed {
                whole.variables.insert(name.clone(), value.clone());
            }
        }
        whole
    }

    /// Removes a variable, unless `params.env` sets it.
    pub fn unset_inherited(&mut self, name: &str) {
        if !self.declared.contains(name) {
            self.unset(name);
        }
    }

    /// Hands on the key: under the name in `api_key_env`, and under the vendor's. Says whether there is one.
    pub fn pass_credential(
        &mut self,
        environ: &Environ,
        api_key_env: &Field<String>,
        vendor: Option<&str>,
    ) -> bool {
        let Some(source) = api_key_env.get().map(String::as_str).or(vendor) else {
            return false;
        };
        let key = if self.declared.contains(source) {
            self.get(source)
        } else {
            environ.get(source).map(String::from)
        };
        let Some(key) = key.and_then(text::non_empty) else {
            return false;
        };
        self.set_hidden(source, &key);
        if let Some(vendor) = vendor {
            self.set_hidden(vendor, &key);
        }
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
                        let message = format!(
                            "the adapter sets {name} itself, in place of the value in `env`"
                        );
                        warnings.push(Problem::new(message));
                    }
                    self.set(name, &secrets.expand(&value.text, value.json));
                    self.changes.insert(name.clone(), Some(value.text.clone()));
                }
                Change::MergeJson(value) => self.merge_json(name, value, secrets)?,
                Change::Unset => self.unset_matching(name),
            }
            // A secret, or an inherited part, can make the value longer than the adapter knew.
            if let Some(value) = self.get(name) {
                check_settable(name, &value)?;
            }
        }
        Ok(warnings)
    }

    fn merge_json(
        &mut self,
        name: &str,
        addition: &Payload,
        secrets: &Secrets,
    ) -> Result<(), Problem> {
        let inherited = self.get(name).filter(|text| !text.trim().is_empty());
        let mut merged = parse_object(name, "the inherited", inherited.as_deref().unwrap_or("{}"))?;
        let added = parse_object(name, "the adapter's", &secrets.expand(&addition.text, true))?;
        merge(&mut merged, added);
        self.set(name, &merged.to_string());

        // The inherited part may hold keys that the launcher does not know to be secret.
        let shown = match inherited {
            Some(_) => format!("{HIDDEN} + {}", addition.text),
            None => addition.text.clone(),
        };
        self.changes.insert(name.into(), Some(shown));
        Ok(())
    }

    fn unset_matching(&mut self, pattern: &str) {
        let present = self.variables.keys().filter_map(|name| name.to_str());
        let matching: Vec<String> = present
            .filter(|name| covers(pattern, name))
            .map(String::from)
            .collect();
        for name in matching {
            if check_variable(&name).is_ok() {
                self.unset_inherited(&name);
            }
        }
    }
}

/// Paths and locale settings. Masking `$HOME` would mangle every path in the agent's output.
pub fn is_public(name: &str) -> bool {
    if !is_variable_name(name) || name.starts_with("PASEKA_") {
        return false;
    }
    is_essential(name) || name.starts_with("XDG_")
}

/// A value of `params.env`, with its references filled in. What they bring in becomes a secret.
fn expand_declared(
    name: &str,
    field: &Field<String>,
    environ: &Environ,
    secrets: &mut Secrets,
    findings: &mut Findings,
) -> String {
    let declared = field.get().map_or("", String::as_str);
    expand::value(declared, |source| {
        let Some(value) = environ.variables.get(OsStr::new(source)) else {
            let message = format!("`{name}` refers to ${source}, which is not set");
            let problem = Problem::new(message).at_some(field.place());
            findings.warn(problem.hint("export it, or write `$$` for a dollar"));
            return Some(String::new());
        };
        let value = value.to_string_lossy().into_owned();
        if !is_public(source) {
            secrets.add_referenced(source, &value);
        }
        Some(value)
    })
}

/// Refuses a variable that the system would.
fn check_settable(name: &str, value: &str) -> Result<(), Problem> {
    if name.is_empty() || name.contains(['=', '\0']) || value.contains('\0') {
        return Err(
            Problem::new(format!("`{name}` cannot be set as a variable"))
                .hint("remove any `=` from the name, and any NUL"),
        );
    }
    let size = name.len() + "=".len() + value.len();
    if size > WORD_LIMIT {
        let message = format!(
            "the variable `{name}` has {size} bytes, and the system allows less than 128 KiB"
        );
        let hint = "put the value in a file, and give the agent that file's path";
        return Err(Problem::of(Kind::TooLarge, message).hint(hint));
    }
    Ok(())
}

fn parse_object(name: &str, whose: &str, json: &str) -> Result<Value, Problem> {
    if let Ok(object @ Value::Object(_)) = serde_json::from_str(json) {
        return Ok(object);
    }
    let message = format!("{whose} {name} is not a JSON object, so the two cannot be merged");
    Err(Problem::new(message).hint(format!("correct or unset {name}")))
}

/// Objects merge by key and lists are appended to. Anything else is replaced.
fn merge(base: &mut Value, over: Value) {
    match (base, over) {
        (Value::Object(base), Value::Object(over)) => {
            for (key, value) in over {
                merge(base.entry(key).or_insert(Value::Null), value);
            }
        }
        (Value::Array(base), Value::Array(over)) => base.extend(over),
        (base, over) => *base = over,
    }
}
