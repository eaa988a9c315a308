//! `isoform preview`

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use isoform_project::{Diagnostic, Frontend, PlanOptions, Result};

use super::rollback::RevisionArgs;
use crate::args::{ChangeArgs, DriftArgs};
use crate::context::Context;
use crate::exit;
use crate::view::hints::argument;
use crate::view::plan::PlanView;
use crate::view::{markdown, unexpected};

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
    /// Exit with 3 if anything would change or is unhealthy, and say which
    #[arg(long)]
    expect_no_changes: bool,
    #[command(flatten)]
    drift: DriftArgs,
    /// Print Markdown, for a merge request
    #[arg(long)]
    markdown: bool,
    /// Show what `destroy` would do instead
    #[arg(long, conflicts_with_all = ["out", "fail_on_drift", "replace", "take_over", "upgrade", "no_delete", "only_create"])]
    destroy: bool,
    /// Show what `rollback` would do instead
    #[arg(long, conflicts_with_all = ["out", "fail_on_drift", "destroy", "take_over", "upgrade", "only_create"])]
    rollback: bool,
    #[command(flatten)]
    revision: RevisionArgs,
    #[command(flatten)]
    change: ChangeArgs,
}

pub async fn run(context: &Context, args: PreviewArgs) -> Result<ExitCode> {
    let (ui, run) = (&context.ui, &args.change.write.run);
    if args.markdown {
        ui.keep_remarks();
    }
    let project = context.open(&[&args.change.write, &args.drift])?;
    let (provisional, check_health) = (args.out.is_none(), args.expect_no_changes);
    let options = PlanOptions { provisional, check_health, ..args.change.options() };
    let revision = &args.revision;
    let planned = match (args.destroy, args.rollback) {
        (true, _) => project.preview_destroy(options).await,
        (_, true) => project.preview_rollback(revision.to, revision.options(options)).await,
        _ => project.preview(options).await,
    };
    if let (true, Err(error)) = (args.markdown, &planned) {
        let remarks = ui.take_remarks(&error.diagnostics);
        ui.document("markdown", &markdown::failure(project.stack_name(), &remarks, &ui.cleaner));
    }
    let plan = planned?;
    let view = PlanView::new(&plan, run.full);
    if args.markdown {
        let remarks = ui.take_remarks(&[&plan.warnings[..], &plan.violations].concat());
        ui.document("markdown", &markdown::plan(&view, &remarks, &ui.cleaner));
    } else {
        ui.plan(&view, &plan.warnings);
    }
    if !plan.violations.is_empty() {
        ui.gap();
        return Err(plan.violations.into());
    }
    project.check_drift(&plan.steps).inspect_err(|_| ui.gap())?;
    if let Some(path) = &args.out {
        project.save_plan(&plan, path)?;
        // A plan fits one stack only, so even the default one is named.
        let (file, stack) =
            (argument("--plan", &path.to_string_lossy()), argument("--stack", &plan.stack));
        ui.note(&format!("Saved. Apply it with `isoform up {file} {stack}`"));
    }
    let findings = if check_health { unexpected::findings(&plan) } else { Vec::new() };
    if !findings.is_empty() {
        ui.note(&format!("--expect-no-changes was given, and found:\n  {}", findings.join("\n  ")));
        return Ok(exit::DIFFERS.into());
    }
    if (args.expect_no_changes || args.drift.fail_on_drift) && plan.misses_a_target {
        let error = Diagnostic::error("drift cannot be ruled out, since no object could be read");
        return Err(error.with_help("check the account and its rights").into());
    }
    Ok(ExitCode::SUCCESS)
}
