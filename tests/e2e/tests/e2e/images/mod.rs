//! The `oci` and `local` providers: images, commands, files and random values.

mod bad_input;
mod builders;
mod builds;
mod commands;
mod contents;
mod crashes;
mod files;
pub mod fixtures;
mod sign_in;
mod tags;
mod vendors;

use self::fixtures::*;
use crate::fixtures::*;

#[test]
fn each_provider_is_at_most_400_kb() {
    assert_size("local", 400_000);
    assert_size("oci", 400_000);
}
