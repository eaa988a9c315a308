//! Helm's own functions, and the methods of `.Files`, `.Values` and `.Capabilities`.

use isoform_template::text::to_bytes;
use isoform_template::{ListType, Map, MapType, Value};

use crate::Body::{Pure, Stateful};
use crate::{Function, Glob, Library, Outcome, encodings, json, ok, paths};

/// Answers a template's `lookup`.
pub trait Cluster {
    /// The object, the list object if `name` is empty, or `None` if it is not found. An empty
    /// `namespace` means all namespaces, or a kind that has none.
    fn lookup(
        &mut self,
        api_version: &str,
        kind: &str,
        namespace: &str,
        name: &str,
    ) -> Result<Option<serde_json::Value>, String>;

    /// Learns that a template has asked `.Capabilities` for an API that is not served.
    fn note_unserved(&mut self, _api: &str) {}
}

pub const FUNCTIONS: &[Function] = &[
    Function("fail", "s", Pure(|a| Err(a[0].masked_str().into()))),
    Function("required", "sa", Pure(required)),
    Function("lookup", "ssss", Stateful(|l, a, _| lookup(l, a))),
    Function("getHostByName", "s", Pure(|_| ok(""))),
    Function("files.Get", "as", Pure(|a| ok(file(a).unwrap_or_else(|| "".into())))),
    Function("files.GetBytes", "as", Pure(|a| Ok(a[0].entry(a[1].str())))),
    Function("files.Lines", "as", Pure(lines)),
    Function("files.Glob", "as", Pure(glob)),
    Function("files.AsConfig", "a", Pure(|a| by_base_name(&a[0], Value::clone))),
    Function(
        "files.AsSecrets",
        "a",
        Pure(|a| by_base_name(&a[0], |v| encodings::base64(&to_bytes(v.str())).into())),
    ),
    Function("Values.AsMap", "a", Pure(|a| ok(a[0].as_map().cloned().unwrap_or_default()))),
    Function("Values.YAML", "a", Pure(|a| ok(json::yaml(&a[0])? + "\n"))),
    Function(
        "Values.Table",
        "as",
        Pure(|a| {
            at_path(a)
                .as_map()
                .map(|map| Value::Map(map.clone(), MapType::Values))
                .ok_or_else(|| format!("{:?} is not a table", a[1].masked_str()))
        }),
    ),
    Function("Values.PathValue", "as", Pure(path_value)),
    Function("VersionSet.Has", "as", Stateful(|l, a, _| is_served(l, a))),
    Function(
        "KubeVersion.GitVersion KubeVersion.String",
        "a",
        Pure(|a| ok(a[0].field("Version").unwrap_or(&Value::Nil))),
    ),
];

fn required(a: &[Value]) -> Outcome {
    match &a[1] {
        Value::Nil | Value::Str(_) if !a[1].is_true() => Err(a[0].masked_str().into()),
        value => ok(value),
    }
}

fn is_served(library: &mut Library<'_>, a: &[Value]) -> Outcome {
    let served = a[0].items().iter().any(|api| api.str() == a[1].str());
    if let Some(cluster) = library.cluster.as_mut().filter(|_| !served) {
        cluster.note_unserved(a[1].str());
    }
    ok(served)
}

fn lookup(library: &mut Library<'_>, a: &[Value]) -> Outcome {
    let found = match &mut library.cluster {
        Some(cluster) => cluster.lookup(a[0].str(), a[1].str(), a[2].str(), a[3].str())?,
        None => None,
    };
    let found = found.map_or_else(|| Map::default().into(), |object| with_integers(&object));
    if a[1].str() == "Secret" {
        for secret in found.entry("items").items().iter().chain([&found]) {
            conceal_data(library, secret);
        }
    }
    Ok(found)
}

/// The keys stay public. kubectl repeats the data in an annotation.
fn conceal_data(library: &mut Library<'_>, secret: &Value) {
    const APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
    let (data, annotations) = (secret.entry("data"), secret.entry("metadata").entry("annotations"));
    for (map, only) in [(data, None), (annotations, Some(APPLIED))] {
        let Some(map) = map.as_map() else { continue };
        for (key, value) in map.entries() {
            if only.is_none_or(|only| only == &*key) {
                map.set(key, library.conceal(&value));
            }
        }
    }
}

/// Kubernetes clients, unlike values files, decode whole numbers as `int64`.
fn with_integers(json: &serde_json::Value) -> Value {
    match json {
        serde_json::Value::Array(items) => {
            Value::list(ListType::Any, items.iter().map(with_integers))
        }
        serde_json::Value::Object(map) => map
            .iter()
            .map(|(key, item)| (key.as_str(), with_integers(item)))
            .collect::<Map>()
            .into(),
        _ => json.as_i64().map_or_else(|| Value::from_json(json), Value::Int64),
    }
}

fn file(a: &[Value]) -> Option<Value> {
    a[0].as_map()?.get(a[1].str())
}

fn lines(a: &[Value]) -> Outcome {
    Ok(Value::list(ListType::Strings, file(a).unwrap_or_default().str().split_terminator('\n')))
}

fn glob(a: &[Value]) -> Outcome {
    let glob = Glob::new(a[1].str());
    let files = a[0].as_map().map(Map::entries).unwrap_or_default().into_iter();
    let found = files.filter(|(name, _)| glob.as_ref().is_none_or(|glob| glob.matches(name)));
    Ok(Value::Map(found.collect(), MapType::Files))
}

fn by_base_name(files: &Value, encode: fn(&Value) -> Value) -> Outcome {
    let files = files.as_map().map(Map::entries).unwrap_or_default();
    let named: Map = files.iter().map(|(name, text)| (paths::base(name), encode(text))).collect();
    ok(json::yaml(&named.into())?)
}

fn at_path(a: &[Value]) -> Value {
    a[1].str().split('.').fold(a[0].clone(), |value, key| value.entry(key))
}

fn path_value(a: &[Value]) -> Outcome {
    match at_path(a) {
        Value::Nil | Value::Map(..) => Err(format!("{:?} is not a value", a[1].masked_str())),
        value => Ok(value),
    }
}
