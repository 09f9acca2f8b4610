//! Opening a colony, and planning a launch in it.

use std::fmt;
use std::path::Path;

use serde::{Serialize, Serializer};

use super::{Session, Settings};
use crate::base::problem::{Problem, Result};
use crate::plan::{self, Plan, Request};
use crate::run;

/// A colony, with the machine's settings for it. It is cheap to share between threads.
///
/// The manifest, the profile and the lock are read when it is opened. A bee and its templates are
/// read for each plan.
#[derive(Clone)]
pub struct Colony(plan::Colony);

impl Colony {
    /// Opens the colony at or above `path`.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::open_with(path, &Settings::new())
    }

    /// As [`Colony::open`], with what the global flags of the command line would set.
    pub fn open_with(path: impl AsRef<Path>, settings: &Settings) -> Result<Self> {
        plan::Colony::open(path.as_ref(), &settings.0).map(Self)
    }

    /// Any folder, for [`Request::adapter`]. Nothing is read from it or recorded in it.
    pub fn standalone(path: impl AsRef<Path>, settings: &Settings) -> Result<Self> {
        plan::Colony::standalone(path.as_ref(), &settings.0).map(Self)
    }

    /// The folder that holds `.paseka/`.
    pub fn root(&self) -> &Path {
        self.0.root()
    }

    /// The colony's roles, sorted.
    pub fn bees(&self) -> Vec<String> {
        self.0.bees()
    }

    /// Resolves a request. This starts nothing and writes nothing in the colony.
    pub fn plan(&self, request: Request) -> Result<LaunchPlan> {
        self.0.plan(request).map(LaunchPlan)
    }
}

impl fmt::Debug for Colony {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Colony")
            .field("root", &self.root())
            .finish_non_exhaustive()
    }
}

/// Everything about a launch, fixed and checked. Nothing has been started or created yet.
///
/// It serializes to what `paseka bee plan --json` prints, with secrets masked.
pub struct LaunchPlan(Plan);

impl LaunchPlan {
    /// The id that the run will have.
    pub fn agent_id(&self) -> &str {
        &self.0.spec.site.agent_id
    }

    /// The command line, executable first, with secrets masked.
    pub fn argv(&self) -> Vec<String> {
        self.0.argv()
    }

    /// The agent's working directory.
    pub fn dir(&self) -> &Path {
        &self.0.spec.site.workspace
    }

    /// What was asked for and will not happen, and what is deprecated.
    pub fn warnings(&self) -> Vec<Problem> {
        self.0.warnings()
    }

    /// Starts the run. An error means that no agent was started and no run was recorded.
    pub fn start(self) -> Result<Session> {
        let handle = run::start(self.0, run::Options::default())?;
        Ok(Session(handle))
    }
}

impl Serialize for LaunchPlan {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.view().serialize(serializer)
    }
}

impl fmt::Debug for LaunchPlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LaunchPlan")
            .field("argv", &self.argv())
            .field("dir", &self.dir())
            .finish_non_exhaustive()
    }
}
