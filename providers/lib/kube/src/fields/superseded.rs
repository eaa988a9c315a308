//! Parts of a live object that no manifest has, and that a new manifest makes wrong.
//!
//! An apply leaves alone what it does not own. So a probe's handler that someone has swapped would
//! stand beside the declared one, and a default would outlive the value that it was derived from.

use isoform_sdk::Json;

use super::field::part;
use super::{Field, Shape};
use crate::object::Meta;
use crate::{entries, items, text};

/// Those parts of one object.
#[derive(Debug, Default, PartialEq)]
pub struct Superseded {
    /// Those that cannot stand beside what is declared.
    pub colliding: Vec<Field>,
    /// Those that the server filled in, and will fill in anew once they are gone.
    pub defaults: Vec<Field>,
}

/// One place in the old manifest, the new one and the live object.
#[derive(Clone, Copy)]
pub struct Views<'a> {
    pub old: &'a Json,
    pub new: &'a Json,
    pub live: &'a Json,
}

impl Views<'_> {
    pub fn part(self, key: &str) -> Self {
        Self { old: part(key, self.old), new: part(key, self.new), live: part(key, self.live) }
    }
}

impl Superseded {
    pub fn find(shape: &Shape, object: Views) -> Self {
        let mut found = Self::default();
        found.search(shape, &Field::default(), object);
        // A pod's defaults cannot be changed.
        if !object.new.is_built_in() || object.new["kind"] == "Pod" {
            found.defaults.clear();
        }
        found
    }

    fn search(&mut self, shape: &Shape, field: &Field, here: Views) {
        // A map that was declared empty looks atomic, and yet holds defaults.
        let names = || entries(here.live).map(|(name, _)| format!("f:{name}")).collect();
        for key in shape.parts(field, here.live).unwrap_or_else(names) {
            let (child, inner) = (field.child(&key), here.part(&key));
            if inner.new.is_object() || inner.new.is_array() {
                self.search(shape, &child, inner);
            } else if !inner.new.is_null() {
                continue;
            } else if is_stale_default(field.name(), child.name(), here) {
                self.defaults.push(child);
            } else if collides(field.name(), &child, inner.live, here.new) {
                self.colliding.push(child);
            }
        }
    }
}

/// Whether the undeclared field `name` of `parent` was derived from a value that now changes.
fn is_stale_default(parent: &str, name: &str, Views { old, new, live }: Views) -> bool {
    let derived = |default: fn(&Json) -> Json| {
        default(old) != default(new) && default(live) == live[name] && default(new) != live[name]
    };
    match (parent, name) {
        ("strategy" | "updateStrategy", "rollingUpdate") => {
            matches!(text(&new["type"]), "Recreate" | "OnDelete")
        }
        ("containers" | "initContainers", "imagePullPolicy") => {
            new["image"].is_string() && derived(pull_policy)
        }
        ("spec", "policyTypes") => derived(policy_types),
        // Each of these two names for a pod's account is filled in from the other.
        ("spec", "serviceAccount") => {
            old["serviceAccountName"].is_string() && new["serviceAccountName"].is_null()
        }
        ("spec", "serviceAccountName") => {
            let (was, wanted) = (&old["serviceAccount"], &new["serviceAccount"]);
            (was.is_string() || wanted.is_string()) && *wanted != live[name]
        }
        _ => false,
    }
}

fn pull_policy(container: &Json) -> Json {
    let image = text(&container["image"]);
    let (name, digest) = image.split_once('@').unwrap_or((image, ""));
    let tag = name.rsplit('/').next().and_then(|last| last.split_once(':')).map(|(_, tag)| tag);
    let moves = tag == Some("latest") || (tag.is_none() && digest.is_empty());
    if moves { "Always" } else { "IfNotPresent" }.into()
}

fn policy_types(spec: &Json) -> Json {
    let egress = items(&spec["egress"]).first().map(|_| "Egress");
    ["Ingress"].into_iter().chain(egress).collect()
}

/// Whether the undeclared `field`, whose value is `live`, collides with what its `parent` declares.
fn collides(parent: &str, field: &Field, live: &Json, declared: &Json) -> bool {
    if field.is_item() {
        let name = &live["name"];
        return parent == "ports"
            && name.is_string()
            && items(declared).iter().any(|port| port["name"] == *name);
    }
    is_alternative(parent, field.name())
        && entries(declared).any(|(key, own)| is_alternative(parent, key) && !own.is_null())
}

/// Whether `key` is one of the fields of `parent` that exclude each other.
fn is_alternative(parent: &str, key: &str) -> bool {
    match parent {
        "volumes" => key != "name",
        "env" => matches!(key, "value" | "valueFrom"),
        "valueFrom" => true,
        "livenessProbe" | "readinessProbe" | "startupProbe" | "postStart" | "preStop" => {
            matches!(key, "exec" | "httpGet" | "tcpSocket" | "grpc" | "sleep")
        }
        "clientConfig" => matches!(key, "url" | "service"),
        "spec" => matches!(key, "minAvailable" | "maxUnavailable"),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use isoform_sdk::json;

    use super::*;

    fn found(new: &Json, mut live: Json, tree: &Json) -> Vec<String> {
        live["metadata"]["managedFields"] = json!([{"fieldsV1": tree}]);
        let found = Superseded::find(&Shape::of(&live), Views { old: &live, new, live: &live });
        found.colliding.iter().chain(&found.defaults).map(Field::to_string).collect()
    }

    #[test]
    fn additions_that_can_stay_do_not_collide() {
        let declared = json!({
            "ports": [{"name": "http", "port": 80}],
            "volumes": [{"name": "a", "emptyDir": {}}],
        });
        let port = |name, port| json!({"name": name, "port": port});
        let volume = |name| json!({"name": name, "hostPath": {"path": "/"}});
        let mut live = json!({
            "ports": [port("http", 80), port("debug", 81)],
            "volumes": [{"name": "a", "emptyDir": {}}, volume("b")],
        });
        let tree = json!({
            "f:ports": {r#"k:{"port":80}"#: {}, r#"k:{"port":81}"#: {}, r#"k:{"port":99}"#: {}},
            "f:volumes": {r#"k:{"name":"a"}"#: {}, r#"k:{"name":"b"}"#: {}},
        });
        assert!(found(&declared, live.clone(), &tree).is_empty());
        (live["ports"][0], live["volumes"][0]) = (port("http", 99), volume("a"));
        assert_eq!(found(&declared, live, &tree), ["ports[port=99]", "volumes[name=a].hostPath"]);
    }

    #[test]
    fn a_pull_policy_goes_only_if_it_is_the_default_of_the_old_image() {
        let tree = json!({"f:containers": {r#"k:{"name":"a"}"#: {"f:image": {}}}});
        for (was, policy, image, goes) in [
            ("a:latest", "Always", "a:1", true),
            ("a:1", "IfNotPresent", "registry:5000/a", true),
            ("a", "Always", "a@sha256:0", true),
            ("a:1", "IfNotPresent", "a:2", false),
            ("a:1", "Always", "a:2", false),
        ] {
            let live = json!({"name": "a", "image": was, "imagePullPolicy": policy});
            let new = json!({"containers": [{"name": "a", "image": image}]});
            let found = found(&new, json!({"containers": [live]}), &tree);
            assert_eq!(!found.is_empty(), goes, "{was} {policy} {image}");
        }
    }
}
