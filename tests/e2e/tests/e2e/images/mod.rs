//! The `oci` and `local` providers: images, commands, files and random values.

mod bad_input;
mod builders;
mod builds;
mod commands;
mod contents;
mod crashes;
mod files;
pub mod fixtures;
mod proxy;
mod sign_in;
mod tags;
mod vendors;

use isoform_e2e::bundled_provider;

#[test]
fn each_provider_is_at_most_400_kb() {
    for name in ["local", "oci"] {
        let size = std::fs::metadata(bundled_provider(name)).unwrap().len();
        assert!(size <= 400_000, "{name} has {size} bytes");
    }
}
