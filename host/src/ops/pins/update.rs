//! Moving a pin.

use super::candidate::Candidate;
use super::source::Source;
use super::{Change, Progress, pinned};
use super::{history, releases};
use crate::adapter::lock::Pin;
use crate::base::problem::{Kind, Problem, Result};
use crate::plan::Colony;

/// An update that has been fetched and compared, but not made.
pub struct Update {
    pub change: Change,
    candidate: Candidate,
}

/// Where a pin is to move.
#[derive(Clone, Copy)]
pub enum Goal<'a> {
    /// To what its source has now.
    Same,
    /// To the newest compatible version.
    Latest,
    /// To a source, a version or a range of versions.
    To(&'a str),
    /// To the pin before it in git's history.
    Previous,
}

impl Update {
    pub fn prepare(
        colony: &Colony,
        name: &str,
        goal: Goal<'_>,
        vendor: bool,
        progress: Progress<'_>,
    ) -> Result<Self, Problem> {
        let old = pinned(colony, name)?;
        let old_source = Source::parse(&old.source, colony.root());
        let was_vendored_by_choice =
            old.vendored && old_source.as_ref().is_ok_and(Source::is_remote);
        let vendor = vendor || was_vendored_by_choice;

        let fetch = |source| Candidate::fetch(colony, source, &old.id, vendor, progress);
        let candidate = match goal {
            Goal::Same => fetch(old_source?)?,
            Goal::To(text) => fetch(releases::resolve_for(colony, &old, text)?)?,
            Goal::Latest => match releases::newer_releases(colony, &old)?.compatible {
                Some(version) => {
                    fetch(releases::resolve_for(colony, &old, &format!("={version}"))?)?
                }
                None => fetch(old_source?)?,
            },
            Goal::Previous => {
                let (pin, fetched) = history::previous(colony, &old, progress)?;
                colony.catalog.policy.admit_source(&pin.source)?;
                let source = Source::parse(&pin.source, colony.root())?;
                Candidate::new(colony, source, fetched, &pin.id, pin.vendored)?
            }
        };
        let adapter = candidate.adapter(colony, &old.id)?;
        let new = candidate.pin(&adapter);
        Ok(Self {
            change: Change::new(colony, old, new, adapter),
            candidate,
        })
    }

    pub fn changes_nothing(&self) -> bool {
        self.change.from == self.change.to
    }

    /// `has_consent` says that a person has granted any new powers.
    pub fn apply(&self, colony: &mut Colony, has_consent: bool) -> Result<()> {
        let Change { from, to, .. } = &self.change;
        if self.change.needs_consent() && !has_consent {
            let message = format!(
                "`{}` {} has {}, and is not pinned",
                to.id,
                to.version,
                self.change.reasons_to_ask().join(" and ")
            );
            let hint = "review the change with `--dry-run`, then pass `--yes`";
            return Err(Problem::of(Kind::NeedsConsent, message).hint(hint).into());
        }
        let unless_moved = |present: Option<&Pin>| {
            if present == Some(from) {
                return Ok(());
            }
            let problem = Problem::new(format!("the pin of `{}` changed meanwhile", from.id));
            Err(problem.hint("run the command again").into())
        };
        colony
            .catalog
            .lock
            .set(&from.id, Some((to, &self.candidate.bytes)), unless_moved)
    }
}
