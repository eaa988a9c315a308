//! Checking a release's properties, and merging its values.

use isoform_kube::{api, documents, items, provider, text};
use isoform_sdk::host::files;
use isoform_sdk::{Call, Checked, Details, Json, Problem, Result, State, Value, json};

use crate::digest::{self, Digest};
use crate::release::Release;
use crate::source::{self, Origin};

const LONGEST_NAME: usize = 53;

/// Adds the name, the namespace and a digest of the local files. It downloads nothing.
pub fn check(call: &Call, mut inputs: Value, old: Value) -> Result<Checked> {
    let (mut problems, mut details) = (Vec::new(), Details::default());
    let target = State::to_restore(call).map(|target| target.inputs);
    let old = target.as_ref().unwrap_or(&old);
    let is_unset = |inputs: &Value, at| inputs.is_known(at) && text(inputs.get(at)).is_empty();
    if is_unset(&inputs, "/name") {
        let name = old.str("/name").map_or_else(|| default_name(&call.address), Into::into);
        inputs.set("/name", Json::from(name));
    }
    if is_unset(&inputs, "/namespace") {
        match old.str("/namespace") {
            Some(earlier) => inputs.set("/namespace", Json::from(earlier)),
            None if call.options.offline => {}
            None => inputs.set("/namespace", Json::from(api::default_namespace()?)),
        }
    }
    for (field, longest, dots) in [("name", LONGEST_NAME, true), ("namespace", 63, false)] {
        let pointer = format!("/{field}");
        let Some(name) = inputs.str(&pointer) else { continue };
        if inputs.has_secret(&pointer) {
            let message = format!("the {field} is secret, but names are always shown");
            problems.push(Problem::new(message).at(field));
        } else if name.len() > longest || !name.split(|c| dots && c == '.').all(is_label) {
            let help = format!("use at most {longest} lower-case letters, digits and inner dashes");
            let message = format!("`{name}` cannot be a release's {field}");
            problems.push(Problem::new(message).at(field).help(help));
        }
    }
    if let Some(digest) = provider::restart_digest(&call.options) {
        inputs.set("/restart", digest);
    }
    match target {
        Some(target) if target.get("/digest").is_null() => {}
        Some(target) => inputs.set("/digest", target.part("/digest")),
        None => problems.extend(digest_files(&mut inputs, &mut details)),
    }
    if inputs.is_known("/name") && inputs.is_known("/namespace") {
        details.claims.push(Release::declared(call, &inputs).claim());
    }
    if problems.is_empty() { Ok(Checked { inputs, details }) } else { Err(problems.into()) }
}

/// Adds the digest of the local files, and returns what is wrong with them.
fn digest_files(inputs: &mut Value, details: &mut Details) -> Vec<Problem> {
    let mut problems = Vec::new();
    let (located, mut digest) = (is_located(inputs), Digest::default());
    if located {
        let chart = Origin::of(inputs).and_then(|o| source::digest(&o, inputs, &mut digest));
        details.warnings.extend(source::doubts(inputs));
        problems.extend(chart.err().into_iter().flat_map(|error| error.problems));
    }
    // Even while the chart is unknown, so that a saved plan notices an edit to these files.
    if inputs.is_known("/valuesFiles") {
        match files_values(inputs, Some(&mut details.warnings)) {
            Ok(values) => digest.add_json(&values),
            Err(error) if located => problems.extend(error.problems),
            // An earlier step may yet write them.
            Err(_) => {}
        }
        inputs.set("/digest", Json::from(digest.finish()));
    }
    problems
}

/// Whether it is known where the chart and the values files are.
pub fn is_located(inputs: &Value) -> bool {
    let places = ["/chart", "/repo", "/version", "/valuesFiles", "/repositories", "/username"];
    places.into_iter().all(|pointer| inputs.is_known(pointer))
}

fn is_label(text: &str) -> bool {
    let fits = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-';
    !text.is_empty() && text.bytes().all(fits) && text.trim_matches('-') == text
}

/// The address as a label. One that must be cut gets a suffix that keeps it apart from others.
fn default_name(address: &str) -> String {
    let lower = address.to_ascii_lowercase();
    let words = lower.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let name = words.collect::<Vec<_>>().join("-");
    if (1..=LONGEST_NAME).contains(&name.len()) {
        return name;
    }
    let stem = name.get(..LONGEST_NAME - 9).unwrap_or("release").trim_end_matches('-');
    format!("{stem}-{}", &digest::of(address.as_bytes())[..8])
}

/// A file's documents are merged, as by Helm 4. Helm 3 drops all but the first in silence.
fn files_values(inputs: &Value, mut warnings: Option<&mut Vec<Problem>>) -> Result<Json> {
    let mut values = json!({});
    for (index, path) in items(inputs.get("/valuesFiles")).iter().map(text).enumerate() {
        let property = format!("valuesFiles[{index}]");
        let bytes = files::read(path).map_err(|error| Problem::new(error.message).at(&property))?;
        let all = documents::parse_file(path, &bytes, isoform_yaml::parse_stream);
        for document in all.map_err(|problem| problem.at(&property))? {
            match document.value {
                Json::Null => {}
                map @ Json::Object(_) => merge(&mut values, map),
                _ => {
                    let problem = Problem::new(format!("{path}: values must be a map"));
                    return Err(problem.at(property).into());
                }
            }
        }
        if let Some(warnings) = &mut warnings {
            warnings.extend(documents::doubts(path, &bytes, &property));
        }
    }
    Ok(values)
}

/// The user's values: those of the files, then `values`.
pub fn values(inputs: &Value) -> Result<Json> {
    let mut values = files_values(inputs, None)?;
    if inputs.get("/values").is_object() {
        merge(&mut values, inputs.get("/values").clone());
    }
    Ok(values)
}

/// Nulls stay, since they remove the chart's defaults.
pub fn merge(base: &mut Json, over: Json) {
    match over {
        Json::Object(entries) if base.is_object() => {
            entries.into_iter().for_each(|(key, value)| merge(&mut base[key], value));
        }
        other => *base = other,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn default_names_are_valid_and_distinct() {
        assert_eq!(default_name("Shop/my_cache[eu]"), "shop-my-cache-eu");
        let long = |end: &str| default_name(&format!("{}[{end}]", "a".repeat(60)));
        assert_ne!(long("eu"), long("us"));
        assert!(long("eu").len() == LONGEST_NAME && is_label(&long("eu")));
        assert!(is_label(&default_name("__")));
    }

    #[test]
    fn maps_merge_and_all_else_replaces() {
        let mut values = json!({"a": {"b": 1, "c": [1, 2], "d": 1}, "e": 1});
        merge(&mut values, json!({"a": {"c": [3], "d": null}, "e": {"f": 1}}));
        assert_eq!(values, json!({"a": {"b": 1, "c": [3], "d": null}, "e": {"f": 1}}));
    }
}
