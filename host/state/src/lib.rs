//! Where a stack's state is kept: snapshots, the journal, locks and encryption.
//!
//! A [`Backend`] holds [`Stack`]s. Reading one takes no lock. Changing one takes a [`Session`],
//! whose journal makes each step durable and whose end folds the journal into a snapshot.
//!
//! `format` turns a state into bytes and back, and knows nothing of where they are kept. `store`
//! keeps bytes through get, list, delete and create-if-absent, and knows nothing of what they mean.
//! `layout` names the objects, `load` reads them, and a `transaction` writes them under the `lock`.
//! A `draft` gathers what its commit adds: snapshots, their packs, and entries of the `log`.
//! Nothing here reads the process's environment.

mod author;
mod backend;
mod cluster_pin;
mod conceal;
mod draft;
mod error;
mod files;
mod format;
mod history;
mod index;
mod journal;
mod keys;
mod layout;
mod load;
mod local_paths;
mod location;
mod lock;
mod log;
mod maintenance;
mod packer;
mod renamed;
mod retention;
mod session;
mod stack;
mod store;
#[cfg(test)]
mod tests;
mod touched;
mod transaction;

pub use backend::Backend;
pub use draft::Outcome;
pub use format::guards::{Deployed, FREEZE, Guards, UNFREEZE};
pub use format::revision::{GitCommit, Revision};
pub use history::Revisions;
pub use keys::{ConfigKey, KeyChange, KeyPrompt, Keyring, NewKey, Recipients, Redact, Rekey};
pub use location::{Environment, Location};
pub use lock::{Holder, LockRequest};
pub use log::History;
pub use maintenance::Replacing;
pub use session::{Finished, LeftOut, Session};
pub use stack::Stack;
pub use store::kubernetes::{ClusterApi, Connector, NoCluster};
pub use touched::{Action, Touched};
