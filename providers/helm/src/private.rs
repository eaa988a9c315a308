//! What the state remembers of a release besides its members.

use isoform_chart::{Chart, Memo};
use isoform_kube::{Inventory, Meta, text};
use isoform_sdk::{Json, REDACTED, Result, State, Value};
use serde::{Deserialize, Serialize};

use crate::digest::Digest;
use crate::hooks::{LastHook, Started};
use crate::source::Pin;

/// A state's private data.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Private {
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
    /// The revision's [summary](crate::record::summary); empty if an earlier Isoform wrote it.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub summary: String,
    /// The hook that was at work when the last run ended.
    pub started: Option<Started>,
}

impl Private {
    pub fn of(state: &State) -> Result<Self> {
        match state.private.as_str() {
            "" => Ok(Self::default()),
            REDACTED => Ok(Self::assumed(state)),
            private => Ok(serde_json::from_slice(private.as_bytes())?),
        }
    }

    /// What can be told from the rest of a state that was read without its key.
    fn assumed(state: &State) -> Self {
        let version = text(state.outputs.get("/version")).to_owned();
        Self {
            revision: state.outputs.get("/revision").as_u64().unwrap_or_default() as u32,
            deployed: true,
            installed: true,
            claimed: true,
            content: REDACTED.into(),
            members: members_digest(&Inventory::take_from(&mut state.clone())),
            pins: vec![Pin { version, ..Pin::default() }],
            ..Self::default()
        }
    }

    /// Whether the members may be from a revision that someone else wrote.
    pub fn may_be_foreign(&self) -> bool {
        self.content.is_empty() || self.content == REDACTED
    }

    pub fn store_in(&self, state: &mut State) -> Result<()> {
        state.private = serde_json::to_string(self)?;
        Ok(())
    }
}

/// Changes with all that a revision is made from.
pub fn content_digest(chart: &Chart, values: &Json, inputs: &Value) -> String {
    let mut digest = Digest::default();
    chart.fingerprint(&mut |part| digest.add(part));
    digest.add_json(values);
    digest.add_json(inputs.get("/restart"));
    digest.add(inputs.str("/crds").unwrap_or("create").as_bytes());
    digest.finish()
}

/// Changes when a member drifts or goes.
pub fn members_digest(inventory: &Inventory) -> String {
    let mut digest = Digest::default();
    inventory.0.iter().for_each(|tracked| digest.add_json(tracked.json()));
    digest.finish()
}
