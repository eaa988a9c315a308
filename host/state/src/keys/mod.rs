//! Keys. Each snapshot, journal and saved plan has a random data key, stored with it and wrapped by
//! the user's passphrase or key file, or by the stack's own key pair if it has recipients.

mod age;
mod change;
pub(crate) mod cipher;
mod config_key;
mod key_pair;
mod keyring;
pub(crate) mod pack_key;
mod recipients;
mod source;
mod unwrap;

pub use self::age::KeyPrompt;
pub use self::change::{KeyChange, Rekey};
pub use self::config_key::ConfigKey;
pub(crate) use self::keyring::DataKey;
pub use self::keyring::{Keyring, NewKey, Redact};
pub use self::recipients::Recipients;
