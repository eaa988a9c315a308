//! The functions that Helm 3.19 gives templates: Go's built-in ones, Sprig 3.3 and its own.
//!
//! Nothing here does I/O. `lookup` goes through a [`Cluster`], and whatever would differ between
//! runs (passwords, keys, the time) goes through [`Chance`], which remembers it in a [`Memo`].
//! What a function computes from a secret is secret too.

mod align;
mod builtins;
mod cases;
mod chance;
mod crypto;
mod dicts;
mod encodings;
mod flow;
mod glob;
mod helm;
mod json;
mod lists;
mod numbers;
mod paths;
mod printf;
mod random;
mod regex;
mod restore;
mod secrets;
mod signature;
mod strings;
mod time;
mod toml;
mod unicode;
mod url;
mod versions;

use std::collections::HashMap;
use std::rc::Rc;

use isoform_template::{Host, Site, Value};

pub use chance::{Chance, Memo};
pub use glob::Glob;
pub use helm::Cluster;
pub use paths::clean as clean_path;
pub use regex::Regexes;
pub use restore::Landing;
pub use secrets::{MASK, has_placeholder, show};

type Outcome<T = Value> = Result<T, String>;

/// Space-separated names, a [`signature`], and the body. A method is named `Type.Method`.
struct Function(&'static str, &'static str, Body);

/// Bodies may index their arguments freely: the signature has been checked.
enum Body {
    Pure(fn(&[Value]) -> Outcome),
    Stateful(fn(&mut Library<'_>, &[Value], &Site<'_>) -> Outcome),
}

const TABLES: &[&[Function]] = &[
    builtins::FUNCTIONS,
    cases::FUNCTIONS,
    crypto::FUNCTIONS,
    dicts::FUNCTIONS,
    encodings::FUNCTIONS,
    helm::FUNCTIONS,
    json::FUNCTIONS,
    lists::FUNCTIONS,
    numbers::FUNCTIONS,
    paths::FUNCTIONS,
    random::FUNCTIONS,
    regex::FUNCTIONS,
    strings::FUNCTIONS,
    time::FUNCTIONS,
    toml::FUNCTIONS,
    url::FUNCTIONS,
    versions::FUNCTIONS,
];

/// The functions, and what they keep during one render.
pub struct Library<'a> {
    functions: Vec<(&'static str, &'static Function)>,
    numbers: HashMap<&'static str, usize>,
    regexes: Regexes,
    chance: &'a mut Chance,
    cluster: Option<&'a mut dyn Cluster>,
}

impl<'a> Library<'a> {
    /// Without a cluster, `lookup` finds nothing.
    pub fn new(chance: &'a mut Chance, cluster: Option<&'a mut dyn Cluster>) -> Self {
        let all = TABLES.iter().copied().flatten();
        let functions: Vec<_> =
            all.flat_map(|f| f.0.split(' ').map(move |name| (name, f))).collect();
        let numbers =
            functions.iter().enumerate().map(|(number, (name, _))| (*name, number)).collect();
        chance.start_render();
        Self { functions, numbers, regexes: Regexes::default(), chance, cluster }
    }

    /// The name of every function, and of every method as `Type.Method`.
    pub fn names() -> impl Iterator<Item = &'static str> {
        TABLES.iter().copied().flatten().flat_map(|function| function.0.split(' '))
    }

    /// A copy in which all is secret.
    pub fn conceal(&mut self, value: &Value) -> Value {
        self.chance.secrets.conceal(value)
    }

    fn run(&mut self, function: &Function, args: &[Value], site: &Site<'_>) -> Outcome {
        match function.2 {
            Body::Pure(body) => body(args),
            Body::Stateful(body) => body(self, args, site),
        }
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

    fn call(&mut self, number: usize, args: &[Value], site: &Site<'_>) -> Outcome {
        let &(name, function) = self.functions.get(number).ok_or("no such function")?;
        let result = signature::check(function.1, args).and_then(|()| {
            match self.chance.secrets.is_empty() {
                true => self.run(function, args, site),
                false => self.follow(name, function, args, site),
            }
        });
        match result {
            Ok(value) => isoform_template::check_length(value.str().len()).map(|()| value),
            // These two carry the chart author's own message.
            Err(message) if matches!(name, "fail" | "required") => Err(message),
            Err(message) => Err(format!("error calling {name}: {message}")),
        }
    }

    fn conceal(&mut self, text: &str) -> Value {
        Library::conceal(self, &text.into())
    }

    fn masked(&self, value: &Value) -> Outcome<Option<Value>> {
        self.chance.secrets.masked(value)
    }

    fn key(&self, key: Rc<str>) -> Value {
        self.chance.secrets.key(key)
    }
}

fn ok(value: impl Into<Value>) -> Outcome {
    Ok(value.into())
}

/// Refuses a list of this many items if it is too long to be meant.
fn check_count(count: usize) -> Outcome<()> {
    const MAX_ITEMS: usize = 1_000_000;
    if count > MAX_ITEMS {
        return Err(format!("the list would have more than {MAX_ITEMS} items"));
    }
    Ok(())
}

/// A count or a length given by a template.
fn size(value: &Value) -> Outcome<usize> {
    match value.int() {
        ..0 => Err("negative count".into()),
        count => Ok(usize::try_from(count).unwrap_or(usize::MAX)),
    }
}
