//! Text and control structures. `expression` parses what is inside an action.

use std::rc::Rc;

use crate::ast::{Node, Pipeline, Source, Template, Unit};
use crate::error::location;
use crate::{Error, Host, Result};

const MAX_NESTING: usize = 100;
pub const SPACE: [char; 4] = [' ', '\t', '\r', '\n'];

pub struct Parser<'a> {
    source: &'a Rc<Source>,
    pub host: &'a dyn Host,
    pub pos: usize,
    pub scope: Scope<'a>,
    depth: usize,
    defined: Vec<Rc<Template>>,
}

/// What starts afresh in each `define`.
#[derive(Default)]
pub struct Scope<'a> {
    pub variables: Vec<(&'a str, usize)>,
    pub slots: usize,
    loops: usize,
}

#[derive(PartialEq)]
enum Ending {
    Eof,
    End,
    Else,
}

pub fn parse(source: &Rc<Source>, host: &dyn Host) -> Result<Unit, Error> {
    let mut parser =
        Parser { source, host, pos: 0, scope: Scope::default(), depth: 0, defined: Vec::new() };
    match parser.template(source.name.clone(), &Ending::Eof) {
        Ok(main) => Ok((main, parser.defined)),
        Err(message) => {
            Err(Error { message, trace: vec![location(source, parser.pos, &source.name)] })
        }
    }
}

