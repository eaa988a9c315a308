//! What every command gets: the screen, and the library's settings as the process gives them.

use std::env;
use std::sync::Arc;
use std::time::Duration;

use isoform_project::{DEFAULT_STACK, Diagnostic, Frontend, Project, Result, Settings};

use crate::args::{
    ApplyArgs, ConfigArgs, DriftArgs, Globals, LockArgs, LockTimeoutArgs, PolicyArgs, RunArgs,
    WriteArgs,
};
use crate::ui::Ui;
use crate::view::duration;
use crate::view::hints::Hints;

/// The components that the build script embedded, by name.
pub static BUNDLED: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/bundled.rs"));

#[derive(Clone)]
pub struct Context {
    /// All output goes through this.
    pub ui: Ui,
    pub settings: Settings,
    /// The flags that led to the project.
    to_project: Hints,
}

impl Context {
    /// Moves to the directory of `-C`, and reads the environment.
    pub fn new(globals: Globals, ui: Ui) -> Result<Self> {
        if let Some(directory) = &globals.directory {
            env::set_current_dir(directory).map_err(|error| {
                Diagnostic::mistake(format!("cannot change to {}: {error}", directory.display()))
            })?;
        }
        let directory = env::current_dir().map_err(|error| {
            Diagnostic::error(format!("cannot find the working directory: {error}"))
        })?;
        let variables = env::vars_os().filter_map(|(name, value)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        });
        let given = globals.directory.as_ref().map(|directory| directory.to_string_lossy());
        let to_project = Hints::default().with("-C", given.as_deref());
        let to_project = to_project.with("--project", globals.project.as_deref());
        let settings = Settings {
            directory,
            variables: variables.collect(),
            home: dirs::home_dir(),
            config_dir: dirs::config_dir().map(|dir| dir.join("isoform")),
            cache_dir: dirs::cache_dir().map(|dir| dir.join("isoform")),
            bundled: BUNDLED.iter().map(|&(name, code)| (name.into(), code.into())).collect(),
            stack: globals.stack,
            project: globals.project,
            trace: globals.trace,
            scrubber: ui.cleaner.0.clone(),
            ..Settings::default()
        };
        Ok(Self { ui, settings, to_project })
    }

    /// A copy whose work `--timeout` or a lost lock can stop without stopping this one's.
    pub fn child(&self) -> Self {
        let interrupt = self.settings.interrupt.child();
        Self { settings: Settings { interrupt, ..self.settings.clone() }, ..self.clone() }
    }

    /// Opens the project, with a command's own flags besides the global ones.
    pub fn open(&self, flags: &[&dyn Flags]) -> Result<Project> {
        let mut context = self.clone();
        flags.iter().for_each(|flags| flags.set(&mut context));
        let project = Project::open(context.settings, Arc::new(context.ui))?;
        // A hint may be copied from a job's log to a shell that has another stack selected.
        let name = project.stack_name();
        let is_chosen = name != DEFAULT_STACK || self.settings.stack.is_some();
        self.aim_hints_at(is_chosen.then_some(name));
        Ok(project)
    }

    /// Has suggested commands name this stack, rather than the one that the project is opened with.
    pub fn aim_hints_at(&self, stack: Option<&str>) {
        self.ui.aim_hints(self.to_project.clone().with("--stack", stack));
    }

    /// Starts the clock of `--timeout`.
    pub fn stop_after(&self, limit: Option<Duration>) {
        let (Some(limit), Self { ui, settings, .. }) = (limit, self.clone()) else { return };
        tokio::spawn(async move {
            tokio::time::sleep(limit).await;
            if settings.interrupt.is_stopped() {
                return;
            }
            let reason = format!("timed out after {} (--timeout)", duration(limit));
            settings.interrupt.stop(&reason);
            ui.note(&format!("Stopping: {reason}."));
        });
    }
}

/// Flags that are settings of the library.
pub trait Flags {
    fn set(&self, context: &mut Context);
}

/// A `--yes` that stands alone.
pub struct Yes(pub bool);

impl Flags for Yes {
    fn set(&self, context: &mut Context) {
        context.settings.auto_approve = self.0;
    }
}

impl Flags for ConfigArgs {
    fn set(&self, context: &mut Context) {
        context.settings.overrides = self.overrides.clone();
    }
}

impl Flags for LockTimeoutArgs {
    fn set(&self, context: &mut Context) {
        context.settings.lock_timeout = self.lock_timeout.unwrap_or_default();
    }
}

impl Flags for LockArgs {
    fn set(&self, context: &mut Context) {
        self.timeout.set(context);
        context.settings.message = self.message.clone();
    }
}

impl Flags for ApplyArgs {
    fn set(&self, context: &mut Context) {
        context.settings.auto_approve = self.yes;
        self.lock.set(context);
    }
}

impl Flags for DriftArgs {
    fn set(&self, context: &mut Context) {
        context.settings.fail_on_drift = self.fail_on_drift;
    }
}

impl Flags for PolicyArgs {
    fn set(&self, context: &mut Context) {
        context.settings.policies = self.policies.clone();
    }
}

impl Flags for WriteArgs {
    fn set(&self, context: &mut Context) {
        self.run.set(context);
        self.policy.set(context);
    }
}

/// This also starts the clock of `--timeout`.
impl Flags for RunArgs {
    fn set(&self, context: &mut Context) {
        self.config.set(context);
        context.settings.parallelism = Some(self.parallel);
        context.ui.full = self.full;
        context.stop_after(self.timeout);
    }
}
