//! Opening a project: its stack file, state, keys and providers, wired together.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use isoform_engine::{DEFAULT_PARALLELISM, Engine};
use isoform_model::Diagnostic;
use isoform_runtime::Runtime;
use isoform_sources::Sources;
use isoform_stack::{FILE_NAMES, StackFile};
use isoform_state::{Environment, Keyring, Location};

use crate::key_prompt::ThroughFrontend;
use crate::providers::Providers;
use crate::store::Store;
use crate::{Frontend, Result, Settings, selection};

/// Where a project keeps what is not to be committed.
pub const OWN_DIRECTORY: &str = ".isoform";

/// One stack of one project.
pub struct Project {
    pub(crate) settings: Arc<Settings>,
    pub(crate) frontend: Arc<dyn Frontend>,
    pub(crate) stack_name: String,
    pub(crate) store: Arc<Store>,
    pub(crate) providers: Arc<Providers>,
    file: Result<Arc<StackFile>, Vec<Diagnostic>>,
}

impl Project {
    /// Finds the project, and reaches nothing yet. A stack file that is missing or broken fails
    /// only the operations that need it: `destroy`, for one, can go by the state alone.
    pub fn open(settings: Settings, frontend: Arc<dyn Frontend>) -> Result<Self> {
        let mut file = StackFile::find(&settings.directory);
        let directory = match &file {
            Ok(file) => file.directory().to_owned(),
            Err(_) => nearest_project(&settings.directory).to_owned(),
        };
        let declared = file.as_ref().ok().and_then(|file| file.backend());
        let address = settings.variable("ISOFORM_BACKEND").or(declared);
        let location = Location::parse(address, &directory)?;
        let root = file.as_ref().map_or(&*directory, |file| file.root()).to_owned();
        if let (Ok(found), Some(named)) = (&file, settings.named_project())
            && found.name() != named
        {
            let message = format!("the stack file is of project `{}`, not `{named}`", found.name());
            file = Err(Diagnostic::mistake(message).into());
        }
        let environment = Environment {
            variables: settings.variables.clone(),
            project_dir: directory.clone(),
            config_dir: settings.config_dir.clone(),
        };
        let prompt = Arc::new(ThroughFrontend(frontend.clone()));
        let keyring = Keyring::new(&environment, &location).asking(prompt);
        let cache = settings.variable("ISOFORM_CACHE_DIR").map(|dir| settings.directory.join(dir));
        let cache = cache.or_else(|| settings.cache_dir.clone());
        let name = file.as_ref().ok().map(|file| file.name().to_owned());
        let stack_name = selection::current(&settings, &directory)?;
        let mut forbidden =
            location.local_paths(&directory, name.as_deref().zip(Some(&*stack_name)));
        forbidden.extend(keyring.files().into_iter().chain(settings.config_dir.clone()));
        forbidden.push(directory.join(OWN_DIRECTORY));
        let sandbox = isoform_runtime::Settings {
            cache: cache.clone(),
            forbidden,
            project: directory.clone(),
            root,
            environment: settings.variables.clone(),
            home: settings.home.clone(),
            scrubber: settings.scrubber.clone(),
            interrupt: settings.interrupt.token.clone(),
            trace: settings.trace,
        };
        let file = file.map(|file| Arc::new(file.forbidding(sandbox.private_paths())));
        let (runtime, backend) = (Runtime::new(sandbox), Default::default());
        let store = Arc::new(Store { environment, location, keyring, runtime, backend });
        let settings = Arc::new(settings);
        let providers = Arc::new(Providers {
            sources: Sources::new(store.runtime.clone(), directory, cache.as_deref()),
            settings: settings.clone(),
            frontend: frontend.clone(),
            store: store.clone(),
            project: name,
            file: file.as_ref().ok().cloned(),
            loaded: Default::default(),
        });
        Ok(Self { settings, frontend, stack_name, store, providers, file })
    }

    /// The stack that operations work on.
    pub fn stack_name(&self) -> &str {
        &self.stack_name
    }

    /// The directory of the stack file.
    pub fn directory(&self) -> &Path {
        &self.store.environment.project_dir
    }

    /// The stack file, unless it is missing or cannot be read.
    pub fn stack_file(&self) -> Option<&Path> {
        self.file.as_ref().ok().map(|file| file.path())
    }

    pub(crate) fn file(&self) -> Result<&Arc<StackFile>> {
        self.file.as_ref().map_err(|diagnostics| diagnostics.clone().into())
    }

    /// An engine for the current stack, whose events go to the frontend.
    pub(crate) fn engine(&self) -> Engine {
        let frontend = self.frontend.clone();
        Engine {
            host: self.providers.clone(),
            stack: self.stack_name.as_str().into(),
            scrubber: self.settings.scrubber.clone(),
            interrupt: self.settings.interrupt.token.clone(),
            observer: Arc::new(move |event| frontend.observe(&event)),
            parallelism: self.settings.parallelism.unwrap_or(DEFAULT_PARALLELISM),
        }
    }
}

/// The stack file in `directory`, under any of its names.
pub fn stack_file_in(directory: &Path) -> Option<PathBuf> {
    FILE_NAMES.iter().map(|name| directory.join(name)).find(|path| path.exists())
}

/// Where a project whose stack file cannot be read is most likely to be.
fn nearest_project(start: &Path) -> &Path {
    start.ancestors().find(|directory| is_project(directory)).unwrap_or(start)
}

/// Whether `directory` is a project's, even if its stack file is broken or gone.
pub fn is_project(directory: &Path) -> bool {
    stack_file_in(directory).is_some() || directory.join(OWN_DIRECTORY).is_dir()
}
