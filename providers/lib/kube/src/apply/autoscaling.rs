//! Living with autoscalers. A manifest that drops `replicas` for one must not reset them, and one
//! that keeps the field is at odds with it.

use isoform_sdk::{Json, Options, Problem};

use super::Write;
use crate::api::{self, WriteError};
use crate::object::{Meta, Object, scaling};
use crate::{Table, text};

/// The workloads that some objects scale.
#[derive(Default)]
pub struct ScaleTargets(Table);

impl ScaleTargets {
    pub fn of(objects: &[impl Meta]) -> Self {
        Self(objects.iter().filter_map(|object| scaling::target(object.json())).collect())
    }

    pub fn contains(&self, workload: &Json) -> bool {
        self.0.contains(&scaling::key(workload))
    }
}

/// The workload's HorizontalPodAutoscaler, if the cluster is seen to have one. KEDA makes one too.
pub fn autoscaler(workload: &Json) -> Option<Json> {
    let namespace = Some(workload.namespace()).filter(|name| !name.is_empty())?;
    let (all, key) =
        (api::readable("autoscaling/v1", scaling::HPA, namespace, ""), scaling::key(workload));
    all.into_iter().find(|scaler| scaling::target(scaler).as_ref() == Some(&key))
}

/// Whether the workload has an autoscaler, or gets one in this run.
pub fn is_autoscaled(write: &Write, live: &Json) -> bool {
    write.autoscaled
        || write.context.options.controlled.contains(&scaling::key(live))
        || autoscaler(live).is_some()
}

/// Takes `replicas` out of a workload that a rollback restores, if an autoscaler has chosen another
/// number since. The revision's would be a conflict, or would cut the pods during an incident.
pub fn leave_replicas_to_autoscaler(options: &Options, object: &mut Object) -> Option<Problem> {
    let declared = object.json()["spec"].get("replicas").filter(|_| !options.offline)?;
    let scaler = autoscaler(object.json())?;
    api::fetch(&object.reference()).ok()?.filter(|live| live["spec"]["replicas"] != *declared)?;
    object.manifest.remove("/spec/replicas");
    let message =
        format!("it keeps the number of pods that {} has chosen", scaling::title(&scaler));
    Some(object.name_in(Problem::new(message)))
}

/// Names the autoscaler in a conflict over `replicas`. Its field manager is only the controller's.
pub fn explain(write: &Write, live: &Json, failure: WriteError) -> WriteError {
    let WriteError::Conflicts(conflicts) = &failure else { return failure };
    let at = conflicts.iter().position(|(_, path)| path == scaling::REPLICAS);
    let Some((at, scaler)) = at.and_then(|at| Some((at, autoscaler(live)?))) else {
        return failure;
    };
    let mut error = failure.into_error(&live.reference());
    let mut message = format!("spec.replicas is set by {}", scaling::title(&scaler));
    if let Some(owner) = scaler.owner_references().first() {
        message = format!("{message} of the {} `{}`", text(&owner["kind"]), text(&owner["name"]));
    }
    let help = scaling::advice(&scaling::path(write.old.map_or("", |old| &old.name)));
    error.problems[at] = Problem::new(message).at(scaling::REPLICAS).help(help);
    WriteError::Fatal(error)
}
