//! The private homes of a colony's confined bees.

use std::path::PathBuf;

use serde::Serialize;

use crate::base::files;
use crate::base::problem::Result;
use crate::plan::{Colony, Request};
use crate::sandbox::home;

#[derive(Serialize)]
pub struct Reset {
    /// The homes that were emptied.
    pub homes: Vec<PathBuf>,
}

/// Empties the home that a bee has now, or with no bee named all homes of the colony.
pub fn reset(colony: &Colony, role: Option<&str>) -> Result<Reset> {
    let mut homes = Vec::new();
    if let Some(role) = role {
        let plan = colony.plan(Request::bee(role).sandbox(true))?;
        homes.extend(plan.spec.confinement.map(|confinement| confinement.home));
    } else {
        let parent = home::parent_of_homes(&colony.environ, colony.root())?;
        homes.extend(
            files::visible_names(&parent)
                .iter()
                .map(|name| parent.join(name)),
        );
    }

    homes.retain(|path| path.exists());
    for path in &homes {
        home::remove(path)?;
    }
    Ok(Reset { homes })
}
