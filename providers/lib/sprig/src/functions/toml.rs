//! `fromToml` and `toToml`. Helm indents nested tables, which the `toml` crate's writer cannot.

use ::toml::de::{DeTable, DeValue};
use isoform_template::{ListType, Map, Result, Value, Walk, check_length};

use super::json;
use crate::function::{Function, ok, pure};

pub const FUNCTIONS: &[Function] = &[
    pure("toToml", "a", |a| write(&a[0]).map_or_else(ok, ok)),
    pure("fromToml", "s", |a| json::as_map(read(a[0].str()))),
];

fn read(text: &str) -> Result {
    let table = DeTable::parse(text).map_err(|error| format!("toml: {}", error.message()))?;
    Ok(convert(&DeValue::Table(table.into_inner())))
}

fn convert(value: &DeValue<'_>) -> Value {
    match value {
        DeValue::String(text) => text.as_ref().into(),
        DeValue::Integer(number) => {
            Value::Int64(i64::from_str_radix(number.as_str(), number.radix()).unwrap_or(0))
        }
        DeValue::Float(number) => Value::Float(number.as_str().parse().unwrap_or(0.0)),
        DeValue::Boolean(value) => Value::Bool(*value),
        DeValue::Datetime(time) => time.to_string().into(),
        DeValue::Array(items) => {
            Value::list(ListType::Any, items.iter().map(|item| convert(item.get_ref())))
        }
        DeValue::Table(table) => {
            Value::map(table.iter().map(|(k, v)| (k.get_ref().as_ref(), convert(v.get_ref()))))
        }
    }
}

fn write(value: &Value) -> Result<String> {
    let (mut out, walk) = (String::new(), &mut Walk::default());
    match value {
        Value::Map(map, _) => table(map, &[], &mut out, walk)?,
        _ => out = inline(value, walk)?,
    }
    Ok(out)
}

fn is_table(value: &Value) -> bool {
    value.as_map().is_some()
        || !value.items().is_empty() && value.items().iter().all(|item| item.as_map().is_some())
}

/// The entries that have a value, plain ones before tables.
fn ordered(map: &Map) -> Vec<(String, Value)> {
    let bare = |key: &str| {
        !key.is_empty() && key.bytes().all(|b| b.is_ascii_alphanumeric() || b"_-".contains(&b))
    };
    let present = map.entries().into_iter().filter(|(_, value)| !matches!(value, Value::Nil));
    let named = present
        .map(|(key, value)| (if bare(&key) { key.to_string() } else { quoted(&key) }, value));
    let (tables, plain): (Vec<_>, Vec<_>) = named.partition(|(_, value)| is_table(value));
    [plain, tables].concat()
}

fn table(map: &Map, path: &[String], out: &mut String, walk: &mut Walk) -> Result<()> {
    let indent = "  ".repeat(path.len());
    for (key, value) in ordered(map) {
        if !is_table(&value) {
            *out += &format!("{indent}{key} = {}\n", inline(&value, walk)?);
            check_length(out.len())?;
            continue;
        }
        let path = [path, &[key]].concat();
        let (name, many) = (path.join("."), value.as_map().is_none());
        let (open, close) = if many { ("[[", "]]") } else { ("[", "]") };
        for member in [&value].into_iter().chain(value.items()).filter_map(Value::as_map) {
            out.extend((!out.is_empty() && (many || path.len() == 1)).then_some('\n'));
            *out += &format!("{indent}{open}{name}{close}\n");
            walk.enter(|walk| table(member, &path, out, walk))?;
        }
    }
    Ok(())
}

fn inline(value: &Value, walk: &mut Walk) -> Result<String> {
    walk.enter(|walk| match value {
        Value::Nil => Err("toml: cannot encode array with nil element".into()),
        Value::Str(text) => Ok(quoted(text)),
        Value::Float(number) if number.fract() == 0.0 => Ok(format!("{number}.0")),
        Value::Float(number) => Ok(number.to_string()),
        Value::List(items, _) => {
            let items = items.iter().map(|item| inline(item, walk));
            Ok(format!("[{}]", items.collect::<Result<Vec<_>>>()?.join(", ")))
        }
        Value::Map(map, _) => {
            let entry = |(key, item)| Ok(format!("{key} = {}", inline(&item, walk)?));
            let entries = ordered(map).into_iter().map(entry);
            Ok(format!("{{{}}}", entries.collect::<Result<Vec<_>>>()?.join(", ")))
        }
        other => other.print(),
    })
}

/// JSON's escapes are all valid in TOML.
fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string().replace('\x7f', "\\u007f")
}
