//! `isoform config`

use clap::Subcommand;
use isoform_project::{Diagnostic, Result};
use serde_json::json;

use crate::context::Context;
use crate::ui::Ui;
use crate::view::{self, Cleaner};

/// Read and change a stack's settings
#[derive(Subcommand)]
#[command(after_help = "Examples:
  isoform config set replicas 3
  isoform config get replicas --stack production")]
pub enum ConfigCommand {
    /// Store a setting in the stack's config file
    #[command(after_help = "Examples:
  isoform config set replicas 3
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
    },
    /// Print a setting, or else its default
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
    /// Remove a setting from the stack's config file
    #[command(after_help = "Examples:
  isoform config rm replicas")]
    Rm {
        /// The setting
        key: String,
    },
}

pub async fn run(context: &Context, command: ConfigCommand) -> Result {
    let (ui, project) = (&context.ui, context.open(&[])?);
    let stack = project.stack_name();
    match command {
        ConfigCommand::Set { key, value, secret } => {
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
        ConfigCommand::Rm { key } => {
            project.remove_config(&key).await?;
            ui.done(&format!("Removed `{key}` from stack `{stack}`."));
        }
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
