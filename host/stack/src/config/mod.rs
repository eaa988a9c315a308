//! A stack's settings: what the stack file declares, and where the values come from.

mod declaration;
mod edit;
mod file;
mod resolve;

pub use declaration::{Declaration, Declarations, Place, Type, declarations};
pub use file::{ConfigFile, Stored};
pub use resolve::{Setting, resolve, setting};
