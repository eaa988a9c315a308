//! `Chart.yaml`: its fields, as Helm stores them and as templates see them.

use isoform_semver::Version;
use isoform_template::{Field, ListType, MapType, Struct, Value};
use serde_json::Value as Json;

use crate::json::{as_text, list, text};

#[derive(Clone, Copy)]
enum Kind {
    Text,
    Flag,
    Texts,
    Labels,
    Anything,
    Records(&'static str, Layout),
}

/// Each field's name in templates, its key in YAML, and its kind.
type Layout = &'static [(&'static str, &'static str, Kind)];

const MAINTAINER: Layout =
    &[("Name", "name", Kind::Text), ("Email", "email", Kind::Text), ("URL", "url", Kind::Text)];
const DEPENDENCY: Layout = &[
    ("Name", "name", Kind::Text),
    ("Version", "version", Kind::Text),
    ("Repository", "repository", Kind::Text),
    ("Condition", "condition", Kind::Text),
    ("Tags", "tags", Kind::Texts),
    ("Enabled", "enabled", Kind::Flag),
    ("ImportValues", "import-values", Kind::Anything),
    ("Alias", "alias", Kind::Text),
];
const CHART: Layout = &[
    ("Name", "name", Kind::Text),
    ("Home", "home", Kind::Text),
    ("Sources", "sources", Kind::Texts),
    ("Version", "version", Kind::Text),
    ("Description", "description", Kind::Text),
    ("Keywords", "keywords", Kind::Texts),
    ("Maintainers", "maintainers", Kind::Records("*chart.Maintainer", MAINTAINER)),
    ("Icon", "icon", Kind::Text),
    ("APIVersion", "apiVersion", Kind::Text),
    ("Condition", "condition", Kind::Text),
    ("Tags", "tags", Kind::Text),
    ("AppVersion", "appVersion", Kind::Text),
    ("Deprecated", "deprecated", Kind::Flag),
    ("Annotations", "annotations", Kind::Labels),
    ("KubeVersion", "kubeVersion", Kind::Text),
    ("Dependencies", "dependencies", Kind::Records("*chart.Dependency", DEPENDENCY)),
    ("Type", "type", Kind::Text),
];

/// A subchart that a chart declares.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Dependency {
    /// The chart's name in its repository.
    pub name: String,
    /// The range of versions that will do.
    pub version: String,
    /// The exact version in the chart's lock file, if it has one that the range admits.
    pub locked: Option<String>,
    /// An `https://`, `oci://` or `file://` address, or nothing.
    pub repository: String,
}

/// Keeps the known fields that are set, with their types checked.
pub fn normalise(json: &Json) -> Result<Json, String> {
    record(json, CHART)
}

fn record(json: &Json, layout: Layout) -> Result<Json, String> {
    let given = json.as_object().ok_or("expected a map")?;
    let line =
        |json: &Json| as_text(json).map(|text| Json::from(text.replace(char::is_whitespace, " ")));
    let mut out = serde_json::Map::new();
    for &(_, key, kind) in layout {
        let found =
            given.iter().rfind(|(name, value)| name.eq_ignore_ascii_case(key) && !value.is_null());
        let Some((_, value)) = found else { continue };
        let value = match (kind, value) {
            (Kind::Text, _) => line(value),
            (Kind::Flag, Json::Bool(_)) | (Kind::Anything, Json::Array(_)) => Some(value.clone()),
            (Kind::Texts, Json::Array(items)) => items.iter().map(line).collect(),
            (Kind::Labels, Json::Object(map)) => {
                map.iter().map(|(name, value)| Some((name.clone(), as_text(value)?))).collect()
            }
            (Kind::Records(_, layout), Json::Array(items)) => {
                let items: Result<_, _> = items.iter().map(|item| record(item, layout)).collect();
                Some(items.map_err(|problem| format!("{key}: {problem}"))?)
            }
            _ => None,
        };
        out.insert(key.into(), value.ok_or_else(|| format!("{key} has the wrong type"))?);
    }
    Ok(out.into())
}

/// The name under which a dependency's values and templates appear.
pub fn local_name(dependency: &Json) -> &str {
    let alias = text(dependency, "alias");
    if alias.is_empty() { text(dependency, "name") } else { alias }
}

pub fn validate(metadata: &Json) -> Result<(), String> {
    let name = text(metadata, "name");
    if name.is_empty() || name.contains('/') {
        return Err("name is required, and may not hold a slash".into());
    }
    Version::parse(text(metadata, "version"))?;
    if !matches!(text(metadata, "type"), "" | "application" | "library") {
        return Err("type must be application or library".into());
    }
    let mut names = std::collections::BTreeSet::new();
    for dependency in list(metadata, "dependencies") {
        let (name, alias) = (local_name(dependency), text(dependency, "alias"));
        if !alias.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_".contains(&b)) {
            return Err(format!("the alias {name:?} has characters that are not allowed"));
        }
        if !names.insert(name) {
            return Err(format!("more than one dependency has the name or alias {name:?}"));
        }
    }
    Ok(())
}

/// `.Chart`.
pub fn to_value(metadata: &Json, is_root: bool) -> Value {
    let mut chart = to_struct("struct { chart.Metadata; IsRoot bool }", metadata, CHART);
    let embedded = Value::from(to_struct("", metadata, CHART)).print().unwrap_or_default();
    chart.text = Some(format!("{{{embedded} {is_root}}}"));
    chart.fields.push(Field::new("IsRoot", is_root));
    chart.into()
}

fn to_struct(type_name: &'static str, json: &Json, layout: Layout) -> Struct {
    let fields = layout.iter().map(|&(name, key, kind)| {
        let items = list(json, key).iter();
        let value = match kind {
            Kind::Text => text(json, key).into(),
            Kind::Flag => Value::Bool(json[key] == true),
            Kind::Texts => Value::list(ListType::Strings, items.map(Value::from_json)),
            Kind::Anything => Value::list(ListType::Any, items.map(Value::from_json)),
            Kind::Labels => Value::Map(Value::from_json(&json[key]).to_map(), MapType::Strings),
            Kind::Records(name, layout) => {
                Value::list(ListType::Any, items.map(|item| to_struct(name, item, layout)))
            }
        };
        Field { name, key: (value.is_true() || key == "repository").then_some(key), value }
    });
    Struct::new(type_name, fields)
}
