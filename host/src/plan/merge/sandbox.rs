//! The `sandbox` param of all layers. The highest switch wins, and the lists add up.

use std::collections::BTreeMap;

use super::origin::{Field, Layer, Origin, Sourced};
use crate::base::hosts::HostRule;
use crate::config::sandbox::SandboxKey;
use crate::yaml::Declared;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sandboxing {
    pub switch: Field<bool>,
    pub network: Vec<Sourced<HostRule>>,
    pub read: Vec<Sourced<String>>,
    pub write: Vec<Sourced<String>>,
    pub hide: Vec<Sourced<String>>,
    /// Each variable's hosts, layer by layer.
    pub secrets: BTreeMap<String, Field<Vec<HostRule>>>,
    pub home: Field<String>,
}

impl Sandboxing {
    pub fn off() -> Self {
        Self {
            switch: Field::defaulting(Some(false)),
            ..Self::default()
        }
    }

    pub fn is_on(&self) -> bool {
        self.switch.is_on()
    }

    pub(super) fn add_layer(&mut self, layer: Layer, key: &Declared<SandboxKey>) {
        let origin = Origin::file(layer, &key.at);
        let allowances = match &key.value {
            SandboxKey::Switch(on) => return self.switch.push(*on, origin),
            SandboxKey::Map(allowances) => allowances,
        };
        self.switch.push(true, origin);
        self.home.declare(layer, allowances.home.as_ref());

        for host in &allowances.network {
            self.network
                .push(Sourced::declared(layer, &host.with(host.value.0.clone())));
        }
        let sourced = |path| Sourced::declared(layer, path);
        self.read.extend(allowances.read.iter().map(sourced));
        self.write.extend(allowances.write.iter().map(sourced));
        self.hide.extend(allowances.hide.iter().map(sourced));
        for (name, hosts) in &allowances.secrets {
            let rules = hosts.value.iter().map(|host| host.0.clone()).collect();
            let field = self.secrets.entry(name.trim().into()).or_default();
            field.push(rules, Origin::file(layer, &hosts.at));
        }
    }

    /// For a launch that a confined run has caused. Only the bee itself, or a flag, can free it.
    pub(super) fn inherit(&mut self) {
        let is_its_own =
            |said: &&Sourced<bool>| matches!(said.origin.layer, Layer::Bee | Layer::Cli);
        let own_word = self.switch.0.iter().rfind(is_its_own);
        let is_exempt = own_word.is_some_and(|said| !said.value);
        if !self.is_on() && !is_exempt {
            self.switch.push(
                true,
                Origin::via(Layer::Cli, "the confined run that caused this one"),
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::config::sandbox::Allowances;

    fn declared<T>(value: T) -> Declared<T> {
        Declared {
            value,
            at: Default::default(),
        }
    }

    proptest! {
        #![proptest_config(crate::base::seeded())]

        /// A layer is a switch, or a map with one path.
        #[test]
        fn the_last_switch_wins_and_no_list_is_lost(said in proptest::array::uniform3(any::<Option<bool>>())) {
            let mut merged = Sandboxing::off();
            for (layer, switch) in [Layer::Colony, Layer::Bee, Layer::Profile].into_iter().zip(said) {
                let map = Allowances { hide: vec![declared("x".into())], ..Allowances::default() };
                merged.add_layer(layer, &declared(switch.map_or(SandboxKey::Map(map), SandboxKey::Switch)));
            }
            prop_assert_eq!(merged.is_on(), said[2] != Some(false));
            prop_assert_eq!(merged.hide.len(), said.iter().filter(|switch| switch.is_none()).count());

            merged.inherit();
            prop_assert_eq!(merged.is_on(), said[2] != Some(false) || said[1] != Some(false));
        }
    }
}
