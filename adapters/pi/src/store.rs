//! Where a session is kept, and under which id.

use paseka_adapter::{End, Launch, Outcome, Output, Request, ResumeVerdict, Session, TextSession};

use crate::Vendor;

/// The memo's key for the folder. A resume has a new run directory, but the history stays in the first.
const FOLDER: &str = "session-dir";

pub struct Store {
    /// None for a bee's own command, which chooses for itself.
    folder: Option<String>,
    /// None where only the agent's stream tells.
    id: Option<String>,
    resumed: bool,
    vendor: Vendor,
}

impl Store {
    pub fn of(request: &Request) -> Self {
        let vendor = Vendor::of(request);
        let (folder, id) = if request.command.is_some() {
            (
                None,
                request
                    .command_flag("--session-id")
                    .or(request.command_flag("--session")),
            )
        } else {
            let folder = request
                .memo(FOLDER)
                .map_or_else(|| format!("{}/pi-sessions", request.run_dir), String::from);
            let preset = (vendor == Vendor::Pi).then_some(request.run_id.as_str());
            (Some(folder), request.resume_id().or(preset))
        };
        Self {
            folder,
            id: id.map(String::from),
            resumed: request.resume.is_some(),
            vendor,
        }
    }

    pub fn add_flags(&self, launch: &mut Launch) {
        // `--session-id` would resume too, but starts afresh when the history is gone.
        let flag = if self.resumed {
            "--session"
        } else {
            "--session-id"
        };
        launch
            .opt("--session-dir", self.folder.as_deref())
            .opt(flag, self.id.as_deref());
    }

    pub fn remember(&self, out: &mut Output) {
        if let Some(folder) = &self.folder {
            out.remember(FOLDER, folder);
        }
    }

    /// Whether a run that never reached the model failed for want of its session.
    pub fn verdict(&self, end: &End) -> ResumeVerdict {
        let says = |phrase| end.stderr.contains(phrase);
        match self.vendor {
            _ if !self.resumed => ResumeVerdict::NotRejected,
            _ if says("No session found matching")
                || says("Session found in different project") =>
            {
                ResumeVerdict::Rejected
            }
            Vendor::Omp if says("Session \"") && says("\" not found") => ResumeVerdict::Rejected,
            Vendor::Omp => ResumeVerdict::Unknown,
            Vendor::Pi => ResumeVerdict::NotRejected,
        }
    }
}

/// A chat or a run in text mode. Neither prints its session id, so it is the one on the command line.
pub struct Plain {
    store: Store,
    text: TextSession,
}

impl Plain {
    pub fn new(request: &Request) -> Self {
        Self {
            store: Store::of(request),
            text: TextSession::default(),
        }
    }
}

impl Session for Plain {
    fn start(&mut self, out: &mut Output) {
        self.store.remember(out);
        out.session_id(self.store.id.as_deref().unwrap_or_default());
    }

    fn stdout(&mut self, line: &str, out: &mut Output) {
        self.text.stdout(line, out);
    }

    fn finish(&mut self, end: &End) -> Outcome {
        let outcome = self.text.finish(end);
        if end.crashed() {
            outcome.resume(self.store.verdict(end))
        } else {
            outcome
        }
    }
}
