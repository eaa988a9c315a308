//! JSON and YAML in both directions. Helm's converters report failure in their result.

use std::rc::Rc;

use isoform_template::text::{raw_byte, to_bytes};
use isoform_template::{Field, ListType, Map, MapType, Result, Value, Walk, check_length};
use serde_json::Value as Json;

use crate::function::{Function, ok, pure};
use crate::go::base64;

const MAP: &str = "map[string]interface {}";
const LIST: &str = "[]interface {}";

pub const FUNCTIONS: &[Function] = &[
    pure("toYaml", "a", |a| ok(yaml(&a[0])?)),
    pure("toYamlPretty", "a", |a| ok(write_yaml(&a[0], isoform_yaml::to_pretty_string)?)),
    pure("toJson mustToJson", "a", |a| ok(to_json(&a[0])?)),
    pure("toRawJson mustToRawJson", "a", |a| ok(json(&a[0], false, None)?)),
    pure("toPrettyJson mustToPrettyJson", "a", |a| ok(json(&a[0], true, Some(0))?)),
    pure("fromYaml", "s", |a| as_map(read_yaml(a[0].str(), MAP))),
    pure("fromYamlArray", "s", |a| as_list(read_yaml(a[0].str(), LIST))),
    pure("fromJson", "s", |a| as_map(read_json(a[0].str()).and_then(|v| shaped(v, MAP)))),
    pure("fromJsonArray", "s", |a| as_list(read_json(a[0].str()).and_then(|v| shaped(v, LIST)))),
    pure("mustFromJson", "s", |a| read_json(a[0].str())),
];

fn write_yaml(value: &Value, write: fn(&Json) -> String) -> Result<String> {
    let mut text = write(&tree(value, &mut Walk::default())?);
    // Helm drops the last newline.
    text.pop();
    Ok(text)
}

pub fn yaml(value: &Value) -> Result<String> {
    write_yaml(value, isoform_yaml::to_string)
}

/// One level of a value as Go's JSON encoder sees it.
enum Shape {
    Scalar(Value),
    List(Vec<Value>),
    Object(Vec<(Rc<str>, Value)>),
}

fn shape(value: &Value) -> Result<Shape> {
    let entry = |field: &Field| Some((field.key?.into(), field.value.clone()));
    Ok(match value {
        Value::Float(number) if !number.is_finite() => {
            return Err("the number is not finite".into());
        }
        Value::List(_, ListType::Nil) => Shape::Scalar(Value::Nil),
        Value::List(_, ListType::Bytes) => {
            Shape::Scalar(base64::encode(&to_bytes(&value.text()?)).into())
        }
        Value::List(items, _) => Shape::List(items.to_vec()),
        Value::Map(map, MapType::Files) => {
            Shape::Object(map.read().keys().map(|key| (key.clone(), value.entry(key))).collect())
        }
        Value::Map(map, _) => Shape::Object(map.entries()),
        Value::Struct(data) => match &data.json {
            Some(json) => Shape::Scalar(json.clone()),
            None => Shape::Object(data.fields.iter().filter_map(entry).collect()),
        },
        scalar => Shape::Scalar(scalar.clone()),
    })
}

fn valid(text: &str) -> String {
    if text.is_ascii() { text.into() } else { text.replace(|c| raw_byte(c).is_some(), "\u{fffd}") }
}

fn tree(value: &Value, walk: &mut Walk) -> Result<Json> {
    walk.enter(|walk| {
        Ok(match shape(value)? {
            Shape::List(items) => {
                Json::Array(items.iter().map(|item| tree(item, walk)).collect::<Result<_>>()?)
            }
            Shape::Object(entries) => {
                let mut map = serde_json::Map::new();
                for (key, item) in entries {
                    map.insert(valid(&key), tree(&item, walk)?);
                }
                map.into()
            }
            Shape::Scalar(Value::Str(text)) => valid(&text).into(),
            Shape::Scalar(Value::Bool(value)) => value.into(),
            Shape::Scalar(Value::Float(value)) => value.into(),
            Shape::Scalar(Value::Int(value) | Value::Int64(value)) => value.into(),
            Shape::Scalar(_) => Json::Null,
        })
    })
}

fn json(value: &Value, html: bool, indent: Option<usize>) -> Result<String> {
    let mut writer = Writer { out: String::new(), html };
    writer.value(value, indent, &mut Walk::default())?;
    Ok(writer.out)
}

/// What `toJson` gives. Keys are sorted, so equal values have the same text.
pub fn to_json(value: &Value) -> Result<String> {
    json(value, true, None)
}

