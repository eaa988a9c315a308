//! Whether a write did what was shown. The server accepts some changes without making them.

use isoform_sdk::Json;

use crate::api::{self, Served};
use crate::apply::{STAND_IN, Write};
use crate::field::Field;
use crate::handover::Handover;
use crate::object::decode;
use crate::superseded::Views;
use crate::{Reference, drift, items, quantity, take};

const ALLOCATED: [&str; 5] =
    ["clusterIP", "clusterIPs", "healthCheckNodePort", "ipFamilies", "nodePort"];

/// The fields that still have their old values in `result`, although the write was to change or
/// remove them. Each comes with the default that should have taken its place, or else null.
pub fn kept(
    write: &Write,
    served: &Served,
    Views { old, new, live }: Views,
    handover: &Handover,
    result: &Json,
) -> Vec<(Field, Json)> {
    if old.is_null() {
        return Vec::new();
    }
    let stays = |field: &Field| !field.get(live).is_null() && field.get(result) == field.get(live);
    let (mut kept, mut doubtful) = (Vec::new(), Vec::new());
    for (field, wanted) in handover.shape.values(new) {
        let changes = !wanted.is_null() && field.get(old) != wanted;
        if !changes || !stays(&field) || means(wanted, field.get(live)) {
            continue;
        }
        // What was read at an import may be a webhook's doing, which it has merely done again.
        match is_unset(wanted) || handover.is_first {
            true => doubtful.push(field),
            false => kept.push((field, Json::Null)),
        }
    }
    let dropped = handover.shape.values(old).into_iter().filter(|(_, was)| !was.is_null());
    doubtful.extend(dropped.map(|(field, _)| field).filter(|it| handover.removes(it) && stays(it)));
    if doubtful.is_empty() {
        return kept;
    }
    // The old value may happen to be the default, which a new object shows.
    let Some(fresh) = fresh(write, served) else { return kept };
    for field in doubtful {
        let default = field.get(&fresh);
        let is_assigned = is_allocated(live, &field) || api::encode(default).contains(STAND_IN);
        if default != field.get(live) && (default.is_null() || !is_assigned) {
            kept.push((field, default.clone()));
        }
    }
    kept
}

/// Whether it is one of those fields of a Service for which the server picks a value.
pub fn is_allocated(object: &Json, field: &Field) -> bool {
    Reference::of(object).group_kind() == ("", "Service") && ALLOCATED.contains(&field.name())
}

/// The object as it would be if it were new, unless the server will not say.
pub fn fresh(write: &Write, served: &Served) -> Option<Json> {
    let mut object = write.object.clone();
    let json = &mut object.manifest.json;
    // The live Service holds its address and ports.
    if json["kind"] == "Service" && json["spec"]["clusterIP"] != "None" {
        let ports = (0..items(&json["spec"]["ports"]).len()).map(|at| format!("/spec/ports/{at}"));
        for parent in ports.chain(["/spec".into()]) {
            ALLOCATED.iter().for_each(|name| drop(take(json, &format!("{parent}/{name}"))));
        }
    }
    Write { object: &object, ..*write }.stand_in(served, false).ok().map(|reply| reply.body)
}

/// Whether `live` may be the server's way to write `declared`.
pub fn means(declared: &Json, live: &Json) -> bool {
    let bytes = |json: &Json| json.as_str().and_then(decode);
    match declared {
        _ if live.is_null() => drift::is_empty(declared),
        Json::Object(map) => map.iter().all(|(key, own)| is_unset(own) || means(own, &live[key])),
        Json::Array(list) => {
            list.len() == items(live).len()
                && list.iter().zip(items(live)).all(|(own, item)| means(own, item))
        }
        _ => {
            declared == live
                || quantity::equal(declared, live)
                || bytes(declared).is_some_and(|own| Some(own) == bytes(live))
        }
    }
}

/// Whether the server may put a default in place of this value.
fn is_unset(json: &Json) -> bool {
    json.is_null() || json == "" || json == 0
}

#[cfg(test)]
mod tests {
    use isoform_sdk::json;

    use super::*;

    #[test]
    fn spellings_and_defaults_make_no_difference() {
        let live = json!([{"cpu": "1", "key": "eHh4eA==", "port": 80, "mode": 420}]);
        let declared = json!([{"cpu": "1000m", "key": "eHh4\neA==", "port": 0, "tty": false}]);
        assert!(means(&declared, &live));
        for other in [json!([]), json!([{"cpu": "2"}]), json!([{"tty": true}])] {
            assert!(!means(&other, &live), "{other}");
        }
        assert!(!means(&json!(0), &json!(4)) && !means(&json!(false), &json!(true)));
    }
}
