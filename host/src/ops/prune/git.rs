//! Git for a prune, which most traces do not need.

use std::cell::OnceCell;

use crate::base::bounds::Bounds;
use crate::base::problem::Problem;
use crate::branch;
use crate::git::{Guarded, Repository, Reviewed};
use crate::plan::Colony;

/// Git for the colony's repository. Its settings are reviewed when a trace first needs it.
pub(super) struct LazyGit<'a> {
    pub colony: &'a Colony,
    pub repository: Option<&'a Repository>,
    pub bounds: &'a Bounds,
    pub reviewed: OnceCell<Result<Reviewed<'a>, Problem>>,
}

impl<'a> LazyGit<'a> {
    pub fn main(&self) -> Result<Guarded, Problem> {
        self.guard(self.repository()?)
    }

    pub fn guard(&self, checkout: &Repository) -> Result<Guarded, Problem> {
        match self.reviewed.get_or_init(|| self.review()) {
            Ok(reviewed) => reviewed.guard(checkout),
            Err(problem) => Err(problem.clone()),
        }
    }

    fn review(&self) -> Result<Reviewed<'a>, Problem> {
        branch::review(self.colony, self.repository()?, self.bounds)
    }

    pub fn repository(&self) -> Result<&'a Repository, Problem> {
        self.repository
            .ok_or_else(|| Problem::new("the colony is no longer in a git repository"))
    }
}
