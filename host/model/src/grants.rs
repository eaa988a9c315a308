//! What a provider asks to reach, and what a user accepts of that.

mod authority;
mod sources;

pub use authority::Authority;
pub use isoform_protocol::grants::{
    Access, Auth, ClusterGrant, ExecGrant, Grants, HttpGrant, Sigv4,
};
pub use sources::Fallback;
