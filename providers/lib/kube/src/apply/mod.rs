//! Writing objects by server-side apply. A [`Rollout`] has `upsert` write each, which either
//! creates it or checks whose it is (`adoption`), updates it and verifies the result.

mod adoption;
mod autoscaling;
mod repairs;
mod rollout;
mod update;
mod upsert;
mod write;

pub(crate) use autoscaling::autoscaler;
pub use autoscaling::{ScaleTargets, leave_replicas_to_autoscaler};
pub use rollout::Rollout;
pub use update::Update;
pub use upsert::{dry_run, ensure_namespace, upsert};
pub use write::{DRY_RUN_NAME, Write, is_allocated};
