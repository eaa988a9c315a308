//! A release's hooks: which run for an event, what they may replace, and how a preview shows them.

pub mod guards;
pub mod hook;
pub mod preview;
mod started;

pub use hook::Hook;
pub use preview::LastHook;
pub use started::Started;
