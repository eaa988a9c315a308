//! What `status` shows of a release itself: how its last revision ended, and a hook that failed.

use isoform_kube::api::records::Revision;
use isoform_kube::{Inspector, Meta, Reference, api, items, text};
use isoform_sdk::{Inspection, Json};

use crate::history::History;
use crate::private::Private;
use crate::release::Release;

pub fn inspect(
    release: &Release,
    inspector: &mut Inspector,
    history: &History,
    private: &Private,
) -> Inspection {
    let Some(last) = history.latest() else {
        return Inspection::fatal("Helm has no record of it".into());
    };
    let Revision { number, status, .. } = last;
    if status == "deployed" {
        let note = || format!("revision {number} was last written by another tool");
        let note = (!history.is_ours(last)).then(note);
        return Inspection { notes: note.into_iter().collect(), ..Inspection::default() };
    }
    let record = history.record(*number).unwrap_or_default();
    let started = private.started.as_ref().filter(|_| history.is_ours(last));
    let hook = started.map(|hook| hook.reference()).or_else(|| failed_hook(release, &record));
    let mut found =
        hook.and_then(|hook| inspect_hook(release, inspector, &hook)).unwrap_or_default();
    let description = text(&record["info"]["description"]);
    found.fatal = true;
    found.trouble = match status.as_str() {
        "failed" => {
            let why = description.strip_prefix("Failed: ").unwrap_or(description);
            format!("revision {number} failed: {why}")
        }
        status => format!("revision {number} is {status}"),
    };
    let deployed =
        history.deployed().map(|it| format!("revision {} was the last to succeed", it.number));
    found.notes.extend(deployed);
    found
}

/// The Job or Pod at which a revision stopped, as the helm CLI records it.
fn failed_hook(release: &Release, record: &Json) -> Option<Reference> {
    let has_stopped =
        |hook: &&Json| matches!(text(&hook["last_run"]["phase"]), "Failed" | "Running");
    let hook = items(&record["hooks"]).iter().find(has_stopped)?;
    let mut reference = isoform_chart::parse_document(text(&hook["manifest"])).ok()?.reference();
    if reference.namespace.is_empty() {
        reference.namespace.clone_from(&release.namespace);
    }
    (!reference.name.is_empty()).then_some(reference)
}

/// None if the hook is gone, as its delete policy may have it, or has succeeded since.
fn inspect_hook(
    release: &Release,
    inspector: &mut Inspector,
    hook: &Reference,
) -> Option<Inspection> {
    let live = api::fetch(hook).ok()??;
    let mut found = inspector.health(&release.context(), &live);
    if found.trouble.is_empty() {
        return None;
    }
    found.cause = format!("hook {}: {}\n{}", hook.short_name(), found.trouble, found.cause);
    Some(found)
}
