//! What moving a pin would change.

use std::fmt::{self, Display};

use serde::Serialize;

use crate::adapter::Adapter;
use crate::adapter::lock::Pin;
use crate::adapter::powers::Power;
use crate::base::text;
use crate::ops::doctor::roster;
use crate::{Colony, Request};

/// It displays as Markdown, for a pull request.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Change {
    pub from: Pin,
    pub to: Pin,
    pub powers_added: Vec<Power>,
    pub powers_removed: Vec<Power>,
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
        let mut updated = colony.clone();
        updated.catalog.hold(adapter);
        let users = roster(colony)
            .into_iter()
            .filter(|bee| bee.adapter.as_ref() == Some(&to.id));
        let bees = users
            .map(|bee| BeeChange {
                before: launch(colony, &bee.role),
                after: launch(&updated, &bee.role),
                role: bee.role,
            })
            .collect();
        let only_in = |ours: &Pin, theirs: &Pin| {
            ours.powers
                .iter()
                .filter(|power| !theirs.powers.contains(power))
                .cloned()
                .collect()
        };
        Self {
            powers_added: only_in(&to, &from),
            powers_removed: only_in(&from, &to),
            from,
            to,
            bees,
        }
    }

    /// Another default executable counts, since it is another program that would run.
    pub fn needs_consent(&self) -> bool {
        !self.powers_added.is_empty() || self.from.binary != self.to.binary
    }
}

/// A bee's launch with all that differs from run to run made the same.
fn launch(colony: &Colony, role: &str) -> Vec<String> {
    let steady = colony.plan(Request::bee(role)).and_then(|mut plan| {
        (plan.request.seed, plan.request.now_ms) = ("0".repeat(32), 0);
        plan.request
            .loopback
            .iter_mut()
            .for_each(|loopback| loopback.port = 0);
        plan.launch = plan.adapter.plan(&plan.request, &plan.secrets)?;
        Ok(plan)
    });
    let root = colony.root().display().to_string();
    let plan = match steady {
        Ok(plan) => plan,
        Err(error) => {
            return vec![format!(
                "refused: {}",
                text::one_line(&error.to_string().replace(&root, "$ROOT"), 400)
            )];
        }
    };
    let private = plan.site.private.display().to_string();
    let plain = |text: &str| {
        text.replace(&private, "$PRIVATE")
            .replace(&root, "$ROOT")
            .replace(&plan.record.trace_id, "$TRACE")
            .replace(plan.agent_id(), "$RUN")
    };
    let argv: Vec<String> = plan
        .argv()
        .iter()
        .map(|word| text::clip(&plain(word), 200).into_owned())
        .collect();
    let own = plan.view().env.into_iter().filter(|(name, _)| {
        plan.launch
            .env
            .iter()
            .any(|variable| variable.name == *name)
    });
    let variables = own.filter_map(|(name, value)| Some(format!("env {name}={}", plain(&value?))));
    [text::shell_line(&argv)]
        .into_iter()
        .chain(variables)
        .map(|line| line.replace('\n', "\\n"))
        .collect()
}

impl Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { from, to, .. } = self;
        writeln!(
            f,
            "### Adapter `{}`: {} → {}\n\n| | before | after |\n|---|---|---|",
            to.id, from.version, to.version
        )?;
        let cells = |pin: &Pin| {
            [
                &pin.version,
                &pin.sha256,
                &pin.source,
                pin.binary.as_deref().unwrap_or("none"),
            ]
            .map(|cell| cell.replace(['`', '|', '\n'], "?"))
        };
        for ((name, before), after) in ["version", "sha256", "source", "binary"]
            .iter()
            .zip(cells(from))
            .zip(cells(to))
        {
            writeln!(
                f,
                "| {name} | `{before}` | {} |",
                if before == after {
                    "the same".into()
                } else {
                    format!("`{after}`")
                }
            )?;
        }
        if self.powers_added.is_empty() && self.powers_removed.is_empty() {
            writeln!(f, "\nIts powers are the same.")?;
        } else {
            writeln!(f, "\nPowers:\n")?;
            diff(f, &self.powers_removed, &self.powers_added)?;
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
fn diff<T: Display + PartialEq>(
    f: &mut fmt::Formatter<'_>,
    before: &[T],
    after: &[T],
) -> fmt::Result {
    writeln!(f, "```diff")?;
    before
        .iter()
        .filter(|line| !after.contains(line))
        .try_for_each(|line| writeln!(f, "- {line}"))?;
    after
        .iter()
        .filter(|line| !before.contains(line))
        .try_for_each(|line| writeln!(f, "+ {line}"))?;
    writeln!(f, "```")
}
