//! `isoform preview`

use std::path::PathBuf;

use clap::Args;
use isoform_engine::{Goal, Plan, PlanOptions};
use isoform_model::{Diagnostic, Severity};

use crate::args::ChangeArgs;
use crate::context::Context;
use crate::failure::{CHANGES_FOUND, Failure, Outcome};
use crate::project::Project;
use crate::run;
use crate::view::markdown;
use crate::view::plan::PlanView;

/// Show what `up` would change, without changing anything
#[derive(Args)]
#[command(after_help = "Examples:
  isoform preview
  isoform preview --out release.plan
  isoform preview --markdown > comment.md
  isoform preview --expect-no-changes")]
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
    #[command(flatten)]
    change: ChangeArgs,
}

pub async fn run(context: &Context, args: &PreviewArgs) -> Outcome {
    let (ui, shared) = (&context.ui, &args.change.write.run);
    context.stop_after(shared.timeout);
    let project =
        if args.destroy { Project::open_for_state(context) } else { Project::open(context) }?;
    let mut plan = plan(&project, args).await.inspect_err(|failure| {
        if let (true, Failure::Diagnostics(diagnostics)) = (args.markdown, failure) {
            ui.document(
                "markdown",
                &markdown::failure(&project.stack_name, diagnostics, ui.cleaner()),
            );
        }
    })?;
    let foretell = |refusal| Diagnostic { severity: Severity::Warning, ..refusal };
    plan.warnings.extend(plan.refusals().into_iter().map(foretell));
    if args.markdown {
        let view = PlanView::new(&project.stack_name, &plan, shared.full);
        ui.document("markdown", &markdown::plan(&view, &plan.warnings, ui.cleaner()));
    } else {
        run::show(&project, &plan, shared);
    }
    if let Some(path) = &args.out {
        project.write_plan(&plan, &shared.config, path)?;
        ui.note(&format!("Saved. Apply it with `isoform up --plan {}`", path.display()));
    }
    if args.expect_no_changes && plan.has_changes() {
        ui.note("There are changes, and --expect-no-changes was given.");
        return Err(Failure::Shown(CHANGES_FOUND));
    }
    Ok(())
}

async fn plan(project: &Project, args: &PreviewArgs) -> Outcome<Plan> {
    let shared = &args.change.write.run;
    project.stack().await?;
    let goal = if args.destroy {
        Goal::Destroy(project.optional_program(&shared.config).await?)
    } else {
        Goal::Up(project.program(&shared.config).await?)
    };
    project.check_backend().await?;
    let options = PlanOptions { provisional: args.out.is_none(), ..args.change.options() };
    let (engine, state) = (project.engine(shared.parallel), project.state().await?);
    run::plan(project, engine.plan(goal, state, options)).await
}
