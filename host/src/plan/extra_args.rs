//! The extra arguments that a bee and a profile have for the adapter in use. Arguments that were
//! written for one agent never reach another.

use super::Colony;
use super::merge::layers;
use super::merge::origin::{Layer, Origin, Sourced};
use super::subject::{Layered, Subject};
use crate::adapter::builtin;
use crate::base::problem::{Findings, Problem};
use crate::config::command::ExtraArgs;
use crate::yaml::Declared;

/// One `extra_args` key.
struct Key<'a> {
    layer: Layer,
    args: &'a Declared<ExtraArgs>,
    /// The adapter that a plain list was written for.
    meant_for: &'a str,
}

impl Colony {
    /// Lowest layer first.
    pub(super) fn extra_args(
        &self,
        subject: &Subject,
        layered: &Layered,
        findings: &mut Findings,
    ) -> Vec<Sourced<Vec<String>>> {
        let id = layered.adapter.id();
        let mut all = Vec::new();
        for key in self.extra_args_keys(subject, id) {
            for words in self.words_for(id, &key, findings) {
                all.push(Sourced {
                    value: words.value,
                    origin: Origin::file(key.layer, &words.at),
                });
            }
        }
        all
    }

    /// A plain list is for the adapter that the bee has at that point of the layers.
    fn extra_args_keys<'a>(&'a self, subject: &'a Subject, id: &'a str) -> Vec<Key<'a>> {
        let bee = &subject.bee;
        // A bee's own command is the same program, whichever adapter reads its output.
        let has_own_command = bee.command.is_some();
        let mut adapter = builtin::default_id();
        let mut keys = Vec::new();
        let mut add = |layer, named: &'a Option<Declared<String>>, args: &'a Option<_>| {
            if let Some(named) = named {
                adapter = &named.value;
            }
            if let Some(args) = args {
                let meant_for = if has_own_command { id } else { adapter };
                keys.push(Key {
                    layer,
                    args,
                    meant_for,
                });
            }
        };

        add(Layer::Bee, &bee.adapter, &bee.extra_args);
        for (layer, file) in layers::profiles(&self.config) {
            if !has_own_command {
                add(layer, &file.adapter, &file.extra_args);
            }
            if let Some(own) = file.for_bee(bee) {
                add(layer, &own.adapter, &own.extra_args);
            }
        }
        keys
    }

    fn words_for(
        &self,
        id: &str,
        key: &Key<'_>,
        findings: &mut Findings,
    ) -> Vec<Declared<Vec<String>>> {
        let mut found = Vec::new();
        match &key.args.value {
            ExtraArgs::List(words) if self.catalog.canonical(key.meant_for) == Some(id) => {
                found.push(key.args.with(words.0.clone()));
            }
            ExtraArgs::List(words) if words.0.is_empty() => {}
            ExtraArgs::List(_) => findings.warn(left_out(key, id)),
            ExtraArgs::ByAdapter(lists) => {
                for (name, words) in lists {
                    match self.catalog.require(name) {
                        Ok(named) if named == id => found.push(words.with(words.value.0.clone())),
                        Ok(_) => {}
                        Err(problem) => {
                            findings.warn(problem.followed_by(" in `extra_args`").at(&words.at));
                        }
                    }
                }
            }
        }
        found
    }
}

fn left_out(key: &Key<'_>, id: &str) -> Problem {
    let meant_for = key.meant_for.trim();
    let message =
        format!("`extra_args` is left out: it was written for `{meant_for}`, and `{id}` runs");
    let hint = format!("write a map by adapter: `extra_args: {{{meant_for}: […], {id}: […]}}`");
    Problem::new(message).at(&key.args.at).hint(hint)
}
