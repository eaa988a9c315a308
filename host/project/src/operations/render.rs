use isoform_engine::Manifests;
use isoform_model::state::State;
use isoform_model::{Address, Diagnostic};

use crate::program::Secrets;
use crate::{Project, Result};

impl Project {
    /// A resource's manifests, made with no cluster.
    pub async fn render(&self, address: &Address, kube_version: Option<&str>) -> Result<Manifests> {
        self.file()?;
        let state = self.state_if_any().await?;
        let program = self.offline_program(Secrets::Decrypted, Some(&state)).await?;
        let _phase = self.frontend.phase(&format!("rendering {address}"));
        Ok(self.engine().render(&program, state, address, kube_version).await?)
    }

    /// The state only supplies what was generated or remembered before, so rendering goes on
    /// without it: its backend may be the very cluster that is out of reach.
    async fn state_if_any(&self) -> Result<State> {
        let read = async {
            self.wait("reading the state", self.stack_named(&self.stack_name).await?.read()).await
        };
        match read.await {
            Err(error) if !self.settings.interrupt.is_stopped() => {
                let cause = error.diagnostics.first().map_or("", |cause| &cause.message);
                let warning = format!("rendering as for a new stack, without the state\n{cause}");
                self.frontend.diagnostics(&[Diagnostic::warning(warning)]);
                Ok(State::default())
            }
            result => result,
        }
    }
}
