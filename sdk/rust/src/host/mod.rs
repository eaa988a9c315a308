//! The capabilities: all that a provider can reach, each as far as its grants allow.
//!
//! In a native build, as under `cargo test`, they lead to the [`mock::Host`] of the thread.

#[cfg(not(target_arch = "wasm32"))]
pub mod mock;

#[cfg(target_arch = "wasm32")]
use crate::bindings::isoform::provider as imports;
#[cfg(not(target_arch = "wasm32"))]
use mock::imports;

pub use crate::bindings::isoform::provider::types::{DoorError, DoorErrorKind};
pub use crate::error::DoorResult;

/// Text for the user. The host removes known secrets.
pub mod report {
    use super::imports::report::log;

    pub use super::imports::report::progress;
    pub use crate::bindings::isoform::provider::report::Level;

    /// Shown with `--trace`.
    pub fn debug(message: &str) {
        log(Level::Debug, message);
    }

    /// A line of the step's log.
    pub fn info(message: &str) {
        log(Level::Info, message);
    }

    /// Something that the user should look at.
    pub fn warn(message: &str) {
        log(Level::Warning, message);
    }
}

/// Time and randomness.
pub mod system {
    pub use super::imports::system::{now, random, sleep};
}

/// Requests to granted hosts. The host adds credentials.
pub mod http {
    use super::{DoorError, DoorErrorKind, DoorResult, imports};
    use crate::Json;

    pub use crate::bindings::isoform::provider::http::Request;

    impl Request {
        /// A request with no headers and no body.
        pub fn new(method: &str, url: impl Into<String>) -> Self {
            Self { method: method.into(), url: url.into(), headers: Vec::new(), body: Vec::new() }
        }

        /// Adds a header.
        #[must_use]
        pub fn header(mut self, name: &str, value: impl Into<String>) -> Self {
            self.headers.push((name.into(), value.into()));
            self
        }

        /// Sets the body and its content type.
        #[must_use]
        pub fn json(self, body: &Json) -> Self {
            let body = isoform_protocol::json::encode(body).into_bytes();
            Self { body, ..self }.header("content-type", "application/json")
        }

        /// Sends it. Any status is a response, not an error.
        pub fn send(&self) -> DoorResult<Response> {
            let body = imports::http::send(self)?;
            Ok(Response { status: body.status(), headers: body.headers(), body })
        }
    }

    /// A response whose body is still to be read.
    pub struct Response {
        /// The status code.
        pub status: u16,
        /// Names are in lower case.
        pub headers: Vec<(String, String)>,
        body: imports::http::Response,
    }

    impl Response {
        /// The first header of this lower-case name.
        pub fn header(&self, name: &str) -> Option<&str> {
            self.headers.iter().find(|(own, _)| own == name).map(|(_, value)| value.as_str())
        }

        /// The next part of the body; empty at its end.
        pub fn chunk(&mut self, most: u32) -> DoorResult<Vec<u8>> {
            // The request was carried out, whatever becomes of its reply.
            let lost = |error| DoorError { kind: DoorErrorKind::Indeterminate, ..error };
            self.body.read(most).map_err(lost)
        }

        /// The rest of the body.
        pub fn bytes(&mut self) -> DoorResult<Vec<u8>> {
            let mut bytes = Vec::new();
            loop {
                match self.chunk(1 << 18)? {
                    chunk if chunk.is_empty() => return Ok(bytes),
                    chunk => bytes.extend(chunk),
                }
            }
        }

        /// The rest of the body as JSON; null if it is empty.
        pub fn json(&mut self) -> crate::Result<Json> {
            let bytes = self.bytes()?;
            if bytes.is_empty() { Ok(Json::Null) } else { Ok(serde_json::from_slice(&bytes)?) }
        }
    }
}

/// The resource's Kubernetes cluster.
pub mod cluster {
    pub use super::imports::cluster::{discover, info, send, watch};
    pub use crate::bindings::isoform::provider::cluster::{Change, Request, Response};
}

/// What the resource's path properties name.
pub mod files {
    pub use super::imports::files::{digest, entries, glob, read, remove, stat, write};
    pub use crate::bindings::isoform::provider::files::{Entry, EntryKind};
}

/// The provider's own blobs, kept between runs while there is room. Not encrypted.
pub mod cache {
    pub use super::imports::cache::{get, put};
}

/// Commands that the stack file spells out, and programs named in the grant.
pub mod exec {
    pub use super::imports::exec::{Process, spawn};
    pub use crate::bindings::isoform::provider::exec::{Command, Event};
}
