//! The functions that Helm 3.19 gives templates: Go's built-in ones, Sprig 3.3 and its own.
//!
//! Nothing here does I/O. `lookup` goes through a [`Cluster`], and whatever would differ between
//! runs (passwords, keys, the time) goes through [`Chance`], which remembers it in a [`Memo`].
//! What a function computes from a secret is secret too.

mod function;
mod functions;
mod generated;
mod go;
mod library;
mod secrets;
mod signature;
mod taint;

pub use function::Cluster;
pub use functions::{clean_path, to_json};
pub use generated::chance::Chance;
pub use generated::memo::Memo;
pub use generated::restore::SecretField;
pub use go::glob::Glob;
pub use go::regexp::Regexes;
pub use library::Library;
pub use secrets::{MASK, has_placeholder, show};
