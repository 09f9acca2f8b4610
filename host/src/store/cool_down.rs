//! The provider's limits that are known on this machine, so that many runs do not each meet one.

use std::fs;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::base::environ::Environ;
use crate::base::files;
use crate::model::outcome::Cause;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CoolDown {
    pub cause: Cause,
    pub until: Timestamp,
    pub noted_at: Timestamp,
    /// A digest of the model and the executable that met the limit.
    pub launch: String,
}

/// The place of one account's cool-down. A cool-down only saves requests, so no fault here is an error.
pub struct CoolDownFile(PathBuf);

impl CoolDownFile {
    /// `account` is a digest.
    pub fn new(environ: &Environ, account: &str) -> Option<Self> {
        Some(Self(
            environ
                .state_dir()?
                .join("cool-downs")
                .join(format!("{account}.json")),
        ))
    }

    /// `None` if there is none, or it is over.
    pub fn read(&self) -> Option<CoolDown> {
        files::read_json::<CoolDown>(&self.0).filter(|known| known.until > Timestamp::now())
    }

    pub fn write(&self, cool_down: &CoolDown) {
        if let Err(problem) = files::replace_json(&self.0, cool_down) {
            tracing::debug!("the cool-down is not shared: {problem}");
        }
    }

    /// An agent that started after the limit was met, and succeeded, shows that it is over.
    pub fn end_if_older_than(&self, start: Timestamp) {
        if files::read_json::<CoolDown>(&self.0).is_some_and(|known| known.noted_at < start) {
            let _ = fs::remove_file(&self.0);
        }
    }
}
