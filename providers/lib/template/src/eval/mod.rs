//! Executes parsed templates.

use std::collections::{BTreeMap, HashMap};
use std::mem::replace;
use std::ops::Range;
use std::rc::Rc;

use crate::ast::{Node, Pipeline, Source, Template, Unit};
use crate::error::location;
use crate::host::{Frame, Host};
use crate::output::{NO_VALUE, Output};
use crate::parse::parse;
use crate::{Error, Result, Value, check_length};

mod pipeline;
mod tpl;

/// How deeply includes, blocks and parentheses may nest in all. This is what bounds the stack:
/// at the limit, optimised WebAssembly needs a call stack of 2 MiB.
const MAX_DEPTH: usize = 1000;
/// How many blocks and loop turns one set of templates may execute.
const MAX_STEPS: usize = 10_000_000;

/// Templates that share one namespace of definitions.
#[derive(Default)]
pub struct Templates {
    named: BTreeMap<Rc<str>, Rc<Template>>,
    /// What each text given to `tpl` parsed to.
    inline: HashMap<Rc<str>, Unit>,
    steps: usize,
    file_runs: usize,
}

impl Templates {
    /// Parses a file. Its definitions replace earlier ones, unless they are blank.
    pub fn add(&mut self, name: &str, text: Rc<str>, host: &dyn Host) -> Result<(), Error> {
        let (main, defined) = parse(&Source::new(name, text), host)?;
        for template in defined.into_iter().chain([main]) {
            if !template.is_blank() || !self.named.contains_key(&template.name) {
                self.named.insert(template.name.clone(), template);
            }
        }
        Ok(())
    }

    /// Executes a template and, like Helm, erases `<no value>` from the result, which is a
    /// string or a secret one.
    pub fn render(&mut self, name: &str, dot: &Value, host: &mut dyn Host) -> Result<Value, Error> {
        let mut run = Run {
            templates: self,
            host,
            root: dot,
            local: Vec::new(),
            frames: Vec::new(),
            stack: Vec::new(),
            base: 0,
            depth: 0,
            out: Output::default(),
            inner: Vec::new(),
        };
        match run.include(&name.into(), dot) {
            Ok(()) => Ok(run.out.take(0, true)),
            // A failure leaves the frames as they were, which makes them its trace.
            Err(message) => {
                let callers = run.frames.iter().rev().map(|Frame { template, action, .. }| {
                    location(&template.source, action.start, &template.name)
                });
                Err(Error { message, trace: run.inner.into_iter().chain(callers).collect() })
            }
        }
    }
}

struct Run<'a> {
    templates: &'a mut Templates,
    host: &'a mut dyn Host,
    root: &'a Value,
    /// Definitions made by the `tpl` calls that are under way.
    local: Vec<Rc<Template>>,
    frames: Vec<Frame>,
    /// Each frame's variables, and above them the arguments being gathered.
    stack: Vec<Value>,
    base: usize,
    depth: usize,
    out: Output,
    /// The place of a syntax error in text given to `tpl`.
    inner: Vec<String>,
}

#[derive(PartialEq)]
enum Flow {
    Next,
    Break,
    Continue,
}

