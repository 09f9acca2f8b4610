//! Moving a pin.

use super::candidate::Candidate;
use super::source::Source;
use super::{Change, Progress, pinned};
use crate::adapter::lock::Pin;
use crate::base::problem::{Kind, Problem, Result};
use crate::plan::Colony;

/// An update that has been fetched and compared, but not made.
pub struct Update {
    pub change: Change,
    candidate: Candidate,
}

impl Update {
    /// Without a new source `to`, the pinned one is fetched as it is now.
    pub fn prepare(
        colony: &Colony,
        name: &str,
        to: Option<&str>,
        vendor: bool,
        progress: Progress<'_>,
    ) -> Result<Self, Problem> {
        let old = pinned(colony, name)?;
        let old_source = Source::parse(&old.source, colony.root());
        let was_vendored_by_choice =
            old.vendored && old_source.as_ref().is_ok_and(Source::is_remote);
        let source = match to {
            Some(to) => Source::parse(to, &colony.environ.cwd)?,
            None => old_source?,
        };

        let vendor = vendor || was_vendored_by_choice;
        let candidate = Candidate::fetch(colony, source, &old.id, vendor, progress)?;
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
            let message = "the new version has new powers, new hosts or another executable, and is not pinned";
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
