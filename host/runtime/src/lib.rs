//! Runs provider components in a sandbox.
