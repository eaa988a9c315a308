//! A project on disk, wired to the libraries: its stack file, state, keys and providers.

mod config;
mod lock;
mod program;
mod renamed;
mod saved_plan;
mod selection;
mod state_cluster;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use isoform_engine::{Engine, Event};
use isoform_model::state::State;
use isoform_model::{Diagnostic, closest};
use isoform_runtime::Runtime;
use isoform_stack::StackFile;
use isoform_state::{Backend, Environment, Keyring, Location, Stack};
use tokio::sync::OnceCell;

pub use self::config::Config;
pub use self::lock::Held;
pub use self::selection::DEFAULT_STACK;
use crate::context::Context;
use crate::failure::Outcome;
use crate::providers::Providers;

/// Where a project keeps what is not to be committed.
const OWN_DIRECTORY: &str = ".isoform";

/// One stack of one project.
pub struct Project {
    /// The command's surroundings.
    pub context: Context,
    /// The stack's name.
    pub stack_name: String,
    /// Where the state is.
    pub store: Arc<Store>,
    /// Loads providers and reaches clusters.
    pub providers: Arc<Providers>,
    file: Result<Arc<StackFile>, Vec<Diagnostic>>,
}

/// The backend of a project, opened when it is first needed.
pub struct Store {
    /// What backends and keys are found by.
    pub environment: Environment,
    /// The backend's address.
    pub location: Location,
    /// The keys of secrets.
    pub keyring: Keyring,
    /// Reaches the cluster of a backend that lives in one.
    pub runtime: Runtime,
    backend: OnceCell<Backend>,
}

impl Store {
    /// The backend.
    pub async fn backend(&self) -> Result<&Backend, Diagnostic> {
        self.backend.get_or_try_init(|| self.open(&self.location, self.keyring.clone())).await
    }

    /// Any backend, with this project's environment.
    pub async fn open(&self, location: &Location, keyring: Keyring) -> Result<Backend, Diagnostic> {
        Backend::open(location, &self.environment, keyring, &state_cluster::Ambient(&self.runtime))
            .await
    }
}

impl Project {
    /// The project whose stack file is in the working directory or above it.
    pub fn open(context: &Context) -> Outcome<Self> {
        Self::new(context, Ok(StackFile::find(&context.directory)?))
    }

    /// The same, for a command that needs only the state: the file may be missing or broken.
    pub fn open_for_state(context: &Context) -> Outcome<Self> {
        Self::new(context, StackFile::find(&context.directory))
    }

    fn new(context: &Context, mut file: Result<StackFile, Vec<Diagnostic>>) -> Outcome<Self> {
        let directory = match &file {
            Ok(file) => file.directory().to_owned(),
            Err(_) => nearest_project(&context.directory).to_owned(),
        };
        let declared = file.as_ref().ok().and_then(|file| file.backend());
        let location =
            Location::parse(context.variable("ISOFORM_BACKEND").or(declared), &directory)?;
        let root = file.as_ref().map_or(&*directory, |file| file.root()).to_owned();
        if let (Ok(found), Some(named)) = (&file, selection::named_project(context))
            && found.name() != named
        {
            let message = format!("the stack file is of project `{}`, not `{named}`", found.name());
            file = Err(Diagnostic::mistake(message).into());
        }
        let environment = Environment {
            variables: (*context.variables).clone(),
            project_dir: directory.clone(),
            config_dir: dirs::config_dir().map(|dir| dir.join("isoform")),
        };
        let keyring = Keyring::new(&environment, &location);
        let cache = context.variable("ISOFORM_CACHE_DIR").map(|dir| context.directory.join(dir));
        let cache = cache.or_else(|| Some(dirs::cache_dir()?.join("isoform")));
        let settings = isoform_runtime::Settings {
            cache: cache.clone(),
            forbidden: forbidden(&environment, &location, &keyring),
            project: directory.clone(),
            root,
            environment: environment.variables.clone(),
            home: dirs::home_dir(),
            scrubber: context.ui.scrubber().clone(),
            interrupt: context.interrupt.clone(),
            trace: context.globals.trace,
        };
        let file = file.map(|file| Arc::new(file.forbidding(settings.private_paths())));
        let runtime = Runtime::new(settings);
        let store =
            Arc::new(Store { environment, location, keyring, runtime, backend: OnceCell::new() });
        let name = file.as_ref().ok().map(|file| file.name().to_owned());
        let providers = Providers::new(context.ui.clone(), store.clone(), name, cache.as_deref());
        Ok(Self {
            context: context.clone(),
            stack_name: selection::current(context, &directory)?,
            providers: Arc::new(providers),
            store,
            file,
        })
    }

    /// The directory of the stack file.
    pub fn directory(&self) -> &Path {
        &self.store.environment.project_dir
    }

