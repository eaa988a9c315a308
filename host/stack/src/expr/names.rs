//! The names that one file's expressions can see, and what to say of those that they cannot.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use isoform_model::{Diagnostic, Map, Value, closest};

use super::functions::slug;
use crate::report::suggest;

const ROOTS: [&str; 8] = ["config", "vars", "env", "stack", "each", "inputs", "self", "resources"];
const RESERVED: [&str; 21] = [
    "as",
    "break",
    "const",
    "continue",
    "else",
    "false",
    "for",
    "function",
    "if",
    "import",
    "in",
    "let",
    "loop",
    "namespace",
    "null",
    "package",
    "return",
    "true",
    "var",
    "void",
    "while",
];

#[derive(Default)]
pub struct Names {
    /// If there are any, the only names. Each evaluation gives their values, in this order.
    pub parameters: &'static [&'static str],
    /// Resources and lookups, each with its position in the module.
    pub resources: BTreeMap<Arc<str>, usize>,
    /// What can be read of them, where that is known.
    pub fields: BTreeMap<usize, Arc<Fields>>,
    /// Those that have a `forEach`, whose `fields` are each instance's.
    pub repeated: BTreeSet<usize>,
    pub variables: BTreeMap<Arc<str>, usize>,
    /// None in a component.
    pub config: Option<Map>,
    /// None in the stack file.
    pub inputs: Option<Vec<Arc<str>>>,
    pub env: Value,
    pub stack: Map,
}

/// The outputs of a type or a component.
pub struct Fields {
    pub names: Vec<Arc<str>>,
    /// There are no others.
    pub closed: bool,
    /// The type's inputs, which are easily taken for outputs.
    pub inputs: Vec<Arc<str>>,
}

/// The value of `stack`.
pub fn stack_facts(project: &str, name: &str) -> Map {
    let facts = [("name", name), ("slug", &slug(name)), ("project", project)];
    facts.into_iter().map(|(key, text)| (key, Value::from(text))).collect()
}

pub fn is_identifier(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        && !RESERVED.contains(&name)
}

/// How an expression reaches the resource or lookup `name`.
fn spelling(name: &str) -> String {
    if is_identifier(name) && !ROOTS.contains(&name) {
        name.to_owned()
    } else {
        format!("resources['{name}']")
    }
}

impl Names {
    /// Whether an expression that starts with `word` would refer to something.
    pub fn knows(&self, word: &str) -> bool {
        ROOTS.contains(&word) || self.resources.contains_key(word)
    }

    /// The fix for a broken expression that names something in a way that CEL cannot read.
    pub(super) fn misspelt_access(&self, text: &str) -> Option<String> {
        let in_path = |c: char| c.is_alphanumeric() || "_-.".contains(c);
        let outside_quotes = text.split(['\'', '"']).step_by(2);
        outside_quotes.flat_map(|code| code.split(|c| !in_path(c))).find_map(|path| {
            let mut steps = path.split('.');
            let first = steps.next()?;
            if self.resources.contains_key(first) && !is_identifier(first) {
                return Some(format!("`{first}` is no name in CEL; write `{}`", spelling(first)));
            }
            let dashed = |step: &&str| step.split('-').skip(1).any(|part| !self.knows(part));
            let key = steps.find(dashed)?;
            Some(format!("CEL reads `-` as minus; write `['{key}']` in place of `.{key}`"))
        })
    }

    pub(super) fn unknown(&self, name: &str) -> Diagnostic {
        if !self.parameters.is_empty() {
            let help = suggest(name, self.parameters.iter().copied(), "names here");
            return Diagnostic::mistake(format!("unknown name `{name}`")).with_help(help);
        }
        let holds_it = |root: &&str| self.keys(root).is_some_and(|(keys, _)| keys.contains(&name));
        let root = ["vars", "config", "inputs"].into_iter().find(holds_it);
        let near = root
            .map(|root| format!("{root}.{name}"))
            .or_else(|| (name == "variables").then(|| "vars".to_owned()))
            .or_else(|| closest(name, self.resources.keys().map(|key| &**key)).map(spelling))
            .or_else(|| closest(name, ROOTS).map(str::to_owned));
        let shell = format!("if it is for a shell, write `$${{{name}}}`");
        let help = match near {
            _ if !name.contains(char::is_lowercase) => {
                format!("{shell}; Isoform's own environment is `${{env.{name}}}`")
            }
            Some(near) => format!("did you mean `{near}`?"),
            None if self.inputs.is_some() => {
                format!("a component sees no outer names, so pass it as an input; {shell}")
            }
            None => format!("no resource or lookup has that name; {shell}"),
        };
        Diagnostic::mistake(format!("unknown name `{name}`")).with_help(help)
    }

    /// The keys of `root` and what to call them, if they are fixed.
    fn keys(&self, root: &str) -> Option<(Vec<&str>, &str)> {
        Some(match root {
            "vars" => (self.variables.keys().map(|key| &**key).collect(), "variables"),
            "config" => (self.config.as_ref()?.iter().map(|e| e.0).collect(), "config keys"),
            "inputs" => (self.inputs.as_ref()?.iter().map(|key| &**key).collect(), "inputs"),
            "stack" => (self.stack.iter().map(|e| e.0).collect(), "fields"),
            "each" => (vec!["key", "value"], "fields"),
            _ => return None,
        })
    }

    /// Says so if `root` has no `key`.
    pub(super) fn check_key(&self, root: &str, key: &str) -> Option<Diagnostic> {
        // These two can have thousands of keys, which are listed only for a mistake.
        let (known, plural) = match root {
            "vars" if self.variables.contains_key(key) => return None,
            "config" if self.config.as_ref()?.get(key).is_some() => return None,
            _ => self.keys(root).filter(|(known, _)| !known.contains(&key))?,
        };
        let help = if self.resources.contains_key(root) {
            format!("the resource `{root}` is reached as `{}`", spelling(root))
        } else {
            suggest(key, known, plural)
        };
        Some(Diagnostic::mistake(format!("`{root}` has no `{key}`")).with_help(help))
    }

    /// Says so if the resource at `index` has no output `key`. A preview would not: it takes
    /// whatever a new resource lacks for unknown.
    pub(super) fn check_field(
        &self,
        index: usize,
        name: &str,
        key: &str,
        required: bool,
    ) -> Option<Diagnostic> {
        let Fields { names, closed, inputs } = &**self.fields.get(&index)?;
        let known = names.iter().map(|name| &**name);
        if known.clone().any(|name| name == key) {
            return None;
        }
        if inputs.iter().any(|input| &**input == key) {
            let message = format!("`{name}` has no output `{key}`, only an input of that name");
            let help = "put the value in `variables`, and use that in both places";
            return required.then(|| Diagnostic::mistake(message).with_help(help));
        }
        let problem = if *closed {
            Diagnostic::mistake(format!("`{name}` has no output `{key}`"))
        } else {
            closest(key, known.clone())?;
            Diagnostic::warning(format!("the type of `{name}` lists no output `{key}`"))
        };
        Some(problem.with_help(suggest(key, known, "outputs")))
    }
}
