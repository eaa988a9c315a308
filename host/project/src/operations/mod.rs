//! One file an operation, each a method of `Project`.

mod config;
mod destroy;
mod freeze;
mod history;
mod import;
mod init;
mod keys;
mod outputs;
mod policy_test;
mod preview;
mod promotion;
mod provider;
mod refresh;
mod render;
mod rollback;
mod saved_plan;
mod schema;
mod stacks;
mod state;
mod status;
mod up;
mod validate;

pub use history::RevisionDetails;
pub use import::ImportRequest;
pub use init::parse_project_name;
pub use keys::{Keys, KeysChanged};
pub use promotion::ConfigEntry;
pub use provider::{LoadedProvider, PinChange, Pushed, TestEvent};
pub use saved_plan::SavedPlan;
pub use state::{ResourceSelector, records};
pub use status::StatusChange;
