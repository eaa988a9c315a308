//! The config values that a stack's state remembers.

use std::collections::BTreeMap;

use isoform_model::config::{RememberedValues, Setting, Source};
use isoform_model::state::{Change, State};
use isoform_model::{Diagnostic, Value};
use isoform_stack::ConfigFile;

use crate::lock::Transaction;
use crate::{Project, Result};

impl Project {
    /// Whether `key` is declared with `remember: true`.
    pub(crate) fn remembers(&self, key: &str) -> bool {
        self.file().is_ok_and(|file| file.declarations().get(key).is_some_and(|it| it.remember))
    }

    /// Whether any key is.
    pub(crate) fn remembers_any(&self) -> Result<bool> {
        Ok(self.file()?.declarations().values().any(|declared| declared.remember))
    }

    /// The values that the current stack, which must exist, remembers at this moment.
    pub(crate) async fn remembered(&self) -> Result<RememberedValues> {
        let remembers = self.remembers_any()?;
        let stack = self.stack().await?;
        if !remembers {
            return Ok(RememberedValues::new());
        }
        Ok(self.remembered_in(&self.wait("reading the state", stack.read()).await?))
    }

    /// Those of the values in `state` that count.
    pub(crate) fn remembered_in(&self, state: &State) -> RememberedValues {
        let mut remembered = state.config.remembered.clone();
        remembered.retain(|key, _| self.remembers(key));
        remembered
    }

    /// The current stack's state, redacted if there is no key. A stack may have a config file before it is made.
    pub(crate) async fn state_or_empty(&self) -> Result<State> {
        self.read_to_show(self.stack_named(&self.stack_name).await?).await
    }

    /// The settings that `file` and `state` give. The file's secrets are unknown: this takes no key.
    pub(crate) fn resolve(
        &self,
        file: &ConfigFile,
        state: &State,
        problems: &mut Vec<Diagnostic>,
    ) -> Result<BTreeMap<String, Setting>> {
        let settings = isoform_stack::Settings {
            stack: &self.stack_name,
            config_file: file,
            secrets: None,
            overrides: &self.settings.overrides,
            env: &self.settings.variables,
            bundled: &[],
            stop: &|| false,
        };
        let remembered = &state.config.remembered;
        let mut resolved = self.file()?.resolve(&settings, remembered, problems).deployed;
        // What no file shows stays masked if the stack uses it like a secret.
        for (key, Setting { value, source, .. }) in &mut resolved {
            let model = match source {
                Source::Remembered => remembered.get(key).map(|it| &it.value),
                Source::Env => state.config.value(key),
                _ => None,
            };
            model.into_iter().for_each(|model| value.conceal_like(model));
        }
        Ok(resolved)
    }

    /// Makes sure that the values just put into `file` count. One that is new there does so by
    /// itself. One that the file had when a `--config` overruled it looks like no change.
    pub(crate) async fn forget_overruling(
        &self,
        file: &ConfigFile,
        values: &[(&str, Value)],
    ) -> Result {
        if !values.iter().any(|(key, _)| self.remembers(key)) {
            return Ok(());
        }
        let unless = "a remembered value may still overrule the config file";
        let state = self.state_or_warn(unless).await?;
        let resolved = self.resolve(file, &state, &mut Vec::new())?;
        let overruled = values.iter().filter(|(key, value)| {
            let now = resolved.get(*key);
            now.is_some_and(|it| it.source == Source::Remembered && !it.value.same_data(value))
        });
        let keys: Vec<_> = overruled.map(|(key, _)| *key).collect();
        if keys.is_empty() { Ok(()) } else { self.forget_remembered(&keys).await }
    }

    /// The state. If that cannot be read, an empty one, and a warning that names the `consequence`.
    pub(crate) async fn state_or_warn(&self, consequence: &str) -> Result<State> {
        match self.state_or_empty().await {
            Err(error) if !self.settings.interrupt.is_stopped() => {
                let cause = error.diagnostics.first().map_or("", |cause| &cause.message);
                let warning = format!("the state cannot be read, so {consequence}\n{cause}");
                self.frontend.diagnostics(&[Diagnostic::warning(warning)]);
                Ok(State::default())
            }
            result => result,
        }
    }

    /// Drops remembered values. What is deployed stays until the next `up`.
    pub(crate) async fn forget_remembered(&self, keys: &[&str]) -> Result {
        let names = keys.iter().map(|key| format!("`{key}`")).collect::<Vec<_>>().join(", ");
        let forget = async |state: State, transaction: &mut Transaction| {
            let mut config = state.config;
            config.remembered.retain(|key, _| !keys.contains(&key.as_str()));
            transaction.journal.append(vec![Change::SetConfig(config.into())]).await?;
            transaction.summary = format!("forgot {names}");
            Ok(())
        };
        self.locked("config", forget).await.map_err(|mut error| {
            let message = format!("the state still remembers {names}, and no file was changed");
            error.diagnostics.push(Diagnostic::error(message));
            error
        })?;
        self.frontend.note(&format!("The state no longer remembers {names}."));
        Ok(())
    }
}
