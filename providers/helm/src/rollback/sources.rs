//! The chart and values of an earlier revision, for a rollback that must render them again.

use isoform_chart::Chart;
use isoform_kube::{entries, items, text};
use isoform_sdk::{Error, Json, Result, Value, json};

use super::target::Target;
use crate::private::content_digest;
use crate::source::{self, Pin};
use crate::{inputs, record};

/// What a revision was rendered from.
pub struct Sources {
    pub chart: Chart,
    pub pins: Vec<Pin>,
    /// The present inputs. With a chart from Helm's record, `values` has those of the files too.
    pub inputs: Value,
}

impl Sources {
    /// From Helm's record if that will do, and otherwise from where the `inputs` say.
    pub fn of(target: &Target, inputs: &Value) -> Result<Self> {
        Self::recorded(target, inputs).map_or_else(|| Self::declared(target, inputs), Ok)
    }

    fn recorded(target: &Target, inputs: &Value) -> Option<Self> {
        let (then, now, record) = (&target.state.inputs, target.settled(inputs), &target.record);
        let chart = Chart::from_whole_record(&record["chart"])?;
        let mut values = Json::from(record["config"].as_object().cloned().unwrap_or_default());
        // A chart need not declare what it has in `charts/`.
        let is_whole = match target.private.content.as_str() {
            "" => !has_subchart_objects(record, &chart),
            content => content == content_digest(&chart, &values, then),
        };
        let is_moved = |key: &&str| now.json[key] != then.json[key];
        // Only the files can tell what they had beneath a value that is gone.
        let needs_files = remove_dropped(&mut values, then.get("/values"), now.get("/values"))
            && !items(then.get("/valuesFiles")).is_empty();
        if !is_whole || needs_files || ["chart", "version", "valuesFiles"].iter().any(is_moved) {
            return None;
        }
        if inputs.get("/values").is_object() {
            inputs::merge(&mut values, inputs.get("/values").clone());
        }
        // Not through `set`, which would drop the marks of secret and unknown values.
        let mut inputs = inputs.clone();
        (inputs.json["values"], inputs.json["valuesFiles"]) = (values, json!([]));
        Some(Self { chart, pins: target.private.pins.clone(), inputs })
    }

    fn declared(target: &Target, inputs: &Value) -> Result<Self> {
        let (then, mut with_old_values) = (&target.state.inputs, target.settled(inputs));
        let (chart, pins) = source::load(&with_old_values, &target.private.pins, false)?;
        with_old_values.set("/values", then.part("/values"));
        let old_values = inputs::values(&with_old_values)?;
        let is_as_then = match target.private.content.as_str() {
            "" => record::is_of(&target.record, &chart, &old_values),
            content => content == content_digest(&chart, &old_values, then),
        };
        if !is_as_then {
            return Err(Error::new("its chart or its values files have changed since"));
        }
        Ok(Self { chart, pins, inputs: inputs.clone() })
    }
}

fn has_subchart_objects(record: &Json, chart: &Chart) -> bool {
    let place = format!("{}/charts/", chart.name());
    text(&record["manifest"]).contains(&format!("# Source: {place}"))
        || items(&record["hooks"]).iter().any(|hook| text(&hook["path"]).starts_with(&place))
}

/// Removes from `values` the keys that `then` has and `now` lacks, and says whether there are any.
fn remove_dropped(values: &mut Json, then: &Json, now: &Json) -> bool {
    let (Some(values), mut any) = (values.as_object_mut(), false) else { return false };
    for (key, old) in entries(then) {
        any |= match (now.get(key), values.get_mut(key)) {
            (Some(new), Some(value)) if new.is_object() => remove_dropped(value, old, new),
            (Some(_), _) => false,
            (None, _) => values.remove(key).is_some(),
        };
    }
    any
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_that_an_output_has_lost_is_removed() {
        let mut values = json!({"file": 1, "db": {"host": "a", "port": 1}});
        let (then, now) = (json!({"db": {"host": "a", "port": 1}}), json!({"db": {"host": "b"}}));
        assert!(!remove_dropped(&mut values, &then, &then));
        assert!(remove_dropped(&mut values, &then, &now));
        assert_eq!(values, json!({"file": 1, "db": {"host": "a"}}));
    }
}
