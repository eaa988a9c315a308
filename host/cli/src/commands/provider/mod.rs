//! `isoform provider`

mod add;
mod build;
mod docs;
mod inspect;
mod language;
mod new;
mod push;
mod subject;
mod test;

use clap::{Args, Subcommand};

use crate::context::Context;
use crate::failure::Outcome;

/// Use, write, test and publish providers
#[derive(Args)]
#[command(after_help = "Examples:
  isoform provider inspect kubernetes
  isoform provider add oci://registry.example.com/acme/provider:1.2.0")]
pub struct ProviderCommand {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    Test(test::TestArgs),
    Add(add::AddArgs),
    Inspect(inspect::InspectArgs),
    Docs(docs::DocsArgs),
    New(new::NewArgs),
    Build(build::BuildArgs),
    Push(push::PushArgs),
}

pub async fn run(context: &Context, command: &ProviderCommand) -> Outcome {
    match &command.action {
        Action::Test(args) => test::run(context, args).await,
        Action::Add(args) => add::run(context, args).await,
        Action::Inspect(args) => inspect::run(context, args).await,
        Action::Docs(args) => docs::run(context, args).await,
        Action::New(args) => new::run(context, args),
        Action::Build(args) => build::run(context, args).await,
        Action::Push(args) => push::run(context, args).await,
    }
}
