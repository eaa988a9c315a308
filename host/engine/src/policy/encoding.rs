//! Maps of text that a provider sends in base64, as part of another map.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use isoform_model::{Map, Path, Step, Value};

/// Adds the entries of the field `from` to the field `into`, where they take the place of any of
/// the same keys. What is secret or unknown stays so.
pub(super) fn merge_in_base64(object: &mut Value, from: &str, into: &str) {
    let [from, into] = [from, into].map(|field| Path(vec![Step::Key(field.into())]));
    let Some(text) = object.get(&from).filter(|text| !text.is_null()) else { return };
    let encoded = object.get(&into).unwrap_or_default();
    // Text that is still to come may take the place of any entry.
    let kept = encoded.as_map().filter(|_| !may_gain_keys(&text));
    let mut merged = Map::default();
    for (key, value) in kept.into_iter().flat_map(Map::iter) {
        merged.insert(key, value.clone());
    }
    for (key, value) in text.as_map().into_iter().flat_map(Map::iter) {
        merged.insert(key, encode(value));
    }
    let is_open = may_gain_keys(&text) || may_gain_keys(&encoded);
    let merged = Value::Map(if is_open { merged.opened() } else { merged });
    object
        .set(&into, if text.is_secret() || encoded.is_secret() { merged.secret() } else { merged });
}

fn may_gain_keys(value: &Value) -> bool {
    value.is_unknown() || value.as_map().is_some_and(Map::is_open)
}

fn encode(text: &Value) -> Value {
    if text.is_unknown() {
        return text.clone();
    }
    let encoded = Value::String(STANDARD.encode(text.as_str().unwrap_or_default()).into());
    if text.is_secret() { encoded.secret() } else { encoded }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// The entry `key` of `data`, once the part at `path` has been changed.
    fn sent(path: &str, change: fn(Value) -> Value, key: &str) -> Option<Value> {
        let mut object =
            Value::from(json!({"data": {"a": "eA==", "b": "eA=="}, "text": {"b": "y"}}));
        object.modify(&path.parse().unwrap(), &mut |part| *part = change(part.clone()));
        merge_in_base64(&mut object, "text", "data");
        object.get(&format!("data.{key}").parse().unwrap())
    }

    #[test]
    fn text_wins_and_stays_secret_or_unknown() {
        let (x, y) = (Value::from("eA=="), Value::from("eQ=="));
        assert_eq!(sent("text.b", Value::secret, "a"), Some(x));
        assert_eq!(sent("text.b", Value::secret, "b"), Some(y.clone().secret()));
        assert_eq!(sent("text.b", Value::secret, "c"), None);
        assert_eq!(sent("text", Value::secret, "b"), Some(y.clone().secret()));
        assert_eq!(sent("data", |_| Value::Unknown, "b"), Some(y));
        for (path, key) in [("text.b", "b"), ("text", "a"), ("text", "c"), ("data", "c")] {
            assert_eq!(sent(path, |_| Value::Unknown, key), Some(Value::Unknown), "{path} {key}");
        }
    }
}
