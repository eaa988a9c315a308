//! Comparing manifests with a live object, field by field. Nothing here sends a request.

pub mod drift;
mod field;
pub mod ignore;
pub mod immutable;
pub mod managed;
pub mod outputs;
mod prune;
pub mod redacted;
mod superseded;
pub mod undeclared;

pub use field::{Field, replicas};
pub use managed::Shape;
pub use prune::Pruning;
pub use superseded::Views;
