//! The functions as a template's [`Host`].

use std::collections::HashMap;
use std::rc::Rc;

use isoform_template::{Host, Result, Site, Value, check_length};

use crate::function::{Cluster, Context, Function};
use crate::functions::TABLES;
use crate::{Chance, Regexes, signature, taint};

/// The functions, and what they keep during one render.
pub struct Library<'a> {
    functions: Vec<(&'static str, &'static Function)>,
    numbers: HashMap<&'static str, usize>,
    regexes: Regexes,
    chance: &'a mut Chance,
    cluster: Option<&'a mut dyn Cluster>,
}

fn by_name() -> impl Iterator<Item = (&'static str, &'static Function)> {
    let functions = TABLES.iter().copied().flatten();
    functions.flat_map(|function| function.names.split(' ').map(move |name| (name, function)))
}

impl<'a> Library<'a> {
    /// Without a cluster, `lookup` finds nothing.
    pub fn new(chance: &'a mut Chance, cluster: Option<&'a mut dyn Cluster>) -> Self {
        let functions: Vec<_> = by_name().collect();
        let numbers = Self::names().zip(0..).collect();
        chance.start_render();
        Self { functions, numbers, regexes: Regexes::default(), chance, cluster }
    }

    /// The name of every function, and of every method as `Type.Method`.
    pub fn names() -> impl Iterator<Item = &'static str> {
        by_name().map(|(name, _)| name)
    }
}

impl Host for Library<'_> {
    fn resolve(&self, name: &str) -> Option<usize> {
        self.numbers.get(name).copied()
    }

    fn method(&self, receiver: &Value, name: &str) -> Option<usize> {
        if !name.starts_with(|c: char| c.is_ascii_uppercase()) {
            return None;
        }
        let (_, owner) = receiver.type_name().rsplit_once('.')?;
        self.resolve(&format!("{owner}.{name}"))
    }

    fn call(&mut self, number: usize, args: &[Value], site: Site<'_>) -> Result {
        let &(name, function) = self.functions.get(number).ok_or("no such function")?;
        let cluster = self.cluster.as_deref_mut().map(|cluster| cluster as _);
        let context =
            &mut Context { chance: self.chance, regexes: &mut self.regexes, cluster, site };
        let checked = signature::check(function.signature, args);
        match checked.and_then(|()| taint::call(context, name, function, args)) {
            Ok(value) => check_length(value.str().len()).map(|()| value),
            // These two carry the chart author's own message.
            Err(message) if matches!(name, "fail" | "required") => Err(message),
            Err(message) => Err(format!("error calling {name}: {message}")),
        }
    }

    fn conceal(&mut self, value: &Value) -> Value {
        self.chance.secrets.conceal(value)
    }

    fn masked(&self, value: &Value) -> Result<Option<Value>> {
        self.chance.secrets.masked(value)
    }

    fn key(&self, key: Rc<str>) -> Value {
        self.chance.secrets.key(key)
    }
}
