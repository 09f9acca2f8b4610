//! The files that say what a run was asked to do.

use std::fs::{self, DirBuilder};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, symlink};

use jiff::Timestamp;

use super::prepare::Prepared;
use crate::base::files;
use crate::base::problem::{Doing, Problem};
use crate::plan::view::PlanView;
use crate::plan::{Invocation, Site, Spec};
use crate::store::RunDir;
use crate::store::documents::{Meta, Speaker};

/// Makes the run's directory. With `--out`, the store gets a link to it.
pub(super) fn create_dir(site: &Site) -> Result<RunDir, Problem> {
    let in_store = site.store.run(&site.trace_id, &site.agent_id).path;
    files::private_dir(&site.store.trace_dir(&site.trace_id))?;
    if site.has_own_folder() {
        files::private_dir(&site.run.path)?;
        symlink(&site.run.path, &in_store).doing("create", &in_store)?;
    } else {
        DirBuilder::new()
            .mode(0o700)
            .create(&in_store)
            .doing("create", &in_store)?;
    }
    site.run.opened()
}

/// For a launch that is refused after all.
pub(super) fn remove_dir(site: &Site) {
    let _ = fs::remove_dir_all(site.store.run(&site.trace_id, &site.agent_id).path);
    let _ = fs::remove_dir(site.artifacts_dir());

    let _ = fs::remove_dir(site.store.trace_dir(&site.trace_id));
}

pub(super) fn first_meta(spec: &Spec, prepared: &Prepared) -> Meta {
    let adapter = &spec.agent.adapter;
    let mut meta = Meta {
        trace_id: spec.site.trace_id.clone(),
        agent_id: spec.site.agent_id.clone(),
        bee: spec.record.bee.clone(),
        adapter: adapter.id().into(),
        adapter_version: adapter.about().version.clone(),
        adapter_sha256: adapter.component.sha256.clone(),
        adapter_pinned: adapter.source.pinned,
        agent_version: prepared.agent_version.map(String::from),
        interactive: spec.is_chat(),
        workspace: spec.site.workspace.clone(),
        branch: prepared.checkout.branch.clone(),
        profile: spec.record.profile.clone(),
        started_at: Timestamp::now(),
        ..Meta::default()
    };
    if let Some(resumed) = &spec.resumed {
        meta.resumed_from = Some(resumed.agent_id.clone());
        meta.provider_session_id = Some(resumed.session.session_id.clone());
        meta.memo = resumed.session.memo.clone();
    }
    meta
}

/// The files that never change, by name. A resume goes by them.
pub(super) fn fixed_files(spec: &Spec) -> Result<Vec<(&'static str, Vec<u8>)>, Problem> {
    let briefing = &spec.agent.briefing;
    let masked = |text: &str| spec.secrets.hide(text).into_owned().into_bytes();
    let request =
        files::pretty_json(&spec.record).doing("write", &spec.site.run.file(RunDir::REQUEST))?;

    let mut fixed = vec![
        (RunDir::PROMPT, masked(&briefing.prompt)),
        (RunDir::REQUEST, request),
    ];
    if !briefing.system_prompt.is_empty() {
        fixed.push((RunDir::SYSTEM, masked(&briefing.system_prompt)));
    }
    Ok(fixed)
}

pub(super) fn plan_json(spec: &Spec, invocation: &Invocation) -> Result<Vec<u8>, Problem> {
    let view = PlanView::new(spec, invocation, &spec.standing_warnings(invocation));
    files::pretty_json(&view).doing("write", &spec.site.run.file(RunDir::PLAN))
}

/// Writes all that a run has before it starts. Nothing looks at a run until its `meta.json` is
/// there, so that comes last.
pub(super) fn write(
    run_dir: &RunDir,
    spec: &Spec,
    invocation: &Invocation,
    meta: &Meta,
) -> Result<(), Problem> {
    let folder = run_dir.folder()?;
    let mut contents = fixed_files(spec)?;
    contents.push((RunDir::PLAN, plan_json(spec, invocation)?));
    for (name, bytes) in contents {
        folder
            .create(name)?
            .write_all(&bytes)
            .doing("write", &run_dir.file(name))?;
    }

    super::artifacts::prepare(spec, run_dir)?;
    for skill in &spec.skills.offered {
        spec.site.store.copy_skill(&spec.site.trace_id, skill)?;
    }
    if spec.is_chat() {
        run_dir.transcribe(Speaker::System, "session started")?;
        let prompt = spec.secrets.hide(&invocation.request.prompt);
        if !prompt.trim().is_empty() {
            run_dir.transcribe(Speaker::User, &prompt)?;
        }
    }
    run_dir.write_progress(meta, None)?;
    run_dir.write_json(RunDir::META, meta)
}
