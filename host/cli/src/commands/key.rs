//! `isoform key`

use clap::Subcommand;
use isoform_project::{Frontend, Keys, KeysChanged, Result};
use serde_json::json;

use crate::args::LockArgs;
use crate::context::Context;
use crate::ui::Ui;
use crate::view::{name, table};

/// Give each person and pipeline a key of its own to the stack
#[derive(Subcommand)]
#[command(after_help = "Examples:
  isoform key add alice age1...
  isoform key ls
  isoform key rm alice")]
pub enum KeyCommand {
    /// Let a public key open the stack
    ///
    /// Its private key goes in ISOFORM_AGE_KEY, or in the file that ISOFORM_AGE_KEY_FILE names. A
    /// passphrase that the stack has keeps working, until `isoform key rm passphrase`.
    #[command(after_help = "Examples:
  isoform key add ci age1... --stack production
  isoform key add bob ssh-ed25519 AAAA...")]
    Add {
        /// What to call it
        name: String,
        /// An age or SSH public key, or that of an age plugin
        #[arg(value_name = "PUBLIC_KEY", required = true)]
        recipient: Vec<String>,
        #[command(flatten)]
        lock: LockArgs,
    },
    /// List the keys that open the stack
    #[command(after_help = "Examples:
  isoform key ls --stack production")]
    Ls,
    /// Encrypt the state, its history and the config file anew, without one key
    #[command(after_help = "Examples:
  isoform key rm alice
  isoform key rm passphrase")]
    Rm {
        /// Its name
        name: String,
        #[command(flatten)]
        lock: LockArgs,
    },
}

pub async fn run(context: &Context, command: KeyCommand) -> Result {
    let ui = &context.ui;
    match command {
        KeyCommand::Add { name, recipient, lock } => {
            let project = context.open(&[&lock])?;
            let changed = project.add_key(&name, &recipient.join(" ")).await?;
            report(ui, &format!("Added `{name}` to stack `{}`.", project.stack_name()), &changed);
        }
        KeyCommand::Rm { name, lock } => {
            let project = context.open(&[&lock])?;
            let changed = project.remove_key(&name).await?;
            let stack = project.stack_name();
            report(ui, &format!("Removed `{name}` from stack `{stack}`."), &changed);
            ui.note("That key still opens the secrets in your git history, so change those too.");
        }
        KeyCommand::Ls => {
            let project = context.open(&[])?;
            list(ui, project.stack_name(), &project.keys().await?);
        }
    }
    Ok(())
}

/// Says what was `done`, what to commit, and whether a shared key is left.
pub fn report(ui: &Ui, done: &str, KeysChanged { keys, config_file }: &KeysChanged) {
    let file = config_file.as_ref().and_then(|path| path.file_name());
    let commit = file.map(|file| format!(" Commit {}.", file.display())).unwrap_or_default();
    ui.done(&format!("{done}{commit}"));
    for (name, _) in keys.iter().filter(|(_, public)| public.is_none()) {
        ui.note(&format!("Its {name} still opens it too, until `isoform key rm {name}`."));
    }
}

fn list(ui: &Ui, stack: &str, keys: &Keys) {
    let row = |(own, public): (&String, &Option<String>)| {
        [name(own), public.as_deref().map_or("(shared)".into(), name)]
    };
    let lines = table::lines(["NAME", "PUBLIC KEY"], keys.iter().map(row), ui.columns());
    let keys = keys.iter().map(|(name, public)| json!({"name": name, "publicKey": public}));
    let none = format!("Stack `{stack}` has no recipients, so a passphrase or key file opens it.");
    ui.list("keys", &json!({"keys": keys.collect::<Vec<_>>()}), &lines, &none);
}