impl Run<'_> {
    fn descend(&mut self) -> Result<()> {
        self.depth += 1;
        self.templates.steps += 1;
        if self.depth > MAX_DEPTH {
            Err("templates are nested too deeply; does one include itself without end?".into())
        } else if self.templates.steps > MAX_STEPS {
            Err("rendering takes too many steps; is a loop or a recursion too large?".into())
        } else {
            Ok(())
        }
    }

    fn include(&mut self, name: &Value, dot: &Value) -> Result<()> {
        let (name, shown) = (name.str(), name.masked_str());
        let local = self.local.iter().rfind(|template| &*template.name == name);
        let template = local.or_else(|| self.templates.named.get(name)).cloned();
        let template = template.ok_or_else(|| format!("no template {shown:?} is defined"))?;
        let same_data = dot.as_map().zip(self.root.as_map()).is_some_and(|(a, b)| a.is(b));
        let file_run = (same_data && template.start == 0).then(|| {
            self.templates.file_runs += 1;
            self.templates.file_runs
        });
        self.execute(&template, dot, file_run)
    }

    fn execute(
        &mut self,
        template: &Rc<Template>,
        dot: &Value,
        file_run: Option<usize>,
    ) -> Result<()> {
        let outer = replace(&mut self.base, self.stack.len());
        self.stack.push(dot.clone());
        self.stack.resize(self.base + template.slots, Value::Nil);
        let action = template.start..template.start;
        self.frames.push(Frame { template: template.clone(), action, loops: Vec::new(), file_run });
        self.block(template, &template.body, dot)?;
        self.frames.pop();
        self.stack.truncate(replace(&mut self.base, outer));
        Ok(())
    }

    fn block(&mut self, template: &Template, nodes: &[Node], dot: &Value) -> Result<Flow> {
        self.descend()?;
        let mut flow = Flow::Next;
        for node in nodes {
            match node {
                Node::Text(span) => self.text(template, span),
                Node::Action(pipeline) => match self.action(pipeline, dot)? {
                    _ if !pipeline.targets.is_empty() => {}
                    Value::Nil => self.out.text.push_str(NO_VALUE),
                    value => self.print(&value)?,
                },
                Node::Choice { rebinds_dot, arms, otherwise } => {
                    let mut chosen = (otherwise, None);
                    for (condition, body) in arms {
                        let value = self.action(condition, dot)?;
                        if value.is_true() {
                            chosen = (body, rebinds_dot.then_some(value));
                            break;
                        }
                    }
                    flow = self.block(template, chosen.0, chosen.1.as_ref().unwrap_or(dot))?;
                }
                Node::Range { over, body, otherwise } => {
                    if !self.range(template, over, body, dot)? {
                        flow = self.block(template, otherwise, dot)?;
                    }
                }
                Node::Template(name, argument) => {
                    let value = self.action(argument, dot)?;
                    self.include(&name.clone().into(), &value)?;
                }
                Node::Break => flow = Flow::Break,
                Node::Continue => flow = Flow::Continue,
            }
            if flow != Flow::Next {
                break;
            }
        }
        self.depth -= 1;
        check_length(self.out.text.len()).map(|()| flow)
    }

    fn text(&mut self, template: &Template, span: &Range<usize>) {
        let start = self.out.text.len();
        self.out.text.push_str(template.text(span));
        if let Some(masked) = template.source.masked_at(span.start) {
            self.out.mask(start, masked);
        }
    }

    fn print(&mut self, value: &Value) -> Result<()> {
        let start = self.out.text.len();
        value.print_to(&mut self.out.text)?;
        if let Some(masked) = self.host.masked(value)? {
            self.out.mask(start, &masked.print()?);
        }
        Ok(())
    }

    /// Returns whether there was anything to go through.
    fn range(
        &mut self,
        template: &Template,
        over: &Pipeline,
        body: &[Node],
        dot: &Value,
    ) -> Result<bool> {
        let source = self.action(over, dot)?;
        let turns: Box<dyn Iterator<Item = (Value, Value)>> = match source.bare() {
            Value::Nil => return Ok(false),
            Value::List(items, _) => {
                Box::new(items.iter().enumerate().map(|(index, item)| (index.into(), item.clone())))
            }
            Value::Map(map, kind) => {
                let entries = map.entries().into_iter();
                let entries: Vec<_> = entries.map(|(key, v)| (self.host.key(key), v)).collect();
                Box::new(entries.into_iter().map(|(key, v)| (key, kind.element(Some(v)))))
            }
            Value::Int(count) if over.targets.len() < 2 => {
                Box::new((0..*count).map(|n| (Value::Int(n), Value::Int(n))))
            }
            Value::Int64(count) if over.targets.len() < 2 => {
                Box::new((0..*count).map(|n| (Value::Int(n), Value::Int64(n))))
            }
            other => return Err(format!("range can't iterate over a {}", other.type_name())),
        };
        let mut any = false;
        for (key, element) in turns {
            any = true;
            for (slot, value) in over.targets.iter().rev().zip([&element, &key]) {
                self.stack[self.base + slot] = value.clone();
            }
            if let Some(frame) = self.frames.last_mut() {
                frame.loops.push((key, element.clone()));
            }
            let flow = self.block(template, body, &element)?;
            self.frames.last_mut().and_then(|frame| frame.loops.pop());
            if flow == Flow::Break {
                break;
            }
        }
        Ok(any)
    }

    fn action(&mut self, pipeline: &Pipeline, dot: &Value) -> Result {
        if let Some(frame) = self.frames.last_mut() {
            frame.action = pipeline.span.clone();
        }
        self.pipeline(pipeline, dot)
    }
}
