//! Passwords, keys and times: generated from a seed once, and then kept from render to render.

mod align;
pub mod chance;
pub mod memo;
pub mod random;
pub mod restore;
