//! `isoform stack`

use clap::Subcommand;
use isoform_project::{DEFAULT_STACK, Project, Result, parse_stack_name};
use serde_json::json;

use crate::args::LockTimeoutArgs;
use crate::context::{Context, Yes};
use crate::ui::Ui;
use crate::view::{self, Line, Tone};

/// Make, choose, list and remove stacks
#[derive(Subcommand)]
#[command(after_help = "Examples:
  isoform stack init production
  isoform stack ls")]
pub enum StackCommand {
    /// Make a stack and select it
    #[command(after_help = "Examples:
  isoform stack init production
  isoform stack init feature/login --copy-config-from staging")]
    Init {
        /// Any text
        #[arg(value_parser = parse_stack_name)]
        name: String,
        /// Start with this stack's settings, secrets included
        #[arg(long, value_name = "STACK", value_parser = parse_stack_name)]
        copy_config_from: Option<String>,
    },
    /// Choose the stack of later commands in this checkout
    #[command(after_help = "Examples:
  isoform stack select production
  isoform stack select \"$BRANCH\" --create --copy-config-from staging")]
    Select {
        /// The stack
        #[arg(value_parser = parse_stack_name)]
        name: String,
        /// Make it if it does not exist
        #[arg(long)]
        create: bool,
        /// If it has no config file, start with this stack's
        #[arg(long, value_name = "STACK", value_parser = parse_stack_name, requires = "create")]
        copy_config_from: Option<String>,
    },
    /// List the project's stacks; on a terminal, a star marks the current one
    #[command(after_help = "Examples:
  isoform stack ls")]
    Ls,
    /// Remove an empty stack's state and history; its config file stays
    #[command(after_help = "Examples:
  isoform stack rm feature/login")]
    Rm {
        /// The stack
        #[arg(value_parser = parse_stack_name)]
        name: String,
        /// Remove it even if it has resources, which then live on unmanaged
        #[arg(long)]
        force: bool,
        /// Go ahead without asking
        #[arg(long, short)]
        yes: bool,
        #[command(flatten)]
        timeout: LockTimeoutArgs,
    },
}

pub async fn run(context: &Context, command: StackCommand) -> Result {
    context.aim_hints_at(match &command {
        StackCommand::Init { name, .. }
        | StackCommand::Select { name, .. }
        | StackCommand::Rm { name, .. } => Some(name.as_str()),
        StackCommand::Ls => None,
    });
    let (done, name) = match command {
        StackCommand::Init { name, copy_config_from: source } => {
            context.open(&[])?.create_stack(&name, source.as_deref()).await?;
            ("Made and selected", name)
        }
        StackCommand::Select { name, create: true, copy_config_from: source } => {
            let made = context.open(&[])?.select_or_create_stack(&name, source.as_deref()).await?;
            (if made { "Made and selected" } else { "Selected" }, name)
        }
        StackCommand::Select { name, .. } => {
            context.open(&[])?.select_stack(&name).await?;
            ("Selected", name)
        }
        StackCommand::Ls => return list(&context.ui, &context.open(&[])?).await,
        StackCommand::Rm { name, force, yes, timeout } => {
            context.open(&[&Yes(yes), &timeout])?.remove_stack(&name, force).await?;
            ("Removed", name)
        }
    };
    context.ui.done(&format!("{done} stack `{name}`."));
    Ok(())
}

async fn list(ui: &Ui, project: &Project) -> Result {
    let (stacks, current) = (project.stacks().await?, project.stack_name());
    // A script that reads the list gets bare names.
    let line = |stack: &String| match (ui.is_terminal(), stack == current) {
        (true, true) => Line::new(Tone::Strong, format!("* {}", view::name(stack))),
        (true, false) => Line::new(Tone::Plain, format!("  {}", view::name(stack))),
        (false, _) => Line::new(Tone::Plain, view::name(stack)),
    };
    let lines: Vec<Line> = stacks.iter().map(line).collect();
    let none = format!("There is no stack yet. `isoform up` makes `{DEFAULT_STACK}`.");
    ui.list("stacks", &json!({"stacks": stacks, "current": current}), &lines, &none);
    Ok(())
}
