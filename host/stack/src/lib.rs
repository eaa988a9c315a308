//! Turns a stack file into a graph.
//!
//! [`StackFile::find`] reads the file. [`StackFile::load`] resolves the config, runs the file's
//! `program` and reads its components, which tells the providers in use. With their descriptions,
//! [`Stack::compile`] reports every mistake or gives a [`isoform_model::program::Program`].

mod append;
mod compile;
mod config;
mod expr;
mod externals;
mod files;
mod generator;
mod graph;
mod limits;
mod load;
mod policy;
mod report;
mod schema;
mod secrets;
mod stack_file;
mod template;
mod yaml;

pub use compile::{Compiled, Rejected};
pub use config::{ConfigFile, Declaration, Env, Settings, Stored};
pub use expr::formula::interpret;
pub use load::{ProviderUse, Stack};
pub use policy::{PolicySet, PolicyTest, PolicyTests, read_policy_files, test_policies};
pub use schema::schema;
pub use stack_file::{FILE_NAMES, StackFile};
