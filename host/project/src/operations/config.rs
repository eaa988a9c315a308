use isoform_model::config::Source;
use isoform_model::{Diagnostic, Value};
use isoform_stack::{ConfigFile, Stored};

use crate::config::Config;
use crate::{DEFAULT_STACK, Project, Result};

impl Project {
    /// A setting of the current stack, or else the shared value or its default. A secret is marked,
    /// and is null unless `decrypt` is set.
    pub async fn config(&self, key: &str, decrypt: bool) -> Result<Value> {
        let (mut config, declared) =
            (self.open_config().await?, self.file()?.declarations().get(key));
        if self.remembers(key) {
            let state = self.state_or_empty().await?;
            let setting = self.resolve(&config.file, &state, &mut Vec::new())?.remove(key);
            if let Some(setting) = setting.filter(|it| it.source == Source::Remembered) {
                if decrypt && setting.value.has_redacted() {
                    // Fails, and says which key is missing.
                    self.state().await?;
                }
                return Ok(setting.value);
            }
        }
        let stored = match config.file.get(key) {
            None => ConfigFile::read_shared(self.directory())?.get(key),
            own => own,
        };
        let value = match stored {
            Some(Stored::Plain(value)) => value,
            Some(Stored::Secret(sealed)) if decrypt => {
                Value::from(config.decrypt(key, &sealed)?).secret()
            }
            Some(Stored::Secret(_)) => Value::Null.secret(),
            None => {
                declared.and_then(|own| own.default.clone()).ok_or_else(|| self.not_set(key))?
            }
        };
        Ok(if declared.is_some_and(|own| own.secret) { value.secret() } else { value })
    }

    /// Stores a setting, and returns whether it was encrypted. `text` is awaited once the stack
    /// has been found, so that nobody types a secret in vain.
    pub async fn set_config(
        &self,
        key: &str,
        text: impl Future<Output = Result<String, Diagnostic>>,
        secret: bool,
    ) -> Result<bool> {
        let mut config = self.open_config().await?;
        let secret = self.needs_encryption(&config, key, secret)?;
        if secret {
            self.refuse_retired_key(&self.stack_name, &config.file).await?;
        }
        let value = self.store_setting(&mut config, key, &self.answer(text).await?, secret)?;
        self.forget_overruling(&config.file, &[(key, value.clone())]).await?;
        config.file.save()?;
        self.warn_of_line_break(key, &value);
        Ok(secret)
    }

    /// Stores a setting in the config file that all stacks share, which takes no secret.
    pub async fn set_shared_config(
        &self,
        key: &str,
        text: impl Future<Output = Result<String, Diagnostic>>,
        secret: bool,
    ) -> Result {
        let (file, own) = (self.file()?, self.read_config()?);
        if self.needs_encryption(&own, key, secret)? {
            return Err(ConfigFile::unshareable(key, "").into());
        }
        let mut shared = ConfigFile::read_shared(self.directory())?;
        let value = file.setting(key, &self.answer(text).await?)?;
        shared.set(key, &Stored::Plain(value.clone()))?;
        shared.save()?;
        self.warn_of_line_break(key, &value);
        let kept = match own.file.get(key) {
            Some(_) => format!("stack `{}` keeps its own value of `{key}`", self.stack_name),
            None if self.remembers(key) => {
                format!("a stack that remembers `{key}` keeps its value")
            }
            None => return Ok(()),
        };
        let help = format!("`isoform config rm {key}` makes a stack take the shared one");
        self.frontend.diagnostics(&[Diagnostic::warning(kept).with_help(help)]);
        Ok(())
    }

    /// Removes a setting from the stack's config file, and has the state forget it.
    pub async fn remove_config(&self, key: &str) -> Result {
        let mut config = self.open_config().await?;
        let in_file = config.file.remove(key)?;
        let in_state =
            self.remembers(key) && self.state_or_empty().await?.config.remembered.contains_key(key);
        if in_state {
            self.forget_remembered(&[key]).await?;
        }
        if in_file {
            config.file.save()?;
        } else if !in_state {
            let shared = ConfigFile::read_shared(self.directory())?.get(key);
            let help = shared.map(|_| "all stacks share its value; pass --shared".into());
            return Err(Diagnostic { help, ..self.not_set(key) }.into());
        }
        Ok(())
    }

    /// Removes a setting from the config file that all stacks share.
    pub fn remove_shared_config(&self, key: &str) -> Result {
        self.file()?;
        let mut shared = ConfigFile::read_shared(self.directory())?;
        if !shared.remove(key)? {
            let message = format!("`{key}` is not set in the shared config file");
            return Err(Diagnostic::error(message).into());
        }
        Ok(shared.save()?)
    }

    pub(super) async fn open_config(&self) -> Result<Config> {
        self.file()?;
        let config = self.read_config()?;
        // A mistyped stack would get a file of its own. One that has a file needs no backend.
        if !config.file.exists() && self.stack_name != DEFAULT_STACK {
            self.stack().await?;
        }
        Ok(config)
    }

    /// Whether a value for `key` must be encrypted, given that it is `secret` itself or not.
    pub(super) fn needs_encryption(
        &self,
        config: &Config,
        key: &str,
        secret: bool,
    ) -> Result<bool> {
        let declared = self.file()?.declarations().get(key);
        // A new value for a secret must not land in the file as plain text.
        let secret = secret
            || declared.is_some_and(|declared| declared.secret)
            || matches!(config.file.get(key), Some(Stored::Secret(_)));
        match declared {
            Some(declared) if secret && declared.remember => {
                Err(declared.unrememberable(key).into())
            }
            _ => Ok(secret),
        }
    }

    /// Checks `text` and puts it into `config`, which is not saved yet. Returns its value.
    pub(super) fn store_setting(
        &self,
        config: &mut Config,
        key: &str,
        text: &str,
        secret: bool,
    ) -> Result<Value> {
        if secret {
            self.settings.scrubber.add(text);
        }
        let value = self.file()?.setting(key, text)?;
        if secret {
            config.set_secret(key, text)?;
        } else {
            config.file.set(key, &Stored::Plain(value.clone()))?;
        }
        Ok(value)
    }

    /// A text of several lines, such as a certificate, is meant to end with one.
    fn warn_of_line_break(&self, key: &str, value: &Value) {
        let line = value.as_str().and_then(|text| text.strip_suffix('\n'));
        if line.is_some_and(|line| !line.trim_end().contains('\n')) {
            let message = format!("the value of `{key}` ends with a line break, which is kept");
            let help = "`echo` adds one; to leave it out, set the value again with `printf %s`";
            self.frontend.diagnostics(&[Diagnostic::warning(message).with_help(help)]);
        }
    }

    fn not_set(&self, key: &str) -> Diagnostic {
        Diagnostic::error(format!("`{key}` is not set for stack `{}`", self.stack_name))
    }
}
