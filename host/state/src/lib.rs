//! Snapshots, the journal, locks and encryption.
