//! The SDK as a provider's author meets it.

mod catalog;
mod typed;