    /// The stack file.
    pub fn file(&self) -> Outcome<&Arc<StackFile>> {
        self.file.as_ref().map_err(|diagnostics| diagnostics.clone().into())
    }

    /// The backend.
    pub async fn backend(&self) -> Outcome<&Backend> {
        let what = format!("connecting to the state in {}", self.store.location);
        self.context.wait(&what, self.store.backend()).await
    }

    /// The name that the backend knows the project by.
    pub async fn name(&self) -> Outcome<String> {
        let mut problems = match (&self.file, selection::named_project(&self.context)) {
            (Ok(file), _) => return Ok(file.name().to_owned()),
            (Err(_), Some(named)) => return Ok(named.to_owned()),
            (Err(problems), None) => problems.clone(),
        };
        let projects =
            self.context.wait("listing projects", self.backend().await?.projects()).await?;
        // A backend that others may share is never guessed at.
        if let ([only], None) = (&projects[..], self.context.variable("ISOFORM_BACKEND")) {
            return Ok(only.clone());
        }
        if !projects.is_empty() {
            let error = Diagnostic::mistake("without the stack file, the project must be named");
            problems.push(
                error.with_help(format!("pass --project with one of: {}", projects.join(", "))),
            );
        }
        Err(problems.into())
    }

    /// The project's stacks in the backend.
    pub async fn stacks(&self) -> Outcome<Vec<String>> {
        let (backend, project) = (self.backend().await?, self.name().await?);
        self.context.wait("listing stacks", backend.stacks(&project)).await
    }

    /// The stack called `name`, whether it exists or not.
    pub async fn stack_named(&self, name: &str) -> Outcome<Stack> {
        Ok(self.backend().await?.stack(&self.name().await?, name))
    }

    /// The stack called `name`, which must exist unless it is the default one.
    pub async fn existing_stack(&self, name: &str) -> Outcome<Stack> {
        let stack = self.stack_named(name).await?;
        let implicit = name == DEFAULT_STACK && self.file.is_ok();
        if implicit || self.context.wait("looking for the stack", stack.exists()).await? {
            return Ok(stack);
        }
        self.refuse_renamed(&stack, name).await?;
        let stacks = self.stacks().await?;
        let help = match closest(name, stacks.iter().map(String::as_str)) {
            Some(near) => format!("did you mean `{near}`?"),
            None => format!("make it with `isoform stack init {name}`, or see `isoform stack ls`"),
        };
        let message = format!("there is no stack `{name}` in {}", self.store.location);
        Err(Diagnostic::mistake(message).with_help(help).into())
    }

    /// The current stack.
    pub async fn stack(&self) -> Outcome<Stack> {
        self.existing_stack(&self.stack_name).await
    }

    /// The current stack's state, read without a lock.
    pub async fn state(&self) -> Outcome<State> {
        self.context.wait("reading the state", self.stack().await?.read()).await
    }

    /// Before a plan or an import: says what is risky about the backend, such as local state on a
    /// CI runner, and fails if the state is under another name.
    pub async fn check_backend(&self) -> Outcome {
        self.context.ui.diagnostics(&self.backend().await?.warnings());
        // Any other stack is made by a command, and has been found to exist.
        if self.stack_name == DEFAULT_STACK {
            self.check_new_stack(DEFAULT_STACK).await?;
        }
        Ok(())
    }

    /// An engine for the current stack, whose events go to the screen.
    pub fn engine(&self, parallelism: usize) -> Engine {
        let ui = self.context.ui.clone();
        Engine {
            host: self.providers.clone(),
            stack: self.stack_name.as_str().into(),
            scrubber: ui.scrubber().clone(),
            interrupt: self.context.interrupt.clone(),
            observer: Arc::new(move |event: Event| ui.observe(&event)),
            parallelism,
        }
    }
}

/// The stack file in `directory`, under any of its names.
pub fn stack_file_in(directory: &Path) -> Option<PathBuf> {
    let names = ["Isoform", "isoform"].into_iter();
    let names = names.flat_map(|stem| ["yaml", "yml", "json"].map(|end| format!("{stem}.{end}")));
    names.map(|name| directory.join(name)).find(|path| path.exists())
}

/// Where a project whose stack file cannot be read is most likely to be.
fn nearest_project(start: &Path) -> &Path {
    let is_project = |dir: &&Path| stack_file_in(dir).is_some() || dir.join(OWN_DIRECTORY).is_dir();
    start.ancestors().find(is_project).unwrap_or(start)
}

/// What no provider or expression may read: state and keys.
fn forbidden(environment: &Environment, location: &Location, keyring: &Keyring) -> Vec<PathBuf> {
    let mut paths = keyring.files();
    paths.push(environment.project_dir.join(OWN_DIRECTORY));
    paths.extend(environment.config_dir.clone());
    if let Location::Local(directory) = location {
        paths.push(directory.clone());
    }
    paths
}
