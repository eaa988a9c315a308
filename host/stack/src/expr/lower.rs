//! From the `cel` crate's tree to an [`Expr`]: resolves names and checks calls.

use std::sync::Arc;

use cel::IdedExpr;
use cel::common::ast::{self, CallExpr, EntryExpr, LiteralValue, operators as op};
use isoform_model::{Diagnostic, Value};

use super::ast::{Access, Expr, Expression, Loop, Selector, Uses};
use super::context::{Nothing, Root};
use super::external::{External, ExternalKind};
use super::names::Names;
use super::{functions, loops, parse};
use crate::report::{Report, suggest};

/// Compiles what stands between `${` and `}`. The problems have no place yet.
pub fn compile(text: &str, names: &Names) -> (Option<Expression>, Report) {
    let parsed = parse::parse(text);
    let locals = names.parameters.to_vec();
    let mut lowering = Lowering { names, locals, uses: Uses::default(), report: Report::new() };
    let expr = match &parsed {
        Ok(tree) => lowering.lower(tree),
        Err(problem) => lowering.fail(problem.clone()),
    };
    let Lowering { uses, mut report, .. } = lowering;
    if !report.iter().any(Diagnostic::is_error) {
        return (Some(Expression { expr, uses }), report);
    }
    if let Some(help) = names.misspelt_access(text) {
        report = report.into_iter().take(1).map(|first| first.with_help(&help)).collect();
    }
    (None, report)
}

struct Lowering<'a> {
    names: &'a Names,
    locals: Vec<&'a str>,
    uses: Uses,
    report: Report,
}

fn identifier(tree: &IdedExpr) -> Option<&str> {
    if let ast::Expr::Ident(name) = &tree.expr { Some(name) } else { None }
}

fn external_root(name: &str) -> Option<ExternalKind> {
    match name {
        "config" => Some(ExternalKind::Config),
        "env" => Some(ExternalKind::Env),
        _ => None,
    }
}

