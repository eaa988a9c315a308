//! The exit codes besides those for success and failure.

/// Wrong flags, or a mistake in the stack file.
pub const MISTAKE: u8 = 2;

/// A check that was asked for has found that the live objects are not as expected.
pub const DIFFERS: u8 = 3;
