//! How the server rewrites the values that it stores.

use base64::Engine;
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};
use isoform_sdk::Json;

use super::quantity;
use crate::{items, text};

/// Whether `live` may be the server's way to write `declared`.
pub fn means(declared: &Json, live: &Json) -> bool {
    let bytes = |json: &Json| json.as_str().and_then(decode);
    match declared {
        _ if live.is_null() => is_empty(declared),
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
pub fn is_unset(json: &Json) -> bool {
    json.is_null() || json == "" || json == 0
}

/// Whether the server would leave it out.
pub fn is_empty(json: &Json) -> bool {
    match json {
        Json::Object(map) => map.values().all(is_empty),
        Json::Array(list) => list.is_empty(),
        Json::Number(number) => number.as_f64() == Some(0.0),
        other => other != true && text(other).is_empty(),
    }
}

/// Whether the value only holds the place of one that the server or an injector fills in.
pub fn is_placeholder(name: &str, value: &Json) -> bool {
    /// Fewer bytes than any certificate has. The usual placeholder is `Cg==`, a line break.
    const SHORT: usize = 64;
    match name {
        "caBundle" => value.as_str().and_then(decode).is_some_and(|bytes| bytes.len() < SHORT),
        "clusterIP" => value == "",
        _ => false,
    }
}

/// Whether it is a Secret, whose `stringData` the server moves to `data`.
pub fn is_secret(object: &Json) -> bool {
    object["kind"] == "Secret" && object["apiVersion"] == "v1"
}

/// Reads base64 as the server does, across line breaks.
pub fn decode(encoded: &str) -> Option<Vec<u8>> {
    let config = GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true);
    let engine = GeneralPurpose::new(&base64::alphabet::STANDARD, config);
    engine.decode(encoded.replace(['\n', '\r'], "")).ok()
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
