//! From the stack file to the program that the engine walks.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures::future::join_all;
use isoform_model::config::{ConfigRecord, RememberedValues};
use isoform_model::description::Description;
use isoform_model::program::Program;
use isoform_model::state::State;
use isoform_model::{Diagnostic, Value};
use isoform_stack::{Rejected, Stack};

use crate::without_key::{changed_settings, stand_ins};
use crate::{Project, Result};

/// Providers' descriptions, by source.
type Descriptions = BTreeMap<String, Arc<Description>>;

/// What becomes of the config file's secrets.
pub enum Secrets {
    Decrypted,
    /// This takes no key.
    Unknown,
    /// Nor does this. Those that are as in the deployed config have a stand-in.
    Redacted(ConfigRecord),
}

impl Project {
    /// The program of the current stack, which must exist. `saved` are the config overrides of a
    /// saved plan, which those of the settings overrule.
    pub(crate) async fn program(&self, saved: &[(String, String)]) -> Result<Program> {
        self.program_remembering(saved, self.remembered().await?).await
    }

    /// [`Self::program`] with these remembered values.
    pub(crate) async fn program_remembering(
        &self,
        saved: &[(String, String)],
        remembered: RememberedValues,
    ) -> Result<Program> {
        let stack = self.load(saved, Secrets::Decrypted, Some(remembered)).await?;
        Ok(self.compile(stack).await?.map_err(|rejected| rejected.diagnostics)?)
    }

    /// The program, without a look at the backend. A `state` gives it the remembered values.
    pub(crate) async fn offline_program(
        &self,
        secrets: Secrets,
        state: Option<&State>,
    ) -> Result<Program> {
        let stack = self.load(&[], secrets, state.map(|it| self.remembered_in(it))).await?;
        Ok(self.compile(stack).await?.map_err(|rejected| rejected.diagnostics)?)
    }

    /// The program for a look at `state`, which does without the config's secrets if it must.
    pub(crate) async fn program_to_show(&self, state: &State) -> Result<Program> {
        self.offline_program(self.secrets_to_show(state), Some(state)).await
    }

    /// `program`, for a plan without the key. Only if a setting has changed is it compiled again.
    pub(crate) async fn following_settings(
        &self,
        mut program: Program,
        state: &State,
    ) -> Result<Program> {
        let changed = changed_settings(&state.config, &program.config);
        if !changed.is_empty() {
            let stack =
                self.load(&[], self.secrets_to_show(state), Some(self.remembered_in(state)));
            let stack = stack.await?.with_unknown_settings(&changed);
            let descriptions = self.wait("loading providers", self.describe(&stack)).await?;
            let compile = move || Ok(stack.compile(&descriptions));
            let probe = self.wait_blocking("checking the stack file", compile).await?;
            let probe = probe.map_or_else(|rejected| rejected.remainder, |it| it.program);
            program.with_changed_settings_unknown = Some(probe.into());
        }
        Ok(program)
    }

    fn secrets_to_show(&self, state: &State) -> Secrets {
        if self.lacks_key(state) {
            Secrets::Redacted(state.config.clone())
        } else {
            Secrets::Decrypted
        }
    }

    /// What is sound of the program, for an operation that can do with the state alone.
    pub(crate) async fn optional_program(&self) -> Result<Option<Program>> {
        self.stack().await?;
        self.sound_part(async {
            self.load(&[], Secrets::Decrypted, Some(self.remembered().await?)).await
        })
        .await
    }

    /// [`Self::optional_program`] for a look at `state`.
    pub(crate) async fn optional_program_to_show(&self, state: &State) -> Result<Option<Program>> {
        self.sound_part(self.load(
            &[],
            self.secrets_to_show(state),
            Some(self.remembered_in(state)),
        ))
        .await
    }

    async fn sound_part(
        &self,
        stack: impl Future<Output = Result<Stack>>,
    ) -> Result<Option<Program>> {
        let compiled = async { self.compile(stack.await?).await };
        let (problems, remainder) = match compiled.await {
            Ok(Ok(program)) => return Ok(Some(program)),
            Ok(Err(rejected)) => (rejected.diagnostics, Some(rejected.remainder)),
            Err(error) if self.settings.interrupt.is_stopped() => return Err(error),
            Err(error) => (error.diagnostics, None),
        };
        let mut message = format!("going by the state in {} alone", self.store.location);
        if let Some(cause) = problems.iter().find(|problem| problem.is_error()) {
            let cause = cause.to_string();
            message = format!("{message}\n{}", cause.lines().next().unwrap_or_default());
        }
        self.frontend.diagnostics(&[Diagnostic::warning(message)]);
        Ok(remainder)
    }

    async fn load(
        &self,
        saved: &[(String, String)],
        secrets: Secrets,
        remembered: Option<RememberedValues>,
    ) -> Result<Stack> {
        let (file, mut config) = (self.file()?.clone(), self.read_config()?);
        let (settings, name) = (self.settings.clone(), self.stack_name.clone());
        let mut overrides = saved.to_vec();
        overrides.retain(|(key, _)| settings.overrides.iter().all(|(own, _)| own != key));
        overrides.extend_from_slice(&settings.overrides);
        let load = move || {
            let secrets = match secrets {
                Secrets::Decrypted => Some(config.secrets()?),
                Secrets::Unknown => None,
                Secrets::Redacted(deployed) => Some(stand_ins(&file, &config.file, &deployed)),
            };
            secrets.iter().flat_map(BTreeMap::values).for_each(|text| settings.scrubber.add(text));
            let run = isoform_stack::Settings {
                stack: &name,
                config_file: &config.file,
                secrets: secrets.as_ref(),
                overrides: &overrides,
                env: &settings.variables,
                bundled: &settings.bundled_names(),
                stop: &|| settings.interrupt.is_stopped(),
            };
            let stack = file.load_remembering(&run, remembered.as_ref());
            settings.scrubber.learn(&Value::Map(stack.config().clone()));
            Ok(stack)
        };
        self.wait_blocking("reading the stack file and running its program", load).await
    }

    /// Loads the providers that the stack uses, and no other.
    async fn describe(&self, stack: &Stack) -> Result<Descriptions, Vec<Diagnostic>> {
        let loads = stack.providers().into_iter().map(async |used| {
            let provider =
                self.providers.declared(&used.source).await.map_err(|e| e.at(used.span))?;
            Ok::<_, Diagnostic>((used.source, Arc::new(provider.description().clone())))
        });
        let results = join_all(loads).await;
        let errors: Vec<_> = results.iter().filter_map(|one| one.clone().err()).collect();
        if errors.is_empty() { Ok(results.into_iter().flatten().collect()) } else { Err(errors) }
    }

    async fn compile(&self, stack: Stack) -> Result<Result<Program, Rejected>> {
        let descriptions = self.wait("loading providers", self.describe(&stack)).await?;
        stack.learn_written_secrets(&descriptions, &self.settings.scrubber);
        let compile = move || Ok(stack.compile(&descriptions));
        match self.wait_blocking("checking the stack file", compile).await? {
            Ok(compiled) => {
                self.frontend.diagnostics(&compiled.warnings);
                Ok(Ok(compiled.program))
            }
            // What is sound of it may hold further mistakes, which are to be shown in one pass.
            Err(mut rejected) => {
                let _phase = self.frontend.phase("checking the stack file");
                rejected.diagnostics.extend(self.engine().validate(&rejected.remainder).await);
                Ok(Err(rejected))
            }
        }
    }
}
