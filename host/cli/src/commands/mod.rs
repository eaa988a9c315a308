//! One file a command. The doc comments of its arguments are its help.

mod completions;
mod config;
mod destroy;
mod graph;
mod history;
mod import;
mod init;
mod output;
mod preview;
mod provider;
mod refresh;
mod render;
mod schema;
mod stack;
mod state;
mod up;
mod validate;

#[cfg(test)]
mod reference;

use clap::Subcommand;

use crate::context::Context;
use crate::failure::Outcome;

#[derive(Subcommand)]
pub enum Command {
    Init(init::InitArgs),
    Validate(validate::ValidateArgs),
    Preview(preview::PreviewArgs),
    Up(up::UpArgs),
    Refresh(refresh::RefreshArgs),
    Destroy(destroy::DestroyArgs),
    Import(import::ImportArgs),
    Render(render::RenderArgs),
    Output(output::OutputArgs),
    Graph(graph::GraphArgs),
    History(history::HistoryArgs),
    Config(config::ConfigCommand),
    Stack(stack::StackCommand),
    State(state::StateCommand),
    Provider(provider::ProviderCommand),
    Schema(schema::SchemaArgs),
    Completions(completions::CompletionsArgs),
}

impl Command {
    /// Whether its result is an account of what it does, of which progress is a part.
    pub fn applies(&self) -> bool {
        matches!(self, Self::Up(_) | Self::Refresh(_) | Self::Destroy(_))
    }

    /// Runs it.
    pub async fn run(self, context: &Context) -> Outcome {
        match self {
            Self::Init(args) => init::run(context, &args).await,
            Self::Validate(args) => validate::run(context, &args).await,
            Self::Preview(args) => preview::run(context, &args).await,
            Self::Up(args) => up::run(context, &args).await,
            Self::Refresh(args) => refresh::run(context, &args).await,
            Self::Destroy(args) => destroy::run(context, &args).await,
            Self::Import(args) => import::run(context, &args).await,
            Self::Render(args) => render::run(context, &args).await,
            Self::Output(args) => output::run(context, &args).await,
            Self::Graph(args) => graph::run(context, &args).await,
            Self::History(args) => history::run(context, &args).await,
            Self::Config(command) => config::run(context, &command).await,
            Self::Stack(command) => stack::run(context, &command).await,
            Self::State(command) => state::run(context, &command).await,
            Self::Provider(command) => provider::run(context, &command).await,
            Self::Schema(args) => schema::run(context, &args).await,
            Self::Completions(args) => completions::run(context, &args),
        }
    }
}
