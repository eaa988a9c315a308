use isoform_engine::Manifests;
use isoform_model::state::State;
use isoform_model::{Address, Diagnostic};

use crate::program::Secrets;
use crate::stream::Stream;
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

    /// The manifests of all resources as one YAML stream, made with no cluster. Unknowns have
    /// stand-ins that a schema accepts, and so have secrets unless they are shown. The frontend is
    /// told where.
    pub async fn render_stack(
        &self,
        kube_version: Option<&str>,
        show_secrets: bool,
    ) -> Result<String> {
        self.file()?;
        let state = self.state_if_any().await?;
        let program = self.offline_program(Secrets::Decrypted, Some(&state)).await?;
        let phase = self.frontend.phase("rendering the stack");
        let stack =
            self.engine().render_stack(&program, state, kube_version, !show_secrets).await?;
        let stream = Stream::of(&stack, (!show_secrets).then_some(&self.settings.scrubber))?;
        drop(phase);
        self.frontend.diagnostics(&stream.warnings);
        Ok(stream.text)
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
