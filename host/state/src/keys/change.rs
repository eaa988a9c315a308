//! What a stack is encrypted with after a change of its keys.

use std::collections::BTreeMap;
use std::sync::Arc;

use isoform_model::Diagnostic;

use super::ConfigKey;
use super::age::normalise;
use super::key_pair::KeyPair;
use super::keyring::{DataKey, Keyring};
use super::recipients::{Member, Recipients, StackKey};
use super::source::Source;
use crate::error::{ReadError, Result};

/// What a passphrase and a key file are called among the recipients.
const PASSPHRASE: &str = "passphrase";
const KEY_FILE: &str = "key-file";

const LONGEST_NAME: usize = 64;

type Members = BTreeMap<String, Member>;

/// A change of who can open a stack.
#[derive(Clone, Copy)]
pub enum KeyChange<'a> {
    /// One more recipient. A passphrase that the stack has stays, as a recipient too.
    Add {
        /// What to call it.
        name: &'a str,
        /// An age or SSH public key.
        recipient: &'a str,
    },
    /// One less, and a fresh key pair for the others.
    Remove(&'a str),
    /// Fresh keys, with the passphrase or key file of [`Keyring::rotating_to`] if there is one.
    Rotate,
}

/// A [`KeyChange`], with what the stack's config file has.
#[derive(Clone, Copy)]
pub struct Rekey<'a> {
    /// The change.
    pub change: KeyChange<'a>,
    /// The file's wrapped key.
    pub config_key: Option<&'a str>,
    /// Whether the file has secrets.
    pub has_secrets: bool,
}

impl KeyChange<'_> {
    /// For the history.
    pub(crate) fn summary(&self) -> String {
        match self {
            Self::Add { name, .. } => format!("added the key `{name}`"),
            Self::Remove(name) => format!("removed the key `{name}`"),
            Self::Rotate => "changed the key".into(),
        }
    }
}

impl Keyring {
    /// The next keys of a state and of its config file. The state's recipients count, and not the
    /// file's: a checkout from before a removal must not bring that person back.
    pub(crate) fn rekey(
        &self,
        state: Option<&DataKey>,
        rekey: Rekey<'_>,
    ) -> Result<(DataKey, ConfigKey)> {
        let source = self.next_source(state, rekey)?;
        Ok((self.key_from(source.clone())?, self.config_key_from(source)?))
    }

    fn next_source(&self, state: Option<&DataKey>, rekey: Rekey<'_>) -> Result<Arc<Source>> {
        let Rekey { change, config_key, has_secrets } = rekey;
        let current = match (state, config_key.map(|wrapped| self.unwrap_config_key(wrapped))) {
            (Some(state), _) => Some(state.source.clone()),
            (None, Some(Ok(config))) => Some(config.source()),
            // Nothing is encrypted yet, so a stack can be set up with public keys alone.
            (None, Some(Err(ReadError::NoKey(_)))) if !has_secrets => None,
            (None, Some(Err(why))) => return Err(why.explain("the config file")),
            (None, None) => None,
        };
        let before = current.as_deref().and_then(Source::stack_key);
        let declared = config_key.map(Recipients::of).transpose()?.flatten();
        let listed = before.map(|key| &key.recipients).or(declared.as_ref());
        if listed.is_none() && !matches!(change, KeyChange::Add { .. }) {
            return self.without_recipients(change);
        }
        let mut members = listed.map(|it| it.members.clone()).unwrap_or_default();
        let shared = current.as_ref().filter(|_| before.is_none());
        if let Some(shared) = if self.rotating { self.sources.first() } else { shared } {
            members.retain(|_, member| member.identity.is_none());
            members.extend([self.member_for(shared)?]);
        }
        match change {
            KeyChange::Add { name, recipient } => add(&mut members, name, recipient)?,
            KeyChange::Remove(name) => remove(&mut members, name, declared.as_ref())?,
            KeyChange::Rotate => {}
        }
        let key = match (change, before) {
            (KeyChange::Add { .. }, Some(before)) => before.given_to(members, &self.prompt)?,
            _ => StackKey::generate(members, before.map(|key| &**key), &self.prompt)?,
        };
        Ok(Arc::new(Source::Stack(self.opened().push_mut(Arc::new(key)).clone())))
    }

    fn without_recipients(&self, change: KeyChange<'_>) -> Result<Arc<Source>> {
        let (message, help) = match change {
            KeyChange::Rotate if self.rotating => return self.first().cloned(),
            KeyChange::Rotate => (
                "exactly one new key is needed",
                "set ISOFORM_NEW_PASSPHRASE, or pass --new-key-file",
            ),
            _ => ("the stack has no recipients", "add one with `isoform key add NAME PUBLIC_KEY`"),
        };
        Err(Diagnostic::mistake(message).with_help(help))
    }

    /// The recipient that stands for a passphrase or key file.
    fn member_for(&self, source: &Source) -> Result<(String, Member)> {
        let own = KeyPair::generate(false);
        let name = if matches!(source, Source::Passphrase(_)) { PASSPHRASE } else { KEY_FILE };
        let identity = Some(self.wrap(source, own.private.as_bytes())?);
        Ok((name.into(), Member { recipient: own.public, identity, key: String::new() }))
    }
}

/// Adding someone a second time changes nothing, so a command that was cut short can be run again.
fn add(members: &mut Members, name: &str, recipient: &str) -> Result<()> {
    let fits = |c: char| c.is_alphanumeric() || "._@-".contains(c);
    let is_name = name.starts_with(char::is_alphanumeric) && name.chars().all(fits);
    if !is_name || name.len() > LONGEST_NAME || name.starts_with("AGE-") {
        let help = format!("use up to {LONGEST_NAME} letters, digits and `._@-`");
        return Err(Diagnostic::mistake("that cannot be the name of a key").with_help(help));
    }
    if [PASSPHRASE, KEY_FILE].contains(&name) {
        return Err(Diagnostic::mistake(format!("the name `{name}` is reserved")));
    }
    let recipient = normalise(recipient)?;
    match members.iter().find(|(own, member)| *own == name || member.recipient == recipient) {
        None => drop(members.insert(name.into(), Member { recipient, ..Member::default() })),
        Some((own, member)) if own == name && member.recipient == recipient => {}
        Some((own, _)) if own == name => {
            let help = format!("choose another name, or run `isoform key rm {name}` first");
            return Err(Diagnostic::mistake(format!("`{name}` has another key")).with_help(help));
        }
        // Removing one of two names would seem to remove the key.
        Some((own, _)) => {
            return Err(Diagnostic::mistake(format!(
                "that key is a recipient already, as `{own}`"
            )));
        }
    }
    Ok(())
}

/// A name that only the config file still has is from a removal that was cut short.
fn remove(members: &mut Members, name: &str, declared: Option<&Recipients>) -> Result<()> {
    if members.remove(name).is_none() && declared.is_none_or(|it| !it.members.contains_key(name)) {
        let names: Vec<_> = members.keys().map(String::as_str).collect();
        let error = Diagnostic::mistake(format!("the stack has no key `{name}`"));
        return Err(error
            .with_help(format!("it has {}", names.join(", ")))
            .suggesting(name, names));
    }
    if members.is_empty() {
        let message =
            format!("`{name}` is the last key, and without it nobody could open the stack");
        return Err(Diagnostic::mistake(message).with_help("add another one first"));
    }
    Ok(())
}
