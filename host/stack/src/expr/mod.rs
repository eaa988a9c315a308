//! CEL over marked values.
//!
//! The `cel` crate parses; its interpreter has no unknowns, secrets or cost limit, so the tree is
//! lowered to an [`ast::Expr`], with every name resolved, and evaluated here.

mod ast;
mod blame;
mod context;
mod error;
mod eval;
mod external;
pub mod formula;
mod functions;
mod loops;
mod lower;
mod names;
mod parameters;
mod parse;
pub mod scan;
mod values;

pub use ast::{Expression, Selector, Uses};
pub use context::{Context, Nothing, Root, Roots};
pub use external::{External, ExternalKind, ExternalName};
pub use lower::compile;
pub use names::{Fields, Names, stack_facts};
pub use parse::on_parser_thread;
pub use values::{MapBuilder, as_text, marked, whole_number};
