//! A loaded chart and its subcharts.

use std::collections::BTreeMap;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use isoform_semver::{Range, Version};
use serde_json::{Value as Json, json};

use crate::archive::{self, Budget};
use crate::json::{list, text};
use crate::{Dependency, File, Ignore, metadata};

const MAX_NESTING: usize = 16;

/// The files of each entry in `charts/`. An archive is one file with an empty name.
type Vendored = BTreeMap<String, Vec<File>>;

/// A chart with its vendored subcharts.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Chart {
    pub(crate) metadata: Json,
    pub(crate) values: Json,
    pub(crate) schema: Option<Vec<u8>>,
    pub(crate) templates: Vec<File>,
    pub(crate) files: Vec<File>,
    pub(crate) subcharts: Vec<Chart>,
    lock: Json,
}

pub(crate) fn in_range(range: &str, version: &str) -> bool {
    Range::parse(range).is_ok_and(|range| Version::parse(version).is_ok_and(|it| range.admits(&it)))
}

impl Chart {
    /// Loads a `.tgz` of at most 100 MiB unpacked and 5 MiB a file.
    pub fn from_archive(bytes: &[u8]) -> Result<Self, String> {
        let budget = &mut Budget::default();
        let files = archive::unpack(bytes, budget)?;
        Self::load(files, "", 0, budget)
    }

    /// The default of the value at a JSON pointer, from this chart or else from a subchart.
    pub fn default_value(&self, pointer: &str) -> Option<&Json> {
        self.values.pointer(pointer).or_else(|| {
            self.subcharts.iter().find_map(|sub| {
                sub.default_value(pointer.strip_prefix('/')?.strip_prefix(sub.name())?)
            })
        })
    }

    /// Loads the files of a chart's directory, leaving out what its `.helmignore` names.
    pub fn from_directory(mut files: Vec<File>) -> Result<Self, String> {
        let rules = files.iter().find(|file| file.name == ".helmignore");
        let rules = rules.map(|file| String::from_utf8_lossy(&file.data));
        let ignore = Ignore::parse(&rules.unwrap_or_default())?;
        files.retain(|file| ignore.keeps_file(&file.name));
        files.sort_by(|a, b| a.name.split('/').cmp(b.name.split('/')));
        let budget = &mut Budget::default();
        for file in &mut files {
            file.name = archive::contained(&file.name, &file.name)?;
            budget.spend(&file.name, file.data.len() as u64)?;
        }
        Self::load(files, "", 0, budget)
    }

    /// The chart in the field `chart` of a release record, which lacks its subcharts.
    pub fn from_record(record: &Json) -> Self {
        let decode = |file: &Json| {
            File::new(text(file, "name"), STANDARD.decode(text(file, "data")).unwrap_or_default())
        };
        let files = |key| list(record, key).iter().map(decode).collect();
        let map = |key| record[key].as_object().cloned().unwrap_or_default();
        let (mut metadata, values) = (map("metadata"), map("values").into());
        metadata.remove("dependencies");
        let (templates, files) = (files("templates"), files("files"));
        Self { metadata: metadata.into(), values, templates, files, ..Self::default() }
    }

    /// The same with its schema and lock, unless it declares subcharts or has lost its templates.
    pub fn from_whole_record(record: &Json) -> Option<Self> {
        let metadata = record["metadata"].as_object()?.clone().into();
        let schema = record["schema"].as_str().and_then(|schema| STANDARD.decode(schema).ok());
        let is_whole = list(&metadata, "dependencies").is_empty() && record["templates"].is_array();
        let lock = record["lock"].clone();
        is_whole.then(|| Self { metadata, schema, lock, ..Self::from_record(record) })
    }

    /// `place` is the chart's directory within the root chart's, such as `charts/db/`.
    fn load(
        all: Vec<File>,
        place: &str,
        depth: usize,
        budget: &mut Budget,
    ) -> Result<Self, String> {
        let invalid = |name: &str, problem: &str| format!("{place}{name}: {problem}");
        if depth > MAX_NESTING {
            return Err(invalid("Chart.yaml", "subcharts are nested too deeply"));
        }
        let mut chart = Self { values: json!({}), ..Self::default() };
        let mut vendored = BTreeMap::new();
        for file in all {
            let name = file.name.clone();
            chart.add_file(file, &mut vendored).map_err(|problem| invalid(&name, &problem))?;
        }
        if chart.metadata.is_null() {
            return Err(invalid("Chart.yaml", "the file is missing"));
        }
        chart.read_requirements().map_err(|problem| invalid("requirements.yaml", &problem))?;
        metadata::validate(&chart.metadata).map_err(|problem| invalid("Chart.yaml", &problem))?;
        vendored.retain(|entry, _| !entry.starts_with(['_', '.']));
        for (entry, mut files) in vendored {
            let place = format!("{place}charts/{entry}");
            if let [file] = &files[..]
                && file.name.is_empty()
                && entry.ends_with(".tgz")
            {
                files = archive::unpack(&file.data, budget).map_err(|e| format!("{place}: {e}"))?;
            }
            chart.subcharts.push(Self::load(files, &(place + "/"), depth + 1, budget)?);
        }
        Ok(chart)
    }

