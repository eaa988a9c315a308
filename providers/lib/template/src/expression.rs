//! Pipelines, commands and operands.

use crate::ast::{Command, Expr, Function, Pipeline};
use crate::parse::Parser;
use crate::{Result, Value};

impl<'a> Parser<'a> {
    pub fn pipeline(&mut self, context: &str) -> Result<Pipeline> {
        self.skip_space();
        let start = self.pos;
        let (names, declares) = self.targets(context)?;
        // Go knows the names from here on, though they have no value yet.
        let visible = self.scope.variables.len();
        let unknown: Vec<_> = names.iter().filter(|name| self.slot(name).is_none()).collect();
        self.scope.variables.extend(unknown.iter().map(|name| (**name, usize::MAX)));
        let mut commands = Vec::with_capacity(1);
        loop {
            self.skip_space();
            if self.at_close() || self.rest().starts_with(')') {
                break;
            }
            let command = self.command()?;
            if !commands.is_empty() && matches!(command.head, Expr::Constant(_) | Expr::Dot) {
                let stage = commands.len() + 1;
                return Err(format!("non executable command in pipeline stage {stage}"));
            }
            commands.push(command);
            if !self.eat("|") {
                break;
            }
        }
        if commands.is_empty() {
            return Err(format!("missing value for {context}"));
        }
        if declares {
            self.scope.variables.drain(visible..visible + unknown.len());
        }
        let mut targets = Vec::new();
        for name in names {
            if declares {
                self.scope.variables.push((name, self.scope.slots));
                self.scope.slots += 1;
            }
            match self.variable(name)? {
                Expr::Variable(slot) => targets.push(slot),
                head => commands.push(Command { head, args: Vec::new() }),
            }
        }
        Ok(Pipeline { span: start..self.pos, targets, commands })
    }

    /// Reads `$a :=`, `$a =` or `$a, $b :=` if it is there, and tells whether it declares.
    fn targets(&mut self, context: &str) -> Result<(Vec<&'a str>, bool)> {
        let start = self.pos;
        let mut names = Vec::new();
        while self.rest().starts_with('$') {
            names.push(self.variable_name());
            self.skip_space();
            let declares = self.eat(":=");
            if declares || self.eat("=") {
                return Ok((names, declares));
            }
            if !self.eat(",") {
                break;
            }
            if context != "range" || names.len() > 1 {
                return Err(format!("too many declarations in {context}"));
            }
            self.skip_space();
        }
        self.pos = start;
        Ok((Vec::new(), false))
    }

    fn variable_name(&mut self) -> &'a str {
        let rest = self.rest();
        self.pos += 1;
        let length = self.peek_word().len();
        self.pos += length;
        rest.split_at(length + 1).0
    }

    fn slot(&self, name: &str) -> Option<usize> {
        self.scope.variables.iter().rfind(|(known, _)| *known == name).map(|(_, slot)| *slot)
    }

    fn variable(&self, name: &str) -> Result<Expr> {
        match self.slot(name) {
            Some(usize::MAX) => Ok(Expr::Undefined(name.into())),
            Some(slot) => Ok(Expr::Variable(slot)),
            None => Err(format!("undefined variable {name:?}")),
        }
    }

    fn command(&mut self) -> Result<Command> {
        let head = self.operand()?;
        let mut args = Vec::new();
        loop {
            let spaced = self.skip_space();
            if self.at_close() || self.rest().starts_with(['|', ')']) {
                return Ok(Command { head, args });
            }
            if !spaced {
                return Err(self.unexpected("operand"));
            }
            args.push(self.operand()?);
        }
    }

    fn at_field(&self) -> bool {
        let name = self.rest().strip_prefix('.').unwrap_or_default();
        name.starts_with(|c: char| c == '_' || c.is_alphabetic())
    }

    fn operand(&mut self) -> Result<Expr> {
        let base = if self.at_field() { Expr::Dot } else { self.term()? };
        let (start, rest) = (self.pos, self.rest());
        while self.at_field() {
            self.pos += 1;
            self.pos += self.peek_word().len();
        }
        match rest.get(1..self.pos - start) {
            None => Ok(base),
            Some(_) if matches!(base, Expr::Constant(_)) => {
                Err("unexpected . after a constant".into())
            }
            Some(names) => Ok(Expr::Fields(base.into(), names.into())),
        }
    }

    fn term(&mut self) -> Result<Expr> {
        Ok(match self.rest().as_bytes() {
            [b'"' | b'`', ..] => Expr::Constant(self.string()?.into()),
            [b'\'', ..] => Expr::Constant(self.character()?),
            [b'.', b'0'..=b'9', ..] | [b'0'..=b'9' | b'+' | b'-', ..] => {
                Expr::Constant(self.number()?)
            }
            [b'.', ..] => {
                self.pos += 1;
                Expr::Dot
            }
            [b'$', ..] => {
                let name = self.variable_name();
                self.variable(name)?
            }
            [b'(', ..] => {
                self.pos += 1;
                let pipeline = self.nested(|parser| parser.pipeline("parenthesized pipeline"))?;
                if !self.eat(")") {
                    return Err("unclosed left paren".into());
                }
                Expr::Group(pipeline.into())
            }
            _ => {
                let word = self.peek_word();
                self.pos += word.len();
                match word {
                    "" => return Err(self.unexpected("operand")),
                    "true" | "false" => Expr::Constant(Value::Bool(word == "true")),
                    "nil" => Expr::Constant(Value::Nil),
                    "and" => Expr::Function(Function::And),
                    "or" => Expr::Function(Function::Or),
                    "include" => Expr::Function(Function::Include),
                    "tpl" => Expr::Function(Function::Tpl),
                    _ => match self.host.resolve(word) {
                        Some(number) => Expr::Function(Function::Host(number)),
                        None => return Err(format!("function {word:?} not defined")),
                    },
                }
            }
        })
    }
}
