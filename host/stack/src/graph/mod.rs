//! The compiled stack, and the nodes that the engine gets from it.
//!
//! A file is compiled once into a [`Module`]. A module instance is one use of a module at an
//! address, and an instance is one item in that: both are a few pointers, so ten thousand
//! resources share one copy of their expressions.

mod bindings;
mod checks;
mod cluster;
mod formulas;
mod globals;
mod group;
mod instance;
mod module;
mod module_instance;
mod narrowing;
mod nodes;
mod options;
mod resource;

pub use bindings::Bindings;
pub use checks::{bind_inputs, condition, each_keys};
pub use cluster::{CLUSTER_KEYS, connection};
pub use globals::{Globals, Provider};
pub use module::{Content, Item, Module, Reference, Resource, Subject};
pub use nodes::program;
pub use options::{OptionReader, duration};
