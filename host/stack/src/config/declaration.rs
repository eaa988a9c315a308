//! The typed values that a file takes from outside: a stack's config and a component's inputs.

use std::collections::BTreeMap;
use std::sync::Arc;

use isoform_model::{Diagnostic, SourceFile, Span, Value};

use crate::expr::marked;
use crate::report::{Report, mistake, suggest};
use crate::yaml::{self, Entry, Kind, Node};

pub type Declarations = BTreeMap<String, Declaration>;

/// One config key, or one input of a component.
#[derive(Clone, Debug)]
pub struct Declaration {
    pub(super) kind: Type,
    /// Its value is never shown, and is stored encrypted.
    pub secret: bool,
    /// The state keeps its value until another is given.
    pub remember: bool,
    /// None if a value is required.
    pub default: Option<Value>,
    /// The environment variable that may give its value.
    pub env: Option<String>,
    /// The only values that it takes, if there are any here.
    pub choices: Vec<Value>,
    /// Where it is declared.
    pub span: Span,
}

/// The type of a [`Declaration`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Type {
    String,
    Integer,
    Number,
    Boolean,
    List,
    Map,
    Any,
}

impl Type {
    /// The names of the types; the last two are JSON Schema's.
    const NAMES: [(&str, Self); 9] = [
        ("string", Self::String),
        ("integer", Self::Integer),
        ("number", Self::Number),
        ("boolean", Self::Boolean),
        ("list", Self::List),
        ("map", Self::Map),
        ("any", Self::Any),
        ("array", Self::List),
        ("object", Self::Map),
    ];

    fn of(value: &Value) -> Self {
        match value.unwrapped() {
            Value::String(_) => Self::String,
            Value::Number(number) if number.is_f64() => Self::Number,
            Value::Number(_) => Self::Integer,
            Value::Bool(_) => Self::Boolean,
            Value::List(_) => Self::List,
            Value::Map(_) => Self::Map,
            _ => Self::Any,
        }
    }

    fn wanted(self) -> &'static str {
        match self {
            Self::String => "a string",
            Self::Integer => "an integer",
            Self::Number => "a number",
            Self::Boolean => "true or false",
            Self::List => "a list, such as [a, b]",
            Self::Map => "a map, such as {a: b}",
            Self::Any => "valid YAML",
        }
    }
}

impl Declaration {
    /// Checks and marks a value. The error says what it must be, and quotes no secret.
    pub(crate) fn accept(&self, value: Value) -> Result<Value, String> {
        let value = marked(value, self.secret);
        let converted = match (self.kind, Type::of(&value), value.unwrapped()) {
            (_, _, Value::Unknown) | (Type::Any, ..) => value.unwrapped().clone(),
            // So that `/` divides a number alike whether or not it was written with a point.
            (Type::Number, Type::Integer, Value::Number(number)) => {
                serde_json::json!(number.as_f64()).into()
            }
            (wanted, found, plain) if wanted == found => plain.clone(),
            _ => return Err(refusal(self.kind.wanted(), &value)),
        };
        let listed = self.choices.iter().any(|choice| choice.same_data(&value));
        if !listed && !self.choices.is_empty() && !value.has_unknown() {
            let choices: Vec<_> = self.choices.iter().map(Value::to_string).collect();
            return Err(refusal(&format!("one of {}", choices.join(", ")), &value));
        }
        Ok(marked(converted, value.is_secret()))
    }

    /// The error for a key that has `remember: true`, and is or would become a secret.
    pub fn unrememberable(&self, key: &str) -> Diagnostic {
        let help = "remove `remember`, and store it with `isoform config set --secret`";
        mistake(&self.span, format!("the secret `{key}` cannot be remembered"), help)
    }

    /// The text that `--config` would read as `value`, with any secret in the clear.
    pub fn spell(&self, value: &Value) -> String {
        match value.as_str() {
            Some(text) if self.kind != Type::Any => text.to_owned(),
            _ => super::edit::inline(&[], &value.revealed()),
        }
    }

    /// Reads text as the declared type.
    pub(crate) fn parse(&self, text: &str) -> Result<Value, String> {
        let word = text.trim();
        let digits = word.trim_start_matches(['-', '+']).as_bytes();
        let value = match self.kind {
            Type::String => Some(text.into()),
            Type::Integer | Type::Number if matches!(digits, [b'0', b'0'..=b'9', ..]) => {
                return Err("must have no leading zero, which some read as octal".to_owned());
            }
            Type::Integer => word.parse::<i64>().ok().map(Value::from),
            Type::Number => {
                word.parse().ok().and_then(serde_json::Number::from_f64).map(Value::Number)
            }
            Type::Boolean => match word.to_ascii_lowercase().as_str() {
                "true" | "yes" | "on" | "1" => Some(true.into()),
                "false" | "no" | "off" | "0" => Some(false.into()),
                _ => None,
            },
            Type::List | Type::Map | Type::Any => {
                let file = Arc::new(SourceFile { name: String::new(), text: text.to_owned() });
                let mut report = Report::new();
                let value = yaml::parse(&file, &mut report).map(|n| n.to_value("", &mut report));
                match report.first() {
                    Some(problem) if !self.secret => {
                        return Err(format!("must be {}; {}", self.kind.wanted(), problem.message));
                    }
                    Some(_) => None,
                    None => value,
                }
            }
        };
        let wrong = || refusal(self.kind.wanted(), &marked(text.into(), self.secret));
        self.accept(value.ok_or_else(wrong)?)
    }

