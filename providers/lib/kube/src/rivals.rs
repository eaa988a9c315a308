//! Parts of a live object that cannot stand beside those of its manifest.
//!
//! An apply leaves other managers' fields alone. So where someone has swapped a probe's handler or
//! renumbered a port, merely restoring what is declared would give an invalid object.

use isoform_sdk::Json;

use crate::{entries, items};

/// Those parts of `live`, with the names of the list items that hold them. `field` names `live`.
pub fn find(field: &str, live: &Json, declared: &Json) -> Option<Json> {
    let mut found = Json::Null;
    if live.is_array() {
        let rivals = items(live).iter().filter_map(|item| in_item(field, item, declared));
        return Some(rivals.collect::<Json>()).filter(|rivals| !items(rivals).is_empty());
    }
    let chosen = entries(declared).any(|(key, own)| is_alternative(field, key) && !own.is_null());
    for (key, value) in entries(live) {
        let rival = match &declared[key] {
            Json::Null => (chosen && is_alternative(field, key)).then(|| value.clone()),
            own => find(key, value, own),
        };
        if let Some(rival) = rival {
            found[key] = rival;
        }
    }
    found.is_object().then_some(found)
}

fn in_item(field: &str, item: &Json, declared: &Json) -> Option<Json> {
    let name = &item["name"];
    let own = items(declared).iter().find(|own| name.is_string() && own["name"] == *name)?;
    if field == "ports" {
        let protocol = own["protocol"].as_str().unwrap_or("TCP");
        let renumbered =
            own["port"] != item["port"] || own["containerPort"] != item["containerPort"];
        return (renumbered || item["protocol"] != protocol).then(|| item.clone());
    }
    let mut rival = find(field, item, own)?;
    rival["name"] = name.clone();
    Some(rival)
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
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use isoform_sdk::json;

    use super::*;

    #[test]
    fn additions_that_can_stay_are_no_rivals() {
        let declared = json!({
            "ports": [{"name": "http", "port": 80}],
            "volumes": [{"name": "a", "emptyDir": {}}],
        });
        let port = |name, port| json!({"name": name, "port": port, "protocol": "TCP"});
        let volume = |name| json!({"name": name, "hostPath": {"path": "/"}});
        let mut live = json!({
            "ports": [port("http", 80), port("debug", 81)],
            "volumes": [{"name": "a", "emptyDir": {}}, volume("b")],
        });
        assert_eq!(find("", &live, &declared), None);
        (live["ports"][0], live["volumes"][0]) = (port("http", 99), volume("a"));
        let expected = json!({"ports": [port("http", 99)], "volumes": [volume("a")]});
        assert_eq!(find("", &live, &declared), Some(expected));
    }
}
