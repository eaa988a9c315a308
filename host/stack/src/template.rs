//! Data with expressions in it.

use std::sync::Arc;

use isoform_model::{Diagnostic, Span, Step, Value};

use crate::expr::{Context, Expression, MapBuilder, Roots, as_text, marked, whole_number};
use crate::report::{Report, mistake};

pub enum Template {
    /// A part with no expression in it, which all evaluations share. A mistake is unknown.
    Constant(Value),
    /// A scalar that is one expression, and so keeps its type.
    Whole(Placeholder),
    /// Text that is joined from constants and expressions.
    Text(Vec<Template>),
    List(Vec<Template>),
    /// Keys and values, with the place of the map.
    Map(Vec<(Template, Template)>, Span),
}

/// One `${...}`, with the place where it is written.
#[derive(Clone)]
pub struct Placeholder {
    pub expression: Arc<Expression>,
    pub span: Span,
}

impl Template {
    pub fn constant(&self) -> Option<&Value> {
        if let Self::Constant(value) = self { Some(value) } else { None }
    }

    /// What is known of it without evaluating anything.
    pub fn outline(&self) -> Value {
        match self {
            Self::Constant(value) => value.clone(),
            Self::Whole(_) | Self::Text(_) => Value::Unknown,
            Self::List(items) => Value::List(items.iter().map(Self::outline).collect()),
            Self::Map(entries, _) => {
                let mut map = MapBuilder::default();
                let added =
                    entries.iter().try_for_each(|(k, v)| map.add(&k.outline(), v.outline()));
                added.and_then(|()| map.finish()).unwrap_or(Value::Unknown)
            }
        }
    }

    /// Whether the part at `path` is written out, with no expression on the way to it.
    pub fn spells_out(&self, path: &[Step]) -> bool {
        match (self, path) {
            (Self::Constant(_), _) => true,
            (Self::Map(entries, _), [Step::Key(name), rest @ ..]) => {
                let named = |key: &Self| key.constant().and_then(Value::as_str) == Some(name);
                entries.iter().any(|(key, value)| named(key) && value.spells_out(rest))
            }
            // An item that is dropped moves the others, so all must qualify.
            (Self::List(items), [_, rest @ ..]) => items.iter().all(|item| item.spells_out(rest)),
            _ => false,
        }
    }

    /// Where the first expression of a scalar is written.
    fn first_placeholder(&self) -> Option<&Span> {
        match self {
            Self::Whole(placeholder) => Some(&placeholder.span),
            Self::Text(parts) => parts.iter().find_map(Self::first_placeholder),
            _ => None,
        }
    }
}

/// Evaluates templates. A part that fails is reported and stands as unknown, so that one pass
/// finds every mistake.
pub struct Evaluator<'a> {
    context: Context<'a>,
    pub report: Report,
}

impl<'a> Evaluator<'a> {
    pub fn new(roots: &'a dyn Roots) -> Self {
        Self { context: Context::new(roots), report: Report::new() }
    }

    pub fn value(&mut self, template: &Template) -> Value {
        match template {
            Template::Constant(value) => value.clone(),
            Template::Whole(placeholder) => self.placeholder(placeholder),
            Template::Text(parts) => self.text(parts),
            Template::List(items) => {
                Value::List(items.iter().filter_map(|item| self.kept(item)).collect())
            }
            Template::Map(entries, span) => {
                let mut map = MapBuilder::default();
                for (key, value) in entries {
                    let Some(name) = self.kept(key) else { continue };
                    let Some(value) = self.kept(value) else { continue };
                    if let Err(error) = map.add(&name, value) {
                        self.fail(error.at(key.first_placeholder().unwrap_or(span)));
                    }
                }
                map.finish().unwrap_or_else(|error| self.fail(error.at(span)))
            }
        }
    }

    /// None for an expression that is null. A null that is written out stays.
    fn kept(&mut self, template: &Template) -> Option<Value> {
        Some(self.value(template)).filter(|v| !v.is_null() || template.constant().is_some())
    }

    fn fail(&mut self, problem: Diagnostic) -> Value {
        self.report.push(problem);
        Value::Unknown
    }

    fn placeholder(&mut self, placeholder: &Placeholder) -> Value {
        if self.context.is_exhausted() {
            return Value::Unknown;
        }
        match placeholder.expression.evaluate(&self.context) {
            Ok(value) => whole_number(value),
            Err(error) => self.fail(error.at(&placeholder.span)),
        }
    }

    fn text(&mut self, parts: &[Template]) -> Value {
        let (mut text, mut secret, mut unknown) = (String::new(), false, false);
        let mut redacted = false;
        for part in parts {
            let value = self.value(part);
            (secret, redacted) = (secret || value.is_secret(), redacted || value.is_redacted());
            if let Some(written) = as_text(&value) {
                text.push_str(&written);
                continue;
            }
            unknown = true;
            let help = match value.unwrapped() {
                Value::Unknown => continue,
                Value::Null => "give a fallback, such as .orValue('')",
                _ => "write json.encode(...) or .join(','), or leave no text around it",
            };
            let message = format!("{} cannot be part of text", value.kind());
            self.report.extend(part.first_placeholder().map(|span| mistake(span, message, help)));
        }
        if redacted && !unknown {
            return Value::redacted();
        }
        marked(if unknown { Value::Unknown } else { text.into() }, secret)
    }
}
