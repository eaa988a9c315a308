//! `isoform state`

use std::fs::{self, OpenOptions};
use std::io::{self, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use clap::{ArgGroup, Subcommand};
use isoform_project::words::plural;
use isoform_project::{Address, Diagnostic, Error, NewKey, ResourceSelector, Result, records};

use super::key::report;
use crate::args::{ApplyArgs, ConfigArgs, LockArgs, address};
use crate::context::Context;
use crate::view;

/// Look at and repair a stack's state
#[derive(Subcommand)]
#[command(after_help = "Examples:
  isoform state ls
  isoform state settle server --not-created")]
pub enum StateCommand {
    /// List the resources in a stack's state
    #[command(after_help = "Examples:
  isoform state ls
  isoform state ls shop --json")]
    Ls {
        /// Only this resource, or those of this component
        #[arg(value_parser = address)]
        address: Option<Address>,
    },
    /// Show what the state holds of a resource
    #[command(after_help = "Examples:
  isoform state show api
  isoform state show 'dns[www]' --json")]
    Show {
        /// The resource, or a component
        #[arg(value_parser = address)]
        address: Address,
        /// Print secrets as they are
        #[arg(long)]
        show_secrets: bool,
    },
    /// Give a resource or component another address. No live object is touched
    #[command(after_help = "Examples:
  isoform state mv web frontend
  isoform state mv cache shop/cache")]
    Mv {
        /// Its address now
        #[arg(value_parser = address)]
        from: Address,
        /// Its new address
        #[arg(value_parser = address)]
        to: Address,
        #[command(flatten)]
        lock: LockArgs,
    },
    /// Forget resources. Their live objects stay, and `history --restore` brings the records back
    #[command(group = ArgGroup::new("what").required(true))]
    #[command(after_help = "Examples:
  isoform state rm database
  isoform state rm --cluster 0b6c1f0e-5b0e-4c55-9f3a-7d1f6f3c2a90")]
    Rm {
        /// Resources or components
        #[arg(value_name = "ADDRESS", value_parser = address, group = "what")]
        addresses: Vec<Address>,
        /// Everything on a cluster that no longer exists; `state ls` shows the ids
        #[arg(long, value_name = "ID", group = "what")]
        cluster: Option<String>,
        /// Forget them even if they are protected, or others depend on them
        #[arg(long)]
        force: bool,
        /// Nothing is asked; accepted for scripts that pass it to every command that writes.
        #[arg(long, short, hide = true)]
        yes: bool,
        #[command(flatten)]
        lock: LockArgs,
    },
    /// Print a stack's whole state as JSON, with its secrets encrypted
    #[command(after_help = "Examples:
  isoform state export > backup.json
  isoform state export --out backup.json")]
    Export {
        /// Write it to this file instead
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
        /// Leave secrets in the clear
        #[arg(long)]
        show_secrets: bool,
    },
    /// Replace a stack's state by an exported one or a recovery copy. No live object is touched
    #[command(after_help = "Examples:
  isoform state import backup.json
  isoform state export --stack old | isoform state import - --stack new")]
    Import {
        /// The file, or - for standard input
        file: PathBuf,
        /// Import it even if it comes from another stack, or lacks a pack
        #[arg(long)]
        force: bool,
        #[command(flatten)]
        apply: ApplyArgs,
    },
    /// Take a stack's lock from a run that hangs. A run that has died needs none of this
    #[command(after_help = "Examples:
  isoform state unlock
  isoform state unlock 3f9c2a7be01d4455")]
    Unlock {
        /// The lock's id; without it, this only says who has the lock
        id: Option<String>,
    },
    /// Move a stack's state and history to another backend
    #[command(after_help = "Examples:
  isoform state migrate s3://acme-state/isoform
  isoform state migrate kubernetes://isoform --stack production")]
    Migrate {
        /// The new backend: local, a directory, s3://BUCKET/PREFIX or kubernetes://NAMESPACE
        #[arg(value_name = "BACKEND")]
        to: String,
        #[command(flatten)]
        lock: LockArgs,
    },
    /// Encrypt a stack's state, history and config file with a new passphrase or key file
    ///
    /// The new passphrase is read from ISOFORM_NEW_PASSPHRASE. A stack with recipients needs none,
    /// and keeps them. If the command is cut short, run it again with the same variables.
    #[command(after_help = "Examples:
  ISOFORM_NEW_PASSPHRASE=\"$NEW\" isoform state rotate-key
  isoform state rotate-key --new-key-file ~/keys/shop")]
    RotateKey {
        /// Use this key file from now on, instead of a passphrase
        #[arg(long, value_name = "FILE")]
        new_key_file: Option<PathBuf>,
        #[command(flatten)]
        lock: LockArgs,
    },
    /// Say what became of a create that was cut off, when its provider cannot tell
    #[command(group = ArgGroup::new("verdict").required(true))]
    #[command(after_help = "Examples:
  isoform state settle server --id 3164444
  isoform state settle server --not-created")]
    Settle {
        /// The resource
        #[arg(value_parser = address)]
        address: Address,
        /// It made the object with this id
        #[arg(long, group = "verdict")]
        id: Option<String>,
        /// It made nothing
        #[arg(long, group = "verdict")]
        not_created: bool,
        #[command(flatten)]
        config: ConfigArgs,
        #[command(flatten)]
        lock: LockArgs,
    },
}

pub async fn run(context: &Context, command: StateCommand) -> Result {
    let ui = &context.ui;
    match command {
        StateCommand::Ls { address } => {
            let project = context.open(&[])?;
            let state = project.state_to_show().await?;
            let found = records(&state, address.as_ref())?;
            let (fields, lines) = view::records::list(&state, &found, ui.columns());
            let none = format!("Stack `{}` has no resources.", project.stack_name());
            ui.list("resources", &fields, &lines, &none);
        }
        StateCommand::Show { address, show_secrets } => {
            let project = context.open(&[])?;
            let state =
                if show_secrets { project.state().await? } else { project.state_to_show().await? };
            let found = records(&state, Some(&address))?;
            let (fields, lines) = view::records::show(&state, &found, show_secrets);
            ui.result("resources", &fields, &lines);
        }
        StateCommand::Mv { from, to, lock } => {
            context.open(&[&lock])?.move_resource(&from, &to).await?;
            ui.done(&format!("Moved `{from}` to `{to}`. Rename it in the stack file too."));
        }
        StateCommand::Rm { addresses, cluster, force, lock, .. } => {
            let named = ResourceSelector::Addresses(&addresses);
            let selector = cluster.as_deref().map_or(named, ResourceSelector::Cluster);
            let count = context.open(&[&lock])?.forget(selector, force).await?;
            ui.done(&format!("Forgot {}. No live object was touched.", plural(count, "resource")));
        }
        StateCommand::Export { out, show_secrets } => {
            // Gathered first, so that a failure leaves an earlier copy as it is.
            let document = context.open(&[])?.export_state(show_secrets).await?;
            if let Some(path) = out {
                write_private(&path, &document)
                    .map_err(|error| Error::io("write", &path, error))?;
                ui.done(&format!("Wrote the state to {}", path.display()));
            } else {
                ui.document("json", &String::from_utf8_lossy(&document));
            }
        }
        StateCommand::Import { file, force, apply } => {
            let read = move || read(&file).map_err(|error| Error::io("read", &file, error));
            let count = context.open(&[&apply])?.import_state(read, force).await?;
            ui.done(&format!("Imported a state with {}.", plural(count, "resource")));
        }
        StateCommand::Unlock { id } => {
            let project = context.open(&[])?;
            let name = project.stack_name();
            ui.done(&match project.unlock(id.as_deref()).await? {
                true => format!("Unlocked stack `{name}`. That run can write no more state."),
                false => format!("Stack `{name}` is not locked."),
            });
        }
        StateCommand::Migrate { to, lock } => {
            let project = context.open(&[&lock])?;
            let (name, location) = (project.stack_name(), project.migrate_state(&to).await?);
            let advice = "Set `backend` in the stack file, or ISOFORM_BACKEND, to that address.";
            ui.done(&format!("Moved stack `{name}` to {location}\n{advice}"));
        }
        StateCommand::RotateKey { new_key_file, lock } => {
            let passphrase = context.settings.variable("ISOFORM_NEW_PASSPHRASE");
            let (key, variable) = new_key(new_key_file, passphrase)?.unzip();
            let project = context.open(&[&lock])?;
            let (name, changed) = (project.stack_name(), project.rotate_keys(key).await?);
            let advice =
                variable.map(|it| format!(" Set {it} to the new one.")).unwrap_or_default();
            report(ui, &format!("Changed the key of stack `{name}`.{advice}"), &changed);
        }
        StateCommand::Settle { address, id, not_created, config, lock } => {
            context.open(&[&config, &lock])?.settle(&address, id.as_deref()).await?;
            // The id is not shown: it may be a secret, such as what a command printed.
            let verdict = if not_created { "not created" } else { "created" };
            ui.done(&format!("Recorded that `{address}` was {verdict}."));
        }
    }
    Ok(())
}

/// The key, and the variable that gives it to later runs.
fn new_key(
    file: Option<PathBuf>,
    passphrase: Option<&str>,
) -> Result<Option<(NewKey, &'static str)>> {
    match (file, passphrase) {
        (None, Some(text)) => Ok(Some((NewKey::Passphrase(text.into()), "ISOFORM_PASSPHRASE"))),
        (Some(path), None) => Ok(Some((NewKey::File(path), "ISOFORM_KEY_FILE"))),
        (None, None) => Ok(None),
        _ => Err(Diagnostic::mistake("exactly one new key is needed")
            .with_help("set ISOFORM_NEW_PASSPHRASE, or pass --new-key-file")
            .into()),
    }
}

fn write_private(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let file = OpenOptions::new().write(true).create(true).truncate(true).mode(0o600).open(path);
    file?.write_all(bytes)
}

fn read(path: &Path) -> io::Result<Vec<u8>> {
    if path != Path::new("-") {
        return fs::read(path);
    }
    let mut bytes = Vec::new();
    io::stdin().read_to_end(&mut bytes).map(|_| bytes)
}
