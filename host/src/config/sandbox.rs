//! The `sandbox` param, as one layer writes it.

use std::collections::BTreeMap;
use std::fmt;

use schemars::JsonSchema;
use serde::de::value::MapAccessDeserializer;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::base::hosts::HostRule;
use crate::yaml::{self, Declared, MAP_OR_OTHER};

/// `true`, `false`, or a map, which also turns the sandbox on.
#[derive(Clone, Debug, JsonSchema)]
#[schemars(untagged)]
pub enum SandboxKey {
    Switch(bool),
    Map(Allowances),
}

/// What a confined agent gets besides its workspace and its adapter's hosts. The lists add up across layers.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Allowances {
    /// Hosts that it may reach, such as `packages.example`, `*.docs.example` or `localhost:5432`.
    pub network: Vec<Declared<Host>>,
    /// More paths to see, from the colony's root.
    pub read: Vec<Declared<String>>,
    /// More paths to change, from the colony's root.
    pub write: Vec<Declared<String>>,
    /// Paths or patterns in the workspace that it must not read.
    pub hide: Vec<Declared<String>>,
    /// Variables that it may use and never see, each with the hosts that get the real value.
    pub secrets: BTreeMap<String, Declared<Vec<Host>>>,
    /// Bees with the same name here share one private home, and so a login.
    pub home: Option<Declared<String>>,
}

#[derive(Clone, Debug, JsonSchema)]
pub struct Host(#[schemars(with = "String")] pub HostRule);

impl<'de> Deserialize<'de> for Host {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let written = String::deserialize(deserializer)?;
        HostRule::parse(&written).map(Self).map_err(yaml::raise)
    }
}

impl<'de> Deserialize<'de> for SandboxKey {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_newtype_struct(MAP_OR_OTHER, SandboxVisitor)
    }
}

struct SandboxVisitor;

impl<'de> Visitor<'de> for SandboxVisitor {
    type Value = SandboxKey;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("true, false or a map")
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(self, switch: D) -> Result<SandboxKey, D::Error> {
        bool::deserialize(switch).map(SandboxKey::Switch)
    }

    fn visit_map<A: MapAccess<'de>>(self, entries: A) -> Result<SandboxKey, A::Error> {
        Allowances::deserialize(MapAccessDeserializer::new(entries)).map(SandboxKey::Map)
    }
}
