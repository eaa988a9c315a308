//! The provider interface as the engine sees it. `docs/provider-interface.md` has the rules.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
pub use isoform_protocol::names::{INSPECTION, PENDING_ID_PREFIX};
pub use isoform_protocol::{
    Action, CallOptions, Details, Inspection, KeyedProblem, Loss, Problem, Purpose, Writer,
};
use serde::{Deserialize, Serialize};

use crate::cluster::Cluster;
use crate::description::Description;
use crate::record::Object;
use crate::{Address, MASK, Map, Value};

/// The reply to a call that writes nothing.
pub type Reply<T> = Result<T, Vec<Problem>>;

/// A loaded provider.
#[async_trait]
#[expect(unused_variables, reason = "the names document the arguments")]
pub trait Provider: Send + Sync {
    /// What it says of itself.
    fn description(&self) -> &Description;

    /// Binds it to a configuration without unknowns and, if it uses one, to a cluster. By default
    /// it has no target, and this is the [`offline`](Self::offline) instance.
    async fn configure(
        &self,
        call: &Call,
        config: &Value,
        cluster: Option<&Cluster>,
    ) -> Reply<Arc<dyn Instance>> {
        Ok(self.offline())
    }

    /// An instance with no target, for calls that have `offline` set.
    fn offline(&self) -> Arc<dyn Instance>;
}

/// A configured provider. A trap, a timeout or a malformed reply is a failure that names the
/// provider; in a write, one whose [`Existence`] is unknown.
///
/// The calls about resources fail by default, so a provider of lookups implements only `lookup`.
#[async_trait]
#[expect(unused_variables, reason = "the names document the arguments")]
pub trait Instance: Send + Sync {
    /// The identity of the account that it reaches; empty if it tells none apart.
    fn target(&self) -> &str {
        ""
    }

    /// Validates inputs, fills in defaults and chooses names.
    async fn check(&self, call: &Call, inputs: &Value, old: Option<&Value>) -> Reply<Checked> {
        Err(unsupported())
    }

    /// Says what it takes to get from `old` to `inputs`.
    async fn diff(&self, call: &Call, old: Option<&Object>, inputs: &Value) -> Reply<Difference> {
        Err(unsupported())
    }

    /// Starts to create.
    async fn create(&self, call: &Call, inputs: &Value, plan: &str) -> Outcome {
        Outcome::failed(unsupported(), Existence::Absent)
    }

    /// Starts to update.
    async fn update(&self, call: &Call, old: &Object, inputs: &Value, plan: &str) -> Outcome {
        Outcome::failed(unsupported(), Existence::Exists)
    }

    /// Starts to delete.
    async fn delete(&self, call: &Call, old: &Object) -> Outcome {
        Outcome::failed(unsupported(), Existence::Exists)
    }

    /// Carries a pending write on.
    async fn advance(&self, call: &Call, object: &Object, cursor: &str) -> Outcome {
        Outcome::failed(unsupported(), Existence::Exists)
    }

    /// Reads objects of the call's kind.
    async fn read(&self, call: &Call, batch: &[Object]) -> Reply<Vec<Reading>> {
        Err(unsupported())
    }

    /// Looks for the object that a create with the call's token may have made.
    async fn find(&self, call: &Call, inputs: &Value) -> Reply<Finding> {
        Err(unsupported())
    }

    /// Brings a stored object to the current schema version.
    async fn upgrade(&self, call: &Call, old: &Object) -> Reply<Object> {
        Err(unsupported())
    }

    /// Serves a data source.
    async fn lookup(&self, call: &Call, inputs: &Value) -> Reply<Value>;

    /// The manifests of a resource with these checked inputs; none if its type has none. The WIT
    /// has no such function, so by default this is a lookup with a [`Purpose`].
    async fn render(&self, mut call: Call, inputs: &Value) -> Reply<Option<Manifests>> {
        call.options.purpose = Purpose::Render;
        let reply = self.lookup(&call, inputs).await?;
        let [text, masked] = ["text", "masked"].map(|key| reply.field(key).unwrap_or(&reply));
        let is_secret = reply.is_secret() || masked.is_secret();
        Ok(text.as_str().zip(masked.as_str()).map(|(text, masked)| Manifests {
            text: text.into(),
            masked: if is_secret { format!("{MASK}\n") } else { masked.into() },
        }))
    }

