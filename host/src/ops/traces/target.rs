//! The last step of a merge: moving the target branch. The caller has the colony's turn to merge.

use std::fs;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::base::files;
use crate::base::problem::Problem;
use crate::branch::{self, TraceBranch};
use crate::git::{Repository, Stopped};
use crate::plan::Colony;

/// It is on disk while git writes into a person's checkout.
#[derive(Serialize, Deserialize)]
struct Landing {
    checkout: PathBuf,
    from: String,
    to: String,
}

pub fn advance(
    branch: &TraceBranch<'_>,
    target: &str,
    from: &str,
    to: &str,
) -> Result<(), Problem> {
    let colony = branch.colony;
    let folder = branch.main.checkout_of(target)?;
    let Some(checkout) = folder.as_deref().and_then(Repository::at) else {
        return branch
            .main
            .move_ref(&format!("refs/heads/{target}"), from, to);
    };
    let git = branch::guard(colony, &checkout)?;
    let landing = Landing {
        checkout: checkout.top.clone(),
        from: from.into(),
        to: to.into(),
    };
    files::replace_json(&landing_file(colony), &landing)?;

    let result = match git.fast_forward(to) {
        Ok(()) => Ok(()),
        Err(Stopped::InTheWay(problem)) => {
            let hint = format!(
                "commit or move your own changes in {}, and merge again",
                checkout.top.display()
            );
            Err(problem.hint(hint))
        }
        Err(Stopped::Midway(problem)) => {
            // If there is no room for this either, the next merge does it.
            let _ = undo_a_broken_landing(colony);
            return Err(problem.hint("merge again once that is mended"));
        }
    };
    let _ = fs::remove_file(landing_file(colony));
    result
}

/// For a merge that was killed, or ran out of disk space, while git was writing the files.
pub fn undo_a_broken_landing(colony: &Colony) -> Result<(), Problem> {
    let Some(landing) = files::read_json::<Landing>(&landing_file(colony)) else {
        return Ok(());
    };
    if let Some(checkout) = Repository::at(&landing.checkout) {
        let git = branch::guard(colony, &checkout)?;
        git.undo_fast_forward(&landing.from, &landing.to, &colony.store.dir)?;
    }
    let _ = fs::remove_file(landing_file(colony));
    Ok(())
}

fn landing_file(colony: &Colony) -> PathBuf {
    colony.store.dir.join(".landing.json")
}
