use isoform_engine::Manifests;
use isoform_model::Address;
use isoform_model::program::Program;
use isoform_model::state::State;

use crate::program::Secrets;
use crate::stream::Stream;
use crate::{Project, Result};

impl Project {
    /// A resource's manifests, made with no cluster.
    pub async fn render(&self, address: &Address, kube_version: Option<&str>) -> Result<Manifests> {
        self.render_one(address, kube_version, true).await
    }

    /// [`Self::render`], which needs no key: without one, secrets are unknown.
    pub async fn render_to_show(
        &self,
        address: &Address,
        kube_version: Option<&str>,
    ) -> Result<Manifests> {
        self.render_one(address, kube_version, false).await
    }

    /// The manifests of all resources as one YAML stream, made with no cluster. Unknowns have
    /// stand-ins that a schema accepts, and so have secrets unless they are shown. The frontend is
    /// told where.
    pub async fn render_stack(
        &self,
        kube_version: Option<&str>,
        show_secrets: bool,
    ) -> Result<String> {
        let (program, state) = self.to_render(show_secrets).await?;
        let phase = self.frontend.phase("rendering the stack");
        let stack =
            self.engine().render_stack(&program, state, kube_version, !show_secrets).await?;
        let stream = Stream::of(&stack, (!show_secrets).then_some(&self.settings.scrubber))?;
        drop(phase);
        self.frontend.diagnostics(&stream.warnings);
        Ok(stream.text)
    }

    async fn render_one(
        &self,
        address: &Address,
        kube_version: Option<&str>,
        needs_key: bool,
    ) -> Result<Manifests> {
        let (program, state) = self.to_render(needs_key).await?;
        let _phase = self.frontend.phase(&format!("rendering {address}"));
        Ok(self.engine().render(&program, state, address, kube_version).await?)
    }

    /// The state only supplies what was generated or remembered before, so rendering goes on
    /// without it: its backend may be the very cluster that is out of reach.
    async fn to_render(&self, needs_key: bool) -> Result<(Program, State)> {
        self.file()?;
        let mut state = self.state_or_warn("this is rendered as for a new stack").await?;
        if !needs_key {
            return Ok((self.program_to_show(&state).await?, state));
        }
        if state.is_redacted() {
            state = self.state().await?;
        }
        Ok((self.offline_program(Secrets::Decrypted, Some(&state)).await?, state))
    }
}
