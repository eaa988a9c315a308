//! What the state keeps of one resource. The serialised form is the stored format.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Address, Id, Path, ResourceType, Value};

/// Names a record for as long as it exists, whatever becomes of its address.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Key(pub Arc<str>);

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// What a provider knows of a resource.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Object {
    /// The type, less the provider's name.
    pub kind: Arc<str>,
    /// What the target calls it.
    pub id: Id,
    /// The checked inputs as they were last seen, so with any drift.
    pub inputs: Value,
    /// What expressions can read of it.
    pub outputs: Value,
    /// The version of the provider's schema that wrote it.
    #[serde(default)]
    pub schema_version: u32,
    /// Null, or the provider's private text, marked secret.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub private: Value,
    /// The objects that it consists of.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub members: Vec<Member>,
}

impl Object {
    /// Its id, and those of its members.
    pub fn ids(&self) -> impl Iterator<Item = &str> {
        self.members.iter().map(|member| &*member.id).chain([self.id.as_str()])
    }

    /// Every value in it.
    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        let members = self.members.iter_mut().map(|member| &mut member.inputs);
        let own = [&mut self.id.0, &mut self.inputs, &mut self.outputs, &mut self.private];
        own.into_iter().chain(members)
    }
}

/// One of several objects that a resource owns.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Member {
    /// What the target calls it.
    pub id: String,
    /// What users call it.
    pub name: String,
    /// What was declared of it.
    pub inputs: Value,
}

/// What a resource's last write asked for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Declared {
    /// The checked inputs.
    pub inputs: Value,
    /// The members that they gave.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub members: Vec<Member>,
}

/// What a configured provider reaches: an account, a cluster, or both. Ids and names are compared
/// only within one target.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Target {
    /// See [`Place::account`].
    pub account: Arc<str>,
    /// See [`Place::cluster`].
    pub cluster: Option<Arc<str>>,
}

impl Target {
    /// Whether all providers share one space of ids there, in which a resource that claims an id
    /// takes the object over. In an account each type has ids of its own.
    pub fn is_shared(&self) -> bool {
        self.cluster.is_some()
    }
}

/// Where a resource lives. An address has a record of its own in each place.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Place {
    /// The identity that the provider gave the account; empty if it tells none apart.
    #[serde(rename = "target", skip_serializing_if = "str::is_empty")]
    pub account: Arc<str>,
    /// The cluster that it is on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster: Option<Arc<str>>,
    /// The cluster that it was made for, by `perCluster`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub per_cluster: Option<Arc<str>>,
}

impl Place {
    /// The target that it is on.
    pub fn target(&self) -> Target {
        Target { account: self.account.clone(), cluster: self.cluster.clone() }
    }

    /// Whether `perCluster` made it one of several for its address.
    pub fn is_keyed(&self) -> bool {
        self.per_cluster.is_some()
    }

    /// The clusters that it is on or was made for.
    pub fn clusters(&self) -> impl Iterator<Item = &Arc<str>> {
        self.cluster.iter().chain(&self.per_cluster)
    }
}

/// What a record is to its address.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Status {
    /// The one that the address means.
    #[default]
    Current,
    /// Current, but its object is deleted and the successor not yet made.
    Gone,
    /// The address has moved to another place. It is deleted, unless the address comes back.
    #[serde(rename = "left")]
    Moved,
    /// Superseded, and waiting to be deleted.
    #[serde(rename = "doomed")]
    Deposed,
    /// Members that their resource dropped, waiting to be deleted.
    Dropped,
}

impl Status {
    /// Whether the address means this record.
    pub fn is_current(self) -> bool {
        matches!(self, Self::Current | Self::Gone)
    }
}

/// Whether a record's object does its job.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Health {
    /// It does.
    #[default]
    Ready,
    /// Its last write did not finish, or it never became ready. Only a write clears this.
    Unready,
    /// It was ready, but the last read found it in trouble.
    Troubled,
}

/// One managed resource.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    /// What edges point at.
    pub key: Key,
    /// Its name in the stack.
    pub address: Address,
    /// The prefix of its type.
    pub package: Arc<str>,
    /// The [`ProviderRecord`](crate::state::ProviderRecord) that reaches it.
    pub provider: Arc<str>,
    /// Where it lives.
    pub place: Place,
    /// The token of the create that made it.
    pub token: String,
    /// What the provider last saw of it.
    pub object: Object,
    /// What was declared, for as long as that differs from what was seen.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub declared: Option<Box<Declared>>,
    /// What else a rollback needs to declare it again, as the engine's own secret text. Null until
    /// an `up` has seen it declared.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub declaration: Value,
    /// What it is to its address.
    #[serde(rename = "standing")]
    pub status: Status,
    /// Whether it does its job.
    pub health: Health,
    /// The records that must outlive it. An edge to a record that is no more means nothing.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub dependencies: BTreeSet<Key>,
    /// What must hold even after it has left the stack file.
    #[serde(default, rename = "terms")]
    pub metadata: Metadata,
}

