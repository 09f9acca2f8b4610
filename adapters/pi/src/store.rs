//! Where a session is kept, and under which id.

use paseka_adapter::{End, Launch, Output, Request, ResumeVerdict};

use crate::vendor::Vendor;

/// The memo's key for the folder. A resume has a new run directory, but the history stays in that
/// of the first run.
const FOLDER_MEMO: &str = "session-dir";

pub struct SessionStore {
    /// `None` for a bee's own command, which chooses its own folder.
    folder: Option<String>,
    /// `None` if the id is not known before the agent prints it.
    session_id: Option<String>,
    resumed: bool,
    vendor: Vendor,
}

impl SessionStore {
    pub fn of(request: &Request) -> Self {
        Self {
            folder: session_folder(request),
            session_id: session_id(request).map(String::from),
            resumed: request.resume.is_some(),
            vendor: Vendor::of(request),
        }
    }

    pub fn session_id(&self) -> Option<&str> {
        self.session_id.as_deref()
    }

    pub fn add_flags(&self, launch: &mut Launch) {
        launch.opt("--session-dir", self.folder.as_deref());
        if self.resumed {
            // `--session-id` would resume too, but it starts afresh when the history is gone.
            launch.opt("--session", self.session_id());
        } else {
            launch.opt("--session-id", self.session_id());
        }
    }

    pub fn remember_folder(&self, out: &mut Output) {
        if let Some(folder) = &self.folder {
            out.remember(FOLDER_MEMO, folder);
        }
    }

    /// Whether a run that never reached the model failed because its session was not found.
    pub fn resume_verdict(&self, end: &End) -> ResumeVerdict {
        if !self.resumed {
            return ResumeVerdict::NotRejected;
        }

        let stderr = &end.stderr;
        if stderr.contains("No session found matching")
            || stderr.contains("Session found in different project")
        {
            return ResumeVerdict::Rejected;
        }

        match self.vendor {
            Vendor::Pi => ResumeVerdict::NotRejected,
            Vendor::Omp if stderr.contains("Session \"") && stderr.contains("\" not found") => {
                ResumeVerdict::Rejected
            }
            Vendor::Omp => ResumeVerdict::Unknown,
        }
    }
}

fn session_folder(request: &Request) -> Option<String> {
    if request.command.is_some() {
        return None;
    }
    match request.memo(FOLDER_MEMO) {
        Some(folder) => Some(folder.into()),
        None => Some(format!("{}/pi-sessions", request.run_dir)),
    }
}

fn session_id(request: &Request) -> Option<&str> {
    if request.command.is_some() {
        return request
            .command_flag("--session-id")
            .or(request.command_flag("--session"));
    }
    if let Some(id) = request.resume_id() {
        return Some(id);
    }
    match Vendor::of(request) {
        Vendor::Pi => Some(&request.run_id),
        Vendor::Omp => None,
    }
}