impl<'a> Parser<'a> {
    pub fn rest(&self) -> &'a str {
        self.source.text.get(self.pos..).unwrap_or_default()
    }

    pub fn eat(&mut self, text: &str) -> bool {
        let found = self.rest().starts_with(text);
        self.pos += if found { text.len() } else { 0 };
        found
    }

    pub fn skip_space(&mut self) -> bool {
        let count = self.rest().bytes().take_while(|&b| SPACE.contains(&char::from(b))).count();
        self.pos += count;
        count > 0
    }

    pub fn peek_word(&self) -> &'a str {
        self.rest().split(|c: char| c != '_' && !c.is_alphanumeric()).next().unwrap_or_default()
    }

    /// Whether the action ends here, given that any space has been skipped.
    pub fn at_close(&self) -> bool {
        let spaced = || self.source.text.get(..self.pos).is_some_and(|text| text.ends_with(SPACE));
        self.rest().starts_with("}}") || self.rest().starts_with("-}}") && spaced()
    }

    pub fn unexpected(&self, context: &str) -> String {
        match self.rest().chars().next() {
            Some(c) => format!("unexpected {c:?} in {context}"),
            None => "unclosed action".into(),
        }
    }

    pub fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth >= MAX_NESTING {
            return Err(format!("blocks or parentheses are nested more than {MAX_NESTING} deep"));
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    fn close(&mut self, context: &str) -> Result<()> {
        self.skip_space();
        if !self.at_close() {
            return Err(self.unexpected(context));
        }
        if self.eat("-}}") {
            self.skip_space();
        } else {
            self.pos += 2;
        }
        Ok(())
    }

    fn template(&mut self, name: Rc<str>, ending: &Ending) -> Result<Rc<Template>> {
        let start = self.pos;
        let scope = Scope { variables: vec![("$", 0)], slots: 1, loops: 0 };
        let outer = std::mem::replace(&mut self.scope, scope);
        let body = self.nodes_until(ending)?;
        let slots = std::mem::replace(&mut self.scope, outer).slots;
        Ok(Rc::new(Template { name, source: self.source.clone(), start, body, slots }))
    }

    fn nodes_until(&mut self, wanted: &Ending) -> Result<Vec<Node>> {
        match self.nested(Self::nodes)? {
            (nodes, ending) if ending == *wanted => Ok(nodes),
            (_, Ending::Eof) => Err("unexpected EOF: an {{end}} is missing".into()),
            (_, Ending::End) => Err("unexpected {{end}}".into()),
            (_, Ending::Else) => Err("unexpected {{else}}".into()),
        }
    }

    /// Reads text up to and including the next `{{`. Returns whether there was one.
    fn text(&mut self, nodes: &mut Vec<Node>) -> bool {
        let (start, rest) = (self.pos, self.rest());
        let mut braces = rest.match_indices('{').map(|(at, _)| at);
        let open = braces.find(|at| rest.as_bytes().get(at + 1) == Some(&b'{'));
        let mut text = rest.split_at(open.unwrap_or(rest.len())).0;
        self.pos += text.len();
        if self.eat("{{")
            && self.rest().strip_prefix('-').is_some_and(|after| after.starts_with(SPACE))
        {
            self.pos += 2;
            text = text.trim_end_matches(SPACE);
        }
        if !text.is_empty() {
            nodes.push(Node::Text(start..start + text.len()));
        }
        open.is_some()
    }

    fn nodes(&mut self) -> Result<(Vec<Node>, Ending)> {
        let mut nodes = Vec::new();
        while self.text(&mut nodes) {
            if self.eat("/*") {
                self.pos += self.rest().find("*/").ok_or("unclosed comment")? + 2;
                self.close("comment")?;
                continue;
            }
            self.skip_space();
            let (start, word) = (self.pos, self.peek_word());
            self.pos += word.len();
            match word {
                "end" => return self.close(word).map(|()| (nodes, Ending::End)),
                "else" => return Ok((nodes, Ending::Else)),
                "if" | "with" => nodes.push(self.choice(word)?),
                "range" => nodes.push(self.range()?),
                "define" if self.depth > 1 => {
                    return Err("unexpected {{define}} inside a block".into());
                }
                "define" | "template" | "block" => nodes.extend(self.named(word, start)?),
                "break" | "continue" if self.scope.loops == 0 => {
                    return Err(format!("{{{{{word}}}}} outside {{{{range}}}}"));
                }
                "break" | "continue" => {
                    self.close(word)?;
                    nodes.push(if word == "break" { Node::Break } else { Node::Continue });
                }
                _ => {
                    self.pos = start;
                    nodes.push(Node::Action(self.clause("command")?));
                }
            }
        }
        Ok((nodes, Ending::Eof))
    }

    fn clause(&mut self, context: &str) -> Result<Pipeline> {
        let pipeline = self.pipeline(context)?;
        self.close(context).map(|()| pipeline)
    }

    /// Reads what follows the first branch of a block.
    fn otherwise(&mut self, ending: &Ending) -> Result<Vec<Node>> {
        match ending {
            Ending::End => return Ok(Vec::new()),
            Ending::Else => self.close("else")?,
            Ending::Eof => {}
        }
        self.nodes_until(&Ending::End)
    }

    fn choice(&mut self, keyword: &str) -> Result<Node> {
        let visible = self.scope.variables.len();
        let mut arms = Vec::new();
        loop {
            let condition = self.clause(keyword)?;
            let (body, ending) = self.nested(Self::nodes)?;
            arms.push((condition, body));
            if ending == Ending::Else && self.skip_space() && self.peek_word() == keyword {
                self.pos += keyword.len();
                continue;
            }
            let otherwise = self.otherwise(&ending)?;
            self.scope.variables.truncate(visible);
            return Ok(Node::Choice { rebinds_dot: keyword == "with", arms, otherwise });
        }
    }

    fn range(&mut self) -> Result<Node> {
        let visible = self.scope.variables.len();
        let over = Box::new(self.clause("range")?);
        self.scope.loops += 1;
        let (body, ending) = self.nested(Self::nodes)?;
        self.scope.loops -= 1;
        let otherwise = self.otherwise(&ending)?;
        self.scope.variables.truncate(visible);
        Ok(Node::Range { over, body, otherwise })
    }

    /// Reads `define`, `template` or `block`, which is both at once.
    fn named(&mut self, keyword: &str, start: usize) -> Result<Option<Node>> {
        self.skip_space();
        if !self.rest().starts_with(['"', '`']) {
            return Err(self.unexpected(keyword));
        }
        let name: Rc<str> = self.string()?.into();
        self.skip_space();
        let mut argument = if keyword == "define" || self.at_close() {
            Pipeline { span: start..self.pos, targets: Vec::new(), commands: Vec::new() }
        } else {
            self.pipeline(keyword)?
        };
        argument.span.start = start;
        self.close(keyword)?;
        if keyword != "template" {
            let template = self.template(name.clone(), &Ending::End)?;
            let clashes = |other: &Rc<Template>| other.name == name && !other.is_blank();
            if !template.is_blank() && self.defined.iter().any(clashes) {
                return Err(format!("multiple definition of template {name:?}"));
            }
            self.defined.push(template);
        }
        Ok((keyword != "define").then(|| Node::Template(name, argument.into())))
    }
}
