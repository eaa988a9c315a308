//! What a scalar means to kubectl, and when its writer may have meant something else.

use std::sync::Arc;

use isoform_model::{Diagnostic, Span, Value};
use isoform_yaml::Doubt;

use crate::report::{Report, mistake};

#[derive(Clone)]
pub struct Scalar {
    /// As written, less quotes and escapes.
    pub text: Arc<str>,
    pub value: Value,
    /// It has neither quotes nor a tag, so its spelling decided its type.
    pub bare: bool,
}

impl Scalar {
    pub fn string(text: &str) -> Self {
        let text: Arc<str> = text.into();
        Self { value: Value::String(text.clone()), text, bare: false }
    }

    /// Reads unquoted text. Fails for what JSON cannot hold, such as `.inf`.
    pub fn bare(text: &str) -> Result<Self, isoform_yaml::Error> {
        let mut scalar = Self { bare: true, ..Self::string(text) };
        let word = text.chars().all(|c| c.is_ascii_alphanumeric() || "+-._~".contains(c));
        let numeric = text.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c));
        let is_syntax = text.starts_with("---") || text.starts_with("...") || text == "-";
        let may_be_typed = match text.as_bytes().first() {
            _ if !word || is_syntax => false,
            Some(first) => numeric || text.len() <= 5 && b"~ynotfYNOTF".contains(first),
            None => true,
        };
        if may_be_typed {
            scalar.value = isoform_yaml::parse(text)?.into();
        }
        Ok(scalar)
    }

    /// Its value. Reports a spelling that the value does not keep; `key` tells how likely it is
    /// that the spelling mattered.
    pub fn read(&self, key: &str, span: &Span, report: &mut Report) -> Value {
        let Self { text, value, bare } = self;
        if !bare || value.as_str().is_some() || span.file.name.ends_with(".json") {
            return value.clone();
        }
        let Some(Doubt { message, help }) = Doubt::of_spelling(text, key) else {
            return value.clone();
        };
        let (message, help) = match span.has_credential() {
            true => (format!("YAML reads this as {}", value.kind()), "put it in quotes".into()),
            false => (message, help),
        };
        let key = key.to_ascii_lowercase();
        let is_version = ["version", "versions", "tag"].iter().any(|end| key.ends_with(end));
        if is_version && matches!(value, Value::Number(_)) {
            report.push(mistake(span, message, help));
            return Value::Unknown;
        }
        report.push(Diagnostic::warning(message).with_help(help).at(span.clone()));
        value.clone()
    }
}
