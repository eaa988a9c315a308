//! `isoform history`

use clap::Args;
use isoform_state::Revision;
use serde_json::json;

use super::state::replace::replace;
use crate::args::ApplyArgs;
use crate::context::Context;
use crate::failure::Outcome;
use crate::project::Project;
use crate::view::{self, table};

/// List the runs that changed a stack's state, or go back to the state that one left
#[derive(Args)]
#[command(after_help = "Examples:
  isoform history
  isoform history --restore 12")]
pub struct HistoryArgs {
    /// Make this revision the state again. No live object is touched
    #[arg(long, value_name = "REVISION")]
    restore: Option<u64>,
    #[command(flatten)]
    apply: ApplyArgs,
}

pub async fn run(context: &Context, args: &HistoryArgs) -> Outcome {
    let project = Project::open_for_state(context)?;
    let stack = project.stack().await?;
    if let Some(number) = args.restore {
        let state = context.wait("reading that revision", stack.revision(number)).await?;
        let summary = format!("restored revision {number}");
        replace(&project, "history --restore", &args.apply, &summary, state, |_, _| Ok(())).await?;
        context.ui.done(&format!(
            "Restored revision {number}. `isoform refresh` compares it with what exists now."
        ));
        return Ok(());
    }
    let history = context.wait("reading the history", stack.history()).await?;
    let events: Vec<_> = history.iter().rev().map(event).collect();
    let heading = ["REVISION", "TIME", "COMMAND", "RESULT", "RESOURCES", "BY", "SUMMARY"];
    let lines = table::lines(heading, history.iter().rev().map(row), context.ui.columns());
    context.ui.result("history", &json!({"revisions": events}), &lines);
    if history.is_empty() && !context.ui.is_json() {
        context.ui.note(&format!("Stack `{}` has no history yet.", project.stack_name));
    }
    Ok(())
}

fn row(revision: &Revision) -> [String; 7] {
    let Revision { number, time, operation, by, job, succeeded, summary, resources, .. } = revision;
    [
        number.to_string(),
        format!("{time:.0}"),
        view::name(operation),
        if *succeeded { "succeeded" } else { "failed" }.into(),
        resources.to_string(),
        view::name(job.as_ref().map_or_else(|| by.clone(), |job| format!("{by} {job}"))),
        view::name(summary),
    ]
}

fn event(revision: &Revision) -> serde_json::Value {
    let Revision { number, time, operation, by, job, succeeded, summary, resources, .. } = revision;
    json!({
        "revision": number, "time": time, "command": operation, "by": by, "job": job,
        "succeeded": succeeded, "summary": summary, "resources": resources,
    })
}
