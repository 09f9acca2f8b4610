//! Landing, updating, offering and dropping a trace's work, with the real git.

mod merge;
mod protected;
mod pull_requests;
mod report;
mod upkeep;

use rustix::process::Signal;

use crate::support::*;

/// Its bee `s` runs its task as shell code in a worktree.
fn colony(more_keys: &str) -> Colony {
    Colony::new()
        .bee(
            "s",
            &format!("adapter: script\ncommand: [sh, -ec, $PROMPT]\nworktree: true\n{more_keys}"),
        )
        .file("shared.txt", "one\n")
        .file("other.txt", "other\n")
        .file(".gitignore", "*.local\n")
}

impl Colony {
    #[track_caller]
    fn work_in(&self, trace: &str, code: &str) {
        self.run_with(&format!("bee run s --trace {trace} -b"), &[code])
            .ok();
    }

    #[track_caller]
    fn fail_in(&self, trace: &str, code: &str) {
        self.run_with(&format!("bee run s --trace {trace} -b"), &[code])
            .exits(1);
    }

    /// The launcher is killed once the code has run, so the run leaves no patch.
    fn be_killed_in(&self, trace: &str, code: &str) {
        let code = format!("{code}; touch started; sleep 600");
        let launcher = self.spawn(&format!("bee run s --trace {trace} -b"), &[&code]);
        self.wait_for_file(&format!(".paseka/worktrees/{trace}/started"));
        launcher.signal(Signal::KILL);
        launcher.wait();
        eventually("the run's end", || {
            self.sessions("--state running").is_empty().then_some(())
        });
    }

    #[track_caller]
    fn prints(&self, code: &str) -> String {
        self.sh(code).ok().stdout
    }

    /// All that a failed merge must leave as it is.
    fn checkout(&self) -> String {
        self.prints("git rev-parse HEAD; git status --porcelain; git diff HEAD; git stash list; git worktree list | wc -l")
    }
}
