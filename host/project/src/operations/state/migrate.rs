use isoform_model::Diagnostic;
use isoform_state::Location;

use crate::{Project, Result};

impl Project {
    /// Moves the state and its history to another backend, and returns that one's full address.
    pub async fn migrate_state(&self, address: &str) -> Result<String> {
        let (store, name) = (&self.store, &self.stack_name);
        let location = Location::parse(Some(address), self.directory())?;
        let source = self.stack().await?;
        if !self.wait("looking for the stack", source.exists()).await? {
            let message = format!("there is no stack `{name}` in {}", store.location);
            let help = "ISOFORM_BACKEND, or the stack file, must still name the old backend";
            return Err(Diagnostic::error(message).with_help(help).into());
        }
        let opened = store.open(&location, store.keyring.clone());
        let backend = self.wait(&format!("connecting to {location}"), opened).await?;
        let target = backend.stack(&self.name().await?, name);
        let request = self.lock_request("state migrate");
        let migrated = source.migrate(&request, &target);
        self.frontend.diagnostics(&self.wait_to_end("copying the state", migrated).await?);
        Ok(location.to_string())
    }
}
