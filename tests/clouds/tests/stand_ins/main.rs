//! Checks that keep the stand-ins honest.

mod contract;
mod vendor_sdks;
