//! Which subcharts take part, and how the user's values and all the defaults combine.
//!
//! The steps and their order are Helm's, down to which maps end up shared: templates can tell.

use isoform_protocol::path;
use isoform_sprig::Library;
use isoform_template::{Host, ListType, Map, Value, Walk};
use serde_json::Value as Json;

use crate::chart::in_range;
use crate::error::Result;
use crate::json::{list, text};
use crate::metadata::local_name;
use crate::{Chart, Error};

/// Aliases multiply at each level, so a small archive could stand for millions of charts.
const MAX_INSTANCES: usize = 2000;

/// The user's values.
#[derive(Clone, Copy)]
pub struct Values<'a> {
    /// A map, or null. Its numbers become floats, as those of a values file do.
    pub json: &'a Json,
    /// JSON pointers to the parts that are secret.
    pub secret: &'a [String],
}

impl<'a> From<&'a Json> for Values<'a> {
    fn from(json: &'a Json) -> Self {
        Self { json, secret: &[] }
    }
}

impl Values<'_> {
    pub(crate) fn to_map(self, library: &mut Library<'_>) -> Map {
        self.convert(self.json, "", library).to_map()
    }

    /// Converts the part at `pointer`, with its secrets marked.
    fn convert(self, json: &Json, pointer: &str, library: &mut Library<'_>) -> Value {
        let mut inside = self.secret.iter().filter_map(|mark| mark.strip_prefix(pointer));
        match json {
            _ if inside.clone().any(str::is_empty) => library.conceal(&Value::from_json(json)),
            _ if !inside.any(|rest| rest.starts_with('/')) => Value::from_json(json),
            Json::Array(items) => {
                let item = |(at, item)| self.convert(item, &format!("{pointer}/{at}"), library);
                Value::list(ListType::Any, items.iter().enumerate().map(item))
            }
            Json::Object(map) => Value::map(map.iter().map(|(key, value)| {
                (key.as_str(), self.convert(value, &path::pointer(pointer, key), library))
            })),
            scalar => Value::from_json(scalar),
        }
    }
}

/// One use of a chart in a release.
pub struct Instance<'a> {
    pub chart: &'a Chart,
    /// The chart's name, or its alias.
    pub name: &'a str,
    pub children: Vec<Instance<'a>>,
    /// The entries of `dependencies` that are enabled.
    pub enabled: Vec<&'a Json>,
    defaults: Map,
}

/// What a null over a default does.
#[derive(Clone, Copy, PartialEq)]
enum Nulls {
    Remove,
    Stay,
}

fn copy(map: &Map) -> Result<Map> {
    let copy = Value::from(map.clone()).deep_copy(&mut Walk::default());
    Ok(copy.map_err(|problem| Error::Values(vec![problem]))?.to_map())
}

/// Fills in what `strong` lacks.
fn fill(strong: &Map, weak: &Map, nulls: Nulls) {
    for (key, default) in weak.entries() {
        match (strong.get(&key), default) {
            (None, default) => strong.set(key, default),
            (Some(Value::Nil), _) if nulls == Nulls::Remove => strong.remove(&key),
            (Some(Value::Map(strong, _)), Value::Map(weak, _)) => fill(&strong, &weak, nulls),
            _ => {}
        }
    }
}

fn pass_globals(parent: &Map, child: &Map) {
    let globals =
        |values: &Map| values.get("global").map_or(Some(Map::default()), |v| v.as_map().cloned());
    let (Some(inherited), Some(own)) = (globals(parent), globals(child)) else { return };
    for (key, value) in inherited.entries() {
        match (&value, own.get(&key)) {
            (Value::Map(map, _), existing @ (None | Some(Value::Map(..)))) => {
                let merged: Map = map.entries().into_iter().collect();
                if let Some(Value::Map(existing, _)) = existing {
                    fill(&merged, &existing, Nulls::Stay);
                }
                own.set(key, merged);
            }
            (Value::Map(..), _) | (_, Some(Value::Map(..))) => {}
            _ => own.set(key, value),
        }
    }
    child.set("global", own);
}

impl<'a> Instance<'a> {
    /// Returns the enabled charts, and the values that the root's templates see.
    pub fn resolve(chart: &'a Chart, values: Map) -> Result<(Self, Map)> {
        let mut root = Self::new(chart, chart.name());
        root.select(&values, "", &mut 0)?;
        root.import()?;
        root.coalesce(&values, Nulls::Remove)?;
        Ok((root, values))
    }

