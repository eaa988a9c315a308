//! The protocol as the host and a guest see it.

mod defaults;
mod value;
mod wire;
