//! Turning a release record's hooks into steps.

use isoform_kube::kinds::CRD;
use isoform_kube::{Inventory, Object, Removal, Tracked, items, text};
use isoform_sdk::host::system;
use isoform_sdk::{Error, Json, Result, Value};

use crate::digest::hex;
use crate::objects::{self, Scopes};
use crate::release::Release;
use crate::steps::{Put, Step};

/// The hooks of one event with their places in the record, in the order in which they run.
pub fn of<'a>(record: &'a Json, event: &str) -> Vec<(usize, &'a Json)> {
    let key = |hook: &'a Json| (hook["weight"].as_i64().unwrap_or_default(), text(&hook["name"]));
    let mut hooks: Vec<(usize, &Json)> = Vec::new();
    for (index, hook) in items(&record["hooks"]).iter().enumerate() {
        if items(&hook["events"]).iter().any(|own| own == event) {
            hooks
                .insert(hooks.partition_point(|(_, other)| key(other) <= key(hook)), (index, hook));
        }
    }
    hooks
}

/// Adds a hook's objects. One that has only a `generateName` gets its name here.
pub fn add(objects: &mut Vec<Object>, mut document: Value, origin: &str) -> Result<()> {
    let metadata = &document.json["metadata"];
    if let (Json::Null, Some(prefix)) = (&metadata["name"], metadata["generateName"].as_str()) {
        let prefix: String = prefix.chars().take(57).collect();
        document.json["metadata"]["name"] = format!("{prefix}{}", hex(&system::random(3))).into();
    }
    objects::add(objects, document, origin)
}

/// The steps that run an event's hooks, one at a time, and clean up after them.
pub fn steps(
    release: &Release,
    record: &Json,
    event: &str,
    scopes: &mut Scopes,
) -> Result<Vec<Step>> {
    let (mut steps, mut passed) = (Vec::new(), Vec::<Tracked>::new());
    for (index, hook) in of(record, event) {
        let origin = format!("the {event} hook {}", text(&hook["path"]));
        let document = isoform_chart::parse_document(text(&hook["manifest"]));
        let mut objects = Vec::new();
        add(
            &mut objects,
            document.map_err(|e| Error::new(format!("{origin}: {e}")))?.into(),
            &origin,
        )?;
        scopes.learn(&objects);
        scopes.place(release, &mut objects)?;
        for tracked in Inventory::of(objects).0 {
            let (reference, policies) =
                (tracked.object.reference(), items(&hook["delete_policies"]));
            let runs = matches!(reference.group_kind(), ("batch", "Job") | ("", "Pod"));
            let deletable = reference.group_kind() != CRD;
            let has = |policy: &str| deletable && policies.iter().any(|own| own == policy);
            // What a killed or failed run left of a Job would never run again.
            if runs || has("before-hook-creation") || (deletable && policies.is_empty()) {
                steps.push(Step::Clear(Removal::before_successors([&tracked])));
            }
            let doomed = passed.iter().chain(has("hook-failed").then_some(&tracked));
            let put = Put::new(release, tracked.object.clone(), runs || !deletable);
            steps.push(Step::Hook(index, put, Removal::new(doomed)));
            passed.extend(has("hook-succeeded").then_some(tracked));
        }
    }
    steps.extend(passed.iter().rev().map(|tracked| Step::Clear(Removal::new([tracked]))));
    Ok(steps)
}
