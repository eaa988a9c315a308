//! `isoform history`

use clap::{ArgGroup, Args};
use isoform_project::{Address, Frontend, Project, Result};

use crate::args::{ApplyArgs, address};
use crate::context::Context;
use crate::ui::Ui;
use crate::view::{history, name};

/// List who changed a stack and when, or show what one revision changed
///
/// It needs only the state, and takes no lock.
#[derive(Args)]
#[command(group = ArgGroup::new("one").conflicts_with_all(["resource", "limit", "all"]))]
#[command(after_help = "Examples:
  isoform history
  isoform history 12
  isoform history --resource api --all
  isoform history --restore 12")]
pub struct HistoryArgs {
    /// Show this revision, and how it differs from the one before
    #[arg(group = "one")]
    revision: Option<u64>,
    /// List only the revisions that touched this resource or component
    #[arg(long, value_name = "ADDRESS", value_parser = address)]
    resource: Option<Address>,
    /// How many revisions to list
    #[arg(long, value_name = "N", default_value_t = 20, value_parser = clap::value_parser!(u32).range(1..))]
    limit: u32,
    /// List every revision
    #[arg(long, conflicts_with = "limit")]
    all: bool,
    /// Show every field of new objects, and fold no change that repeats
    #[arg(long, requires = "revision")]
    full: bool,
    /// Make this revision the state again. No live object is touched
    #[arg(long, value_name = "REVISION", group = "one")]
    restore: Option<u64>,
    #[command(flatten)]
    apply: ApplyArgs,
}

pub async fn run(context: &Context, args: HistoryArgs) -> Result {
    let (ui, project) = (&context.ui, context.open(&[&args.apply])?);
    if let Some(number) = args.restore {
        project.restore(number).await?;
        let advice = ui.hints().complete("`isoform refresh` compares it with what exists now.");
        ui.done(&format!("Restored revision {number}. {advice}"));
    } else if let Some(number) = args.revision {
        let details = project.revision_details(number).await?;
        let lines = history::details(&details, args.full, &ui.cleaner);
        ui.result("revision", &history::details_fields(&details, &ui.cleaner), &lines);
    } else {
        list(ui, &project, args.resource, (!args.all).then_some(args.limit)).await?;
    }
    Ok(())
}

async fn list(ui: &Ui, project: &Project, resource: Option<Address>, limit: Option<u32>) -> Result {
    let mut revisions = match (&resource, limit) {
        (Some(address), _) => project.history_of(address).await?,
        // One more than is shown tells whether there are more.
        (None, Some(limit)) => project.recent_history(u64::from(limit) + 1).await?,
        (None, None) => project.history().await?,
    };
    revisions.reverse();
    let limit = limit.map_or(usize::MAX, |limit| limit as usize);
    let (shown, more) = (&revisions[..limit.min(revisions.len())], revisions.len() > limit);
    let lines = history::table(shown, resource.is_some(), ui.columns(), &ui.cleaner);
    let none = match resource {
        Some(address) => format!("No revision has touched `{}`.", name(address)),
        None => format!("Stack `{}` has no history yet.", project.stack_name()),
    };
    let mut fields = history::list_fields(shown, more, &ui.cleaner);
    fields["frozen"] = project.frozen().await?.into();
    ui.list("history", &fields, &lines, &none);
    if more && !ui.json {
        ui.note("There are earlier revisions; --all lists them.");
    }
    Ok(())
}
