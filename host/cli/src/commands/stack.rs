//! `isoform stack`

use clap::{Args, Subcommand};
use isoform_model::Diagnostic;
use isoform_stack::ConfigFile;
use serde_json::json;

use crate::args::{ApplyArgs, stack_name};
use crate::context::Context;
use crate::failure::Outcome;
use crate::project::{DEFAULT_STACK, Project};
use crate::view::{self, Line, Tone};

/// Make, choose, list and remove stacks
#[derive(Args)]
#[command(after_help = "Examples:
  isoform stack init production
  isoform stack ls")]
pub struct StackCommand {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Make a stack and select it
    #[command(after_help = "Examples:
  isoform stack init production
  isoform stack init feature/login --copy-config-from staging")]
    Init {
        /// Any text
        #[arg(value_parser = stack_name)]
        name: String,
        /// Start with this stack's settings, secrets included
        #[arg(long, value_name = "STACK", value_parser = stack_name)]
        copy_config_from: Option<String>,
    },
    /// Choose the stack of later commands in this checkout
    #[command(after_help = "Examples:
  isoform stack select production
  isoform stack select \"$BRANCH\" --create --copy-config-from staging")]
    Select {
        /// The stack
        #[arg(value_parser = stack_name)]
        name: String,
        /// Make it if it does not exist
        #[arg(long)]
        create: bool,
        /// If it has no config file, start with this stack's
        #[arg(long, value_name = "STACK", value_parser = stack_name, requires = "create")]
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
        #[arg(value_parser = stack_name)]
        name: String,
        /// Remove it even if it has resources, which then live on unmanaged
        #[arg(long)]
        force: bool,
        #[command(flatten)]
        apply: ApplyArgs,
    },
}

pub async fn run(context: &Context, command: &StackCommand) -> Outcome {
    let project = Project::open_for_state(context)?;
    match &command.action {
        Action::Init { name, copy_config_from } => {
            create(&project, name, copy_config_from.as_deref(), true).await
        }
        Action::Select { name, create: true, copy_config_from } => {
            create(&project, name, copy_config_from.as_deref(), false).await
        }
        Action::Select { name, .. } => {
            project.existing_stack(name).await?;
            select(&project, name, false)
        }
        Action::Ls => list(&project).await,
        Action::Rm { name, force, apply } => remove(&project, name, *force, apply).await,
    }
}

async fn create(project: &Project, name: &str, source: Option<&str>, must_be_new: bool) -> Outcome {
    let own = ConfigFile::read(project.directory(), name)?;
    let copy = match source {
        Some(_) if own.exists() && must_be_new => {
            let error = Diagnostic::mistake(format!("{} exists already", own.path().display()));
            return Err(error.with_help("remove it, or leave --copy-config-from out").into());
        }
        Some(source) if !own.exists() => copy_of(project, source, name).await?,
        _ => None,
    };
    if !must_be_new {
        project.check_new_stack(name).await?;
    }
    let stack = project.stack_named(name).await?;
    let made = project.context.wait("making the stack", stack.create()).await?;
    if !made && must_be_new {
        let error = Diagnostic::error(format!("stack `{name}` exists already"));
        return Err(error
            .with_help(format!("choose it with `isoform stack select {name}`"))
            .into());
    }
    if let Some(copy) = copy {
        copy.save()?;
    }
    select(project, name, made)
}

/// The config file of `source` under the name of `target`; none if that stack has no settings.
async fn copy_of(project: &Project, source: &str, target: &str) -> Outcome<Option<ConfigFile>> {
    let file = ConfigFile::read(project.directory(), source)?;
    if file.exists() {
        return Ok(Some(file.copied_to(target)?));
    }
    project.existing_stack(source).await.map(|_| None)
}

fn select(project: &Project, name: &str, made: bool) -> Outcome {
    project.select(name)?;
    let done = if made { "Made and selected" } else { "Selected" };
    project.context.ui.done(&format!("{done} stack `{name}`."));
    Ok(())
}

async fn list(project: &Project) -> Outcome {
    let (ui, current) = (&project.context.ui, &project.stack_name);
    let stacks = project.stacks().await?;
    // A script that reads the list gets bare names.
    let line = |stack: &String| match (ui.shows_results_to_a_person(), stack == current) {
        (true, true) => Line::new(Tone::Strong, format!("* {}", view::name(stack))),
        (true, false) => Line::new(Tone::Plain, format!("  {}", view::name(stack))),
        (false, _) => Line::new(Tone::Plain, view::name(stack)),
    };
    let lines: Vec<Line> = stacks.iter().map(line).collect();
    ui.result("stacks", &json!({"stacks": stacks, "current": current}), &lines);
    if stacks.is_empty() && !ui.is_json() {
        ui.note(&format!("There is no stack yet. `isoform up` makes `{DEFAULT_STACK}`."));
    }
    Ok(())
}

async fn remove(project: &Project, name: &str, force: bool, args: &ApplyArgs) -> Outcome {
    let context = &project.context;
    let stack = project.existing_stack(name).await?;
    if force && !args.yes {
        context.ui.require_terminal()?;
        context.confirm(&format!("Forget all that stack {} manages?", view::name(name))).await?;
    }
    let request = project.lock_request("stack rm", &args.lock);
    context.see_through("removing the stack", stack.remove(&request, force)).await?;
    project.deselect(name)?;
    context.ui.done(&format!("Removed stack `{name}`."));
    Ok(())
}
