//! Comparing a stack's settings with what is deployed, in it or in another stack.

use isoform_model::config::{ConfigRecord, Setting, Source};
use isoform_model::state::State;
use isoform_model::{Diagnostic, Value};
use isoform_state::Redact;

use crate::config::Config;
use crate::guards::as_warning;
use crate::{Project, Result};

/// One declared config key. A secret of the config file is not decrypted: it is marked and unknown.
pub struct ConfigEntry {
    /// The key.
    pub key: String,
    /// What the next `up` of the current stack would take; none if the key has no value.
    pub setting: Option<Setting>,
    /// What the last whole and successful deployment had.
    pub deployed: Option<Value>,
    /// A later run gave the key another value, and failed, left something out or is under way.
    pub unfinished: bool,
}

impl ConfigEntry {
    /// Whether the setting differs from what is deployed; none if a secret keeps that from being told.
    pub fn differs(&self) -> Option<bool> {
        let own = self.setting.as_ref().map(|setting| &setting.value);
        let is_remembered = self.setting.as_ref().is_some_and(|it| it.source == Source::Remembered);
        match [own, self.deployed.as_ref()].map(|value| value.filter(|it| **it != Value::Null)) {
            [Some(own), Some(other)] if own.has_redacted() || other.has_redacted() => None,
            [Some(own), Some(_)] if own.has_secret() && !is_remembered => None,
            [Some(own), Some(other)] => Some(!own.same_data(other)),
            [own, other] => Some(own.is_some() || other.is_some()),
        }
    }
}

impl Project {
    /// Each declared key, with its value in the current stack and the one that is deployed there.
    pub async fn list_config(&self) -> Result<Vec<ConfigEntry>> {
        let config = self.open_config().await?;
        let state = self.state_or_warn("deployed and remembered values are missing").await?;
        self.entries(&config, &state, &self.stack_name, &state.config)
    }

    /// Each declared key, with its value in the current stack and the one that `from` has deployed.
    pub async fn diff_config(&self, from: &str) -> Result<Vec<ConfigEntry>> {
        let (config, theirs) = (self.open_config().await?, self.deployed_config(from).await?);
        let state =
            if self.remembers_any()? { self.state_or_empty().await? } else { State::default() };
        self.entries(&config, &state, from, &theirs)
    }

    /// Stores the values that `from` has deployed in the current stack's config file: all, or none.
    /// Returns them, marked if they were encrypted.
    pub async fn copy_config(&self, keys: &[String], from: &str) -> Result<Vec<Value>> {
        let (mut config, theirs) = (self.open_config().await?, self.deployed_config(from).await?);
        let mut copied = Vec::new();
        for key in keys {
            let declared = self.file()?.declaration(key)?;
            let setting = promotable(&theirs, key, from)?;
            let secret = self.needs_encryption(&config, key, is_secret(setting))?;
            let text = declared.spell(&setting.value);
            let value = self.store_setting(&mut config, key, &text, secret)?;
            copied.push((key.as_str(), if secret { value.secret() } else { value }));
        }
        if copied.iter().any(|(_, value)| value.is_secret()) {
            self.refuse_retired_key(&self.stack_name, &config.file).await?;
        }
        self.forget_overruling(&config.file, &copied).await?;
        config.file.save()?;
        Ok(copied.into_iter().map(|(_, value)| value).collect())
    }

    async fn deployed_config(&self, stack: &str) -> Result<ConfigRecord> {
        let phase = format!("reading the state of stack {stack}");
        let theirs = self.existing_stack(stack).await?.redacting(Redact::UnlessOpened);
        let config = self.wait(&phase, theirs.read()).await?.config;
        if config.deployed.is_empty() {
            let message = format!("stack `{stack}` has no deployed config on record");
            let help = "an `up` records it when it succeeds and leaves nothing out";
            return Err(Diagnostic::error(message).with_help(help).into());
        }
        Ok(config)
    }

    /// The settings of `config` and `state`, beside what `stack` has deployed.
    fn entries(
        &self,
        config: &Config,
        state: &State,
        stack: &str,
        ConfigRecord { deployed, unfinished, .. }: &ConfigRecord,
    ) -> Result<Vec<ConfigEntry>> {
        let mut problems = Vec::new();
        let mut settings = self.resolve(&config.file, state, &mut problems)?;
        let entries = self.file()?.declarations().iter().map(|(key, declared)| {
            // A key may have become secret since it was deployed.
            let setting = settings.remove(key);
            let secret = declared.secret || setting.as_ref().is_some_and(|it| it.value.is_secret());
            let value = deployed.get(key).map(|it| it.value.clone());
            let deployed =
                value.map(|it| if secret && it != Value::Null { it.secret() } else { it });
            ConfigEntry {
                key: key.clone(),
                setting,
                deployed,
                unfinished: unfinished.contains(key),
            }
        });
        let entries: Vec<_> = entries.collect();
        let changing = entries.iter().filter(|entry| entry.unfinished && entry.deployed.is_some());
        problems.extend(changing.map(|entry| as_warning(not_finished(&entry.key, stack))));
        self.warn_or_fail(problems).map(|()| entries)
    }
}

/// The setting that `stack` runs with, and no other.
fn promotable<'a>(config: &'a ConfigRecord, key: &str, stack: &str) -> Result<&'a Setting> {
    if config.unfinished.contains(key) {
        let help = "bring that stack to one value first, with a whole `up` or a `rollback`";
        return Err(not_finished(key, stack).with_help(help).into());
    }
    if config.value(key).is_some_and(Value::has_redacted) {
        let message = format!("`{key}` is secret in stack `{stack}`, and there is no key to that");
        let help = "set the key of that stack, or give this one its own value with `config set`";
        return Err(Diagnostic::error(message).with_help(help).into());
    }
    let setting = config.deployed.get(key).filter(|setting| !setting.value.is_null());
    let message = format!("stack `{stack}` has deployed no value for `{key}`");
    Ok(setting.ok_or(Diagnostic::error(message))?)
}

fn not_finished(key: &str, stack: &str) -> Diagnostic {
    Diagnostic::error(format!(
        "stack `{stack}` has not finished a change of `{key}`\n\
         the run that made it failed, left something out, or is under way"
    ))
}

/// The state also marks a value that is only used like a secret, such as a tag in a Secret. That is
/// plain if a file has it in the clear, or if it is remembered, which no secret can be.
fn is_secret(Setting { value, source, ciphertext_digest, .. }: &Setting) -> bool {
    ciphertext_digest.is_some()
        || (value.has_secret() && matches!(source, Source::Flag | Source::Env))
}
