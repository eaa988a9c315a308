//! The engine and the Kubernetes provider against a real API server.

mod bad_input;
mod budgets;
mod charts;
mod clusters;
mod commands;
mod config_changes;
mod custom_resources;
mod differential;
mod drift;
pub mod fixtures;
mod in_use;
mod kubeconfigs;
mod lookups;
mod losses;
mod manifests;
mod ordering;
mod ownership;
mod readiness;
mod real_pods;
mod recovery;
mod removed_fields;
mod replacement;
mod rollouts;
mod safeguards;
mod secrets;
mod stateful_sets;
mod updates;
