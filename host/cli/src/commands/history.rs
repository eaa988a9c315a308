//! `isoform history`

use clap::Args;
use isoform_project::{Result, Revision};
use serde_json::json;

use crate::args::ApplyArgs;
use crate::context::Context;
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

pub async fn run(context: &Context, args: HistoryArgs) -> Result {
    let (ui, project) = (&context.ui, context.open(&[&args.apply])?);
    if let Some(number) = args.restore {
        project.restore(number).await?;
        let advice = "`isoform refresh` compares it with what exists now.";
        ui.done(&format!("Restored revision {number}. {advice}"));
        return Ok(());
    }
    let history = project.history().await?;
    let events: Vec<_> = history.iter().rev().map(event).collect();
    let heading = ["REVISION", "TIME", "COMMAND", "RESULT", "RESOURCES", "BY", "SUMMARY"];
    let lines = table::lines(heading, history.iter().rev().map(row), ui.columns());
    let none = format!("Stack `{}` has no history yet.", project.stack_name());
    ui.list("history", &json!({"revisions": events}), &lines, &none);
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