    fn new(chart: &'a Chart, name: &'a str) -> Self {
        let children = chart.subcharts.iter().map(|sub| Self::new(sub, sub.name())).collect();
        let defaults = Value::from_json(&chart.values).to_map();
        Self { chart, name, children, enabled: Vec::new(), defaults }
    }

    fn coalesce(&self, values: &Map, nulls: Nulls) -> Result<()> {
        let defaults = copy(&self.defaults)?;
        // Nulls under a subchart's key travel down, to remove that subchart's own defaults.
        for child in &self.children {
            if let (Some(Value::Map(strong, _)), Some(Value::Map(weak, _))) =
                (values.get(child.name), defaults.get(child.name))
            {
                fill(&strong, &weak, Nulls::Stay);
                defaults.remove(child.name);
            }
        }
        fill(values, &defaults, nulls);
        for child in &self.children {
            let Value::Map(own, _) =
                values.get(child.name).unwrap_or_else(|| Map::default().into())
            else {
                let problem = "must be a map, as it holds the values of a subchart";
                return Err(Error::Values(vec![format!("{}: {problem}", child.name)]));
            };
            values.set(child.name, own.clone());
            pass_globals(values, &own);
            child.coalesce(&own, nulls)?;
        }
        Ok(())
    }

    /// Applies aliases, tags and conditions. `path` leads from the root's values to this chart's.
    fn select(&mut self, values: &Map, path: &str, count: &mut usize) -> Result<()> {
        let declared = list(&self.chart.metadata, "dependencies");
        if declared.is_empty() {
            return Ok(());
        }
        *count += declared.len();
        if *count > MAX_INSTANCES {
            return Err(Error::Chart(format!("the chart has more than {MAX_INSTANCES} subcharts")));
        }
        let matches = |entry: &Json, chart: &Chart| {
            entry["name"] == chart.name() && in_range(text(entry, "version"), chart.version())
        };
        self.children.retain(|child| !declared.iter().any(|entry| matches(entry, child.chart)));
        for entry in declared {
            let found = self.chart.subcharts.iter().find(|chart| matches(entry, chart));
            self.children.extend(found.map(|chart| Self::new(chart, local_name(entry))));
        }
        let values = copy(values)?;
        self.coalesce(&values, Nulls::Remove)?;
        for entry in declared {
            if is_enabled(entry, &values.clone().into(), path) {
                self.enabled.push(entry);
            } else {
                self.children.retain(|child| child.name != local_name(entry));
            }
        }
        self.children
            .iter_mut()
            .try_for_each(|child| child.select(&values, &format!("{path}{}.", child.name), count))
    }

    /// Applies `import-values`, deepest charts first.
    fn import(&mut self) -> Result<()> {
        self.children.iter_mut().try_for_each(Self::import)?;
        if self.enabled.is_empty() {
            return Ok(());
        }
        let (defaults, imported) = (Map::default(), Map::default());
        self.coalesce(&defaults, Nulls::Stay)?;
        for entry in &self.enabled {
            for import in list(entry, "import-values") {
                let (from, to) = import_paths(import);
                let source =
                    Value::from(defaults.clone()).at_path(&format!("{}.{from}", local_name(entry)));
                let Value::Map(table, _) = source else { continue };
                let keys = to.rsplit('.').filter(|_| to != ".").take(isoform_yaml::MAX_DEPTH);
                let wrap = |inner: Map, key| Map::from_iter([(key, inner.into())]);
                fill(&imported, &keys.fold(copy(&table)?, wrap), Nulls::Stay);
            }
        }
        fill(&defaults, &imported, Nulls::Stay);
        self.defaults = defaults;
        Ok(())
    }
}

/// The path in the child and the path in the parent.
pub fn import_paths(import: &Json) -> (String, &str) {
    match import.as_str() {
        Some(name) => (format!("exports.{name}"), "."),
        None => (text(import, "child").into(), text(import, "parent")),
    }
}

/// The first condition that is a boolean decides. Without one, any tag that is true enables.
fn is_enabled(entry: &Json, values: &Value, path: &str) -> bool {
    let flag = |value: Value| if let Value::Bool(flag) = *value.bare() { Some(flag) } else { None };
    let mut conditions = text(entry, "condition").trim().split(',');
    let by_condition = conditions.find_map(|key| flag(values.at_path(&format!("{path}{key}"))));
    let tags = list(entry, "tags").iter().filter_map(Json::as_str);
    let by_tags = tags.filter_map(|tag| flag(values.entry("tags").entry(tag))).max();
    by_condition.or(by_tags).unwrap_or(true)
}
