//! `isoform status`

use std::process::ExitCode;
use std::time::Duration;

use clap::Args;
use isoform_project::{Address, Condition, ResourceStatus, Result, StackStatus, StatusChange};
use jiff::Timestamp;

use crate::args::{address, duration};
use crate::context::Context;
use crate::exit;
use crate::ui::Ui;
use crate::view::status::{self, StatusView};

/// Show the health and drift of what is deployed, and the cause of what is wrong
#[derive(Args)]
#[command(after_help = "Examples:
  isoform status
  isoform status api
  isoform status --watch --timeout 10m

Exit codes:
  0  All is ready, and as it was applied
  1  Something is unhealthy, missing or cannot be read
  3  All is healthy, but something has drifted or a write is unfinished")]
pub struct StatusArgs {
    /// Only this resource or component, in full
    #[arg(value_parser = address)]
    address: Option<Address>,
    /// Go on to show each change, until interrupted
    #[arg(long, short)]
    watch: bool,
    /// Stop after this long, such as 90s or 30m
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    timeout: Option<Duration>,
    /// List all that is ready too, and more of each log
    #[arg(long)]
    full: bool,
}

pub async fn run(context: &Context, args: StatusArgs) -> Result<ExitCode> {
    let (ui, project, address) = (&context.ui, context.open(&[])?, args.address.as_ref());
    context.stop_after(args.timeout);
    let (stack, full) = (project.stack_name(), args.full || address.is_some());
    let view =
        StatusView { stack, full, columns: ui.columns(), cleaner: &ui.cleaner, hints: ui.hints() };
    let status = if args.watch {
        let tell = |change: StatusChange<'_>| {
            show_change(ui, &view, &change);
            if !ui.has_reader() {
                context.settings.interrupt.stop("the output was closed");
            }
        };
        project.watch_status(address, tell).await?
    } else {
        let status = project.status(address).await?;
        show(ui, &view, &status);
        status
    };
    Ok(match status.condition() {
        Condition::Ready => ExitCode::SUCCESS,
        worst if worst.is_healthy() => exit::DIFFERS.into(),
        _ => ExitCode::FAILURE,
    })
}

fn show(ui: &Ui, view: &StatusView<'_>, status: &StackStatus) {
    resource_events(ui, &status.resources);
    ui.result(
        "status",
        &status::json::summary(view, status, &[], Timestamp::now()),
        &view.lines(status),
    );
}

fn show_change(ui: &Ui, view: &StatusView<'_>, change: &StatusChange<'_>) {
    let (StatusChange { status, changed, removed, is_first }, now) = (change, Timestamp::now());
    if *is_first {
        return show(ui, view, status);
    }
    resource_events(ui, changed.iter().copied());
    ui.result(
        "status",
        &status::json::summary(view, status, removed, now),
        &view.change(change, now),
    );
}

fn resource_events<'a>(ui: &Ui, resources: impl IntoIterator<Item = &'a ResourceStatus>) {
    for resource in resources.into_iter().filter(|_| ui.json) {
        ui.event("condition", &status::json::resource(resource, &ui.cleaner));
    }
}
