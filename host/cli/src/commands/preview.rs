//! `isoform preview`

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use isoform_project::{Frontend, PlanOptions, Result};

use super::rollback::RevisionArgs;
use crate::args::ChangeArgs;
use crate::context::Context;
use crate::view::markdown;
use crate::view::plan::PlanView;

/// The exit code when `--expect-no-changes` finds some.
const CHANGES_FOUND: u8 = 3;

/// Show what `up` would change, without changing anything
#[derive(Args)]
#[command(after_help = "Examples:
  isoform preview
  isoform preview --out release.plan
  isoform preview --markdown > comment.md
  isoform preview --rollback --to 12
  isoform preview --expect-no-changes")]
#[command(mut_group("RevisionArgs", |group| group.requires("rollback")))]
pub struct PreviewArgs {
    /// Save the plan, encrypted, for `up --plan`
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Exit with 3 if anything would change
    #[arg(long)]
    expect_no_changes: bool,
    /// Print Markdown, for a merge request
    #[arg(long)]
    markdown: bool,
    /// Show what `destroy` would do instead
    #[arg(long, conflicts_with_all = ["out", "replace", "take_over", "upgrade", "no_delete", "only_create"])]
    destroy: bool,
    /// Show what `rollback` would do instead
    #[arg(long, conflicts_with_all = ["out", "destroy", "take_over", "upgrade", "only_create"])]
    rollback: bool,
    #[command(flatten)]
    revision: RevisionArgs,
    #[command(flatten)]
    change: ChangeArgs,
}

pub async fn run(context: &Context, args: PreviewArgs) -> Result<ExitCode> {
    let (ui, run) = (&context.ui, &args.change.write.run);
    let project = context.open(&[&args.change.write])?;
    let options = PlanOptions { provisional: args.out.is_none(), ..args.change.options() };
    let revision = &args.revision;
    let planned = match (args.destroy, args.rollback) {
        (true, _) => project.preview_destroy(options).await,
        (_, true) => project.preview_rollback(revision.to, revision.options(options)).await,
        _ => project.preview(options).await,
    };
    if let (true, Err(error)) = (args.markdown, &planned) {
        let page = markdown::failure(project.stack_name(), &error.diagnostics, &ui.cleaner);
        ui.document("markdown", &page);
    }
    let plan = planned?;
    let view = PlanView::new(&plan, run.full);
    if args.markdown {
        let problems = [&plan.warnings[..], &plan.violations].concat();
        ui.document("markdown", &markdown::plan(&view, &problems, &ui.cleaner));
    } else {
        ui.plan(&view, &plan.warnings);
    }
    if !plan.violations.is_empty() {
        ui.gap();
        return Err(plan.violations.into());
    }
    if let Some(path) = &args.out {
        project.save_plan(&plan, path)?;
        ui.note(&format!("Saved. Apply it with `isoform up --plan {}`", path.display()));
    }
    if args.expect_no_changes && plan.has_changes() {
        ui.note("There are changes, and --expect-no-changes was given.");
        return Ok(CHANGES_FOUND.into());
    }
    Ok(ExitCode::SUCCESS)
}
