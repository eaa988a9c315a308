//! `isoform state`

mod settle;

use clap::{Args, Subcommand};

use crate::context::Context;
use crate::failure::Outcome;

/// Look at and repair a stack's state
#[derive(Args)]
#[command(after_help = "Examples:
  isoform state settle server --not-created")]
pub struct StateCommand {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    Settle(settle::SettleArgs),
}

pub async fn run(context: &Context, command: &StateCommand) -> Outcome {
    match &command.action {
        Action::Settle(args) => settle::run(context, args).await,
    }
}
