//! From the stack file to the program that the engine walks.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures::future::join_all;
use isoform_engine::DEFAULT_PARALLELISM;
use isoform_model::description::Description;
use isoform_model::program::Program;
use isoform_model::{Diagnostic, Value};
use isoform_stack::{Rejected, Settings, Stack};

use super::Project;
use crate::args::ConfigArgs;
use crate::failure::{Failure, Outcome};
use crate::providers;

impl From<Rejected> for Failure {
    fn from(rejected: Rejected) -> Self {
        rejected.diagnostics.into()
    }
}

/// Providers' descriptions, by source.
type Descriptions = BTreeMap<String, Arc<Description>>;

impl Project {
    /// The current stack's program.
    pub async fn program(&self, config: &ConfigArgs) -> Outcome<Program> {
        Ok(self.compile(self.load(config, true).await?).await??)
    }

    /// The same with the config's secrets unknown, which takes no key.
    pub async fn program_without_secrets(&self, config: &ConfigArgs) -> Outcome<Program> {
        Ok(self.compile(self.load(config, false).await?).await??)
    }

    /// What is sound of the program, for a command that can do with the state alone.
    pub async fn optional_program(&self, config: &ConfigArgs) -> Outcome<Option<Program>> {
        let compiled = async { self.compile(self.load(config, true).await?).await };
        let (problems, remainder) = match compiled.await {
            Ok(Ok(program)) => return Ok(Some(program)),
            Ok(Err(rejected)) => (rejected.diagnostics, Some(rejected.remainder)),
            Err(Failure::Diagnostics(all)) if !self.context.interrupt.is_cancelled() => (all, None),
            Err(failure) => return Err(failure),
        };
        let mut message = format!("going by the state in {} alone", self.store.location);
        if let Some(cause) = problems.iter().find(|problem| problem.is_error()) {
            let cause = cause.to_string();
            message = format!("{message}\n{}", cause.lines().next().unwrap_or_default());
        }
        self.context.ui.diagnostics(&[Diagnostic::warning(message)]);
        Ok(remainder)
    }

    async fn load(&self, config: &ConfigArgs, decrypt: bool) -> Outcome<Stack> {
        let (file, mut stored) = (self.file()?.clone(), self.config()?);
        let (context, name) = (self.context.clone(), self.stack_name.clone());
        let overrides = config.overrides.clone();
        let load = move || {
            let secrets = decrypt.then(|| stored.secrets()).transpose()?;
            let scrubber = context.ui.scrubber();
            secrets.iter().flat_map(BTreeMap::values).for_each(|secret| scrubber.add(secret));
            let stack = file.load(&Settings {
                stack: &name,
                config_file: &stored.file,
                secrets: secrets.as_ref(),
                overrides: &overrides,
                env: &context.variables,
                bundled: &providers::bundled_names(),
                stop: &|| context.interrupt.is_cancelled(),
            });
            scrubber.learn(&Value::Map(stack.config().clone()));
            Ok(stack)
        };
        self.context.wait_blocking("reading the stack file and running its program", load).await
    }

    /// Loads the providers that the stack uses, and no other.
    async fn describe(&self, stack: &Stack) -> Outcome<Descriptions> {
        let loads = stack.providers().into_iter().map(async |used| {
            let provider =
                self.providers.declared(&used.source).await.map_err(|e| e.at(used.span))?;
            Ok::<_, Diagnostic>((used.source, Arc::new(provider.description().clone())))
        });
        let all = async {
            let results = join_all(loads).await;
            let errors: Vec<_> = results.iter().filter_map(|one| one.clone().err()).collect();
            if errors.is_empty() {
                Ok(results.into_iter().flatten().collect())
            } else {
                Err(errors)
            }
        };
        self.context.wait("loading providers", all).await
    }

    async fn compile(&self, stack: Stack) -> Outcome<Result<Program, Rejected>> {
        let descriptions = self.describe(&stack).await?;
        stack.learn_written_secrets(&descriptions, self.context.ui.scrubber());
        let compile = move || Ok(stack.compile(&descriptions));
        match self.context.wait_blocking("checking the stack file", compile).await? {
            Ok(compiled) => {
                self.context.ui.diagnostics(&compiled.warnings);
                Ok(Ok(compiled.program))
            }
            // What is sound of it may hold further mistakes, which are to be shown in one pass.
            Err(rejected) => {
                let _phase = self.context.ui.phase("checking the stack file");
                let more = self.engine(DEFAULT_PARALLELISM).validate(&rejected.remainder).await;
                Ok(Err(Rejected { diagnostics: [rejected.diagnostics, more].concat(), ..rejected }))
            }
        }
    }
}
