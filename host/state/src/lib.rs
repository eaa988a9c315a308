//! Where a stack's state is kept: snapshots, the journal, locks and encryption.
//!
//! A [`Backend`] holds [`Stack`]s. Reading one takes no lock. Changing one takes a [`Session`],
//! whose journal makes each step durable and whose end folds the journal into a snapshot.
//!
//! `format` turns a state into bytes and back, and knows nothing of where they are kept. `store`
//! keeps bytes through get, list, delete and create-if-absent, and knows nothing of what they mean.
//! `layout` names the objects, `load` reads them, and a `transaction` writes them under the `lock`.
//! Nothing here reads the process's environment.

mod backend;
mod cluster_pin;
mod conceal;
mod error;
mod files;
mod format;
mod index;
mod journal;
mod keys;
mod layout;
mod load;
mod local_paths;
mod location;
mod lock;
mod maintenance;
mod renamed;
mod session;
mod stack;
mod store;
#[cfg(test)]
mod tests;
mod touched;
mod transaction;

pub use backend::Backend;
pub use format::commit::Revision;
pub use keys::{ConfigKey, Keyring, NewKey};
pub use location::{Environment, Location};
pub use lock::{Holder, LockRequest};
pub use maintenance::Replacing;
pub use session::{Finished, Session};
pub use stack::Stack;
pub use store::kubernetes::{ClusterApi, Connector, NoCluster};
pub use touched::{Action, Touched};
pub use transaction::Outcome;
