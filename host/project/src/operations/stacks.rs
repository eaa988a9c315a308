use std::fs;

use isoform_model::Diagnostic;
use isoform_stack::ConfigFile;

use crate::project::OWN_DIRECTORY;
use crate::selection::{SELECTION_FILE, selected};
use crate::words::quoted;
use crate::{Error, Project, Result};

impl Project {
    /// Makes a stack that does not exist yet, with the settings of `copy_from`, and selects it.
    pub async fn create_stack(&self, name: &str, copy_from: Option<&str>) -> Result {
        let config = ConfigFile::read(self.directory(), name)?;
        if copy_from.is_some() && config.exists() {
            let error = Diagnostic::mistake(format!("{} exists already", config.path().display()));
            return Err(error.with_help("remove it, or leave --copy-config-from out").into());
        }
        let copy = self.copied_config_file(copy_from, name).await?;
        if !self.wait("making the stack", self.stack_named(name).await?.create()).await? {
            let help = format!("choose it with `isoform stack select {}`", quoted(name));
            let error = Diagnostic::error(format!("stack `{name}` exists already"));
            return Err(error.with_help(help).into());
        }
        copy.iter().try_for_each(ConfigFile::save)?;
        self.write_selection(name)
    }

    /// Selects a stack, and returns whether it had to be made. Unless it has a config file, it
    /// gets the settings of `copy_from`.
    pub async fn select_or_create_stack(
        &self,
        name: &str,
        copy_from: Option<&str>,
    ) -> Result<bool> {
        let has_config = ConfigFile::read(self.directory(), name)?.exists();
        let copy = self.copied_config_file(copy_from.filter(|_| !has_config), name).await?;
        self.check_new_stack(name).await?;
        let made = self.wait("making the stack", self.stack_named(name).await?.create()).await?;
        copy.iter().try_for_each(ConfigFile::save)?;
        self.write_selection(name).map(|()| made)
    }

    /// Makes `name` the stack that this checkout is opened with from now on.
    pub async fn select_stack(&self, name: &str) -> Result {
        self.existing_stack(name).await?;
        self.write_selection(name)
    }

    /// Removes a stack's state and history. One that has resources needs `force`, and a yes.
    pub async fn remove_stack(&self, name: &str, force: bool) -> Result {
        let stack = self.existing_stack(name).await?;
        if force {
            self.confirm(&format!("Forget all that stack {name} manages?")).await?;
        }
        let request = self.lock_request("stack rm");
        self.wait_to_end("removing the stack", stack.remove(&request, force)).await?;
        if selected(self.directory())?.as_deref() == Some(name) {
            let path = self.directory().join(SELECTION_FILE);
            fs::remove_file(&path).map_err(|error| Error::io("remove", &path, error))?;
        }
        Ok(())
    }

    /// The config file of `source` under the name of `target`; none if there are no settings.
    async fn copied_config_file(
        &self,
        source: Option<&str>,
        target: &str,
    ) -> Result<Option<ConfigFile>> {
        let Some(source) = source else { return Ok(None) };
        let file = ConfigFile::read(self.directory(), source)?;
        if file.exists() {
            self.refuse_retired_key(source, &file).await?;
            return Ok(Some(file.copied_to(target)?));
        }
        self.existing_stack(source).await.map(|_| None)
    }

    fn write_selection(&self, name: &str) -> Result {
        let path = self.directory().join(SELECTION_FILE);
        fs::create_dir_all(self.directory().join(OWN_DIRECTORY))
            .and_then(|()| fs::write(&path, format!("{name}\n")))
            .map_err(|error| Error::io("write", &path, error))?;
        if self.settings.variable("ISOFORM_STACK").is_some_and(|own| own != name) {
            let warning = Diagnostic::warning("ISOFORM_STACK is set, and overrules the selection");
            self.frontend.diagnostics(&[warning]);
        }
        Ok(())
    }
}
