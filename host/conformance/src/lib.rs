//! Holds a provider to the rules of the provider interface.
//!
//! A [`Suite`] takes each of the author's [`Examples`] through its whole life on a real target,
//! making the calls that the engine would, and gives a [`Verdict`] for each [`Rule`].

mod caller;
mod examples;
mod keywords;
mod rule;
mod run;
mod secrets;
mod suite;
mod trial;
mod values;

pub use examples::Examples;
pub use keywords::check_keywords;
pub use rule::{Rule, Verdict};
pub use suite::{Finding, Suite};
