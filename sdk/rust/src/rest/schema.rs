//! JSON Schemas from fields.

use isoform_protocol::names::keyword;

use super::field::{Field, Flag, Limit, Shape};
use crate::{Json, json};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Side {
    Inputs,
    /// Live values are not held to the limits of inputs, which the vendor may outgrow.
    Outputs,
}

/// The schema of an object. Of two fields with one name, the later counts.
pub(super) fn of(fields: &[Field], side: Side) -> Json {
    let properties: Json = fields.iter().map(|field| (field.name, property(field, side))).collect();
    let mut schema = json!({"type": "object", "properties": properties});
    if side == Side::Inputs {
        schema["additionalProperties"] = false.into();
        let required = fields.iter().filter(|f| f.is(Flag::Required) && !f.is(Flag::Configured));
        let required: Vec<_> = required.map(|field| field.name).collect();
        if !required.is_empty() {
            schema["required"] = required.into();
        }
    }
    schema
}

fn property(field: &Field, side: Side) -> Json {
    let mut schema = match field.shape {
        Shape::Scalar(_) if field.is(Flag::OrInteger) => json!({"type": ["string", "integer"]}),
        Shape::Scalar(name) => json!({"type": name}),
        Shape::Any => json!({}),
        Shape::Map => json!({"type": "object", "additionalProperties": {"type": "string"}}),
        Shape::Object(fields) => of(fields, side),
    };
    if field.is(Flag::Open) {
        schema["additionalProperties"] = true.into();
    }
    match field.limit {
        _ if side == Side::Outputs => {}
        Limit::None => {}
        Limit::OneOf(choices) => schema["enum"] = choices.into(),
        Limit::Pattern(pattern) => schema["pattern"] = pattern.into(),
        Limit::Between(least, most) => {
            schema["minimum"] = least.into();
            schema["maximum"] = most.into();
        }
    }
    if field.is_many() {
        schema = json!({"type": "array", "items": schema});
    }
    schema["description"] = field.description.into();
    let marks: &[_] = match side {
        Side::Inputs => &[
            (Flag::Replaces, keyword::REPLACE),
            (Flag::Literal, keyword::LITERAL),
            (Flag::File, keyword::PATH),
        ],
        Side::Outputs => &[
            (Flag::Replaces, keyword::STABLE),
            (Flag::Stable, keyword::STABLE),
            (Flag::Ephemeral, keyword::EPHEMERAL),
        ],
    };
    for (flag, name) in marks.iter().chain(&[(Flag::Secret, keyword::SECRET)]) {
        if field.is(*flag) {
            schema[name] = true.into();
        }
    }
    schema
}
