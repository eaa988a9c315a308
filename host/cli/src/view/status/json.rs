//! The events of `status --json`.

use isoform_project::{Addition, Address, Drift, ObjectStatus, ResourceStatus, StackStatus, Write};
use jiff::Timestamp;
use serde_json::{Value as Json, json};

use super::stack::{StatusView, counts};
use super::words::wording;
use crate::view::Cleaner;
use crate::view::json::{clusters, masked};

/// The fields of `condition`.
pub fn resource(resource: &ResourceStatus, cleaner: &Cleaner) -> Json {
    let members = resource.members.iter().map(|member| {
        let mut fields = object(&member.status, cleaner);
        fields["name"] = member.name.as_str().into();
        fields
    });
    let mut fields = object(&resource.own, cleaner);
    fields["address"] = resource.address.as_str().into();
    fields["type"] = resource.resource_type.to_string().into();
    fields["id"] = cleaner.scrub(&resource.id).into();
    fields["cluster"] = resource.cluster.as_deref().into();
    fields["condition"] = wording(resource.condition()).key.into();
    fields["members"] = members.collect();
    fields
}

/// The fields of `status`.
pub fn summary(
    view: &StatusView<'_>,
    status: &StackStatus,
    removed: &[Address],
    time: Timestamp,
) -> Json {
    json!({
        "stack": view.stack,
        "time": format!("{time:.0}"),
        "clusters": clusters(&status.clusters, view.cleaner),
        "condition": wording(status.condition()).key,
        "resources": counts(status).map(|(it, count)| (wording(it).key, count)).collect::<Json>(),
        "awaitingDeletion": status.awaiting_deletion,
        "failedRun": status.failed_run.as_ref().map(|run| {
            json!({"revision": run.revision, "operation": run.operation, "notCreated": run.not_created})
        }),
        "frozen": status.frozen,
        "removed": removed,
    })
}

fn object(status: &ObjectStatus, cleaner: &Cleaner) -> Json {
    let ObjectStatus { condition, reasons, events, log, paused, notes, drift, added } = status;
    let texts = |texts: &[String]| texts.iter().map(|text| cleaner.scrub(text)).collect::<Json>();
    let field = |path: &str, write: Option<&Write>| {
        let (by, time) =
            (write.map(|it| cleaner.scrub(&it.by)), write.and_then(|it| it.time.as_ref()));
        json!({"path": cleaner.scrub(path), "by": by, "time": time})
    };
    let drifted = |Drift { change, write }: &Drift| {
        let mut field = field(&change.path.to_string(), write.as_ref());
        for (key, side) in [("declared", &change.before), ("live", &change.after)] {
            if let Some(value) = side {
                field[key] = masked(value, cleaner);
            }
        }
        field
    };
    json!({
        "condition": wording(*condition).key,
        "reasons": texts(reasons),
        "events": texts(events),
        "log": texts(log),
        "paused": paused,
        "notes": texts(notes),
        "drift": drift.iter().map(drifted).collect::<Json>(),
        "added": added.iter().map(|Addition { path, write }| field(path, write.as_ref())).collect::<Json>(),
    })
}
