//! Secrets are followed: whatever is made of one is neither shown nor stored in the clear.

mod awkward;
mod keeping;
mod planted;
mod recipients;
mod without_key;

use crate::fixtures::*;
