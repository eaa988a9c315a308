//! The keywords for types, constants, numbers and strings.

use std::net::{Ipv4Addr, Ipv6Addr};

use isoform_sprig::to_json;
use isoform_template::Value;
use serde_json::Value as Json;

use super::{Evaluation, Validator, count};
use crate::json::text;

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
    pub(super) fn scalar(&mut self, schema: &Json, value: &Value, result: &mut Evaluation) {
        let found = type_of(value);
        let types =
            schema["type"].as_array().map_or(std::slice::from_ref(&schema["type"]), Vec::as_slice);
        let types: Vec<_> = types.iter().filter_map(Json::as_str).collect();
        let fits = types.contains(&found) || found == "integer" && types.contains(&"number");
        if !types.is_empty() && !fits {
            return result.fail(&format!("must be {}, not {found}", types.join(" or ")));
        }
        let equals = |allowed: &Json| to_json(&Value::from_json(allowed)) == to_json(value);
        if schema["enum"].as_array().is_some_and(|allowed| !allowed.iter().any(equals)) {
            result.fail(&format!("must be one of {}", schema["enum"]));
        }
        if schema.get("const").is_some_and(|allowed| !equals(allowed)) {
            result.fail(&format!("must be {}", schema["const"]));
        }
        match value {
            Value::Float(value) => number(schema, *value, result),
            Value::Str(value) => self.string(schema, value, result),
            _ => {}
        }
    }

    fn string(&mut self, schema: &Json, value: &str, result: &mut Evaluation) {
        count(schema, "Length", "characters", value.chars().count(), result);
        if let Some(pattern) = schema["pattern"].as_str()
            && self.matches(pattern, value) == Some(false)
        {
            result.fail(&format!("must match {pattern}"));
        }
        let format = if self.old_draft { text(schema, "format") } else { "" };
        let valid = match format {
            "ipv4" => value.parse::<Ipv4Addr>().is_ok(),
            "ipv6" => value.parse::<Ipv6Addr>().is_ok(),
            _ => format_pattern(format).is_none_or(|it| self.matches(it, value) != Some(false)),
        };
        if !valid {
            result.fail(&format!("must be a valid {format}"));
        }
    }
}

fn number(schema: &Json, value: f64, result: &mut Evaluation) {
    let mut bound = |keyword: &str, words: &str, holds: &dyn Fn(f64) -> bool| {
        if let Some(limit) = schema[keyword].as_f64().filter(|limit| !holds(*limit)) {
            result.fail(&format!("must be {words} {limit}"));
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
