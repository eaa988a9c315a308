//! `tpl`, whose text may hold secrets.

use std::ops::Range;
use std::rc::Rc;

use super::Run;
use crate::ast::{Node, Source, Template, Unit};
use crate::parse::parse;
use crate::{Result, Value};

impl Run<'_> {
    pub(super) fn tpl(&mut self, text: &Value, data: &Value) -> Result<()> {
        match text {
            _ if !text.str().contains("{{") => self.print(text),
            Value::Str(text) => {
                let unit = match self.templates.inline.get(text) {
                    Some(parsed) => parsed.clone(),
                    None => {
                        let parsed = self.parse(text.clone())?;
                        self.templates.inline.insert(text.clone(), parsed.clone());
                        parsed
                    }
                };
                self.run_unit(unit, data)
            }
            secret => self.secret_tpl(secret, data),
        }
    }

    /// Secrets between the actions stay where they are. One that is part of the code makes all
    /// that the code writes secret, and any error too.
    fn secret_tpl(&mut self, text: &Value, data: &Value) -> Result<()> {
        let masked = parse(&Source::new("tpl", text.masked_str().into()), self.host);
        let real = self.parse(text.str().into());
        let hidden = "a secret that is given to tpl holds `{{`, and fails as a template; \
                      the cause is not shown";
        let unit = match (real, &masked) {
            (Ok(unit), _) => unit,
            (Err(message), Err(other)) if message == other.message => return Err(message),
            (Err(_), _) => return Err(hidden.into()),
        };
        if let Some(texts) = masked.ok().and_then(|masked| masked_texts(&unit, &masked)) {
            unit.0.source.masked.get_or_init(|| texts);
            return self.run_unit(unit, data);
        }
        let (start, depth) = (self.out.text.len(), self.frames.len());
        if self.run_unit(unit, data).is_err() {
            self.frames.truncate(depth);
            return Err(hidden.into());
        }
        let written = self.host.conceal(&self.out.since(start).into());
        self.out.mask(start, written.masked_str());
        Ok(())
    }

    fn parse(&mut self, text: Rc<str>) -> Result<Unit> {
        parse(&Source::new("tpl", text), self.host).map_err(|error| {
            self.inner = error.trace;
            error.message
        })
    }

    fn run_unit(&mut self, (main, defined): Unit, data: &Value) -> Result<()> {
        let outer = self.local.len();
        let named = &self.templates.named;
        let counts = |new: &Rc<Template>| !new.is_blank() || !named.contains_key(&new.name);
        self.local.extend(defined.into_iter().filter(counts));
        self.execute(&main, data, None)?;
        self.local.truncate(outer);
        Ok(())
    }
}

/// The masked form of each text between the actions of `real`, after its offset. `masked` is the same
/// source with placeholders. `None` if their actions differ, so that a secret is part of the code.
fn masked_texts(real: &Unit, masked: &Unit) -> Option<Vec<(usize, Box<str>)>> {
    let (own, others) = (texts(real), texts(masked));
    let differing = own.iter().zip(&others).filter(|(a, b)| real.0.text(a) != masked.0.text(b));
    (actions(real, &own) == actions(masked, &others))
        .then(|| differing.map(|(a, b)| (a.start, masked.0.text(b).into())).collect())
}

/// The texts between the actions, in source order.
fn texts((main, defined): &Unit) -> Vec<Range<usize>> {
    let mut spans = Vec::new();
    let mut blocks: Vec<_> = defined.iter().chain([main]).map(|template| &template.body).collect();
    while let Some(block) = blocks.pop() {
        for node in block {
            match node {
                Node::Text(span) => spans.push(span.clone()),
                Node::Choice { arms, otherwise, .. } => {
                    blocks.extend(arms.iter().map(|(_, body)| body).chain([otherwise]));
                }
                Node::Range { body, otherwise, .. } => blocks.extend([body, otherwise]),
                _ => {}
            }
        }
    }
    spans.sort_unstable_by_key(|span| span.start);
    spans
}

/// What stands before, between and after the texts.
fn actions<'a>((main, _): &'a Unit, texts: &[Range<usize>]) -> Vec<&'a str> {
    let starts = [0].into_iter().chain(texts.iter().map(|text| text.end));
    let ends = texts.iter().map(|text| text.start).chain([main.source.text.len()]);
    starts.zip(ends).map(|(start, end)| main.text(&(start..end))).collect()
}
