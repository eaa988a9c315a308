//! What the host knows of the machine, and the bounds on its files and processes that hold for the
//! stack file and providers alike.

mod confinement;
mod error;
pub mod helper;
mod paths;
mod settings;
mod sync;
mod tether;

pub use confinement::{Confinement, Denial};
pub use error::{CapabilityError, CapabilityErrorKind, Result, root_cause};
pub use paths::{is_missing, normalised, open_private, resolved, write_private};
pub use settings::Settings;
pub use sync::{blocking, lock};
pub use tether::Tether;
