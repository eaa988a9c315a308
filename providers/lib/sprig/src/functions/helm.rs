//! Helm's own functions, and the methods of `.Files`, `.Values` and `.Capabilities`.

use isoform_template::text::to_bytes;
use isoform_template::{ListType, Map, MapType, Result, Value};

use super::{dicts, json, paths};
use crate::function::{Context, Function, ok, pure, stateful};
use crate::go::base64;
use crate::go::glob::Glob;

pub const FUNCTIONS: &[Function] = &[
    pure("fail", "s", |a| Err(a[0].masked_str().into())),
    pure("required", "sa", required),
    stateful("lookup", "ssss", lookup),
    pure("getHostByName", "s", |_| ok("")),
    pure("files.Get", "as", |a| ok(dicts::get(&a[0], &a[1]).unwrap_or_else(|| "".into()))),
    pure("files.GetBytes", "as", |a| Ok(a[0].entry(a[1].str()))),
    pure("files.Lines", "as", lines),
    pure("files.Glob", "as", glob),
    pure("files.AsConfig", "a", |a| by_base_name(&a[0], Value::clone)),
    pure("files.AsSecrets", "a", |a| {
        by_base_name(&a[0], |v| base64::encode(&to_bytes(v.str())).into())
    }),
    pure("Values.AsMap", "a", |a| ok(a[0].to_map())),
    pure("Values.YAML", "a", |a| ok(json::yaml(&a[0])? + "\n")),
    pure("Values.Table", "as", table),
    pure("Values.PathValue", "as", path_value),
    stateful("VersionSet.Has", "as", is_served),
    pure("KubeVersion.GitVersion KubeVersion.String", "a", |a| {
        ok(a[0].field("Version").unwrap_or(&Value::Nil))
    }),
];

fn required(a: &[Value]) -> Result {
    match &a[1] {
        Value::Nil | Value::Str(_) if !a[1].is_true() => Err(a[0].masked_str().into()),
        value => ok(value),
    }
}

fn is_served(context: &mut Context<'_>, a: &[Value]) -> Result {
    let served = a[0].items().iter().any(|api| api.str() == a[1].str());
    if let Some(cluster) = context.cluster.as_mut().filter(|_| !served) {
        cluster.note_unserved(a[1].str());
    }
    ok(served)
}

fn lookup(context: &mut Context<'_>, a: &[Value]) -> Result {
    let found = match &mut context.cluster {
        Some(cluster) => cluster.lookup(a[0].str(), a[1].str(), a[2].str(), a[3].str())?,
        None => None,
    };
    let found = found.map_or_else(|| Map::default().into(), |object| with_integers(&object));
    if a[1].str() == "Secret" {
        for secret in found.entry("items").items().iter().chain([&found]) {
            conceal_data(context, secret);
        }
    }
    Ok(found)
}

/// The keys stay public. kubectl repeats the data in an annotation.
fn conceal_data(context: &mut Context<'_>, secret: &Value) {
    const APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
    let (data, annotations) = (secret.entry("data"), secret.entry("metadata").entry("annotations"));
    for (map, only) in [(data, None), (annotations, Some(APPLIED))] {
        let Some(map) = map.as_map() else { continue };
        for (key, value) in map.entries() {
            if only.is_none_or(|only| only == &*key) {
                map.set(key, context.chance.secrets.conceal(&value));
            }
        }
    }
}

/// Kubernetes clients, unlike values files, decode whole numbers as `int64`.
fn with_integers(json: &serde_json::Value) -> Value {
    Value::from_json_with(json, |number| {
        let float = || Value::Float(number.as_f64().unwrap_or_default());
        number.as_i64().map_or_else(float, Value::Int64)
    })
}

fn lines(a: &[Value]) -> Result {
    let file = dicts::get(&a[0], &a[1]).unwrap_or_default();
    Ok(Value::list(ListType::Strings, file.str().split_terminator('\n')))
}

fn glob(a: &[Value]) -> Result {
    let glob = Glob::new(a[1].str());
    let files = a[0].to_map().entries().into_iter();
    let found = files.filter(|(name, _)| glob.as_ref().is_none_or(|glob| glob.matches(name)));
    Ok(Value::Map(found.collect(), MapType::Files))
}

fn by_base_name(files: &Value, encode: fn(&Value) -> Value) -> Result {
    let files = files.to_map().entries();
    ok(json::yaml(&Value::map(files.iter().map(|(name, text)| (paths::base(name), encode(text)))))?)
}

fn table(a: &[Value]) -> Result {
    match a[0].at_path(a[1].str()) {
        Value::Map(map, _) => Ok(Value::Map(map, MapType::Values)),
        _ => Err(format!("{:?} is not a table", a[1].masked_str())),
    }
}

fn path_value(a: &[Value]) -> Result {
    match a[0].at_path(a[1].str()) {
        Value::Nil | Value::Map(..) => Err(format!("{:?} is not a value", a[1].masked_str())),
        value => Ok(value),
    }
}