    /// Reads YAML as the declared type, so that a string keeps its spelling: `1.10`, `no`.
    pub(crate) fn read(
        &self,
        key: &str,
        node: &Node,
        report: &mut Report,
    ) -> Result<Value, String> {
        let is_scalar = !matches!(self.kind, Type::List | Type::Map | Type::Any);
        match node.text() {
            Some(text) if is_scalar => self.parse(text),
            _ => self.accept(node.to_value(key, report)),
        }
    }
}

fn refusal(wanted: &str, found: &Value) -> String {
    match found {
        Value::Secret(_) => format!("must be {wanted}"),
        Value::List(_) | Value::Map(_) => format!("must be {wanted}, but is {}", found.kind()),
        _ => format!("must be {wanted}, but is {found}"),
    }
}

/// A file's `config` or `inputs`. A broken one takes anything, so that it causes no second error.
pub fn declarations(document: &Node, section: &str, report: &mut Report) -> Declarations {
    let entries = document.section(section, report).iter();
    entries.map(|entry| (entry.key.to_string(), declaration(entry, section, report))).collect()
}

fn declaration(entry: &Entry, section: &str, report: &mut Report) -> Declaration {
    let Entry { key, key_span, value: node, .. } = entry;
    let mut declared = Declaration {
        kind: Type::Any,
        secret: false,
        remember: false,
        default: Some(Value::Unknown),
        env: None,
        choices: Vec::new(),
        span: key_span.clone(),
    };
    let what = format!("the declaration of `{key}`");
    if !node.expect_map(&what, "write {type: string}, or {default: VALUE}", report) {
        return declared;
    }
    let keys = ["type", "default", "secret", "description", "enum", "env", "remember"];
    node.check_keys(&what, if section == "config" { &keys } else { &keys[..5] }, report);
    declared.secret = flag(node, "secret", report);
    declared.remember = flag(node, "remember", report);
    let mut text = |key, help| Some(node.get(key)?.expect_text(key, help, report)?.to_owned());
    declared.env = text("env", "name a variable: {env: API_TOKEN}");
    text("description", "write a sentence");
    declared.kind = kind(node, report);
    for choice in node.get("enum").map(Node::items).unwrap_or_default() {
        let unrestricted = Declaration { choices: Vec::new(), secret: false, ..declared.clone() };
        declared.choices.push(written(&unrestricted, key, "each choice", choice, report));
    }
    declared.default = node.entry("default").map(|default| match &default.value {
        none if none.is_null() => Value::Null,
        default => written(&declared, key, "the default", default, report),
    });
    declared
}

/// One that is malformed counts as true, so that a secret stays one.
fn flag(declaration: &Node, key: &str, report: &mut Report) -> bool {
    let Some(node) = declaration.get(key) else { return false };
    node.scalar().and_then(|scalar| scalar.value.as_bool()).unwrap_or_else(|| {
        node.mismatch(
            &format!("`{key}`"),
            "true or false",
            &format!("write `{key}: true`"),
            report,
        );
        true
    })
}

fn kind(declaration: &Node, report: &mut Report) -> Type {
    let Some(node) = declaration.get("type") else {
        return match declaration.get("default") {
            Some(default) if matches!(default.kind, Kind::Invalid) => Type::Any,
            Some(default) => Type::of(&default.to_value("", report)),
            None => Type::String,
        };
    };
    let Some(name) = node.expect_text("`type`", "write `type: string`", report) else {
        return Type::Any;
    };
    let found = Type::NAMES.iter().find(|(own, _)| *own == name);
    found.map(|(_, kind)| *kind).unwrap_or_else(|| {
        let names = Type::NAMES[..7].iter().map(|(name, _)| *name);
        let help = suggest(name, names, "types");
        report.push(mistake(&node.span, format!("unknown type `{name}`"), help));
        Type::Any
    })
}

/// A value inside a declaration, where there is nothing for an expression to refer to.
fn written(
    declared: &Declaration,
    key: &str,
    what: &str,
    node: &Node,
    report: &mut Report,
) -> Value {
    let read = declared.read(key, node, report).and_then(|mut value| {
        let mut interpolated = false;
        value.visit_strings(&mut |text, _| interpolated |= text.replace("$${", "").contains("${"));
        if interpolated {
            return Err("cannot hold an expression".to_owned());
        }
        unescape(&mut value);
        Ok(value)
    });
    read.unwrap_or_else(|why| {
        let help = "write a plain value of its `type`; compute others in `variables`";
        report.push(mistake(&node.first_line(), format!("{what} of `{key}` {why}"), help));
        Value::Unknown
    })
}

fn unescape(value: &mut Value) {
    match value {
        Value::String(text) => *text = text.replace("$${", "${").into(),
        Value::List(items) => Arc::make_mut(items).iter_mut().for_each(unescape),
        Value::Map(map) => map.values_mut().for_each(unescape),
        Value::Secret(inner) => unescape(Arc::make_mut(inner)),
        _ => {}
    }
}
