//! `isoform config`

use clap::{Args, Subcommand};
use isoform_model::{Diagnostic, Value};
use isoform_stack::Stored;
use serde_json::json;

use crate::context::Context;
use crate::failure::Outcome;
use crate::project::{Config, DEFAULT_STACK, Project};
use crate::view::{self, Cleaner};

/// Read and change a stack's settings
#[derive(Args)]
#[command(after_help = "Examples:
  isoform config set replicas 3
  isoform config get replicas --stack production")]
pub struct ConfigCommand {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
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

pub async fn run(context: &Context, command: &ConfigCommand) -> Outcome {
    let project = Project::open(context)?;
    let mut config = project.config()?;
    // A mistyped stack would get a file of its own. One that has a file needs no backend.
    if !config.file.exists() && project.stack_name != DEFAULT_STACK {
        project.stack().await?;
    }
    match &command.action {
        Action::Set { key, value, secret } => {
            set(&project, &mut config, key, value.as_deref(), *secret).await
        }
        Action::Get { key, show_secrets } => get(&project, &mut config, key, *show_secrets),
        Action::Rm { key } => {
            if !config.file.remove(key)? {
                return Err(not_set(&project, key).into());
            }
            config.file.save()?;
            context.ui.done(&format!("Removed `{key}` from stack `{}`.", project.stack_name));
            Ok(())
        }
    }
}

async fn set(
    project: &Project,
    config: &mut Config,
    key: &str,
    value: Option<&str>,
    secret: bool,
) -> Outcome {
    let (context, file) = (&project.context, project.file()?);
    let declared_secret = file.declarations().get(key).is_some_and(|declared| declared.secret);
    // A new value for a secret must not land in the file as plain text.
    let secret =
        secret || declared_secret || matches!(config.file.get(key), Some(Stored::Secret(_)));
    let text = match value {
        Some(text) => text.to_owned(),
        None => {
            context.ask(context.ui.read_value(&format!("Value of {}", view::name(key)))).await?
        }
    };
    if value.is_none() && text.is_empty() {
        let error = Diagnostic::mistake(format!("standard input holds no value for `{key}`"));
        return Err(error.with_help("for an empty value, pass '' as an argument").into());
    }
    if secret {
        context.ui.scrubber().add(&text);
    }
    let setting = file.setting(key, &text)?;
    if secret {
        config.set_secret(key, &text)?;
    } else {
        config.file.set(key, &Stored::Plain(setting.value))?;
    }
    config.file.save()?;
    let how = if secret { ", encrypted," } else { "" };
    context.ui.done(&format!("Set `{key}`{how} for stack `{}`.", project.stack_name));
    Ok(())
}

fn get(project: &Project, config: &mut Config, key: &str, show_secrets: bool) -> Outcome {
    let declared = project.file()?.declarations().get(key);
    let mut value = match config.file.get(key) {
        Some(Stored::Plain(value)) => value,
        Some(Stored::Secret(sealed)) if show_secrets => {
            Value::from(config.reveal(key, &sealed)?).secret()
        }
        Some(Stored::Secret(_)) => Value::Null.secret(),
        None => {
            declared.and_then(|own| own.default.clone()).ok_or_else(|| not_set(project, key))?
        }
    };
    if declared.is_some_and(|own| own.secret) {
        value = value.secret();
    }
    let (ui, secret) = (&project.context.ui, value.has_secret());
    let shown = if show_secrets { value.revealed() } else { value };
    match shown.as_str() {
        _ if ui.is_json() => {
            let value = view::json::masked(&shown, &Cleaner::default());
            ui.result("config", &json!({"key": key, "value": value, "secret": secret}), &[]);
        }
        // Byte for byte, as it was set.
        Some(text) if secret && show_secrets => ui.exact(text),
        _ => ui.exact(&view::value::raw(&shown)),
    }
    Ok(())
}

fn not_set(project: &Project, key: &str) -> Diagnostic {
    Diagnostic::error(format!("`{key}` is not set for stack `{}`", project.stack_name))
}
