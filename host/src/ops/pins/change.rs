//! What moving a pin would change.

use std::collections::BTreeSet;
use std::fmt::{self, Display};

use serde::Serialize;

use crate::adapter::Adapter;
use crate::adapter::lock::Pin;
use crate::adapter::powers::Power;
use crate::adapter::risks;
use crate::base::problem::Result;
use crate::base::text;
use crate::ops::doctor::users_of;
use crate::plan::{Colony, Invocation, Request, Situation};

/// It displays as Markdown, for a pull request.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Change {
    pub from: Pin,
    pub to: Pin,
    pub powers_added: Vec<Power>,
    pub powers_removed: Vec<Power>,
    /// What it opens in a sandbox and did not before, and the reverse.
    pub network_added: Vec<String>,
    pub network_removed: Vec<String>,
    /// What it could do and could not before. Each completes "It could …".
    pub risks_added: Vec<String>,
    /// The executable that it takes in place of its default, if that is new.
    pub preferred_binary_added: Option<String>,
    pub bees: Vec<BeeChange>,
}

/// A bee's launch before and after: its command line, then each variable that the adapter changes.
#[derive(Serialize)]
pub struct BeeChange {
    pub role: String,
    pub before: Vec<String>,
    pub after: Vec<String>,
}

impl Change {
    pub fn new(colony: &Colony, from: Pin, to: Pin, adapter: Adapter) -> Self {
        // If the old bytes are not on this machine, all that the new ones open counts as new.
        let old = colony.catalog.inspect(&from.id).ok();
        let old_about = old.map(|old| old.about().clone()).unwrap_or_default();
        let new_about = adapter.about().clone();
        let (old_grants, new_grants) = (old_about.network.grants(), new_about.network.grants());

        let mut updated = colony.clone();
        updated.catalog.hold(adapter);
        let mut bees = Vec::new();
        for role in users_of(colony, &to.id) {
            bees.push(BeeChange {
                before: launch_or_refusal(colony, &role),
                after: launch_or_refusal(&updated, &role),
                role,
            });
        }
        Self {
            powers_added: only_in(&to.powers, &from.powers),
            powers_removed: only_in(&from.powers, &to.powers),
            network_added: only_in(&new_grants, &old_grants),
            network_removed: only_in(&old_grants, &new_grants),
            risks_added: risks::added(&old_about, &new_about),
            preferred_binary_added: new_about
                .preferred_binary
                .filter(|name| Some(name) != old_about.preferred_binary.as_ref()),
            from,
            to,
            bees,
        }
    }

    pub fn needs_consent(&self) -> bool {
        !self.reasons_to_ask().is_empty()
    }

    /// A first signature takes nothing away, so only a signer that was there can change.
    pub fn reasons_to_ask(&self) -> Vec<&'static str> {
        let Self { from, to, .. } = self;
        let was_signed = from.signer.is_some();
        let reasons = [
            (!self.powers_added.is_empty(), "new powers"),
            (!self.network_added.is_empty(), "new hosts"),
            (
                from.binary != to.binary || self.preferred_binary_added.is_some(),
                "another executable",
            ),
            (
                was_signed && to.signer.is_some() && to.signer != from.signer,
                "another signer",
            ),
            (was_signed && to.signer.is_none(), "no signer"),
        ];
        reasons
            .into_iter()
            .filter_map(|(holds, reason)| holds.then_some(reason))
            .collect()
    }

    /// The variables that may hold an address, and that it sets to something new for a bee.
    pub fn new_addresses(&self) -> BTreeSet<String> {
        let mut settings = BTreeSet::new();
        for bee in &self.bees {
            for line in only_in(&bee.after, &bee.before) {
                if let Some((name, value)) = line
                    .strip_prefix("env ")
                    .and_then(|setting| setting.split_once('='))
                    && risks::may_be_an_address(name)
                {
                    settings.insert(format!("{name}={value}"));
                }
            }
        }
        settings
    }
}

fn only_in<T: Clone + PartialEq>(these: &[T], others: &[T]) -> Vec<T> {
    let mut rest = these.to_vec();
    rest.retain(|item| !others.contains(item));
    rest
}

