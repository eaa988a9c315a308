//! A loaded chart and its subcharts.

use std::collections::BTreeMap;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use isoform_semver::{Range, Version};
use serde_json::{Value as Json, json};

use crate::archive::{self, Budget};
use crate::metadata::{self, list, text};
use crate::{Dependency, Error, Ignore};

const MAX_NESTING: usize = 16;

/// One file of a chart.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct File {
    /// Its path from the chart's directory, with `/` between the parts.
    pub name: String,
    /// Its content.
    pub data: Vec<u8>,
}

impl File {
    /// A file with this path and content.
    pub fn new(name: impl Into<String>, data: impl Into<Vec<u8>>) -> Self {
        Self { name: name.into(), data: data.into() }
    }

    fn yaml(&self) -> Result<Json, String> {
        let text = isoform_yaml::decode(&self.data).map_err(|error| error.to_string())?;
        let mut read = isoform_yaml::parse(&text);
        // Helm 3 would take an empty document at the top for the whole file.
        if read == Ok(Json::Null) {
            let all = isoform_yaml::parse_stream(&text).unwrap_or_default();
            read = Ok(all.into_iter().map(|it| it.value).find(Json::is_object).unwrap_or_default());
        }
        let explain = |error: isoform_yaml::Error| {
            format!("{error}; {}", isoform_yaml::remedy(&text, error.line, &error.message))
        };
        match read.map_err(explain)? {
            Json::Null => Ok(json!({})),
            map @ Json::Object(_) => Ok(map),
            _ => Err("expected a map".into()),
        }
    }
}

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
    matches!((Range::parse(range), Version::parse(version)), (Ok(range), Ok(version)) if range.admits(&version))
}

impl Chart {
    /// Loads a `.tgz` of at most 100 MiB unpacked and 5 MiB a file.
    pub fn from_archive(bytes: &[u8]) -> Result<Self, Error> {
        let mut budget = Budget::default();
        Self::load(archive::unpack(bytes, &mut budget)?, "", 0, &mut budget)
    }

    /// Loads the files of a chart's directory, leaving out what its `.helmignore` names.
    pub fn from_directory(mut files: Vec<File>) -> Result<Self, Error> {
        let rules = files.iter().find(|file| file.name == ".helmignore");
        let ignore = Ignore::parse(
            &rules.map(|file| String::from_utf8_lossy(&file.data)).unwrap_or_default(),
        )?;
        files.retain(|file| ignore.keeps_file(&file.name));
        files.sort_by(|a, b| a.name.split('/').cmp(b.name.split('/')));
        let mut budget = Budget::default();
        for file in &mut files {
            file.name =
                archive::contained(&file.name).ok_or_else(|| archive::outside(&file.name))?;
            budget.spend(&file.name, file.data.len())?;
        }
        Self::load(files, "", 0, &mut budget)
    }

    /// The chart in the field `chart` of a release record, which lacks its subcharts.
    pub fn from_record(record: &Json) -> Self {
        let decode = |file: &Json| {
            File::new(text(file, "name"), STANDARD.decode(text(file, "data")).unwrap_or_default())
        };
        let files = |key| metadata::list(record, key).iter().map(decode).collect();
        let mut metadata = record["metadata"].clone();
        metadata.as_object_mut().map(|fields| fields.remove("dependencies"));
        let values = record["values"].as_object().cloned().unwrap_or_default().into();
        let (templates, files) = (files("templates"), files("files"));
        Self { metadata, values, templates, files, ..Self::default() }
    }

    fn load(
        files: Vec<File>,
        place: &str,
        depth: usize,
        budget: &mut Budget,
    ) -> Result<Self, Error> {
        let invalid = |name: &str, problem: &str| Error::Chart(format!("{place}{name}: {problem}"));
        if depth > MAX_NESTING {
            return Err(invalid("Chart.yaml", "subcharts are nested too deeply"));
        }
        let mut chart = Self { values: json!({}), ..Self::default() };
        let mut vendored = BTreeMap::<String, Vec<File>>::new();
        for mut file in files {
            if file.data.starts_with(b"\xef\xbb\xbf") {
                file.data.drain(..3);
            }
            let is_utf16 = matches!(file.data[..], [0xff, 0xfe, ..] | [0xfe, 0xff, ..]);
            if is_utf16 && file.name.starts_with("templates/") {
                let text = isoform_yaml::decode(&file.data);
                let text = text.map_err(|error| invalid(&file.name, &error.to_string()))?;
                file.data = text.into_owned().into();
            }
            let yaml = || file.yaml().map_err(|problem| invalid(&file.name, &problem));
            match (file.name.as_str(), file.name.strip_prefix("charts/")) {
                ("Chart.yaml", _) => {
                    chart.metadata = metadata::normalise(&yaml()?)
                        .map_err(|problem| invalid(&file.name, &problem))?
                }
                ("Chart.lock", _) => chart.lock = yaml()?,
                ("values.yaml", _) => chart.values = yaml()?,
                ("values.schema.json", _) => chart.schema = Some(file.data),
                (name, _) if name.starts_with("templates/") => chart.templates.push(file),
                (_, Some(inner)) if !inner.ends_with(".prov") => {
                    let (entry, name) = inner.split_once('/').unwrap_or((inner, ""));
                    vendored.entry(entry.into()).or_default().push(File::new(name, file.data));
                }
                _ => chart.files.push(file),
            }
        }
        if chart.metadata.is_null() {
            return Err(invalid("Chart.yaml", "the file is missing"));
        }
        chart.read_requirements().map_err(|problem| invalid("requirements.yaml", &problem))?;
        metadata::validate(&chart.metadata).map_err(|problem| invalid("Chart.yaml", &problem))?;
        for (entry, files) in
            vendored.into_iter().filter(|(entry, _)| !entry.starts_with(['_', '.']))
        {
            let place = format!("{place}charts/{entry}");
            let files = match &files[..] {
                [file] if file.name.is_empty() && entry.ends_with(".tgz") => {
                    archive::unpack(&file.data, budget)
                        .map_err(|error| Error::Chart(format!("{place}: {error}")))?
                }
                _ => files,
            };
            chart.subcharts.push(Self::load(files, &(place + "/"), depth + 1, budget)?);
        }
        Ok(chart)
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
            self.files.retain(|file| {
                !matches!(file.name.as_str(), "requirements.yaml" | "requirements.lock")
            });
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
            if self.subcharts.iter().all(|chart| chart.name() != name)
                && !missing.contains(&dependency)
            {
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
        let encode = |files: &[File]| -> Json {
            files
                .iter()
                .map(|file| json!({"name": file.name, "data": STANDARD.encode(&file.data)}))
                .collect()
        };
        json!({
            "metadata": self.metadata,
            "lock": self.lock,
            "values": self.values,
            "schema": self.schema.as_ref().map(|schema| STANDARD.encode(schema)),
            "templates": encode(&self.templates),
            "files": encode(&self.files),
        })
    }

    /// Feeds everything that can affect a render, subcharts included, to a hash function.
    pub fn fingerprint(&self, update: &mut dyn FnMut(&[u8])) {
        let head = json!([self.metadata, self.values, self.subcharts.len()]).to_string();
        let files = self
            .templates
            .iter()
            .chain(&self.files)
            .flat_map(|file| [file.name.as_bytes(), &file.data]);
        for part in
            [head.as_bytes(), self.schema.as_deref().unwrap_or_default()].into_iter().chain(files)
        {
            update(&(part.len() as u64).to_le_bytes());
            update(part);
        }
        self.subcharts.iter().for_each(|chart| chart.fingerprint(update));
    }
}
