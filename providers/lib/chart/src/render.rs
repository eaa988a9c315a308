//! From a chart and values to documents.

use std::borrow::Cow;
use std::collections::BTreeMap;

use isoform_sprig::{Chance, Cluster, Library, show};
use isoform_template::text::{from_bytes, to_bytes};
use isoform_template::{Map, MapType, Templates, Value};
use serde_json::{Value as Json, json};

use crate::chart::in_range;
use crate::error::Result;
use crate::json::{list, text};
use crate::values::{Instance, import_paths};
use crate::{Capabilities, Chart, Error, File, Rendered, Values, metadata, schema};

/// What templates see as `.Release`.
#[derive(Debug, Clone, Copy)]
pub struct Release<'a> {
    /// The release's name.
    pub name: &'a str,
    /// Its namespace.
    pub namespace: &'a str,
    /// Counted from 1.
    pub revision: u32,
    /// `.Release.IsInstall` is the opposite.
    pub is_upgrade: bool,
}

impl Release<'_> {
    fn to_value(self) -> Value {
        Value::map([
            ("Name", self.name.into()),
            ("Namespace", self.namespace.into()),
            ("Revision", Value::Int(self.revision.into())),
            ("IsInstall", Value::Bool(!self.is_upgrade)),
            ("IsUpgrade", Value::Bool(self.is_upgrade)),
            ("Service", "Helm".into()),
        ])
    }
}

/// The templates of all enabled charts, by names such as `web/charts/db/templates/a.yaml`.
type Sources<'a> = BTreeMap<String, Source<'a>>;

struct Source<'a> {
    data: &'a [u8],
    chart_path: String,
    scope: Map,
}

/// Collects what all the enabled charts contribute.
struct Collector<'a> {
    release: Value,
    capabilities: Value,
    sources: Sources<'a>,
    problems: Vec<String>,
    warnings: Vec<String>,
}

impl<'a> Collector<'a> {
    /// Returns the chart's scope, the dot of its templates. `key` leads to its values.
    fn add(
        &mut self,
        instance: &Instance<'a>,
        path: &str,
        key: &str,
        values: Value,
    ) -> Result<Map> {
        let chart = instance.chart;
        if let Some(schema) = &chart.schema {
            let file = format!("{path}/values.schema.json");
            let report = values.revealed().and_then(|all| schema::validate(schema, &all, key));
            let report = report.map_err(|problem| Error::Chart(format!("{file}: {problem}")))?;
            self.problems.extend(report.problems);
            let skipped = report.skipped.iter().map(|what| format!("{file}: did not check {what}"));
            self.warnings.extend(skipped);
        }
        let subcharts = Map::default();
        for child @ &Instance { name, .. } in &instance.children {
            let (path, key) = (format!("{path}/charts/{name}"), format!("{key}.{name}"));
            subcharts.set(name, self.add(child, &path, &key, values.entry(name))?);
        }
        let files =
            chart.files.iter().map(|file| (file.name.as_str(), from_bytes(&file.data).into()));
        let scope = Map::from_iter([
            ("Chart", metadata::to_value(&effective_metadata(instance), key.is_empty())),
            ("Files", Value::Map(files.collect(), MapType::Files)),
            ("Release", self.release.clone()),
            ("Capabilities", self.capabilities.clone()),
            ("Values", Value::Map(values.to_map(), MapType::Values)),
            ("Subcharts", subcharts.into()),
        ]);
        let is_library = chart.metadata["type"] == "library";
        for file in chart.templates.iter().filter(|file| !is_library || is_partial(&file.name)) {
            let source = Source { data: &file.data, chart_path: path.into(), scope: scope.clone() };
            self.sources.insert(format!("{path}/{}", file.name), source);
        }
        Ok(scope)
    }
}

/// The manifests in `crds/` of a chart and its enabled subcharts.
fn crds(instance: &Instance<'_>, path: &str) -> Vec<File> {
    let is_crd = |name: &str| {
        name.starts_with("crds/")
            && [".yaml", ".yml", ".json"].iter().any(|end| name.to_ascii_lowercase().ends_with(end))
    };
    let own = instance.chart.files.iter().filter(|file| is_crd(&file.name));
    let own = own.map(|file| File::new(format!("{path}/{}", file.name), file.data.clone()));
    let children = instance.children.iter();
    own.chain(children.flat_map(|child| crds(child, &format!("{path}/charts/{}", child.name))))
        .collect()
}

fn is_partial(path: &str) -> bool {
    path.rsplit('/').next().is_some_and(|base| base.starts_with('_'))
}

