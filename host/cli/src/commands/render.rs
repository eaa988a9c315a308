//! `isoform render`

use clap::Args;
use isoform_engine::{DEFAULT_PARALLELISM, Manifests};
use isoform_model::state::State;
use isoform_model::{Address, Diagnostic};

use crate::args::{ConfigArgs, address};
use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::project::Project;

/// Print a Helm release's or a Kubernetes resource's manifests, with no cluster
#[derive(Args)]
#[command(after_help = "Examples:
  isoform render api
  isoform render ingress --kube-version 1.33")]
pub struct RenderArgs {
    /// The resource
    #[arg(value_name = "NAME", value_parser = address)]
    address: Address,
    /// The Kubernetes version to render for
    #[arg(long, value_name = "VERSION")]
    kube_version: Option<String>,
    /// Print secrets as they are
    #[arg(long)]
    show_secrets: bool,
    #[command(flatten)]
    config: ConfigArgs,
}

pub async fn run(context: &Context, args: &RenderArgs) -> Outcome {
    let project = Project::open(context)?;
    let program = project.program(&args.config).await?;
    let state = state_if_any(&project).await?;
    let _phase = context.ui.phase(&format!("rendering {}", args.address));
    let engine = project.engine(DEFAULT_PARALLELISM);
    let Manifests { text, masked } =
        engine.render(&program, state, &args.address, args.kube_version.as_deref()).await?;
    let shown = if args.show_secrets { &text } else { &masked };
    context.ui.document("yaml", shown);
    if *shown != text && !context.ui.is_json() {
        context.ui.note("Pass --show-secrets to see what is masked.");
    }
    Ok(())
}

/// The state only supplies names and values that were generated before, so rendering goes on
/// without it: its backend may be the very cluster that is out of reach.
async fn state_if_any(project: &Project) -> Outcome<State> {
    let context = &project.context;
    let read = async {
        let stack = project.stack_named(&project.stack_name).await?;
        context.wait("reading the state", stack.read()).await
    };
    match read.await {
        Err(Failure::Diagnostics(causes)) if !context.interrupt.is_cancelled() => {
            let cause = causes.first().map_or("", |cause| &cause.message);
            let warning = format!("rendering as for a new stack, without the state\n{cause}");
            context.ui.diagnostics(&[Diagnostic::warning(warning)]);
            Ok(State::default())
        }
        result => result,
    }
}
