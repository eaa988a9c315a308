//! Looking at and repairing a stack's state. None of this touches a live object.

mod migrate;
mod mv;
mod records;
mod replace;
mod rm;
mod settle;
mod unlock;

pub use records::records;
pub use rm::ResourceSelector;
