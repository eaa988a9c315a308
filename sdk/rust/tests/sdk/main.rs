//! The SDK as a provider's author meets it.

mod bindings;
mod catalog;
mod typed;