/// Writes as Go does, unlike `serde_json`: a whole float as `1000000`, and `<` as `\u003c`.
struct Writer {
    out: String,
    html: bool,
}

impl Writer {
    fn value(&mut self, value: &Value, indent: Option<usize>, walk: &mut Walk) -> Result<()> {
        let (open, close, entries): (_, _, Vec<_>) = match shape(value)? {
            Shape::Scalar(scalar) => return self.scalar(&scalar),
            Shape::List(items) => ('[', ']', items.into_iter().map(|item| (None, item)).collect()),
            Shape::Object(map) => ('{', '}', map.into_iter().map(|(k, v)| (Some(k), v)).collect()),
        };
        let inner = indent.map(|indent| indent + 2);
        self.out.push(open);
        for (index, (key, item)) in entries.iter().enumerate() {
            self.out.extend((index > 0).then_some(','));
            self.line(inner);
            if let Some(key) = key {
                self.string(key);
                self.out += if indent.is_some() { ": " } else { ":" };
            }
            walk.enter(|walk| self.value(item, inner, walk))?;
        }
        self.line(indent.filter(|_| !entries.is_empty()));
        self.out.push(close);
        Ok(())
    }

    fn line(&mut self, indent: Option<usize>) {
        if let Some(indent) = indent {
            self.out.extend(["\n", &" ".repeat(indent)]);
        }
    }

    fn scalar(&mut self, value: &Value) -> Result<()> {
        match value {
            Value::Nil => self.out += "null",
            Value::Str(text) => self.string(text),
            Value::Float(number) if number.abs() >= 1e21 => {
                self.out += &format!("{number:e}").replace('e', "e+")
            }
            Value::Float(number) if number.abs() < 1e-6 && *number != 0.0 => {
                self.out += &format!("{number:e}")
            }
            Value::Float(number) => self.out += &number.to_string(),
            other => other.print_to(&mut self.out)?,
        }
        check_length(self.out.len())
    }

    fn string(&mut self, text: &str) {
        self.out.push('"');
        for c in text.chars() {
            match c {
                '"' | '\\' => self.out.extend(['\\', c]),
                '\x08'..='\r' if c != '\x0b' => {
                    self.out.extend(['\\', char::from(b"btn-fr"[c as usize - 8])])
                }
                '<' | '>' | '&' if !self.html => self.out.push(c),
                '<' | '>' | '&' | ..' ' | '\u{2028}' | '\u{2029}' => {
                    self.out += &format!("\\u{:04x}", u32::from(c))
                }
                _ if raw_byte(c).is_some() => self.out += "\\ufffd",
                _ => self.out.push(c),
            }
        }
        self.out.push('"');
    }
}

fn read_json(text: &str) -> Result {
    match serde_json::from_str(text) {
        Ok(json) => Ok(Value::from_json(&json)),
        Err(error) if error.is_eof() => Err("unexpected end of JSON input".into()),
        Err(error) => Err(match text.trim_start().chars().next() {
            Some(c) if !"{[\"-tfn".contains(c) && !c.is_ascii_digit() => {
                format!("invalid character {c:?} looking for beginning of value")
            }
            _ => format!("invalid character: {error}"),
        }),
    }
}

fn read_yaml(text: &str, wanted: &str) -> Result {
    let json = isoform_yaml::parse(text)
        .map_err(|error| format!("error converting YAML to JSON: {}", error.go_text()))?;
    shaped(Value::from_json(&json), wanted)
        .map_err(|error| format!("error unmarshaling JSON: while decoding JSON: {error}"))
}

fn shaped(value: Value, wanted: &str) -> Result {
    let found = match &value {
        Value::Nil => return Ok(value),
        _ if value.type_name() == wanted => return Ok(value),
        Value::List(..) => "array",
        Value::Map(..) => "object",
        Value::Float(_) => "number",
        other => other.type_name(),
    };
    Err(format!("json: cannot unmarshal {found} into Go value of type {wanted}"))
}

pub fn as_map(read: Result) -> Result {
    match read {
        Ok(Value::Nil) => ok(Map::default()),
        read => read.or_else(|message| ok(Value::map([("Error", message.into())]))),
    }
}

fn as_list(read: Result) -> Result {
    match read {
        Ok(Value::Nil) => ok(Value::list::<Value>(ListType::Any, [])),
        read => read.or_else(|message| ok(Value::list(ListType::Any, [message]))),
    }
}
