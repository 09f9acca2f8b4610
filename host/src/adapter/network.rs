//! Which hosts an adapter says that its agent needs, and which key belongs to which.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::powers::check_variable;
use crate::base::environ::is_variable_name;
use crate::base::hosts::HostRule;
use crate::base::text;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Network {
    pub hosts: BTreeSet<HostRule>,
    /// By credential.
    pub key_hosts: BTreeMap<String, BTreeSet<HostRule>>,
    /// The credentials that go to the URL in each of these variables.
    pub base_urls: BTreeMap<String, BTreeSet<String>>,
    pub needless_hosts: BTreeSet<HostRule>,
    /// Where the agent looks for its proxy, besides the usual variables.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub proxy_variables: BTreeSet<String>,
}

impl Network {
    /// Takes one entry of a description's `extra`, if it is about the network.
    pub(super) fn read(&mut self, key: &str, value: &str) -> Result<(), String> {
        let (first, second) = value.split_once(' ').unwrap_or((value, ""));
        match key {
            "host" => {
                self.hosts.insert(rule(value)?);
            }
            "needless-host" => {
                self.needless_hosts.insert(rule(value)?);
            }
            "key-host" => {
                self.key_hosts
                    .entry(first.into())
                    .or_default()
                    .insert(rule(second)?);
            }
            "proxy-variable" if value.ends_with("_PROXY") && is_variable_name(value) => {
                self.proxy_variables.insert(value.into());
            }
            "proxy-variable" => {
                return Err("the name of its proxy variable does not end in `_PROXY`".into());
            }
            "base-url" => {
                check_variable(first)?;
                self.base_urls
                    .entry(first.into())
                    .or_default()
                    .insert(second.into());
            }
            _ => {}
        }
        Ok(())
    }

    /// Only a variable that the adapter has the `credential` power for can be sent anywhere.
    pub(super) fn check_keys(&self, credentials: &[&str]) -> Result<(), String> {
        let mut named = self
            .key_hosts
            .keys()
            .chain(self.base_urls.values().flatten());
        match named.find(|name| !credentials.contains(&name.as_str())) {
            Some(name) => Err(format!(
                "it binds `{}` to a host, and has not declared that credential",
                text::clip(name, 80)
            )),
            None => Ok(()),
        }
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// A line for each thing that it opens, for a person who is to agree to that.
    pub fn grants(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for host in &self.hosts {
            lines.push(format!("host {host}"));
        }
        for (key, hosts) in &self.key_hosts {
            lines.extend(hosts.iter().map(|host| format!("key {key} to {host}")));
        }
        for (variable, keys) in &self.base_urls {
            lines.extend(
                keys.iter()
                    .map(|key| format!("key {key} to the URL in {variable}")),
            );
        }
        lines
    }
}

/// Opening the whole internet, or a port of the user's machine, is for the user alone to do.
fn rule(written: &str) -> Result<HostRule, String> {
    let rule =
        HostRule::parse(written).map_err(|problem| format!("its host {}", problem.message))?;
    if rule.is_any() || rule.local_port().is_some() {
        return Err(format!("no adapter may declare the host `{rule}`"));
    }
    Ok(rule)
}
