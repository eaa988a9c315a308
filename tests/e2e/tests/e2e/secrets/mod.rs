//! Secrets are followed: whatever is made of one is neither shown nor stored in the clear.

mod awkward;
mod keeping;
mod planted;

use crate::fixtures::*;
