//! Helm's release record: its JSON, and its encoding in a Secret.

use std::io::{Read, Write};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flate2::Compression;
use flate2::write::GzEncoder;
use isoform_chart::{Chart, Hook, Release, Rendered};
use isoform_kube::{entries, items, json, take, text};
use isoform_sdk::host::system;
use isoform_sdk::{Error, Json, Result, Value, json};

/// What a Secret can hold, less room for the record to grow by its outcome.
const LARGEST: usize = (1 << 20) - 8_192;
const LARGEST_UNPACKED: u64 = 128 << 20;

/// The record of a pending revision.
pub fn new(release: &Release, chart: &Chart, values: &Json, rendered: &Rendered) -> Json {
    let (status, description) = match release.is_upgrade {
        true => ("pending-upgrade", "Preparing upgrade"),
        false => ("pending-install", "Initial install underway"),
    };
    let mut record = json!({
        "name": release.name,
        "namespace": release.namespace,
        "version": release.revision,
        "config": values,
        "info": {"status": status, "description": description, "notes": rendered.notes},
        // Helm 4 upgrades by the method that it finds here.
        "apply_method": "ssa",
    });
    record["chart"] = chart.record();
    record["manifest"] = rendered.manifest().into();
    record["hooks"] = hooks(rendered);
    record
}

/// The field `hooks` of a record.
pub fn hooks(rendered: &Rendered) -> Json {
    let hook = |hook: &Hook| {
        json!({
            "name": hook.manifest.name(),
            "kind": hook.manifest.kind(),
            "path": hook.manifest.path,
            "manifest": hook.manifest.text,
            "events": hook.events,
            "weight": hook.weight,
            "delete_policies": hook.delete_policies,
            "output_log_policies": hook.output_log_policies,
            "last_run": {"phase": ""},
        })
    };
    rendered.hooks.iter().map(hook).collect()
}

/// What a rollback needs of a record and no member holds, in case Helm's copy is gone by then.
/// It is packed, since it travels in every call.
pub fn summary(record: &Json) -> Result<String> {
    let mut hooks = items(&record["hooks"]).to_vec();
    for hook in hooks.iter_mut().filter(|hook| hook.is_object()) {
        hook["last_run"] = json!({"phase": ""});
    }
    // `helm upgrade --reuse-values` takes the chart's defaults from the record.
    let chart =
        json!({"metadata": record["chart"]["metadata"], "values": record["chart"]["values"]});
    pack(&json!({"chart": chart, "config": record["config"], "hooks": hooks}))
}

/// The outputs of a release record, but for `objects`.
pub fn outputs(record: &Json) -> Value {
    let chart = &record["chart"]["metadata"];
    Value::from(json!({
        "name": record["name"],
        "namespace": record["namespace"],
        "revision": record["version"],
        "chart": chart["name"],
        "version": chart["version"],
        "appVersion": text(&chart["appVersion"]),
        "notes": text(&record["info"]["notes"]),
    }))
}

/// The value of the Secret's key `release`. A record that is too large loses the chart's files,
/// which Helm never reads back.
pub fn encode(record: &mut Json) -> Result<String> {
    for _ in 0..2 {
        let data = pack(record)?;
        if data.len() <= LARGEST {
            return Ok(STANDARD.encode(data));
        }
        for part in ["/chart/files", "/chart/templates"] {
            take(record, part);
        }
    }
    Err(Error::new("the release's record is larger than the 1 MiB that a Secret can hold"))
}

pub fn decode(data: &str) -> Option<Json> {
    unpack(&STANDARD.decode(data).ok()?).filter(|record| record["info"].is_object())
}

fn pack(json: &Json) -> Result<String> {
    let mut zip = GzEncoder::new(Vec::new(), Compression::default());
    let packed = zip.write_all(json::encode(json).as_bytes()).and_then(|()| zip.finish());
    Ok(STANDARD.encode(packed.map_err(|error| Error::new(error.to_string()))?))
}

/// Reads a record or a summary: base64 of JSON, which may be gzipped.
pub fn unpack(text: &[u8]) -> Option<Json> {
    let mut bytes = STANDARD.decode(text).ok()?;
    if bytes.starts_with(b"\x1f\x8b") {
        let packed = std::mem::take(&mut bytes);
        let zip = flate2::bufread::GzDecoder::new(packed.as_slice());
        zip.take(LARGEST_UNPACKED).read_to_end(&mut bytes).ok()?;
    }
    serde_json::from_slice(&bytes).ok()
}

/// Whether a record that Helm wrote is of this chart and these values.
pub fn is_of(record: &Json, chart: &Chart, values: &Json) -> bool {
    let (theirs, ours) = (&record["chart"], chart.record());
    let same_files = |part: &str| {
        let (theirs, ours) = (items(&theirs[part]), items(&ours[part]));
        let same = |a: &Json, b: &Json| ["name", "data"].iter().all(|k| text(&a[k]) == text(&b[k]));
        theirs.len() == ours.len() && ours.iter().all(|a| theirs.iter().any(|b| same(a, b)))
    };
    // Helm merges the defaults of subcharts into those that it stores.
    let has_subcharts = !items(&ours["metadata"]["dependencies"]).is_empty();
    let same_values = |a, b| is_within(a, b) && is_within(b, a);
    let config = if record["config"].is_null() { &json!({}) } else { &record["config"] };
    ["name", "version", "appVersion"].iter().all(|k| theirs["metadata"][k] == ours["metadata"][k])
        && same_files("templates")
        && same_files("files")
        && is_within(&ours["values"], &theirs["values"])
        && (has_subcharts || is_within(&theirs["values"], &ours["values"]))
        && same_values(values, config)
        && null_count(values) == null_count(config)
}

/// Whether `whole` says all that `part` does. Numbers count by their value.
pub fn is_within(part: &Json, whole: &Json) -> bool {
    match (part, whole) {
        (Json::Number(part), Json::Number(whole)) => part.as_f64() == whole.as_f64(),
        (Json::Array(part), Json::Array(whole)) => {
            part.len() == whole.len() && part.iter().zip(whole).all(|(a, b)| is_within(a, b))
        }
        (Json::Object(_), Json::Object(_) | Json::Null) => {
            entries(part).all(|(key, value)| is_within(value, &whole[key]))
        }
        _ => part.is_null() || part == whole,
    }
}

/// A null among the user's values removes a default, so it is not the same as no entry.
fn null_count(json: &Json) -> usize {
    entries(json).map(|(_, value)| usize::from(value.is_null()) + null_count(value)).sum()
}

/// The present time, as records have it.
pub fn now() -> Json {
    timestamp(system::now() / 1_000).into()
}

fn timestamp(seconds: u64) -> String {
    jiff::Timestamp::from_second(seconds as i64).unwrap_or_default().to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_are_in_rfc_3339() {
        assert_eq!(timestamp(0), "1970-01-01T00:00:00Z");
        assert_eq!(timestamp(951_868_799), "2000-02-29T23:59:59Z");
        assert_eq!(timestamp(1_735_689_600), "2025-01-01T00:00:00Z");
    }

    #[test]
    fn a_record_that_is_too_large_loses_its_files_and_then_fails() {
        let noise: String = (0..40_000_u32).map(|n| crate::digest::of(&n.to_le_bytes())).collect();
        let mut record = json!({"info": {}, "chart": {"files": [noise], "values": {"a": 1}}});
        let decoded = encode(&mut record).ok().and_then(|data| decode(&data));
        assert_eq!(decoded, Some(json!({"info": {}, "chart": {"values": {"a": 1}}})));
        assert!(encode(&mut json!({"manifest": noise})).is_err());
    }
}