    /// What could be imported from a namespace; none if the reply is malformed. By default this
    /// is a lookup too.
    async fn discover(&self, mut call: Call, namespace: &str) -> Reply<Option<Vec<Discovered>>> {
        call.options.purpose = Purpose::Discover;
        let query = Map::from_iter([("namespace", Value::from(namespace))]).into();
        Ok(serde_json::from_value(self.lookup(&call, &query).await?.to_json()).ok())
    }
}

fn unsupported() -> Vec<Problem> {
    vec![Problem::new("the provider does not support this call")]
}

/// What a resource would apply, as YAML.
pub struct Manifests {
    /// With its secrets.
    pub text: String,
    /// With a mask for each secret.
    pub masked: String,
}

/// A live object that could be imported.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Discovered {
    /// Its type, less the provider's name.
    pub kind: String,
    /// Its own name, to make an address from.
    pub name: String,
    /// The id to import it by.
    pub id: String,
    /// The other stack's mark that it bears, if any.
    pub owned_by: Option<String>,
}

/// What every call carries.
#[derive(Clone)]
pub struct Call {
    /// The type, less the provider's name; empty in `configure`.
    pub kind: Arc<str>,
    /// The resource; empty in `configure` and in a batch.
    pub address: Address,
    /// What path properties are relative to, itself relative to the stack file's directory.
    pub directory: Arc<str>,
    /// How long the call may take on the wall clock.
    pub limit: Duration,
    /// What the provider gets as `call.options`.
    pub options: CallOptions,
    /// Takes what the provider, or the host on its behalf, has to say meanwhile.
    pub report: Arc<dyn Fn(Report) + Send + Sync>,
}

/// Words for the user during a call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Report {
    /// What the step is doing or waiting for now.
    Progress(String),
    /// A line of output.
    Info(String),
    /// A line that deserves attention.
    Warning(String),
    /// A call, a request or a provider's debugging line, shown under `--trace`.
    Trace(String),
}

/// The reply to `check`.
#[derive(Clone, Debug, Default)]
pub struct Checked {
    /// The inputs with defaults and names.
    pub inputs: Value,
    /// Keys and warnings.
    pub details: Details,
}

/// What is to become of one member.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct MemberChange {
    /// Its id.
    pub id: String,
    /// What users call it.
    pub name: String,
    /// What happens to it.
    pub action: Action,
    /// What it is.
    pub before: Option<Value>,
    /// What it will be.
    pub after: Option<Value>,
}

/// The reply to `diff`.
#[derive(Clone, Debug, Default)]
pub struct Difference {
    /// What happens to the resource.
    pub action: Action,
    /// What to compare instead of the old inputs.
    pub before: Option<Value>,
    /// What to compare instead of the new inputs.
    pub after: Option<Value>,
    /// What happens to its members.
    pub members: Vec<MemberChange>,
    /// The outputs that are already known.
    pub outputs: Option<Value>,
    /// Opaque text for the write; may hold secrets.
    pub plan: String,
    /// Reasons, keys and warnings.
    pub details: Details,
}

/// Whether the object is there after a write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Existence {
    /// It is.
    Exists,
    /// It is not.
    Absent,
    /// The write may or may not have happened.
    Unknown,
}

/// A write that has not ended.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Pending {
    /// What is being waited for.
    pub message: String,
    /// Opaque text for the next `advance`.
    pub cursor: String,
}

/// How far a write has come.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Progress {
    /// Written and ready.
    Done,
    /// More is to be written.
    Working(Pending),
    /// Only readiness is outstanding.
    Waiting(Pending),
    /// It went wrong.
    Failed(Vec<Problem>),
}

/// The reply to a write.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// How far it has come.
    pub progress: Progress,
    /// Whether the object is there.
    pub existence: Existence,
    /// The object so far; none leaves the engine's copy as it is.
    pub object: Option<Object>,
}

impl Outcome {
    /// A write that went wrong, and has no object to return.
    pub fn failed(problems: Vec<Problem>, existence: Existence) -> Self {
        Self { progress: Progress::Failed(problems), existence, object: None }
    }
}

/// What `read` saw of one object.
#[derive(Clone, Debug)]
pub enum Reading {
    /// It is there.
    Found {
        /// With drift folded into its inputs.
        object: Object,
        /// Why it is not healthy, if it is not.
        trouble: Option<String>,
    },
    /// The right target said that it is not.
    Missing,
    /// Nothing is known.
    Failed(Vec<Problem>),
}

/// The reply to `find`.
#[derive(Clone, Debug)]
pub enum Finding {
    /// The create happened.
    Found(Object),
    /// It did not.
    Absent,
    /// Why it cannot be told.
    Undecided(String),
}
