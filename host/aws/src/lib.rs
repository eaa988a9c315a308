//! The user's AWS credentials, for the S3 backend and for providers' requests alike.
//!
//! object_store fetches credentials and computes signatures, so `aws-config` and `aws-sigv4` would
//! replace no code. This crate hands it the user's variables, and refuses the settings on which it
//! would panic or ask the instance metadata service unbidden.

mod settings;
mod signing;

pub use object_store::aws::AwsCredential as AccessKey;
pub use settings::{builder, ca_bundle, check_region, with_credentials};
pub use signing::{Credentials, sign};
