//! What a rollback does not do again, and what it cannot undo.

use isoform_sdk::{Action, Call, Details, Json, Options, Problem};

use crate::entries;
use crate::object::{Health, Meta, Tracked, health};

/// By id, what was last seen of the Jobs and Pods that had run by the revision which is restored.
fn runs(options: &Options) -> Json {
    let (outputs, mut runs) = (&options.restore.json["outputs"], Json::Null);
    let mut add = |view: &Json| {
        if health::has_run(view) {
            runs[view.id()] = view.clone();
        }
    };
    add(outputs);
    entries(&outputs["objects"]).for_each(|(_, member)| add(member));
    runs
}

/// One of those views; null if the object had not run.
fn run_of(options: &Options, id: &str) -> Json {
    // Searching for each member of a large set would take long.
    let can_run = id.starts_with("batch/Job/") || id.starts_with("Pod/");
    if can_run { runs(options)[id].take() } else { Json::Null }
}

/// The views of what must not run again, for [`Rollout::skipping`](crate::Rollout::skipping).
pub fn past_runs(options: &Options) -> Json {
    if options.rerun { Json::Null } else { runs(options) }
}

/// Whether `old` must go, although `action` might leave it: it is to run again, or it is a later
/// run that has failed or is of another manifest.
pub(super) fn replaces(options: &Options, old: &Tracked, action: Action) -> bool {
    let run = run_of(options, &old.id());
    if run.is_null() {
        return false;
    }
    let has_failed = matches!(health::assess(&old.live.json, ""), Health::Failed(_));
    options.rerun || (*run.meta("uid") != old.uid() && (action != Action::Same || has_failed))
}

/// In a rollback, says where the action on the object `id` falls short of the revision.
pub fn note_irreversible(call: &Call, id: &str, action: Action, details: &mut Details) {
    let (options, name) = (&call.options, id.strip_prefix("batch/").unwrap_or(id));
    if options.restore.json.is_null() || action == Action::Same {
        return;
    }
    if name.starts_with("Job/") && matches!(action, Action::Replace | Action::Delete) {
        details.reasons.push(Problem::new(format!("what {name} has done is not undone")));
    }
    if !options.rerun && !run_of(options, id).is_null() {
        let problem = Problem::new(format!("{name} has run before, and is not run again"));
        details
            .warnings
            .push(problem.help(format!("to run it, pass `--rerun '{}'`", call.address)));
    }
    if id.starts_with("PersistentVolumeClaim/")
        && matches!(action, Action::Create | Action::Replace)
    {
        details
            .warnings
            .push(Problem::new(format!("{name} is made anew, without its former data")));
    }
}
