//! Telling the colony's other machines of a run.

use super::artifacts;
use super::recorder::Recorder;
use crate::plan::Spec;
use crate::store::parcel::{ARTIFACT_LIMIT, Parcel};

/// It goes before any of the run's events, so that every machine knows whose those are.
pub(super) fn start(spec: &Spec, recorder: &mut Recorder) {
    let site = &spec.site;
    if site.store.is_shared && spec.on_bus {
        let parcel = Parcel::of_a_run(&recorder.run_dir, &site.agent_id);
        warn_of(site.store.share(&site.trace_id, parcel), recorder);
    }
}

pub(super) fn end(spec: &Spec, recorder: &mut Recorder) {
    let (site, store) = (&spec.site, &spec.site.store);
    if !store.is_shared || !spec.on_bus {
        return;
    }
    let mut parcels = Vec::new();
    for name in artifacts::changed(spec, &recorder.run_dir) {
        let bytes = store
            .read_artifact(&site.trace_id, &name, ARTIFACT_LIMIT + 1)
            .unwrap_or_default();
        if bytes.len() as u64 > ARTIFACT_LIMIT
            || spec
                .secrets
                .find(&String::from_utf8_lossy(&bytes))
                .is_some()
        {
            recorder.warn(&format!("the artifact {name} stays on this machine, since it is over 512 KiB or has a secret"));
        } else {
            parcels.push(Parcel::of_an_artifact(name, &bytes));
        }
    }
    parcels.push(Parcel::of_a_run(&recorder.run_dir, &site.agent_id));
    for parcel in parcels {
        warn_of(
            store.share_as(&site.trace_id, &site.agent_id, parcel),
            recorder,
        );
    }
}

fn warn_of(shared: Result<(), crate::base::problem::Problem>, recorder: &mut Recorder) {
    if let Err(problem) = shared {
        recorder.warn(&format!(
            "other machines are not told of this run: {problem}"
        ));
    }
}
