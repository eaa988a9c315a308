//! `isoform state rotate-key`

use std::path::PathBuf;

use clap::Args;
use isoform_model::Diagnostic;
use isoform_stack::{ConfigFile, Stored};
use isoform_state::{Keyring, NewKey};

use crate::args::LockArgs;
use crate::context::Context;
use crate::failure::Outcome;
use crate::project::Project;

/// Encrypt a stack's state, history and config file with a new passphrase or key file
///
/// The new passphrase is read from ISOFORM_NEW_PASSPHRASE. If the command is cut short, run it
/// again with the same variables.
#[derive(Args)]
#[command(after_help = "Examples:
  ISOFORM_NEW_PASSPHRASE=\"$NEW\" isoform state rotate-key
  isoform state rotate-key --new-key-file ~/keys/shop")]
pub struct RotateKeyArgs {
    /// Use this key file from now on, instead of a passphrase
    #[arg(long, value_name = "FILE")]
    new_key_file: Option<PathBuf>,
    #[command(flatten)]
    lock: LockArgs,
}

pub async fn run(context: &Context, args: &RotateKeyArgs) -> Outcome {
    let (new, advice) = match (&args.new_key_file, context.variable("ISOFORM_NEW_PASSPHRASE")) {
        (None, Some(text)) => (NewKey::Passphrase(text.into()), "ISOFORM_PASSPHRASE"),
        (Some(path), None) => (NewKey::File(path.clone()), "ISOFORM_KEY_FILE"),
        _ => {
            let error = Diagnostic::mistake("exactly one new key is needed");
            return Err(error
                .with_help("set ISOFORM_NEW_PASSPHRASE, or pass --new-key-file")
                .into());
        }
    };
    let project = Project::open_for_state(context)?;
    let (store, name) = (&project.store, &project.stack_name);
    project.stack().await?;
    let keyring = store.keyring.rotating_to(new);
    // Done in memory first, so that a config that does not decrypt stops this before any write.
    let config = reencrypted(ConfigFile::read(project.directory(), name)?, &keyring)?;

    let opened = store.open(&store.location, keyring);
    let backend = context.wait("connecting to the state", opened).await?;
    let stack = backend.stack(&project.name().await?, name);
    let request = project.lock_request("state rotate-key", &args.lock);
    let warnings =
        context.see_through("encrypting the state anew", stack.rotate_key(&request)).await?;
    context.ui.diagnostics(&warnings);
    let mut message = format!("Changed the key of stack `{name}`. Set {advice} to the new one");
    if let Some(config) = config {
        config.save()?;
        message += &format!(", and commit {}", config.path().display());
    }
    context.ui.done(&message);
    Ok(())
}

/// The file with a fresh key; none if it has no key.
fn reencrypted(mut file: ConfigFile, keyring: &Keyring) -> Outcome<Option<ConfigFile>> {
    let Some(wrapped) = file.key() else { return Ok(None) };
    let (old, new) = (keyring.open_config_key(wrapped)?, keyring.new_config_key()?);
    for (name, stored) in file.entries() {
        let Stored::Secret(sealed) = stored else { continue };
        let named = |error: Diagnostic| Diagnostic {
            message: format!("`{name}`: {}", error.message),
            ..error
        };
        file.set(&name, &Stored::Secret(new.seal(&old.open(&sealed).map_err(named)?)?))?;
    }
    file.set_key(new.wrapped())?;
    Ok(Some(file))
}
