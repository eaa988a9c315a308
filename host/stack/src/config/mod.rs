//! A stack's settings: what the stack file declares, and where the values come from.

mod declaration;
mod edit;
mod file;
mod resolve;
mod settings;
mod shared;

pub use declaration::{Declaration, Declarations, declarations};
pub use file::{ConfigFile, Stored};
pub use resolve::{Sources, resolve, setting, undeclared, values};
pub use settings::{Env, Settings};