impl Record {
    /// Takes in what the provider sees now. What was declared is kept beside it if it differs.
    pub fn observe(&mut self, seen: Object) {
        let Object { inputs, members, .. } = std::mem::replace(&mut self.object, seen);
        let declared = self.declared.take().map_or(Declared { inputs, members }, |kept| *kept);
        let (seen, wanted) = (&self.object, &declared.members);
        let same = |(a, b): (&Member, &Member)| a.id == b.id && a.inputs.same_data(&b.inputs);
        let members_agree =
            seen.members.len() == wanted.len() && seen.members.iter().zip(wanted).all(same);
        if !members_agree || !seen.inputs.same_data(&declared.inputs) {
            self.declared = Some(Box::new(declared));
            self.conceal_inputs_like(&self.object.clone());
        }
    }

    /// Its object as the last write asked for it, without drift.
    pub fn as_declared(&self) -> Object {
        let Some(Declared { inputs, members }) = self.declared.as_deref().cloned() else {
            return self.object.clone();
        };
        Object { inputs, members, ..self.object.clone() }
    }

    /// Marks as secret the inputs, seen or declared, that are secret in `model`.
    pub fn conceal_inputs_like(&mut self, model: &Object) {
        let seen = (&mut self.object.inputs, &mut self.object.members);
        let declared = self.declared.as_deref_mut().map(|it| (&mut it.inputs, &mut it.members));
        for (inputs, members) in [seen].into_iter().chain(declared) {
            inputs.conceal_like(&model.inputs);
            for model in model.members.iter().filter(|member| member.inputs.has_secret()) {
                let same = members.iter_mut().filter(|member| member.id == model.id);
                same.for_each(|member| member.inputs.conceal_like(&model.inputs));
            }
        }
    }

    /// Every value in it.
    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        let declared = self.declared.as_deref_mut().into_iter().flat_map(|declared| {
            let members = declared.members.iter_mut().map(|member| &mut member.inputs);
            members.chain([&mut declared.inputs])
        });
        self.object.values_mut().chain(declared).chain([&mut self.declaration])
    }

    /// Whether `import` made it and no `up` has seen it declared since. Each that does leaves
    /// a fingerprint.
    pub fn awaits_declaration(&self) -> bool {
        self.metadata.imported.is_some() && self.metadata.fingerprint.is_empty()
    }

    /// The id that it was imported by, unless that is a secret, as what a command printed may be.
    pub fn public_import_id(&self) -> Option<String> {
        let (id, mut is_secret) = (self.metadata.imported.as_ref()?, false);
        self.object.outputs.visit_secrets(&mut |secret| is_secret |= secret == id);
        (!is_secret).then(|| id.clone())
    }

    /// Its type as users write it.
    pub fn resource_type(&self) -> ResourceType {
        ResourceType { provider: self.package.clone(), kind: self.object.kind.clone() }
    }
}

/// The options and keys that a record keeps.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Metadata {
    /// It may be neither deleted nor replaced.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub protect: bool,
    /// Deleting it drops only the record.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub retain: bool,
    /// How many of the objects that it has replaced stay.
    #[serde(skip_serializing_if = "is_default")]
    pub keep_previous: usize,
    /// The state's serial when it was deposed, which orders the old objects of one address.
    #[serde(skip_serializing_if = "is_default")]
    pub deposed_at: u64,
    /// It follows a lookup that follows a resource.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub follows_lookup: bool,
    /// The user's limit on a write, in seconds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout: Option<u64>,
    /// The user does not wait for the provider's idea of readiness.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub skip_readiness: bool,
    /// The paths whose live values are kept, so that a change there is no drift.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ignore_changes: Vec<Path>,
    /// What its path properties are relative to.
    #[serde(skip_serializing_if = "str::is_empty")]
    pub directory: Arc<str>,
    /// The id that it was imported by, as typed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub imported: Option<String>,
    /// The unique names that it holds.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub claims: Vec<String>,
    /// The keys of what it may be unable to share, such as a port.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub occupies: Vec<String>,
    /// The keys whose users are deleted with it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub contains: Vec<String>,
    /// The keys that it uses, if it is protected or retained.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub uses: Vec<String>,
    /// Steps that share one of these never overlap.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub locks: Vec<String>,
    /// What deleting it takes along.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delete_warning: Option<String>,
    /// A keyed digest of what it is, which `restartOn` and `replaceOn` of others watch.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub fingerprint: String,
    /// The fingerprints that its `restartOn` saw at its last write.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub restart_on: BTreeMap<Address, String>,
    /// The same for `replaceOn`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub replace_on: BTreeMap<Address, String>,
    /// The digest of `restartOn` that it was written with, if the list has been edited since.
    /// Empty if it was written without one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub restart: Option<String>,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