/// A key as the user wrote it: spelt out, or to be computed.
#[derive(Clone, Copy)]
enum Key<'a> {
    Name(&'a str),
    Computed(&'a IdedExpr),
}

/// The two sides of `a.b`, `a[b]`, `a.?b` or `a[?b]`, and whether it is one of the last two.
fn selection(tree: &IdedExpr) -> Option<(&IdedExpr, Key<'_>, bool)> {
    match &tree.expr {
        ast::Expr::Select(select) => Some((&select.operand, Key::Name(&select.field), false)),
        ast::Expr::Call(CallExpr { func_name, args, .. })
            if [op::INDEX, op::OPT_INDEX, op::OPT_SELECT].contains(&func_name.as_str()) =>
        {
            let [from, key] = &args[..] else { return None };
            let key = match &key.expr {
                ast::Expr::Literal(LiteralValue::String(name)) => Key::Name(name.inner()),
                _ => Key::Computed(key),
            };
            Some((from, key, func_name != op::INDEX))
        }
        _ => None,
    }
}

impl<'a> Lowering<'a> {
    fn fail(&mut self, problem: Diagnostic) -> Expr {
        self.report.push(problem);
        Expr::Literal(Value::Unknown)
    }

    fn refuse(&mut self, message: impl Into<String>, help: impl Into<String>) -> Expr {
        self.fail(Diagnostic::mistake(message).with_help(help))
    }

    fn lower(&mut self, tree: &'a IdedExpr) -> Expr {
        if let Some((from, key, optional)) = selection(tree) {
            return self.get(from, key, if optional { Access::Optional } else { Access::Required });
        }
        match &tree.expr {
            ast::Expr::Literal(literal) => self.literal(literal),
            ast::Expr::Ident(name) => self.name(name),
            ast::Expr::Call(call) => self.call(call),
            ast::Expr::List(list) => {
                let items = list.elements.iter().enumerate();
                let optional = |index| list.optional_indices.contains(&index);
                Expr::List(items.map(|(index, item)| (self.lower(item), optional(index))).collect())
            }
            ast::Expr::Map(map) => {
                let entries = map.entries.iter().filter_map(|entry| match &entry.expr {
                    EntryExpr::MapEntry(entry) => {
                        Some((self.lower(&entry.key), self.lower(&entry.value), entry.optional))
                    }
                    EntryExpr::StructField(_) => None,
                });
                Expr::Map(entries.collect())
            }
            _ => self.refuse("there are no message types", "write a map: {'key': value}"),
        }
    }

    fn literal(&mut self, literal: &LiteralValue) -> Expr {
        let value = match literal {
            LiteralValue::Null => Some(Value::Null),
            LiteralValue::Boolean(flag) => Some((**flag).into()),
            LiteralValue::Int(number) => Some((**number).into()),
            LiteralValue::UInt(number) => Some(Value::Number((**number).into())),
            LiteralValue::Double(number) => {
                serde_json::Number::from_f64(**number).map(Value::Number)
            }
            LiteralValue::String(text) => Some(text.inner().into()),
            LiteralValue::Bytes(bytes) => str::from_utf8(bytes.inner()).ok().map(Value::from),
        };
        match value {
            Some(value) => Expr::Literal(value),
            None => self.refuse("JSON cannot hold this literal", "use UTF-8 and finite numbers"),
        }
    }

    fn item(&mut self, index: usize) -> Expr {
        self.uses.items.insert(index);
        self.uses.reads.push((index, None));
        Expr::Root(Root::Item(index))
    }

    fn name(&mut self, name: &str) -> Expr {
        if let Some(position) = self.locals.iter().rposition(|local| *local == name) {
            return Expr::Local(position);
        }
        let names = self.names;
        self.uses.externals.extend(external_root(name).map(External::whole).map(Arc::new));
        match name {
            _ if !names.parameters.is_empty() => self.fail(names.unknown(name)),
            "config" => match &names.config {
                Some(config) => Expr::Literal(config.clone().into()),
                None => self.refuse("a component cannot see `config`", "pass it as an input"),
            },
            "inputs" if names.inputs.is_none() => {
                self.refuse("only a component has `inputs`", "the stack file has `config`")
            }
            "inputs" => {
                self.uses.inputs = true;
                Expr::Root(Root::Inputs)
            }
            "each" => {
                self.uses.each = true;
                Expr::Root(Root::Each)
            }
            "self" => {
                self.uses.outputs = true;
                Expr::Root(Root::Outputs)
            }
            "env" => Expr::Environment(names.env.clone()),
            "stack" => Expr::Literal(names.stack.clone().into()),
            "vars" => {
                let entries = names.variables.iter().map(|(name, &index)| {
                    (Expr::Literal(Value::String(name.clone())), self.item(index), false)
                });
                Expr::Map(entries.collect())
            }
            "resources" => self.refuse(
                "`resources` needs a name that is spelt out",
                "write resources['my-api']; to choose, write `test ? a : b`",
            ),
            _ => match names.resources.get(name) {
                Some(&index) => self.item(index),
                None => self.fail(names.unknown(name)),
            },
        }
    }

    /// The root that `tree` is, unless a local hides it.
    fn root(&self, tree: &'a IdedExpr) -> Option<&'a str> {
        identifier(tree).filter(|name| !self.locals.contains(name))
    }

    fn get(&mut self, from: &'a IdedExpr, key: Key<'a>, access: Access) -> Expr {
        let names = self.names;
        if let (Some(root), Key::Name(key)) = (self.root(from), key) {
            if let Some(problem) = names.check_key(root, key) {
                return self.fail(problem);
            }
            let declared = match root {
                "vars" => Some(&names.variables),
                "resources" => Some(&names.resources),
                _ => None,
            };
            match declared.map(|declared| declared.get(key)) {
                Some(Some(&index)) if access == Access::Presence => {
                    let sides = vec![self.item(index), Expr::Literal(Value::Null)];
                    return self.function(op::NOT_EQUALS, sides);
                }
                Some(Some(&index)) => return self.item(index),
                Some(None) => {
                    let known = names.resources.keys().map(|name| &**name);
                    let help = suggest(key, known, "resources and lookups");
                    return self.refuse(format!("unknown name `{key}`"), help);
                }
                None => {}
            }
        }
        let source = match selection(from) {
            // `has(a.b.c)` is false, not an error, when there is no `b`.
            Some((from, key, _)) if access == Access::Presence => {
                self.get(from, key, Access::Optional)
            }
            _ => self.lower(from),
        };
        if let (Some((index, resource)), Key::Name(key)) = (self.instance(&source, from), key) {
            let name = match selection(resource) {
                Some((_, Key::Name(name), _)) => name,
                _ => identifier(resource).unwrap_or_default(),
            };
            self.report.extend(names.check_field(index, name, key, access == Access::Required));
        }
        // As in CEL, what follows an optional step is optional.
        let chained =
            access == Access::Required && matches!(source, Expr::Get(.., Access::Optional));
        // A key that uses a loop's variable cannot be evaluated outside the loop.
        let selects = matches!(source, Expr::Root(Root::Item(_)))
            && (self.locals.is_empty() || matches!(key, Key::Name(_)));
        let read = self.uses.reads.len().checked_sub(1).filter(|_| selects);
        let external = self.narrow(from);
        let mut key = match key {
            Key::Name(name) => Expr::Literal(name.into()),
            Key::Computed(tree) => self.lower(tree),
        };
        if let Some(kind) = external {
            key = self.external_name(kind, key);
        }
        let key = Arc::new(key);
        if let Some(read) = read {
            self.uses.reads[read].1 = Some(Selector(key.clone()));
        }
        Expr::Get(Box::new(source), key, if chained { Access::Optional } else { access })
    }

    /// If `tree`, just lowered, is `config` or `env`: takes back that the whole of it is read.
    fn narrow(&mut self, tree: &'a IdedExpr) -> Option<ExternalKind> {
        let kind = self.root(tree).and_then(external_root)?;
        self.uses.externals.pop().map(|_| kind)
    }

    fn external_name(&mut self, kind: ExternalKind, name: Expr) -> Expr {
        let (external, name) = (Arc::new(External::by_name(kind)), Arc::new(name));
        // A plan evaluates nothing inside a `forEach` of unknown keys, so try the name at once.
        Selector(name.clone()).value(&Nothing).inspect(|name| external.note(name));
        self.uses.externals.push(external.clone());
        Expr::ExternalName(external, name)
    }

    /// If `source`, lowered from `tree`, is one resource, as `api` or `shards[key]` is: the position
    /// of its declaration, and the part of `tree` that names that.
    fn instance(&self, source: &Expr, tree: &'a IdedExpr) -> Option<(usize, &'a IdedExpr)> {
        let (item, tree, keyed) = match source {
            Expr::Get(group, ..) => (&**group, selection(tree)?.0, true),
            single => (single, tree, false),
        };
        let Expr::Root(Root::Item(index)) = item else { return None };
        (self.names.repeated.contains(index) == keyed).then_some((*index, tree))
    }

    fn call(&mut self, call: &'a CallExpr) -> Expr {
        let space = call.target.as_ref().and_then(|target| self.root(target));
        let qualified = space.map(|space| format!("{space}.{}", call.func_name)).filter(|name| {
            let free = space.is_some_and(|space| !self.names.knows(space));
            let is_space = space.is_some_and(functions::is_namespace);
            name == "cel.bind" || functions::find(name).is_some() || is_space && free
        });
        let target = call.target.as_deref().filter(|_| qualified.is_none());
        let name = qualified.as_deref().unwrap_or(&call.func_name);
        let args: Vec<_> = target.into_iter().chain(&call.args).collect();
        match (name, &args[..]) {
            (op::CONDITIONAL, &[test, yes, no]) => {
                Expr::If(Box::new([test, yes, no].map(|part| self.lower(part))))
            }
            (op::LOGICAL_AND | op::LOGICAL_OR, &[left, right]) => {
                Expr::Logic(name == op::LOGICAL_OR, Box::new([self.lower(left), self.lower(right)]))
            }
            ("or" | "orValue", &[first, second]) => {
                Expr::Else(Box::new([self.lower(first), self.lower(second)]))
            }
            ("has", &[field]) => match selection(field) {
                Some((from, key, _)) => self.get(from, key, Access::Presence),
                None => self.refuse("`has` takes a field", "write has(a.b), or a != null"),
            },
            ("cel.bind", &[variable, value, body]) => {
                Expr::Bind(Box::new([self.lower(value), self.under(&[variable], body)]))
            }
            ("optMap" | "optFlatMap", &[value, variable, body]) => {
                let null = || Expr::Literal(Value::Null);
                let test = self.function(op::EQUALS, vec![Expr::Local(self.locals.len()), null()]);
                let body = Expr::If(Box::new([test, null(), self.under(&[variable], body)]));
                Expr::Bind(Box::new([self.lower(value), body]))
            }
            (op::IN, &[key, from]) => {
                let (mut key, container) = (self.lower(key), self.lower(from));
                if let Some(kind) = self.narrow(from) {
                    key = self.external_name(kind, key);
                }
                self.function(name, vec![key, container])
            }
            ("file" | "fileBase64" | "fileSha256", &[path]) => {
                let path = self.lower(path);
                let path = self.external_name(ExternalKind::File, path);
                self.function(name, vec![path])
            }
            _ => match loops::find(name) {
                Some(form) => self.comprehension(form, &args),
                None => {
                    let args = args.into_iter().map(|arg| self.lower(arg)).collect();
                    self.function(name, args)
                }
            },
        }
    }

    fn function(&mut self, name: &str, args: Vec<Expr>) -> Expr {
        match functions::find(name) {
            Some(function) if function.takes(args.len()) => Expr::Call(function, args),
            Some(function) => self.misused(name, function.usage),
            None => {
                let known = functions::all().map(|function| function.name());
                let help = match isoform_model::closest(name, known.chain(loops::names())) {
                    Some(near) => format!("did you mean `{near}`?"),
                    None => "docs/expressions.md lists the functions".to_owned(),
                };
                self.refuse(format!("unknown function `{name}`"), help)
            }
        }
    }

    fn misused(&mut self, name: &str, usage: &str) -> Expr {
        self.refuse(format!("`{name}` has the wrong number of arguments"), format!("write {usage}"))
    }

    fn comprehension(&mut self, form: &loops::Form, args: &[&'a IdedExpr]) -> Expr {
        let count = form.variables(args.len());
        let (Some(count), [source, rest @ .., body]) = (count, args) else {
            return self.misused(form.name(), form.usage);
        };
        let (variables, filter) = rest.split_at(count);
        Expr::Loop(Box::new(Loop {
            kind: form.kind,
            source: self.lower(source),
            paired: count == 2,
            filter: filter.first().map(|filter| self.under(variables, filter)),
            body: self.under(variables, body),
        }))
    }

    /// Lowers `body` with `variables` as new locals.
    fn under(&mut self, variables: &[&'a IdedExpr], body: &'a IdedExpr) -> Expr {
        let Some(names) = variables.iter().map(|v| identifier(v)).collect::<Option<Vec<_>>>()
        else {
            return self.refuse("a variable must be a plain name", "write list.map(x, x + 1)");
        };
        let outer = self.locals.len();
        self.locals.extend(names);
        let body = self.lower(body);
        self.locals.truncate(outer);
        body
    }
}
