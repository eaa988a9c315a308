//! The keywords for types, constants, numbers and strings.

use std::net::{Ipv4Addr, Ipv6Addr};

use isoform_template::Value;
use serde_json::Value as Json;

use super::collections::identity;
use super::{Validator, Verdict, count};
use crate::metadata::text;

fn type_of(value: &Value) -> &'static str {
    match value {
        Value::Nil => "null",
        Value::Bool(_) => "boolean",
        Value::Str(_) => "string",
        Value::List(..) => "array",
        Value::Map(..) | Value::Struct(_) => "object",
        Value::Float(number) if number.fract() != 0.0 => "number",
        _ => "integer",
    }
}

fn format_pattern(format: &str) -> Option<&'static str> {
    Some(match format {
        "date" => r"^\d{4}-\d\d-\d\d$",
        "date-time" => r"^\d{4}-\d\d-\d\d[Tt]\d\d:\d\d:\d\d(\.\d+)?([Zz]|[+-]\d\d:\d\d)$",
        "duration" => r"^P(T?\d+[YMWDHS])+$",
        "email" => r"^.+@[^@ ]+$",
        "hostname" => r"^[[:alnum:]]([[:alnum:].-]*[[:alnum:]])?\.?$",
        "uri" | "iri" => r"^[[:alpha:]][[:alnum:]+.-]*:",
        "uuid" => r"^[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}$",
        _ => return None,
    })
}

impl Validator<'_> {
    pub(super) fn scalar(
        &mut self,
        schema: &Json,
        value: &Value,
        path: &str,
        verdict: &mut Verdict,
    ) {
        let found = type_of(value);
        let types =
            schema["type"].as_array().map_or(std::slice::from_ref(&schema["type"]), Vec::as_slice);
        let types: Vec<_> = types.iter().filter_map(Json::as_str).collect();
        if !types.is_empty()
            && !types
                .iter()
                .any(|&wanted| wanted == found || (wanted, found) == ("number", "integer"))
        {
            return verdict.fail(path, &format!("must be {}, not {found}", types.join(" or ")));
        }
        let equals = |allowed: &Json| identity(&Value::from_json(allowed)) == identity(value);
        if schema["enum"].as_array().is_some_and(|allowed| !allowed.iter().any(equals)) {
            verdict.fail(path, &format!("must be one of {}", schema["enum"]));
        }
        if schema.get("const").is_some_and(|allowed| !equals(allowed)) {
            verdict.fail(path, &format!("must be {}", schema["const"]));
        }
        match value {
            Value::Float(value) => number(schema, *value, path, verdict),
            Value::Str(value) => self.string(schema, value, path, verdict),
            _ => {}
        }
    }

    fn string(&mut self, schema: &Json, value: &str, path: &str, verdict: &mut Verdict) {
        count(schema, "Length", "characters", value.chars().count(), path, verdict);
        if let Some(pattern) = schema["pattern"].as_str()
            && self.matches(pattern, value) == Some(false)
        {
            verdict.fail(path, &format!("must match {pattern}"));
        }
        let format = if self.old_draft { text(schema, "format") } else { "" };
        let valid = match format {
            "ipv4" => value.parse::<Ipv4Addr>().is_ok(),
            "ipv6" => value.parse::<Ipv6Addr>().is_ok(),
            _ => format_pattern(format)
                .and_then(|pattern| self.matches(pattern, value))
                .unwrap_or(true),
        };
        if !valid {
            verdict.fail(path, &format!("must be a valid {format}"));
        }
    }
}

fn number(schema: &Json, value: f64, path: &str, verdict: &mut Verdict) {
    let mut bound = |keyword: &str, words: &str, holds: &dyn Fn(f64) -> bool| {
        if let Some(limit) = schema[keyword].as_f64().filter(|limit| !holds(*limit)) {
            verdict.fail(path, &format!("must be {words} {limit}"));
        }
    };
    bound("minimum", "at least", &|limit| value >= limit);
    bound("maximum", "at most", &|limit| value <= limit);
    // In draft 4 these two are flags on the two above.
    let exclusive =
        |keyword: &'static str, plain| if schema[keyword] == true { plain } else { keyword };
    bound(exclusive("exclusiveMinimum", "minimum"), "more than", &|limit| value > limit);
    bound(exclusive("exclusiveMaximum", "maximum"), "less than", &|limit| value < limit);
    bound("multipleOf", "a multiple of", &|step| {
        (value / step - (value / step).round()).abs() < 1e-9
    });
}