/// The metadata with aliases applied and only the enabled dependencies.
fn effective_metadata(instance: &Instance<'_>) -> Json {
    let mut metadata = instance.chart.metadata.clone();
    metadata["name"] = instance.name.into();
    let dependencies = instance.enabled.iter().map(|&declared| {
        let mut entry = declared.clone();
        entry["name"] = metadata::local_name(declared).into();
        entry["enabled"] = true.into();
        let imports = list(declared, "import-values").iter().map(import_paths);
        entry["import-values"] =
            imports.map(|(child, parent)| json!({"child": child, "parent": parent})).collect();
        entry
    });
    metadata["dependencies"] = dependencies.collect();
    metadata
}

/// Bytes that are not UTF-8 cannot go into a manifest. Notes are only shown.
fn valid_text(template: &str, text: Value) -> Result<Value> {
    let Cow::Owned(bytes) = to_bytes(text.str()) else { return Ok(text) };
    if std::str::from_utf8(&bytes).is_err() && !template.ends_with("NOTES.txt") {
        let problem = "it is not UTF-8; save the template, and the files that it reads, as UTF-8";
        return Err(Error::output(template, problem));
    }
    let valid = String::from_utf8_lossy(&bytes);
    Ok(if text.is_secret() { Value::secret(valid, text.masked_str()) } else { valid.into() })
}

impl Chart {
    /// Renders a release. Without a `cluster`, `lookup` finds nothing.
    pub fn render<'v>(
        &self,
        release: &Release<'_>,
        values: impl Into<Values<'v>>,
        capabilities: &Capabilities,
        chance: &mut Chance,
        cluster: Option<&mut dyn Cluster>,
    ) -> Result<Rendered> {
        self.check_installable(&capabilities.version)?;
        let values = values.into();
        if !values.json.is_object() && !values.json.is_null() {
            return Err(Error::Values(vec!["they must be a map".into()]));
        }
        let mut library = Library::new(chance, cluster.map(|cluster| cluster as _));
        let (root, values) = Instance::resolve(self, values.to_map(&mut library))?;
        let mut collector = Collector {
            release: release.to_value(),
            capabilities: capabilities.to_value(),
            sources: BTreeMap::new(),
            problems: Vec::new(),
            warnings: Vec::new(),
        };
        collector.add(&root, self.name(), "", values.into())?;
        let Collector { sources, problems, warnings, .. } = collector;
        if !problems.is_empty() {
            return Err(Error::Values(problems));
        }
        let mut rendered = Rendered { warnings, ..Rendered::default() };
        let mut files = execute(sources, &mut library)?;
        let notes = files.remove(&format!("{}/templates/NOTES.txt", self.name()));
        rendered.set_notes(&notes.unwrap_or_default());
        files.retain(|name, _| !name.ends_with("NOTES.txt"));
        rendered.add_files(files)?;
        Ok(rendered)
    }

    /// The files in `crds/` of each chart that these values enable. They are not templates, and
    /// each may hold several documents. Helm installs them before it renders.
    pub fn crds(&self, values: &Json) -> Result<Vec<File>> {
        Ok(crds(&Instance::resolve(self, Value::from_json(values).to_map())?.0, self.name()))
    }

    fn check_installable(&self, version: &str) -> Result<()> {
        let (name, range) = (self.name(), text(&self.metadata, "kubeVersion"));
        let missing: Vec<_> = self.missing_dependencies().into_iter().map(|it| it.name).collect();
        if self.metadata["type"] == "library" {
            Err(Error::Chart(format!("{name} is a library chart, which cannot be installed")))
        } else if !missing.is_empty() {
            let problem = "depends on charts that are not in its charts/ directory";
            Err(Error::Chart(format!("{name} {problem}: {}", missing.join(", "))))
        } else if !range.is_empty() && !in_range(range, version) {
            let problem = format!("{range}, which does not admit Kubernetes {version}");
            Err(Error::Chart(format!("{name} requires kubeVersion {problem}")))
        } else {
            Ok(())
        }
    }
}

fn execute(sources: Sources<'_>, library: &mut Library<'_>) -> Result<BTreeMap<String, Value>> {
    // Deepest first, then in reverse by name: so a parent's definitions replace a subchart's.
    let mut sources: Vec<_> = sources.into_iter().collect();
    sources.sort_by_key(|(name, _)| name.bytes().filter(|&b| b == b'/').count());
    sources.reverse();
    let failed = |error: isoform_template::Error| Error::Chart(show(&error.to_string()));
    let mut templates = Templates::default();
    for (name, source) in &sources {
        templates.add(name, from_bytes(source.data).into(), library).map_err(failed)?;
    }
    let mut files = BTreeMap::new();
    sources.retain(|(name, _)| !is_partial(name));
    for (name, Source { chart_path, scope, .. }) in sources {
        let about =
            [("Name", name.as_str().into()), ("BasePath", (chart_path + "/templates").into())];
        scope.set("Template", Value::Map(Map::from_iter(about), MapType::Values));
        let text = templates.render(&name, &Value::Map(scope, MapType::Values), library);
        let text = valid_text(&name, text.map_err(failed)?)?;
        files.insert(name, text);
    }
    Ok(files)
}
