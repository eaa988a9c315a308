//! From YAML to templates.

use std::collections::HashMap;
use std::sync::Arc;

use isoform_model::{Diagnostic, Path, Span, Step, Value};

use super::types::Symbol;
use crate::expr::scan::{self, Piece};
use crate::expr::{self, Expression, Names, Uses};
use crate::limits;
use crate::report::{Report, mistake};
use crate::template::{Placeholder, Template};
use crate::yaml::{Entry, Kind, Node, Scalar};

/// Compiles the templates of one file.
pub struct Interpolator<'a> {
    pub names: &'a Names,
    pub symbols: &'a [Symbol<'a>],
    pub report: &'a mut Report,
    /// What has been referred to since this was last taken.
    pub uses: Uses,
    /// Each distinct expression is parsed once.
    parsed: HashMap<String, (Option<Arc<Expression>>, Report)>,
    failures: usize,
}

/// Where in a declaration a template stands.
#[derive(Clone, Copy, Default)]
pub struct Place<'a> {
    /// The nearest key above it.
    pub key: &'a str,
    /// `each` has a value here.
    pub each: bool,
    /// `self` has.
    pub outputs: bool,
    /// It is sent to a provider, so it must mean what it would to kubectl.
    pub manifest: bool,
    /// What is left of the patterns of the strings that are not interpolated.
    pub literals: &'a [&'a [Step]],
}

pub const INVALID: Template = Template::Constant(Value::Unknown);

impl<'a> Interpolator<'a> {
    pub fn new(names: &'a Names, symbols: &'a [Symbol<'a>], report: &'a mut Report) -> Self {
        Self { names, symbols, report, uses: Uses::default(), parsed: HashMap::new(), failures: 0 }
    }

    /// The properties of a type, whose `literals` are not interpolated.
    pub fn properties(&mut self, node: &Node, literals: &[Path], place: Place) -> Template {
        let literals: Vec<_> = literals.iter().map(|path| &path.0[..]).collect();
        self.template(node, Place { literals: &literals, ..place })
    }

    pub fn template(&mut self, node: &Node, place: Place) -> Template {
        match &node.kind {
            Kind::Invalid => INVALID,
            Kind::Scalar(scalar) => match scalar.read(place.key, &node.span, self.report) {
                Value::String(text) if place.literals.iter().any(|rest| rest.is_empty()) => {
                    self.warn_of_references(&text, place.key, node);
                    Template::Constant(Value::String(text))
                }
                Value::String(text) if text.contains("${") => self.text(&text, &node.span, place),
                value => Template::Constant(value),
            },
            Kind::List(items) => {
                let literals = below(place.literals, None);
                let place = Place { literals: &literals, ..place };
                let items: Vec<_> = items.iter().map(|item| self.template(item, place)).collect();
                match items.iter().map(|item| item.constant().cloned()).collect() {
                    Some(values) => Template::Constant(Value::List(values)),
                    None => Template::List(items),
                }
            }
            Kind::Map(entries) => self.map(entries.iter(), node, place),
        }
    }

    /// Some entries of `node`, as a map.
    pub fn map<'e>(
        &mut self,
        entries: impl Iterator<Item = &'e Entry>,
        node: &Node,
        place: Place,
    ) -> Template {
        let entries = entries.map(|entry| {
            let literals = below(place.literals, Some(&entry.key));
            let inner = Place { key: &entry.key, literals: &literals, ..place };
            (self.key(entry, place), self.template(&entry.value, inner))
        });
        let entries: Vec<_> = entries.collect();
        let constant = |(key, value): &(Template, Template)| match key.constant()? {
            Value::String(key) => Some((key.clone(), value.constant()?.clone())),
            _ => None,
        };
        match entries.iter().map(constant).collect() {
            Some(map) => Template::Constant(Value::Map(map)),
            None => Template::Map(entries, node.first_line()),
        }
    }

    fn key(&mut self, entry: &Entry, place: Place) -> Template {
        let Entry { key, key_span, .. } = entry;
        if key.contains("${") {
            return self.text(key, key_span, place);
        }
        let read = (place.manifest && entry.bare).then(|| Scalar::bare(key).ok()).flatten();
        let respelt = |read: &Scalar| expr::as_text(&read.value).as_deref() != Some(&**key);
        if let Some(Scalar { value, .. }) = read.filter(respelt) {
            let message = format!("kubectl and Helm would read the key `{key}` as {value}");
            self.report.push(mistake(key_span, message, format!("put it in quotes: \"{key}\"")));
        }
        Template::Constant(Value::String(key.clone()))
    }

