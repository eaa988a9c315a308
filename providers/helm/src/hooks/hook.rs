//! The hooks in a release record, as objects.

use isoform_kube::kinds::CRD;
use isoform_kube::{Inventory, Meta, Object, Scopes, Tracked, items, text};
use isoform_sdk::host::system;
use isoform_sdk::{Error, Json, Result, Value};

use crate::release::Release;
use crate::{digest, objects};

/// The hooks of one event with their places in the record, in the order in which they run.
pub fn recorded<'a>(record: &'a Json, event: &str) -> Vec<(usize, &'a Json)> {
    let mut hooks: Vec<_> = items(&record["hooks"]).iter().enumerate().collect();
    hooks.retain(|(_, hook)| items(&hook["events"]).iter().any(|own| own == event));
    hooks.sort_by_key(|&(_, hook)| (hook["weight"].as_i64().unwrap_or(0), text(&hook["name"])));
    hooks
}

/// Adds a hook's objects. One that has only a `generateName` is named by that and `suffix`.
pub fn add(
    objects: &mut Vec<Object>,
    mut document: Value,
    origin: &str,
    suffix: &str,
) -> Result<()> {
    let metadata = &document.json["metadata"];
    if let (Json::Null, Some(prefix)) = (&metadata["name"], metadata["generateName"].as_str()) {
        let prefix: String = prefix.chars().take(57).collect();
        document.json["metadata"]["name"] = format!("{prefix}{suffix}").into();
    }
    objects::add(objects, document, origin)
}

/// One object that an event creates.
pub struct Hook<'a> {
    pub event: &'a str,
    /// Its place in the record.
    pub index: usize,
    policies: &'a [Json],
    pub tracked: Tracked,
}

impl<'a> Hook<'a> {
    pub fn all(
        release: &Release,
        record: &'a Json,
        event: &'a str,
        scopes: &mut Scopes,
    ) -> Result<Vec<Self>> {
        let mut hooks = Vec::new();
        for (index, hook) in recorded(record, event) {
            let origin = format!("the {event} hook {}", text(&hook["path"]));
            let document = isoform_chart::parse_document(text(&hook["manifest"]));
            let document = document.map_err(|error| Error::new(format!("{origin}: {error}")))?;
            let mut objects = Vec::new();
            add(&mut objects, document.into(), &origin, &digest::hex(&system::random(3)))?;
            release.place(scopes, &mut objects)?;
            let policies = items(&hook["delete_policies"]);
            let tracked = Inventory::of(objects).0.into_iter();
            hooks.extend(tracked.map(|tracked| Self { event, index, policies, tracked }));
        }
        Ok(hooks)
    }

    /// Whether it runs to an end, which is awaited.
    pub fn runs(&self) -> bool {
        matches!(self.tracked.group_kind(), ("batch", "Job") | ("", "Pod"))
    }

    pub fn is_list_item(&self) -> bool {
        self.tracked.annotation("helm.sh/hook").is_null()
    }

    pub fn is_deletable(&self) -> bool {
        self.tracked.group_kind() != CRD
    }

    /// Whether it has this delete policy.
    pub fn has(&self, policy: &str) -> bool {
        self.is_deletable() && self.policies.iter().any(|own| own == policy)
    }

    /// Whether an object of its name is deleted first. An old Job would never run again.
    pub fn replaces(&self) -> bool {
        self.runs()
            || self.has("before-hook-creation")
            || (self.is_deletable() && self.policies.is_empty())
    }
}