    fn add_file(&mut self, mut file: File, vendored: &mut Vendored) -> Result<(), String> {
        if file.data.starts_with(b"\xef\xbb\xbf") {
            file.data.drain(..3);
        }
        match (file.name.as_str(), file.name.strip_prefix("charts/")) {
            ("Chart.yaml", _) => self.metadata = metadata::normalise(&file.yaml()?)?,
            ("Chart.lock", _) => self.lock = file.yaml()?,
            ("values.yaml", _) => self.values = file.yaml()?,
            ("values.schema.json", _) => self.schema = Some(file.data),
            (name, _) if name.starts_with("templates/") => self.templates.push(file.into_utf8()?),
            (_, Some(inner)) if !inner.ends_with(".prov") => {
                let (entry, name) = inner.split_once('/').unwrap_or((inner, ""));
                vendored.entry(entry.into()).or_default().push(File::new(name, file.data));
            }
            _ => self.files.push(file),
        }
        Ok(())
    }

    /// Charts of `apiVersion: v1` keep their dependencies in files of their own.
    fn read_requirements(&mut self) -> Result<(), String> {
        if text(&self.metadata, "apiVersion").is_empty() {
            self.metadata["apiVersion"] = "v1".into();
        }
        let find = |name: &str| self.files.iter().find(|file| file.name == name);
        if let Some(file) = find("requirements.yaml")
            && let Some(list) = metadata::normalise(&file.yaml()?)?.get("dependencies")
        {
            self.metadata["dependencies"] = list.clone();
        }
        if let Some(file) = find("requirements.lock") {
            self.lock = file.yaml().map_err(|problem| format!("its lock file: {problem}"))?;
        }
        if self.metadata["apiVersion"] != "v1" {
            self.files
                .retain(|it| it.name != "requirements.yaml" && it.name != "requirements.lock");
        }
        Ok(())
    }

    /// The name in `Chart.yaml`.
    pub fn name(&self) -> &str {
        text(&self.metadata, "name")
    }

    /// The version in `Chart.yaml`.
    pub fn version(&self) -> &str {
        text(&self.metadata, "version")
    }

    /// The fields of `Chart.yaml` that Helm knows.
    pub fn metadata(&self) -> &Json {
        &self.metadata
    }

    /// The declared dependencies that are not in `charts/`. Rendering fails until each is added.
    pub fn missing_dependencies(&self) -> Vec<Dependency> {
        let mut missing = Vec::new();
        for entry in list(&self.metadata, "dependencies") {
            let (name, version) = (text(entry, "name"), text(entry, "version"));
            let locks = list(&self.lock, "dependencies").iter().filter(|lock| lock["name"] == name);
            let locked =
                locks.map(|lock| text(lock, "version")).find(|locked| in_range(version, locked));
            let dependency = Dependency {
                name: name.into(),
                version: version.into(),
                locked: locked.map(Into::into),
                repository: text(entry, "repository").into(),
            };
            let is_vendored = self.subcharts.iter().any(|chart| chart.name() == name);
            if !is_vendored && !missing.contains(&dependency) {
                missing.push(dependency);
            }
        }
        missing
    }

    /// Adds a subchart as if it had been in `charts/`.
    pub fn add_dependency(&mut self, chart: Self) {
        self.subcharts.push(chart);
    }

    /// The `chart` field of Helm's release record, which leaves subcharts out.
    pub fn record(&self) -> Json {
        let encode = |file: &File| json!({"name": file.name, "data": STANDARD.encode(&file.data)});
        json!({
            "metadata": self.metadata,
            "lock": self.lock,
            "values": self.values,
            "schema": self.schema.as_ref().map(|schema| STANDARD.encode(schema)),
            "templates": Json::from_iter(self.templates.iter().map(encode)),
            "files": Json::from_iter(self.files.iter().map(encode)),
        })
    }

    /// Feeds everything that can affect a render, subcharts included, to a hash function.
    pub fn fingerprint(&self, update: &mut dyn FnMut(&[u8])) {
        let head = json!([self.metadata, self.values, self.subcharts.len()]).to_string();
        let schema = self.schema.as_deref().unwrap_or_default();
        let files = self.templates.iter().chain(&self.files);
        let files = files.flat_map(|file| [file.name.as_bytes(), &file.data]);
        for part in [head.as_bytes(), schema].into_iter().chain(files) {
            update(&(part.len() as u64).to_le_bytes());
            update(part);
        }
        self.subcharts.iter().for_each(|chart| chart.fingerprint(update));
    }
}
