use isoform_model::{Diagnostic, Value};
use isoform_stack::Stored;

use crate::config::Config;
use crate::{DEFAULT_STACK, Project, Result};

impl Project {
    /// A setting of the current stack, or else its default. A secret is marked, and is null
    /// unless `decrypt` is set.
    pub async fn config(&self, key: &str, decrypt: bool) -> Result<Value> {
        let (mut config, declared) =
            (self.open_config().await?, self.file()?.declarations().get(key));
        let value = match config.file.get(key) {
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
        let (mut config, file) = (self.open_config().await?, self.file()?);
        let declared_secret = file.declarations().get(key).is_some_and(|declared| declared.secret);
        // A new value for a secret must not land in the file as plain text.
        let secret =
            secret || declared_secret || matches!(config.file.get(key), Some(Stored::Secret(_)));
        let text = self.answer(text).await?;
        if secret {
            self.settings.scrubber.add(&text);
        }
        let value = file.setting(key, &text)?;
        if secret {
            config.set_secret(key, &text)?;
        } else {
            config.file.set(key, &Stored::Plain(value))?;
        }
        config.file.save()?;
        Ok(secret)
    }

    /// Removes a setting from the stack's config file.
    pub async fn remove_config(&self, key: &str) -> Result {
        let mut config = self.open_config().await?;
        if config.file.remove(key)? {
            Ok(config.file.save()?)
        } else {
            Err(self.not_set(key).into())
        }
    }

    async fn open_config(&self) -> Result<Config> {
        self.file()?;
        let config = self.read_config()?;
        // A mistyped stack would get a file of its own. One that has a file needs no backend.
        if !config.file.exists() && self.stack_name != DEFAULT_STACK {
            self.stack().await?;
        }
        Ok(config)
    }

    fn not_set(&self, key: &str) -> Diagnostic {
        Diagnostic::error(format!("`{key}` is not set for stack `{}`", self.stack_name))
    }
}
