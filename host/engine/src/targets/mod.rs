//! Connecting to targets, and making sure that they are the ones that were meant.
//!
//! An account is known by the identity that its provider reports, and needs no connection. A
//! cluster is connected to by the host. The rest of the engine sees either as a `Target`.

mod clusters;
mod moves;

pub(crate) use clusters::{Connected, Targets};
