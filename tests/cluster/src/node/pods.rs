//! The life of a pod: bound, reported on, and removed once it is deleted.

use std::collections::HashMap;

use anyhow::Result;
use serde_json::{Value, json};

use super::behaviour::{Behaviour, Rules};
use super::object::{NAME, items, now, path_of, text};
use super::status::{self, Warning};
use super::volumes;
use crate::api::Api;

/// A failing pod is retried this often and then left in back-off. It is a Job's default limit.
const ATTEMPTS: u32 = 6;

#[derive(Default)]
struct Pod {
    object: Value,
    /// Counts restarts or pulls while the pod fails, and never goes down.
    attempt: u32,
    /// What the last status was made from.
    reported: Option<(Vec<Behaviour>, u32, Value)>,
    /// The last write failed, and is tried again on the next tick.
    behind: bool,
}

#[derive(Default)]
pub(super) struct Pods {
    rules: Rules,
    by_uid: HashMap<String, Pod>,
}

impl Pods {
    pub(super) fn changed(&mut self, api: &Api, object: &Value, deleted: bool) {
        let uid = text(&object["metadata"]["uid"]);
        if deleted {
            self.by_uid.remove(uid);
        } else {
            let pod = self.by_uid.entry(uid.to_owned()).or_default();
            pod.object = object.clone();
            pod.sync(api, &self.rules);
        }
    }

    pub(super) fn rule_changed(&mut self, api: &Api, rule: &Value) {
        if let Some(namespace) = self.rules.insert(rule) {
            for pod in self.by_uid.values_mut() {
                if pod.object["metadata"]["namespace"] == namespace {
                    pod.sync(api, &self.rules);
                }
            }
        }
    }

    /// Lets failing pods fail once more.
    pub(super) fn tick(&mut self, api: &Api) {
        for pod in self.by_uid.values_mut() {
            let failing = pod.reported.as_ref().is_some_and(|(behaviours, ..)| {
                behaviours.iter().any(|b| matches!(b, Behaviour::Crash | Behaviour::MissingImage))
            });
            if failing && pod.attempt < ATTEMPTS {
                pod.attempt += 1;
            } else if !pod.behind {
                continue;
            }
            pod.sync(api, &self.rules);
        }
    }
}

impl Pod {
    fn sync(&mut self, api: &Api, rules: &Rules) {
        self.behind = self.try_sync(api, rules).is_err();
    }

    fn try_sync(&mut self, api: &Api, rules: &Rules) -> Result<()> {
        let (meta, spec) = (&self.object["metadata"], &self.object["spec"]);
        let path = path_of("/api/v1", "pods", &self.object);
        // With the uid, a write never lands on a later pod of the same name.
        let patch_status = |status| {
            let patch = json!({"metadata": {"uid": meta["uid"]}, "status": status});
            api.patch(&format!("{path}/status"), &patch)
        };
        let finished = matches!(text(&self.object["status"]["phase"]), "Succeeded" | "Failed");

        if !meta["deletionTimestamp"].is_null() {
            if meta["deletionGracePeriodSeconds"] != 0 {
                let options =
                    json!({"gracePeriodSeconds": 0, "preconditions": {"uid": meta["uid"]}});
                api.call("DELETE", &path, "application/json", &options)?;
            } else if !finished {
                // A Job holds on to its pod until the pod has ended.
                patch_status(json!({"phase": "Failed"}))?;
            }
            return Ok(());
        }
        if finished || !items(&spec["schedulingGates"]).is_empty() {
            return Ok(());
        }

        let containers = items(&spec["containers"]).iter();
        let behaviours: Vec<_> = containers
            .map(|container| rules.behaviour(text(&meta["namespace"]), text(&container["image"])))
            .collect();
        let bound = !spec["nodeName"].is_null();
        if !bound && !behaviours.contains(&Behaviour::Unschedulable) {
            volumes::select_node(api, &self.object)?;
            let binding = json!({
                "metadata": {"name": meta["name"], "uid": meta["uid"]},
                "target": {"kind": "Node", "name": NAME},
            });
            return api.create(&format!("{path}/binding"), &binding).map(drop);
        }

        let inputs = (behaviours, self.attempt, meta["generation"].clone());
        if self.reported.as_ref() != Some(&inputs) {
            let (status, warnings) = if bound {
                status::on_node(&self.object, &inputs.0, self.attempt)
            } else {
                status::unschedulable()
            };
            // Events first, so that whoever sees the status finds them. A namespace that is being
            // deleted refuses them, and a kubelet drops them then too.
            for warning in warnings {
                let _ = self.warn(api, &warning);
            }
            patch_status(status)?;
            self.reported = Some(inputs);
        }
        Ok(())
    }

    fn warn(&self, api: &Api, Warning { key, reason, message, count }: &Warning) -> Result<()> {
        let meta = &self.object["metadata"];
        let name = format!("{}.{key}", text(&meta["uid"]));
        let event = json!({
            "apiVersion": "v1",
            "kind": "Event",
            "metadata": {"name": name},
            "involvedObject": {
                "apiVersion": "v1",
                "kind": "Pod",
                "namespace": meta["namespace"],
                "name": meta["name"],
                "uid": meta["uid"],
            },
            "type": "Warning",
            "reason": reason,
            "message": message,
            "count": count,
            "firstTimestamp": meta["creationTimestamp"],
            "lastTimestamp": now(),
            "source": {"component": "kubelet", "host": NAME},
        });
        let path = format!("/api/v1/namespaces/{}/events/{name}", text(&meta["namespace"]));
        api.apply(&path, &event).map(drop)
    }
}
