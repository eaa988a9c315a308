//! JSON and YAML in both directions. Helm's converters report failure in their result.

use isoform_template::text::raw_byte;
use isoform_template::{ListType, Map, MapType, Value, Walk, check_length};
use serde_json::Value as Json;

use crate::Body::Pure;
use crate::{Function, Outcome, encodings, ok, strings};

pub const FUNCTIONS: &[Function] = &[
    Function("toYaml", "a", Pure(|a| ok(yaml(&a[0])?))),
    Function(
        "toYamlPretty",
        "a",
        Pure(|a| ok(chomp(isoform_yaml::to_pretty_string(&tree(&a[0], &mut Walk::default())?)))),
    ),
    Function("toJson mustToJson", "a", Pure(|a| json(&a[0], true, None))),
    Function("toRawJson mustToRawJson", "a", Pure(|a| json(&a[0], false, None))),
    Function("toPrettyJson mustToPrettyJson", "a", Pure(|a| json(&a[0], true, Some(0)))),
    Function(
        "fromYaml",
        "s",
        Pure(|a| Ok(as_map(read_yaml(a[0].str(), "map[string]interface {}")))),
    ),
    Function("fromYamlArray", "s", Pure(|a| Ok(as_list(read_yaml(a[0].str(), "[]interface {}"))))),
    Function(
        "fromJson",
        "s",
        Pure(|a| {
            Ok(as_map(read_json(a[0].str()).and_then(|v| shaped(v, "map[string]interface {}"))))
        }),
    ),
    Function(
        "fromJsonArray",
        "s",
        Pure(|a| Ok(as_list(read_json(a[0].str()).and_then(|v| shaped(v, "[]interface {}"))))),
    ),
    Function("mustFromJson", "s", Pure(|a| read_json(a[0].str()))),
];

fn chomp(mut text: String) -> String {
    text.pop();
    text
}

pub fn yaml(value: &Value) -> Outcome<String> {
    Ok(chomp(isoform_yaml::to_string(&tree(value, &mut Walk::default())?)))
}

/// One level of a value as Go's JSON encoder sees it.
enum Shape {
    Scalar(Value),
    List(Vec<Value>),
    Object(Vec<(Value, Value)>),
}

fn shape(value: &Value) -> Outcome<Shape> {
    Ok(match value {
        Value::Float(number) if !number.is_finite() => {
            return Err("the number is not finite".into());
        }
        Value::List(_, ListType::Nil) => Shape::Scalar(Value::Nil),
        Value::List(_, ListType::Bytes) => {
            let text = strings::text(value)?;
            Shape::Scalar(encodings::base64(&isoform_template::text::to_bytes(&text)).into())
        }
        Value::List(items, _) => Shape::List(items.to_vec()),
        Value::Map(map, MapType::Files) => Shape::Object(
            map.read().keys().map(|key| (key.clone().into(), value.entry(key))).collect(),
        ),
        Value::Map(map, _) => Shape::Object(
            map.read().iter().map(|(key, item)| (key.clone().into(), item.clone())).collect(),
        ),
        Value::Struct(data) => match &data.json {
            Some(json) => Shape::Scalar(json.clone()),
            None => Shape::Object(
                data.fields
                    .iter()
                    .filter_map(|field| Some((field.key?.into(), field.value.clone())))
                    .collect(),
            ),
        },
        scalar => Shape::Scalar(scalar.clone()),
    })
}

fn valid(text: &str) -> String {
    if text.is_ascii() { text.into() } else { text.replace(|c| raw_byte(c).is_some(), "\u{fffd}") }
}

fn tree(value: &Value, walk: &mut Walk) -> Outcome<Json> {
    walk.enter(|walk| {
        Ok(match shape(value)? {
            Shape::List(items) => {
                Json::Array(items.iter().map(|item| tree(item, walk)).collect::<Outcome<_>>()?)
            }
            Shape::Object(entries) => {
                let mut map = serde_json::Map::new();
                for (key, item) in entries {
                    map.insert(valid(key.str()), tree(&item, walk)?);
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

fn json(value: &Value, html: bool, indent: Option<usize>) -> Outcome {
    let mut writer = Writer { out: String::new(), html };
    writer.value(value, indent, &mut Walk::default())?;
    ok(writer.out)
}

struct Writer {
    out: String,
    html: bool,
}

impl Writer {
    fn value(&mut self, value: &Value, indent: Option<usize>, walk: &mut Walk) -> Outcome<()> {
        let (open, close, entries) = match shape(value)? {
            Shape::Scalar(scalar) => return self.scalar(&scalar),
            Shape::List(items) => {
                ('[', ']', items.into_iter().map(|item| (Value::Nil, item)).collect())
            }
            Shape::Object(entries) => ('{', '}', entries),
        };
        let inner = indent.map(|indent| indent + 2);
        self.out.push(open);
        for (index, (key, item)) in entries.iter().enumerate() {
            self.out.extend((index > 0).then_some(','));
            self.line(inner);
            if let Value::Str(key) = key {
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

    fn scalar(&mut self, value: &Value) -> Outcome<()> {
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

fn read_json(text: &str) -> Outcome {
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

fn read_yaml(text: &str, wanted: &str) -> Outcome {
    let json = isoform_yaml::parse(text)
        .map_err(|error| format!("error converting YAML to JSON: {}", error.go_text()))?;
    shaped(Value::from_json(&json), wanted)
        .map_err(|error| format!("error unmarshaling JSON: while decoding JSON: {error}"))
}

fn shaped(value: Value, wanted: &str) -> Outcome {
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

pub fn as_map(read: Outcome) -> Value {
    match read {
        Ok(Value::Nil) => Map::default().into(),
        Ok(map) => map,
        Err(message) => Map::from_iter([("Error", message.into())]).into(),
    }
}

fn as_list(read: Outcome) -> Value {
    match read {
        Ok(Value::Nil) => Value::list::<Value>(ListType::Any, []),
        Ok(list) => list,
        Err(message) => Value::list(ListType::Any, [message]),
    }
}
