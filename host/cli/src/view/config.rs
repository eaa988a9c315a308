//! A stack's settings, beside what is deployed.

use isoform_model::config::Source;
use isoform_project::{ConfigEntry, Value};
use serde_json::{Value as Json, json};

use super::{Cleaner, Line, json, name, table};

/// How much of a value a table shows.
const WIDEST: usize = 72;

/// The table of `config ls`.
pub fn list(entries: &[ConfigEntry], columns: Option<usize>, cleaner: &Cleaner) -> Vec<Line> {
    let rows = entries.iter().map(|entry| {
        let source = entry.setting.as_ref().map_or("", |setting| source(setting.source));
        let deployed = entry.deployed.as_ref().map(|value| cell(Some(value), cleaner));
        [name(&entry.key), cell(own(entry), cleaner), source.into(), deployed.unwrap_or_default()]
    });
    table::lines(["KEY", "VALUE", "SOURCE", "DEPLOYED"], rows, columns)
}

/// The table of `config diff`: the settings that differ between the stacks `from` and `to`.
pub fn diff(
    entries: &[ConfigEntry],
    [from, to]: [&str; 2],
    columns: Option<usize>,
    cleaner: &Cleaner,
) -> Vec<Line> {
    let rows = entries.iter().filter(|entry| entry.differs() == Some(true)).map(|entry| {
        [name(&entry.key), cell(entry.deployed.as_ref(), cleaner), cell(own(entry), cleaner)]
    });
    table::lines(["KEY", &format!("{} (deployed)", name(from)), &name(to)], rows, columns)
}

/// The entries as JSON.
pub fn fields(entries: &[ConfigEntry], cleaner: &Cleaner) -> Json {
    let fields = |entry: &ConfigEntry| {
        let values = [own(entry), entry.deployed.as_ref()];
        let [value, deployed] = values.map(|it| it.map(|value| json::masked(value, cleaner)));
        json!({
            "key": entry.key,
            "value": value,
            "source": entry.setting.as_ref().map(|setting| source(setting.source)),
            "deployed": deployed,
            "secret": values.into_iter().flatten().any(Value::has_secret),
            "differs": entry.differs(),
            "unfinished": entry.unfinished,
        })
    };
    entries.iter().map(fields).collect()
}

/// A value on one line, cut short if it is long.
pub fn cell(value: Option<&Value>, cleaner: &Cleaner) -> String {
    let text = value.map_or_else(|| "(not set)".into(), |value| cleaner.line(&value.to_string()));
    console::truncate_str(&text, WIDEST, "...").into_owned()
}

fn own(entry: &ConfigEntry) -> Option<&Value> {
    entry.setting.as_ref().map(|setting| &setting.value)
}

fn source(source: Source) -> &'static str {
    match source {
        Source::Flag => "flag",
        Source::Remembered => "remembered",
        Source::File => "file",
        Source::Shared => "shared",
        Source::Env => "env",
        Source::Default => "default",
    }
}
