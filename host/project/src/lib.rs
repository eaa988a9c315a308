//! Isoform as a library: open a [`Project`], and call one method for each operation.
//!
//! Nothing here prints, or reads the process's environment, the home directory or signals. Only a
//! kubeconfig's credential plugin may use the terminal. The surroundings come in through
//! [`Settings`], and warnings, progress and questions go out through a [`Frontend`].
//! `docs/embedding.md` has an example.

mod apply;
mod backend;
mod config;
mod error;
mod frontend;
mod git;
mod guards;
mod interrupt;
mod key_prompt;
mod lock;
mod operations;
mod policies;
mod program;
mod project;
mod providers;
mod remembered;
mod revisions;
mod selection;
mod settings;
mod stack_lookup;
mod state_cluster;
mod store;
mod stream;
mod summary;
mod wait;
mod without_key;
pub mod words;

pub use isoform_engine::{
    Addition, Condition, Drift, FailedRun, MemberStatus, ObjectStatus, ResourceStatus, StackStatus,
    Write,
};
pub use isoform_engine::{
    DEFAULT_PARALLELISM, Difference, Event, FieldChange, Import, Manifests, MemberStep, Mode,
    Operation, Plan, PlanOptions, Planned, Step, TargetUse, Task, TaskKind, Through,
};
pub use isoform_model::{Address, Diagnostic, Scrubber, Value, printable};
pub use isoform_stack::PolicyTest;
pub use isoform_state::{Action, GitCommit, NewKey, Revision, Touched};

pub use crate::error::{Error, Result};
pub use crate::frontend::{Busy, Frontend};
pub use crate::interrupt::Interrupt;
pub use crate::operations::{
    ConfigEntry, ImportRequest, Keys, KeysChanged, LoadedProvider, PinChange, Pushed,
    ResourceSelector, RevisionDetails, SavedPlan, StatusChange, TestEvent, parse_project_name,
    records,
};
pub use crate::project::Project;
pub use crate::selection::{DEFAULT_STACK, parse_stack_name};
pub use crate::settings::Settings;
pub use crate::summary::{Counts, Summary, Tally};
