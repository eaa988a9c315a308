//! A release's identity, and what the state remembers of it.

use isoform_chart::Memo;
use isoform_kube::records::HELM_MANAGER;
use isoform_kube::{Inventory, Owner, Session, text};
use isoform_sdk::{Call, Json, Options, Result, State, Value, json};
use serde::{Deserialize, Serialize};

use crate::digest::Digest;
use crate::hooks::{LastHook, Started};
use crate::source::Pin;

/// One release, as one call deals with it.
pub struct Release {
    pub name: String,
    /// Empty while there is no cluster to give the default.
    pub namespace: String,
    pub options: Options,
    /// Whether it is being adopted.
    pub importing: bool,
    /// For hooks and definitions, which no release owns and no option is about.
    loose: Options,
}

impl Release {
    pub fn new(call: &Call, namespace: &str, name: &str) -> Self {
        // An import adopts the release's own objects, which gives no right to other people's.
        let options = Options { import: false, ..call.options.clone() };
        let loose =
            Options { force_conflicts: true, ignore_changes: Vec::new(), ..options.clone() };
        let importing = call.options.import;
        Self { name: name.into(), namespace: namespace.into(), options, importing, loose }
    }

    pub fn declared(call: &Call, inputs: &Value) -> Self {
        Self::new(call, text(inputs.get("/namespace")), text(inputs.get("/name")))
    }

    pub fn stored(call: &Call, state: &State) -> Self {
        let (namespace, name) = state.id.split_once('/').unwrap_or(("", &state.id));
        Self::new(call, namespace, name)
    }

    pub fn id(&self) -> String {
        format!("{}/{}", self.namespace, self.name)
    }

    pub fn claim(&self) -> String {
        format!("helm.sh/Release/{}", self.id())
    }

    pub fn namespace_key(&self) -> String {
        format!("Namespace/{}", self.namespace)
    }

    /// Helm's own manager and marks, so that either can take over from the other.
    pub fn owner(&self) -> Owner {
        Owner {
            manager: HELM_MANAGER.into(),
            labels: vec![("app.kubernetes.io/managed-by".into(), "Helm".into())],
            annotations: vec![
                ("meta.helm.sh/release-name".into(), self.name.clone()),
                ("meta.helm.sh/release-namespace".into(), self.namespace.clone()),
            ],
            drops_unknown_fields: true,
        }
    }

    pub fn session(&self) -> Session<'_> {
        Session::new(self.owner(), &self.options)
    }

    /// A session that marks nothing and may touch anything.
    pub fn loose_session(&self) -> Session<'_> {
        Session::new(
            Owner { labels: Vec::new(), annotations: Vec::new(), ..self.owner() },
            &self.loose,
        )
    }
}

/// A state's private data.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Memory {
    /// The revision that the members are from.
    pub revision: u32,
    /// Whether that revision is deployed.
    pub deployed: bool,
    /// Whether any revision ever was, so that the next is an upgrade.
    pub installed: bool,
    /// Whether the release's name has been taken for this resource.
    pub claimed: bool,
    /// The stack that it was imported from, until it bears this stack's mark.
    pub former_stack: Option<String>,
    /// A digest of the revision's chart and values; empty if someone else wrote it.
    pub content: String,
    /// A digest of the members as they were deployed.
    pub members: String,
    pub pins: Vec<Pin>,
    /// The keys of the kinds that `crds/` defines.
    pub kinds: Vec<String>,
    pub memo: Memo,
    /// The revision's hooks; none if someone else wrote it.
    pub hooks: Vec<LastHook>,
    /// The hook that was at work when the last run ended.
    pub started: Option<Started>,
}

impl Memory {
    pub fn of(state: &State) -> Result<Self> {
        match state.private.as_str() {
            "" => Ok(Self::default()),
            private => Ok(serde_json::from_slice(private.as_bytes())?),
        }
    }

    pub fn store_in(&self, state: &mut State) -> Result<()> {
        state.private = serde_json::to_string(self)?;
        Ok(())
    }
}

/// Changes when a member drifts or goes.
pub fn members_digest(inventory: &Inventory) -> String {
    let mut digest = Digest::default();
    inventory.0.iter().for_each(|tracked| digest.add_json(&tracked.object.manifest.json));
    digest.finish()
}

/// The outputs of a release record, but for `objects`.
pub fn outputs(record: &Json) -> Value {
    let chart = &record["chart"]["metadata"];
    Value::from(json!({
        "name": record["name"],
        "namespace": record["namespace"],
        "revision": record["version"],
        "chart": chart["name"],
        "version": chart["version"],
        "appVersion": text(&chart["appVersion"]),
        "notes": text(&record["info"]["notes"]),
    }))
}
