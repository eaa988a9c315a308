//! The parts of Go's libraries whose behaviour templates can observe.

pub mod base64;
pub mod glob;
pub mod printf;
pub mod regexp;
mod unicode;
