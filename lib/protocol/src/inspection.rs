//! What a `read` with the option `inspect` may tell of an object, beyond its state.

use crate::json::{ToJson, object};
use crate::names::INSPECTION;
use crate::value::Value;

object! {
    /// It travels in the outputs, under [`INSPECTION`]: that of a member
    /// in `objects.NAME`. Empty text says nothing.
    #[cfg_attr(feature = "host", derive(serde::Deserialize), serde(default))]
    pub struct Inspection {
        /// Why the object is not healthy: "0 of 2 pods are available".
        pub trouble: String,
        /// The trouble is more than a lack of readiness, so no `wait` rule of the user's excuses it.
        pub fatal: bool,
        /// What lies behind the trouble: "pod api-5d9c, container app: CrashLoopBackOff".
        pub cause: String,
        /// The latest warnings about it, oldest first.
        pub events: Vec<String>,
        /// The end of the log of what fails.
        pub log: String,
        /// Why it could not be read, so that nothing is known of its health.
        pub unreadable: String,
        /// That it is held on purpose: "it is suspended".
        pub paused: String,
        /// What else the user should know.
        pub notes: Vec<String>,
        /// Who else has written to it.
        pub writers: Vec<Writer>,
    }
}

impl Inspection {
    /// One that tells of a [`fatal`](Self::fatal) trouble.
    pub fn fatal(trouble: String) -> Self {
        Self { trouble, fatal: true, ..Self::default() }
    }

    /// Adds it to the outputs of a resource or of a member.
    pub fn add_to(&self, outputs: &mut Value) {
        outputs.set(&crate::path::pointer("", INSPECTION), self.to_json());
    }
}

object! {
    /// A person's tool or a program that has set fields of an object.
    #[cfg_attr(feature = "host", derive(serde::Deserialize), serde(default))]
    pub struct Writer {
        /// What the service calls it; empty if it does not record that.
        pub name: String,
        /// When it last wrote, in RFC 3339.
        pub time: String,
        /// The inputs that it has set, as JSON pointers.
        pub inputs: Vec<String>,
        /// The fields that it has added by hand, as a [`Path`](crate::path::Path) is written.
        pub added: Vec<String>,
    }
}