fn launch_or_refusal(colony: &Colony, role: &str) -> Vec<String> {
    launch(colony, role).unwrap_or_else(|error| {
        let root = colony.root().display().to_string();
        let why = error.to_string().replace(&root, "$ROOT");
        vec![format!("refused: {}", text::one_line(&why, 400))]
    })
}

/// A bee's launch with all that differs from run to run made the same.
fn launch(colony: &Colony, role: &str) -> Result<Vec<String>> {
    let plan = colony.plan(Request::bee(role))?;
    let spec = &plan.spec;
    let situation = Situation {
        repeatable: true,
        ..plan.invocation.situation
    };
    let invocation = Invocation::new(spec, situation)?;
    let steady = |text: &str| {
        spec.secrets
            .hide(text)
            .replace(&spec.site.private.display().to_string(), "$PRIVATE")
            .replace(&colony.root().display().to_string(), "$ROOT")
            .replace(&spec.site.trace_id, "$TRACE")
            .replace(&spec.site.agent_id, "$RUN")
    };

    let mut argv = Vec::new();
    for word in &invocation.argv {
        argv.push(text::clip(&steady(word), 200).into_owned());
    }
    let mut lines = vec![text::shell_line(&argv)];
    for (name, value) in &invocation.environment.changes {
        let is_the_adapters = invocation
            .launch
            .env
            .iter()
            .any(|variable| variable.name == *name);
        if is_the_adapters && let Some(value) = value {
            lines.push(format!("env {name}={}", steady(value)));
        }
    }
    Ok(lines.iter().map(|line| line.replace('\n', "\\n")).collect())
}

impl Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { from, to, .. } = self;
        writeln!(
            f,
            "### Adapter `{}`: {} → {}\n",
            to.id, from.version, to.version
        )?;
        writeln!(f, "| | before | after |\n|---|---|---|")?;
        let binary = |pin: &Pin| pin.binary.clone().unwrap_or("none".into());
        table_row(f, "version", &from.version, &to.version)?;
        table_row(f, "sha256", &from.sha256, &to.sha256)?;
        table_row(f, "source", &from.source, &to.source)?;
        table_row(f, "binary", &binary(from), &binary(to))?;
        if from.signer.is_some() || to.signer.is_some() {
            let signer = |pin: &Pin| pin.signer.clone().unwrap_or("none".into());
            table_row(f, "signer", &signer(from), &signer(to))?;
        }
        if let Some(name) = &self.preferred_binary_added {
            writeln!(f, "\nIt now runs `{name}` where that is installed.")?;
        }
        for risk in &self.risks_added {
            writeln!(f, "\nIt could now {risk}.")?;
        }

        if self.powers_added.is_empty() && self.powers_removed.is_empty() {
            writeln!(f, "\nIts powers are the same.")?;
        } else {
            writeln!(f, "\nPowers:\n")?;
            diff(f, &self.powers_removed, &self.powers_added)?;
        }
        if !self.network_added.is_empty() || !self.network_removed.is_empty() {
            writeln!(f, "\nIn a sandbox:\n")?;
            diff(f, &self.network_removed, &self.network_added)?;
        }
        for BeeChange {
            role,
            before,
            after,
        } in &self.bees
        {
            if before == after {
                writeln!(f, "\nBee `{role}` launches as before.")?;
            } else {
                writeln!(f, "\nBee `{role}`:\n")?;
                diff(f, before, after)?;
            }
        }
        Ok(())
    }
}

/// Every line starts with a sign, so none can close the block.
fn diff<T: Clone + Display + PartialEq>(
    f: &mut fmt::Formatter<'_>,
    before: &[T],
    after: &[T],
) -> fmt::Result {
    writeln!(f, "```diff")?;
    for line in only_in(before, after) {
        writeln!(f, "- {line}")?;
    }
    for line in only_in(after, before) {
        writeln!(f, "+ {line}")?;
    }
    writeln!(f, "```")
}

fn table_row(f: &mut fmt::Formatter<'_>, name: &str, before: &str, after: &str) -> fmt::Result {
    let cell = |text: &str| format!("`{}`", text.replace(['`', '|', '\n'], "?"));
    let after = if before == after {
        "the same".into()
    } else {
        cell(after)
    };
    writeln!(f, "| {name} | {} | {after} |", cell(before))
}
