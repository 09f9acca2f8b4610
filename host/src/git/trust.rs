//! Telling the user's git settings from those that an agent made.
//!
//! Every run reviews the settings before and after its agent. One that appeared while an agent was
//! at work is suspect, and stays so for later commands. Any other is the user's, such as Git LFS.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::settings::{self, CONDITIONAL_INCLUDE, HOOK_FILE, Setting};
use super::{Git, Repository};
use crate::base::bounds::Bounds;
use crate::base::environ::Environ;
use crate::base::files::{self, Stamp};
use crate::base::problem::{Kind, Problem};
use crate::process::Runner;

/// Who may have changed the settings since they were last reviewed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Author {
    User,
    Agent,
}

/// What the last review found. It is stored as JSON.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
struct Known {
    /// While these stay the same, a review runs no git.
    stamps: BTreeMap<String, Option<Stamp>>,
    trusted: Vec<Setting>,
    /// Keys by the digest of key and value. The value is not kept, since it may hold a secret.
    suspect: BTreeMap<String, String>,
    /// An earlier release did not look at the keys of merging, so those are new without being anyone's change.
    knows_merging: bool,
}

impl Known {
    fn is_current(&self, usual_files: &BTreeSet<PathBuf>) -> bool {
        let is_stamped = |path: &PathBuf| self.stamps.contains_key(&*path.to_string_lossy());
        let is_unchanged =
            |(path, stamp): (&String, &Option<Stamp>)| Stamp::of(Path::new(path)) == *stamp;
        self.knows_merging
            && usual_files.iter().all(is_stamped)
            && self.stamps.iter().all(is_unchanged)
    }

    /// Sorts the settings that are there now into trusted and suspect.
    fn judge(&mut self, present: Vec<Setting>, author: Author) {
        let mut trusted = Vec::new();
        let mut suspect = BTreeMap::new();
        for setting in present {
            let is_suspect = match author {
                Author::User => self.suspect.contains_key(&setting.digest()),
                Author::Agent if !self.knows_merging && settings::is_of_merging(&setting.key) => {
                    false
                }
                Author::Agent => !self.trusted.contains(&setting),
            };
            if is_suspect {
                suspect.insert(setting.digest(), setting.key);
            } else {
                trusted.push(setting);
            }
        }

        // The user's value is remembered for as long as an agent's stands in its place.
        for earlier in &self.trusted {
            let was_replaced = suspect.values().any(|key| *key == earlier.key);
            if was_replaced && !trusted.contains(earlier) {
                trusted.push(earlier.clone());
            }
        }
        self.trusted = trusted;
        self.suspect = suspect;
        self.knows_merging = true;
    }
}

/// The settings of one repository, and the file that says which of them are the user's.
pub struct Trust<'a> {
    pub environ: &'a Environ,
    pub runner: &'a Runner,
    pub bounds: &'a Bounds,
    pub repository: &'a Repository,
    pub path: PathBuf,
}

/// The result of a review.
pub struct Reviewed<'a> {
    trust: Trust<'a>,
    known: Known,
}

/// Git for one checkout, with nothing in effect that an agent configured.
pub struct Guarded {
    pub git: Git,
    pub repository: Repository,
    /// What to tell the user, if anything was taken back.
    pub warning: Option<Problem>,
    pub(super) hooks_are_trusted: bool,
}

impl<'a> Trust<'a> {
    /// Says that an agent has worked, and that no review followed. The next review makes up for it.
    pub fn note_unreviewed(path: &Path) {
        let _ = files::private().open(unreviewed_marker(path));
    }

    /// Looks at the settings, if they have changed. `author` is asked only then.
    pub fn review(self, author: impl FnOnce() -> Author) -> Result<Reviewed<'a>, Problem> {
        let marker = unreviewed_marker(&self.path);
        let was_unreviewed = marker.exists();
        let usual_files = settings::usual_files(self.environ, self.repository);
        let known = match files::read_json::<Known>(&self.path) {
            Some(known) if known.is_current(&usual_files) => known,
            _ if was_unreviewed => self.list_again(usual_files, Author::Agent)?,
            _ => self.list_again(usual_files, author())?,
        };
        if was_unreviewed {
            let _ = fs::remove_file(marker);
        }
        Ok(Reviewed { trust: self, known })
    }

    fn list_again(&self, mut paths: BTreeSet<PathBuf>, author: Author) -> Result<Known, Problem> {
        let _turn = self.take_turn()?;
        let (mut known, author) = match files::read_json::<Known>(&self.path) {
            Some(known) => (known, author),
            // No run has started here yet, or the user has removed the file to accept everything.
            None => (Known::default(), Author::User),
        };

        // Stamps come before the listing, so that a change in between shows at the next review.
        paths.extend(known.stamps.keys().map(PathBuf::from));
        let stamps: BTreeMap<&PathBuf, _> =
            paths.iter().map(|path| (path, Stamp::of(path))).collect();
        let listing = settings::list(&self.git(self.repository)?, self.environ, self.repository)?;
        for path in paths.iter().chain(&listing.files) {
            let stamp = stamps.get(path).copied().flatten();
            known.stamps.insert(path.to_string_lossy().into(), stamp);
        }

        known.judge(listing.settings, author);
        files::replace_json(&self.path, &known)?;
        Ok(known)
    }

    fn take_turn(&self) -> Result<File, Problem> {
        let dir = self.path.parent().unwrap_or(&self.path);
        files::private_dir(dir)?;
        let turn = self.bounds.lock_dir(dir)?;
        turn.ok_or_else(|| Problem::of(Kind::Git, "another run is still checking git's settings"))
    }

    fn git(&self, checkout: &Repository) -> Result<Git, Problem> {
        let mut git = Git::new(self.environ, self.runner, &checkout.top, self.bounds)?;
        // Neither `core.worktree` nor a damaged `.git` may lead git to other files.
        git.set_variable("GIT_WORK_TREE", &checkout.top);
        if let Some(parent) = checkout.top.parent() {
            git.set_variable("GIT_CEILING_DIRECTORIES", parent);
        }
        Ok(git)
    }
}