    /// A text that is written at `span`.
    pub fn text(&mut self, text: &str, span: &Span, place: Place) -> Template {
        let (mut parts, mut unsearched) = (Vec::new(), span.range.clone());
        // Escapes and folded lines can hide an expression in the source; then it gets the whole.
        let mut find = |written: &str| {
            let found = span.file.text.get(unsearched.clone()).and_then(|rest| rest.find(written));
            let Some(at) = found.map(|at| unsearched.start + at) else {
                unsearched.start = unsearched.end;
                return span.clone();
            };
            unsearched.start = at + written.len();
            Span { file: span.file.clone(), range: at..unsearched.start }
        };
        for piece in scan::split(text) {
            parts.push(match piece {
                Piece::Text(text) => Some(Template::Constant(text.into())),
                Piece::Expression(source) => self
                    .placeholder(source, find(&format!("${{{source}}}")), place)
                    .map(Template::Whole),
                Piece::Unclosed(rest) => {
                    self.report.push(unclosed(&find(rest.lines().next().unwrap_or_default())));
                    None
                }
            });
        }
        let Some(mut parts) = parts.into_iter().collect::<Option<Vec<_>>>() else { return INVALID };
        if parts.len() > 1 {
            return Template::Text(parts);
        }
        parts.pop().unwrap_or_else(|| Template::Constant("".into()))
    }

    fn placeholder(&mut self, source: &str, span: Span, place: Place) -> Option<Placeholder> {
        // No more would be shown, and each suggestion searches all names.
        if self.failures > limits::MISTAKES {
            return None;
        }
        let (expression, problems) = self.parsed.entry(source.to_owned()).or_insert_with(|| {
            let (expression, problems) = expr::compile(source, self.names);
            (expression.map(Arc::new), problems)
        });
        self.report.extend(problems.iter().map(|problem| problem.clone().at(span.clone())));
        self.failures += usize::from(expression.is_none());
        let expression = expression.clone()?;
        let (name, help) = if expression.uses.each && !place.each {
            ("each", "it has a value beside a `forEach`, and below")
        } else if expression.uses.outputs && !place.outputs {
            ("self", "it has a value only in an `options.wait` that is one expression")
        } else {
            self.uses.add(&expression.uses);
            return Some(Placeholder { expression, span });
        };
        self.report.push(mistake(&span, format!("there is no `{name}` here"), help));
        None
    }

    fn warn_of_references(&mut self, text: &str, key: &str, node: &Node) {
        let refers = |piece: &Piece| match piece {
            Piece::Expression(source) => {
                source.split_once('.').is_some_and(|(root, _)| self.names.knows(root.trim()))
            }
            _ => false,
        };
        if scan::split(text).iter().any(refers) {
            let warning = Diagnostic::warning(format!("text in `{key}` is not interpolated"))
                .with_help("pass the value in another property, such as `env`, or write a list");
            self.report.push(warning.at(node.first_line()));
        }
    }
}

/// What is left of the patterns one step down, at `key` or at a list's item.
fn below<'p>(patterns: &[&'p [Step]], key: Option<&str>) -> Vec<&'p [Step]> {
    let rest = |pattern: &&'p [Step]| match pattern.split_first()? {
        (Step::Any, rest) => Some(rest),
        (Step::Key(own), rest) if Some(own.as_str()) == key => Some(rest),
        _ => None,
    };
    patterns.iter().filter_map(rest).collect()
}

fn unclosed(span: &Span) -> Diagnostic {
    let after = span.file.text.get(span.range.end..).unwrap_or_default().trim_start_matches(' ');
    let help = match after.chars().next() {
        Some(':') => "YAML reads `: ` as the start of a map; put the whole value in double quotes",
        Some('#') => "YAML reads ` #` as the start of a comment; put the value in double quotes",
        _ => "close its quotes and add `}`, or write `$${` for a literal `${`",
    };
    mistake(span, "this expression is not closed", help)
}
