//! `isoform state migrate`

use clap::Args;
use isoform_model::Diagnostic;
use isoform_state::Location;

use crate::args::LockArgs;
use crate::context::Context;
use crate::failure::Outcome;
use crate::project::Project;

/// Move a stack's state and history to another backend
#[derive(Args)]
#[command(after_help = "Examples:
  isoform state migrate s3://acme-state/isoform
  isoform state migrate kubernetes://isoform --stack production")]
pub struct MigrateArgs {
    /// The new backend: local, a directory, s3://BUCKET/PREFIX or kubernetes://NAMESPACE
    #[arg(value_name = "BACKEND")]
    to: String,
    #[command(flatten)]
    lock: LockArgs,
}

pub async fn run(context: &Context, args: &MigrateArgs) -> Outcome {
    let project = Project::open_for_state(context)?;
    let (store, name) = (&project.store, &project.stack_name);
    let location = Location::parse(Some(&args.to), project.directory())?;
    let source = project.stack().await?;
    if !context.wait("looking for the stack", source.exists()).await? {
        let error = Diagnostic::error(format!("there is no stack `{name}` in {}", store.location));
        let help = "ISOFORM_BACKEND, or the stack file, must still name the old backend";
        return Err(error.with_help(help).into());
    }
    let opened = store.open(&location, store.keyring.clone());
    let backend = context.wait(&format!("connecting to {location}"), opened).await?;
    let target = backend.stack(&project.name().await?, name);
    let request = project.lock_request("state migrate", &args.lock);
    let warnings =
        context.see_through("copying the state", source.migrate(&request, &target)).await?;
    context.ui.diagnostics(&warnings);
    context.ui.done(&format!(
        "Moved stack `{name}` to {location}\n\
         Set `backend` in the stack file, or ISOFORM_BACKEND, to that address."
    ));
    Ok(())
}
