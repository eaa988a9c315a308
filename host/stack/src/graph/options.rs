//! Reads options that are data. It runs at compile time too, with every expression unknown, so
//! that a mistake in what is written out shows at once.

use std::time::Duration;

use isoform_model::program::{Options, Wait};
use isoform_model::{Diagnostic, Path, Step, Value};

use crate::expr::as_text;
use crate::report::{Report, mistake};
use crate::yaml::Entry;

/// Reads `90s` or `1h30m`.
pub fn duration(text: &str) -> Result<Duration, Diagnostic> {
    const LONGEST: Duration = Duration::from_secs(30 * 24 * 3600);
    let read = text.parse::<jiff::SignedDuration>().ok().and_then(|read| read.try_into().ok());
    read.filter(|read: &Duration| !read.is_zero() && *read <= LONGEST).ok_or_else(|| {
        Diagnostic::mistake("`timeout` must be a length of time, above zero and up to 720h")
            .with_help("write it with a unit: 90s, 5m or 1h30m")
    })
}

pub struct OptionReader<'a> {
    entry: &'a Entry,
    /// A map of options.
    written: &'a Value,
    report: &'a mut Report,
}

impl<'a> OptionReader<'a> {
    pub fn new(entry: &'a Entry, written: &'a Value, report: &'a mut Report) -> Self {
        Self { entry, written, report }
    }

    /// The options that need nothing but their own value.
    pub fn options(&mut self) -> Options {
        let timeout = self.text("timeout").and_then(|text| {
            let place = self.entry.at(&["options", "timeout"]);
            duration(&text).map_err(|problem| self.report.push(problem.at(place))).ok()
        });
        Options {
            timeout,
            wait: if self.flag("wait") == Some(false) { Wait::Never } else { Wait::Provider },
            protect: self.flag("protect").unwrap_or_default(),
            retain_on_delete: self.flag("retainOnDelete").unwrap_or_default(),
            keep_previous: self.count("keepPrevious").unwrap_or_default(),
            delete_before_replace: self.flag("deleteBeforeReplace"),
            force_conflicts: self.flag("forceConflicts").unwrap_or_default(),
            import: self.text("import"),
            ignore_changes: self.ignored(),
            ..Options::default()
        }
    }

    /// `movedFrom`: each former address, with the child that it is for if it is for one.
    pub fn moves(&mut self) -> Vec<(Option<String>, String)> {
        let Some(Value::Map(children)) = self.written.field("movedFrom") else {
            return self.texts("movedFrom").into_iter().map(|former| (None, former)).collect();
        };
        let moves = children.iter().filter_map(|(child, former)| {
            let former = self.usable("movedFrom", former)?;
            Some((Some(child.to_owned()), self.as_text("movedFrom", former)?))
        });
        moves.collect()
    }

    /// An option that is one text or a list of them.
    pub fn texts(&mut self, key: &str) -> Vec<String> {
        let items = self.items(key);
        items.into_iter().filter_map(|item| self.as_text(key, item)).collect()
    }

    pub fn text(&mut self, key: &str) -> Option<String> {
        let value = self.usable(key, self.written.field(key)?)?;
        self.as_text(key, value)
    }

    pub fn refuse(&mut self, key: &str, message: String, help: impl Into<String>) {
        self.report.push(mistake(&self.entry.at(&["options", key]), message, help));
    }

    /// None for a value that is null, unknown or secret.
    fn usable(&mut self, key: &str, value: &'a Value) -> Option<&'a Value> {
        if value.has_secret() {
            let help =
                "options are shown and stored in the clear; `env` is secret, `config` need not be";
            self.refuse(key, format!("`{key}` cannot be secret"), help);
            return None;
        }
        (!value.is_null() && !value.is_unknown()).then_some(value)
    }

    fn items(&mut self, key: &str) -> Vec<&'a Value> {
        let Some(value) = self.written.field(key).and_then(|value| self.usable(key, value)) else {
            return Vec::new();
        };
        let items = value.as_list().unwrap_or(std::slice::from_ref(value));
        items.iter().filter(|item| !item.has_unknown()).collect()
    }

    fn as_text(&mut self, key: &str, value: &Value) -> Option<String> {
        let text =
            as_text(value).filter(|text| !text.trim().is_empty() && value.as_bool().is_none());
        if text.is_none() {
            let found = if value.as_str().is_some() { "empty" } else { value.kind() };
            let help = "give it a value in quotes, or leave it out; null leaves it out too";
            self.refuse(key, format!("`{key}` must be text, but is {found}"), help);
        }
        text.map(String::from)
    }

    fn flag(&mut self, key: &str) -> Option<bool> {
        let value = self.usable(key, self.written.field(key)?)?;
        if value.as_bool().is_none() {
            let help = match key {
                "wait" => "write false, or a rule inside `${ }`: ${self.status.phase == 'Bound'}",
                _ => "write true or false, without quotes",
            };
            let message = format!("`{key}` must be true or false, but is {}", value.kind());
            self.refuse(key, message, help);
        }
        value.as_bool()
    }

    fn count(&mut self, key: &str) -> Option<usize> {
        let value = self.usable(key, self.written.field(key)?)?;
        let count = value.to_json().as_u64().and_then(|count| count.try_into().ok());
        if count.is_none() {
            let message = format!("`{key}` must be a whole number from 0 up, but is {value}");
            self.refuse(key, message, "write a number, without quotes");
        }
        count
    }

    fn ignored(&mut self) -> Vec<Path> {
        let help =
            "write spec.containers[name=api].image, or objects['Deployment/api'].spec.replicas";
        let items = self.items("ignoreChanges");
        let paths = items.into_iter().filter_map(|item| {
            ignored_path(item).map_err(|why| self.refuse("ignoreChanges", why, help)).ok()
        });
        paths.collect()
    }
}

fn ignored_path(item: &Value) -> Result<Path, String> {
    let parse = |text: &str| text.parse::<Path>().map_err(|error| error.to_string());
    let field = |key| item.field(key).and_then(Value::as_str);
    match (item.as_str(), field("object"), field("path")) {
        (Some(text), ..) => parse(text),
        (_, Some(object), Some(path)) if item.as_map().is_some_and(|map| map.len() == 2) => {
            let member = ["objects", object].map(|key| Step::Key(key.to_owned()));
            Ok(Path(member.into_iter().chain(parse(path)?.0).collect()))
        }
        _ => Err("each of `ignoreChanges` must be a path, or {object: NAME, path: PATH}".into()),
    }
}
