//! One file for each command or family of commands: it parses, calls the library and renders. The
//! doc comments of its arguments are its help.

mod apply;
mod completions;
mod config;
mod freeze;
mod graph;
mod history;
mod import;
mod init;
mod key;
mod output;
mod policy;
mod preview;
mod provider;
mod render;
mod rollback;
mod schema;
mod stack;
mod state;
mod status;
mod validate;

#[cfg(test)]
mod reference;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use isoform_project::Result;

use crate::args::Globals;
use crate::context::Context;

const AFTER_HELP: &str = "\
Examples:
  isoform init
  isoform preview
  isoform up --stack production --yes

Variables:
  ISOFORM_STACK         The stack, unless --stack is given
  ISOFORM_PROJECT       The project, unless --project is given
  ISOFORM_BACKEND       Where state is kept; overrules the stack file
  ISOFORM_AGE_KEY       The private key of one of the stack's recipients
  ISOFORM_AGE_KEY_FILE  A file with that key, or with an SSH key
  ISOFORM_PASSPHRASE    What secrets are encrypted with, in the place of recipients
  ISOFORM_KEY_FILE      A key file, in the place of a passphrase
  ISOFORM_POLICY        Files and directories of policies, separated by colons
  ISOFORM_CACHE_DIR     Where compiled providers and downloads are kept
  NO_COLOR              Turns colour off

Exit codes:
  0  Done
  1  Failed
  2  Bad usage, or a mistake in the stack file
  3  `--expect-no-changes` found something, or `--fail-on-drift` or `status` found drift";

/// Preview and apply a stack file through sandboxed WebAssembly providers
#[derive(Parser)]
#[command(name = "isoform", version, after_help = AFTER_HELP, max_term_width = 100)]
pub struct Cli {
    #[command(flatten)]
    pub globals: Globals,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    Init(init::InitArgs),
    Validate(validate::ValidateArgs),
    Preview(preview::PreviewArgs),
    Up(apply::UpArgs),
    Rollback(rollback::RollbackArgs),
    Status(status::StatusArgs),
    Refresh(apply::RefreshArgs),
    Destroy(apply::DestroyArgs),
    Freeze(freeze::FreezeArgs),
    Unfreeze(freeze::UnfreezeArgs),
    Import(import::ImportArgs),
    Render(render::RenderArgs),
    Output(output::OutputArgs),
    Graph(graph::GraphArgs),
    History(history::HistoryArgs),
    #[command(subcommand)]
    Config(config::ConfigCommand),
    #[command(subcommand)]
    Key(key::KeyCommand),
    #[command(subcommand)]
    Stack(stack::StackCommand),
    #[command(subcommand)]
    State(state::StateCommand),
    #[command(subcommand)]
    Provider(provider::ProviderCommand),
    #[command(subcommand)]
    Policy(policy::PolicyCommand),
    Schema(schema::SchemaArgs),
    Completions(completions::CompletionsArgs),
}

impl Command {
    /// Whether its result is an account of what it does, of which progress is a part.
    pub fn applies(&self) -> bool {
        matches!(self, Self::Up(_) | Self::Rollback(_) | Self::Refresh(_) | Self::Destroy(_))
    }

    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        match self {
            Self::Init(args) => init::run(context, args).await?,
            Self::Validate(args) => validate::run(context, args).await?,
            Self::Preview(args) => return preview::run(context, args).await,
            Self::Up(args) => return apply::up(context, args).await,
            Self::Rollback(args) => rollback::run(context, args).await?,
            Self::Status(args) => return status::run(context, args).await,
            Self::Refresh(args) => apply::refresh(context, args).await?,
            Self::Destroy(args) => apply::destroy(context, args).await?,
            Self::Freeze(args) => freeze::freeze(context, args).await?,
            Self::Unfreeze(args) => freeze::unfreeze(context, args).await?,
            Self::Import(args) => import::run(context, args).await?,
            Self::Render(args) => render::run(context, args).await?,
            Self::Output(args) => output::run(context, args).await?,
            Self::Graph(args) => graph::run(context, args).await?,
            Self::History(args) => history::run(context, args).await?,
            Self::Config(command) => config::run(context, command).await?,
            Self::Key(command) => key::run(context, command).await?,
            Self::Stack(command) => stack::run(context, command).await?,
            Self::State(command) => state::run(context, command).await?,
            Self::Provider(command) => return provider::run(context, command).await,
            Self::Policy(command) => policy::run(context, command).await?,
            Self::Schema(_) => schema::run(context).await?,
            Self::Completions(args) => completions::run(&context.ui, args, Cli::command()),
        }
        Ok(ExitCode::SUCCESS)
    }
}
