//! Where a stack's state is kept: snapshots, the journal, locks and encryption.
//!
//! A [`Backend`] holds [`Stack`]s. Reading one takes no lock. Changing one takes a [`Session`],
//! whose journal makes each step durable and whose end folds the journal into a snapshot.
//!
//! Every backend stores the objects that `layout` describes, through four operations: get, list,
//! delete and create-if-absent. Nothing here reads the process's environment.

mod backend;
mod error;
mod format;
mod history;
mod index;
mod journal;
mod keys;
mod layout;
mod load;
mod location;
mod lock;
mod maintenance;
mod renamed;
mod session;
mod stack;
mod store;
mod tenure;
#[cfg(test)]
mod tests;
mod witness;

pub use backend::Backend;
pub use format::closing::Revision;
pub use keys::{ConfigKey, Keyring, NewKey};
pub use location::{Environment, Location};
pub use lock::{Holder, LockRequest};
pub use maintenance::Replacing;
pub use session::{Outcome, Session};
pub use stack::Stack;
pub use store::kubernetes::{ClusterApi, Connector, NoCluster};
