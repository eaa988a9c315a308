//! Applies the stack file in the working directory, with one provider component and local state.
//!
//! Usage: `embed PROVIDER.wasm`

use std::collections::BTreeMap;
use std::process::ExitCode;
use std::sync::Arc;
use std::{env, fs};

use async_trait::async_trait;
use isoform_engine::{DEFAULT_PARALLELISM, Engine, Goal, PlanOptions};
use isoform_model::host::{Cluster, ConnectError, Connection, Host};
use isoform_model::program::Program;
use isoform_model::provider::Provider;
use isoform_model::{Diagnostic, Scrubber, printable};
use isoform_runtime::Runtime;
use isoform_stack::{ConfigFile, Env, StackFile};
use isoform_state::{Backend, Environment, Keyring, Location, LockRequest, NoCluster, Outcome};

const STACK: &str = "dev";

type Fallible<T = ()> = Result<T, Vec<Diagnostic>>;

/// The engine's way to the world. This one offers a single provider, under its own name.
struct OneProvider(Runtime, Arc<dyn Provider>);

#[async_trait]
impl Host for OneProvider {
    async fn provider(&self, source: &str) -> Result<Arc<dyn Provider>, Diagnostic> {
        let provider = (source == self.1.description().name).then(|| self.1.clone());
        provider.ok_or_else(|| Diagnostic::mistake(format!("there is no provider `{source}`")))
    }

    async fn connect(&self, connection: &Connection) -> Result<Cluster, ConnectError> {
        self.0.connect(connection).await
    }
}

#[tokio::main]
async fn main() -> ExitCode {
    let scrubber = Scrubber::default();
    let Err(errors) = up(&scrubber).await else { return ExitCode::SUCCESS };
    for error in errors {
        eprintln!("{}", printable(&scrubber.scrub(&error.to_string())));
    }
    ExitCode::FAILURE
}

async fn up(scrubber: &Scrubber) -> Fallible {
    let failed = |error: std::io::Error| Diagnostic::error(error.to_string());
    let path = env::args().nth(1).ok_or_else(|| Diagnostic::mistake("name a .wasm file"))?;
    let file = StackFile::find(&env::current_dir().map_err(failed)?)?;
    let variables: Env = env::vars().collect();

    // Loading a component is consent to its grants: the lock file is the caller's business.
    let runtime = Runtime::new(isoform_runtime::Settings {
        project: file.directory().into(),
        environment: variables.clone(),
        scrubber: scrubber.clone(),
        ..Default::default()
    });
    let provider = runtime.load(&path, fs::read(&path).map_err(failed)?).await?;
    let program = compile(&file, &*provider, &variables)?;
    let engine = Engine {
        host: Arc::new(OneProvider(runtime, provider)),
        stack: STACK.into(),
        scrubber: scrubber.clone(),
        interrupt: Default::default(),
        observer: Arc::new(drop),
        parallelism: DEFAULT_PARALLELISM,
    };

    // With no key file, secrets are sealed with ISOFORM_PASSPHRASE.
    let environment =
        Environment { variables, project_dir: file.directory().into(), config_dir: None };
    let location = Location::parse(None, file.directory())?;
    let keyring = Keyring::new(&environment, &location);
    let backend = Backend::open(&location, &environment, keyring, &NoCluster).await?;
    let (session, state) = backend.stack(file.name(), STACK).begin(&LockRequest::new("up")).await?;

    let (mut errors, latest) = match engine
        .plan(Goal::Up(program), state, PlanOptions::default())
        .await
    {
        Ok(plan) => {
            plan.steps.iter().for_each(|step| println!("{:?} {}", step.operation, step.address));
            let applied = engine.apply(plan, session.journal()).await;
            println!("outputs: {}", applied.state.outputs);
            (applied.diagnostics, Some(applied.state))
        }
        Err(rejected) => (rejected.diagnostics, None),
    };
    // This unlocks the state, so it must happen however the run went.
    let succeeded = !errors.iter().any(Diagnostic::is_error);
    errors
        .extend(session.finish(Outcome { succeeded, ..Outcome::default() }, latest.as_ref()).await);
    if errors.iter().any(Diagnostic::is_error) { Err(errors) } else { Ok(()) }
}

fn compile(file: &StackFile, provider: &dyn Provider, variables: &Env) -> Fallible<Program> {
    let description = provider.description();
    let stack = file.load(&isoform_stack::Settings {
        stack: STACK,
        config_file: &ConfigFile::read(file.directory(), STACK)?,
        secrets: Some(&BTreeMap::new()),
        overrides: &[],
        env: variables,
        bundled: &[&description.name],
        stop: &|| false,
    });
    let descriptions = [(description.name.clone(), Arc::new(description.clone()))].into();
    Ok(stack.compile(&descriptions)?.program)
}
