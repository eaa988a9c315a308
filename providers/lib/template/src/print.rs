//! Go's `%v`.

use std::rc::Rc;

use crate::text::from_bytes;
use crate::{ListType, Result, Value, Walk, check_length};

impl Value {
    /// The text that `print` gives.
    pub fn print(&self) -> Result<String> {
        let mut out = String::new();
        self.print_to(&mut out).map(|()| out)
    }

    /// The text that `toString` gives: unlike `print`, it reads a list of bytes as a string.
    pub fn text(&self) -> Result<Rc<str>> {
        Ok(match self {
            Self::Str(text) => text.clone(),
            Self::List(items, ListType::Bytes) => {
                from_bytes(&items.iter().map(|byte| byte.int() as u8).collect::<Vec<_>>()).into()
            }
            other => other.print()?.into(),
        })
    }

    /// Appends the text that `print` gives.
    pub fn print_to(&self, out: &mut String) -> Result<()> {
        self.print_with(out, &mut Walk::default(), &|value, out| match value {
            Self::Str(text) => out.push_str(text),
            Self::Bool(value) => out.push_str(if *value { "true" } else { "false" }),
            Self::Int(value) | Self::Int64(value) => out.push_str(&value.to_string()),
            Self::Float(value) if value.is_nan() => out.push_str("NaN"),
            Self::Float(value) if value.is_infinite() => {
                out.push_str(if *value > 0.0 { "+Inf" } else { "-Inf" })
            }
            Self::Float(value) => out.push_str(&isoform_yaml::format_float(*value)),
            _ => out.push_str("<nil>"),
        })
    }

    /// Lays out lists, maps and structs as `fmt` does, leaving the scalars in them to `scalar`.
    pub fn print_with(
        &self,
        out: &mut String,
        walk: &mut Walk,
        scalar: &dyn Fn(&Self, &mut String),
    ) -> Result<()> {
        let unkeyed = |value: &Self| (None, value.clone());
        let keyed = |(key, value)| (Some(key), value);
        let (open, close, parts): (_, _, Vec<_>) = match self {
            Self::List(items, _) => ("[", ']', items.iter().map(unkeyed).collect()),
            Self::Map(map, _) => ("map[", ']', map.entries().into_iter().map(keyed).collect()),
            Self::Struct(data) => match &data.text {
                Some(text) => return Self::from(text.as_str()).print_with(out, walk, scalar),
                None => ("{", '}', data.fields.iter().map(|field| unkeyed(&field.value)).collect()),
            },
            Self::Secret(secret) => return secret.value.print_with(out, walk, scalar),
            _ => {
                scalar(self, out);
                return check_length(out.len());
            }
        };
        out.push_str(open);
        for (index, (key, value)) in parts.into_iter().enumerate() {
            if index > 0 {
                out.push(' ');
            }
            if let Some(key) = key {
                scalar(&key.into(), out);
                out.push(':');
            }
            match value {
                Self::Nil => out.push_str("<nil>"),
                _ => walk.enter(|walk| value.print_with(out, walk, scalar))?,
            }
        }
        out.push(close);
        Ok(())
    }
}
