//! The bounds on files and processes that hold for the stack file and providers alike.

mod confinement;
mod tether;

pub use confinement::{Confinement, is_missing, resolved};
pub use tether::Tether;