impl Reviewed<'_> {
    /// Git for the repository's own checkout, or for another one such as a worktree.
    pub fn guard(&self, checkout: &Repository) -> Result<Guarded, Problem> {
        let mut git = self.trust.git(checkout)?;
        let suspect_keys = self.suspect_keys(&git, checkout)?;
        let warning = self.warning(&suspect_keys);
        if let Some(problem) = &warning
            && suspect_keys
                .iter()
                .any(|key| key.starts_with(CONDITIONAL_INCLUDE))
        {
            let words = "; with a conditional include among them, it cannot be run at all";
            return Err(problem.clone().followed_by(words));
        }

        for key in &suspect_keys {
            if !key.starts_with(HOOK_FILE) {
                self.take_back(&mut git, key);
            }
        }
        let is_about_hooks = |key: &String| key.starts_with(HOOK_FILE) || key == "core.hookspath";
        Ok(Guarded {
            git,
            repository: checkout.clone(),
            warning,
            hooks_are_trusted: !suspect_keys.iter().any(is_about_hooks),
        })
    }

    fn suspect_keys(&self, git: &Git, checkout: &Repository) -> Result<BTreeSet<String>, Problem> {
        if self.covers(checkout) {
            return Ok(self.known.suspect.values().cloned().collect());
        }
        let mut settings = settings::list(git, self.trust.environ, checkout)?.settings;
        settings.retain(|setting| !self.known.trusted.contains(setting));
        Ok(settings.into_iter().map(|setting| setting.key).collect())
    }

    /// Whether git reads nothing in the checkout but what the review saw.
    fn covers(&self, checkout: &Repository) -> bool {
        let reviewed = self.trust.repository;
        let has_conditions = self
            .known
            .trusted
            .iter()
            .any(|setting| setting.key.starts_with(CONDITIONAL_INCLUDE));
        let has_own_settings = checkout.git_dir != reviewed.git_dir
            && checkout.git_dir.join("config.worktree").exists();
        checkout.common_dir == reviewed.common_dir && !has_conditions && !has_own_settings
    }

    /// Blanks a key, and then gives it the user's values again.
    fn take_back(&self, git: &mut Git, key: &str) {
        let mut values = vec![""];
        for setting in &self.known.trusted {
            if setting.key == key {
                values.push(&setting.value);
            }
        }
        // Unlike `-c`, this form allows any character in the key.
        for value in values {
            let variable = format!("PASEKA_GIT_VALUE_{}", git.program.args.len());
            git.program
                .args
                .push(format!("--config-env={key}={variable}"));
            git.set_variable(&variable, value);
        }
    }

    fn warning(&self, suspect_keys: &BTreeSet<String>) -> Option<Problem> {
        if suspect_keys.is_empty() {
            return None;
        }
        let keys: Vec<&str> = suspect_keys.iter().map(String::as_str).collect();
        let message = format!(
            "paseka's git ignores what was configured while an agent worked: {}",
            keys.join(", ")
        );
        let hint = format!(
            "remove that from the repository, or accept it by deleting {}",
            self.trust.path.display()
        );
        Some(Problem::new(message).hint(hint))
    }
}

fn unreviewed_marker(path: &Path) -> PathBuf {
    path.with_extension("unreviewed")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn setting(key: &str, value: &str) -> Setting {
        Setting {
            key: key.into(),
            value: value.into(),
        }
    }

    #[test]
    fn the_users_value_outlives_an_agents() {
        let mut known = Known::default();
        known.judge(vec![setting("filter.lfs.clean", "git-lfs")], Author::User);
        known.judge(vec![setting("filter.lfs.clean", "other")], Author::Agent);
        known.judge(vec![setting("filter.lfs.clean", "other")], Author::User);
        assert_eq!(known.trusted, [setting("filter.lfs.clean", "git-lfs")]);
        assert_eq!(known.suspect.len(), 1);
    }

    proptest! {
        #![proptest_config(crate::base::seeded())]

        #[test]
        fn what_an_agent_wrote_is_never_trusted_and_what_the_user_wrote_is(
            writes in prop::collection::vec((any::<bool>(), "[abc]"), 0..12),
        ) {
            let mut known = Known::default();
            let mut config = BTreeMap::new();
            for (number, (by_agent, key)) in writes.into_iter().enumerate() {
                let author = if by_agent { Author::Agent } else { Author::User };
                config.insert(key.clone(), setting(&key, &format!("{author:?} {number}")));
                known.judge(config.values().cloned().collect(), author);

                prop_assert!(known.trusted.iter().all(|kept| kept.value.starts_with("User")));
                for present in config.values() {
                    let is_suspect = known.suspect.contains_key(&present.digest());
                    prop_assert_eq!(is_suspect, present.value.starts_with("Agent"));
                }
            }
        }
    }
}
