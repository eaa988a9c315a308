//! What deleting some objects would do, told before it starts.

use isoform_sdk::{Action, Difference, Json, Problem, Result};

use crate::Table;
use crate::api::Context;
use crate::api::access::fetch_or_recorded;
use crate::delete::losses::{self, Losses};
use crate::delete::usage;
use crate::object::{Meta, Tracked, health, kinds};

/// Says what deleting these objects loses, which of them are in use, and which will be left.
/// `is_kept` tells from a manifest or a live object that its own policy spares it.
pub fn plan_deletion(
    context: &Context,
    objects: &[Tracked],
    is_kept: fn(&Json) -> bool,
) -> Result<Difference> {
    let (offline, replaced) = (context.options.offline, !context.options.replacing.is_empty());
    let mut plan = Difference::from(Action::Delete);
    let mut going = Vec::new();
    for tracked in objects {
        let reference = tracked.reference();
        let is_read = !offline && must_be_read(tracked);
        let recorded = &tracked.live.json;
        let live = match is_read {
            true => fetch_or_recorded(context.options, &reference, recorded, &mut plan.details)?,
            false => Some(recorded.clone()),
        };
        let Some(live) = live else { continue };
        let spared = if is_kept(tracked.json()) || is_kept(&live) {
            Some(format!("its resource policy keeps {reference}"))
        } else if is_read {
            context.why_left(&live, tracked.uid(), &tracked.accepted_marks())
        } else {
            None
        };
        if let Some(reason) = spared {
            plan.details.reasons.push(Problem::new(reason));
            plan.members.extend(tracked.object.origin.is_some().then(|| tracked.left_in_place()));
        } else if offline {
            plan.details.losses.extend(losses::by_kind(&reference));
        } else if let Some(pod) = usage::running_pod(&live).filter(|_| !replaced) {
            // If a successor waits for the Job, the delete waits too.
            plan.details.in_use.push((reference.id(), format!("its pod {pod} is still running")));
        } else {
            if context.options.undoing && reference.group_kind() == ("batch", "Job") {
                let reason = format!("what {reference} has done is not undone");
                plan.details.reasons.push(Problem::new(reason));
            }
            going.push((reference, live));
        }
    }

    let deleted: Table = going.iter().map(|(reference, _)| reference.id()).collect();
    let mut losses = Losses::new(&deleted, replaced);
    let mut configs = Vec::new();
    for (reference, live) in going {
        plan.details.losses.extend(losses.of(&reference, &live));
        configs.extend(kinds::holds_config(reference.group_kind()).then_some(reference));
    }
    plan.details.in_use.extend(usage::needed(&configs, &deleted));
    Ok(plan)
}

/// Whether the recorded view is not enough. For the others, the delete's preconditions notice a
/// change in time.
fn must_be_read(tracked: &Tracked) -> bool {
    tracked.version().is_empty()
        || kinds::holds_data(tracked.group_kind())
        || tracked.group_kind() == ("apps", "StatefulSet")
        || health::is_unfinished_job(&tracked.live.json)
}
