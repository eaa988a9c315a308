//! The status of a stack, for people: the worst first, and what is ready folded.

pub mod json;
mod object;
mod stack;
mod words;

pub use stack::StatusView;
