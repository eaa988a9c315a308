//! `isoform state`

mod export;
mod import;
mod ls;
mod migrate;
mod mv;
mod records;
pub(super) mod replace;
mod rm;
mod rotate_key;
mod settle;
mod show;
mod unlock;

use clap::{Args, Subcommand};

use crate::context::Context;
use crate::failure::Outcome;

/// Look at and repair a stack's state
#[derive(Args)]
#[command(after_help = "Examples:
  isoform state ls
  isoform state settle server --not-created")]
pub struct StateCommand {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    Ls(ls::LsArgs),
    Show(show::ShowArgs),
    Mv(mv::MvArgs),
    Rm(rm::RmArgs),
    Export(export::ExportArgs),
    Import(import::ImportArgs),
    Unlock(unlock::UnlockArgs),
    Migrate(migrate::MigrateArgs),
    RotateKey(rotate_key::RotateKeyArgs),
    Settle(settle::SettleArgs),
}

pub async fn run(context: &Context, command: &StateCommand) -> Outcome {
    match &command.action {
        Action::Ls(args) => ls::run(context, args).await,
        Action::Show(args) => show::run(context, args).await,
        Action::Mv(args) => mv::run(context, args).await,
        Action::Rm(args) => rm::run(context, args).await,
        Action::Export(args) => export::run(context, args).await,
        Action::Import(args) => import::run(context, args).await,
        Action::Unlock(args) => unlock::run(context, args).await,
        Action::Migrate(args) => migrate::run(context, args).await,
        Action::RotateKey(args) => rotate_key::run(context, args).await,
        Action::Settle(args) => settle::run(context, args).await,
    }
}
