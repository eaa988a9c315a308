//! `isoform config`

use clap::Subcommand;
use isoform_project::{Diagnostic, Frontend, Project, Result, parse_stack_name};
use serde_json::json;

use crate::args::LockTimeoutArgs;
use crate::context::Context;
use crate::ui::Ui;
use crate::view::{self, Cleaner};

/// Read and change a stack's settings
#[derive(Subcommand)]
#[command(after_help = "Examples:
  isoform config set replicas 3
  isoform config get replicas --stack production
  isoform config copy tag --from staging --stack production")]
pub enum ConfigCommand {
    /// List the settings, where each comes from, and what is deployed
    #[command(after_help = "Examples:
  isoform config ls --stack production")]
    Ls,
    /// Store a setting in the stack's config file
    #[command(after_help = "Examples:
  isoform config set replicas 3
  isoform config set region eu --shared
  isoform config set tlsKey --secret < tls.key")]
    Set {
        /// The setting, as the stack file declares it
        key: String,
        /// Its value [default: standard input, byte for byte]
        #[arg(allow_negative_numbers = true)]
        value: Option<String>,
        /// Encrypt it; one that is declared secret always is
        #[arg(long)]
        secret: bool,
        /// Store it for all stacks, in Isoform.@shared.yaml
        #[arg(long)]
        shared: bool,
        #[command(flatten)]
        timeout: LockTimeoutArgs,
    },
    /// Print a setting, or else the shared value or its default
    #[command(after_help = "Examples:
  isoform config get replicas
  isoform config get tlsKey --show-secrets")]
    Get {
        /// The setting
        key: String,
        /// Print a secret as it is
        #[arg(long)]
        show_secrets: bool,
    },
    /// Remove a setting from the stack's config file, and forget its remembered value
    #[command(after_help = "Examples:
  isoform config rm replicas")]
    Rm {
        /// The setting
        key: String,
        /// Remove it from Isoform.@shared.yaml instead
        #[arg(long)]
        shared: bool,
        #[command(flatten)]
        timeout: LockTimeoutArgs,
    },
    /// Show the settings that differ from what another stack has deployed
    #[command(after_help = "Examples:
  isoform config diff --from staging --stack production")]
    Diff {
        /// The other stack
        #[arg(long, value_name = "STACK", value_parser = parse_stack_name)]
        from: String,
    },
    /// Store the values that another stack has deployed in this stack's config file
    #[command(after_help = "Examples:
  isoform config copy tag --from staging --stack production")]
    Copy {
        /// The settings
        #[arg(value_name = "KEY", required = true)]
        keys: Vec<String>,
        /// The other stack
        #[arg(long, value_name = "STACK", value_parser = parse_stack_name)]
        from: String,
        #[command(flatten)]
        timeout: LockTimeoutArgs,
    },
}

pub async fn run(context: &Context, command: ConfigCommand) -> Result {
    // These take the lock if the state has to forget a remembered value.
    let (ui, project) = match &command {
        ConfigCommand::Set { timeout, .. }
        | ConfigCommand::Rm { timeout, .. }
        | ConfigCommand::Copy { timeout, .. } => (&context.ui, context.open(&[timeout])?),
        _ => (&context.ui, context.open(&[])?),
    };
    let stack = project.stack_name();
    match command {
        ConfigCommand::Ls => {
            let entries = project.list_config().await?;
            let settings = view::config::fields(&entries, &ui.cleaner);
            let lines = view::config::list(&entries, ui.columns(), &ui.cleaner);
            let fields = json!({"stack": stack, "settings": settings});
            ui.list("settings", &fields, &lines, "The stack file declares no config.");
        }
        ConfigCommand::Set { key, value, secret, shared: true, .. } => {
            project.set_shared_config(&key, given_or_read(ui, &key, value), secret).await?;
            ui.done(&format!("Set `{key}` for all stacks."));
        }
        ConfigCommand::Set { key, value, secret, shared: false, .. } => {
            let secret = project.set_config(&key, given_or_read(ui, &key, value), secret).await?;
            let how = if secret { ", encrypted," } else { "" };
            ui.done(&format!("Set `{key}`{how} for stack `{stack}`."));
        }
        ConfigCommand::Get { key, show_secrets } => {
            let value = project.config(&key, show_secrets).await?;
            let secret = value.has_secret();
            let shown = if show_secrets { value.revealed() } else { value };
            match shown.as_str() {
                _ if ui.json => {
                    let value = view::json::masked(&shown, &Cleaner::default());
                    ui.event("config", &json!({"key": key, "value": value, "secret": secret}));
                }
                // Byte for byte, as it was set.
                Some(text) if secret && show_secrets => ui.exact(text),
                _ => ui.exact(&view::json::raw(&shown)),
            }
        }
        ConfigCommand::Rm { key, shared: true, .. } => {
            project.remove_shared_config(&key)?;
            ui.done(&format!("Removed `{key}` from the shared config file."));
        }
        ConfigCommand::Rm { key, shared: false, .. } => {
            project.remove_config(&key).await?;
            ui.done(&format!("Removed `{key}` from stack `{stack}`."));
        }
        ConfigCommand::Diff { from } => diff(ui, &project, &from).await?,
        ConfigCommand::Copy { keys, from, .. } => {
            for (key, value) in keys.iter().zip(project.copy_config(&keys, &from).await?) {
                let value = view::config::cell(Some(&value), &ui.cleaner);
                ui.done(&format!("Set `{key}` to {value} for stack `{stack}`."));
            }
        }
    }
    Ok(())
}

async fn diff(ui: &Ui, project: &Project, from: &str) -> Result {
    let (stack, mut entries) = (project.stack_name(), project.diff_config(from).await?);
    entries.retain(|entry| entry.differs() != Some(false));
    let settings = view::config::fields(&entries, &ui.cleaner);
    let lines = view::config::diff(&entries, [from, stack], ui.columns(), &ui.cleaner);
    let fields = json!({"stack": stack, "from": from, "settings": settings});
    let none = format!("No plain setting differs from what stack `{from}` has deployed.");
    ui.list("settingsDiff", &fields, &lines, &none);
    let secrets = entries.iter().filter(|entry| entry.differs().is_none());
    let secrets: Vec<_> = secrets.map(|entry| view::name(&entry.key)).collect();
    if !secrets.is_empty() && !ui.json {
        ui.note(&format!("Secrets are not compared: {}", secrets.join(", ")));
    }
    Ok(())
}

async fn given_or_read(ui: &Ui, key: &str, value: Option<String>) -> Result<String, Diagnostic> {
    let text = match value {
        Some(text) => return Ok(text),
        None => ui.read_value(&format!("Value of {}", view::name(key))).await?,
    };
    if text.is_empty() {
        let error = Diagnostic::mistake(format!("standard input holds no value for `{key}`"));
        return Err(error.with_help("for an empty value, pass '' as an argument"));
    }
    Ok(text)
}
