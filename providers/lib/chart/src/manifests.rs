//! Cuts rendered files into documents, and sorts those into objects and hooks.

use std::collections::BTreeMap;

use isoform_sprig::{MASK, show};
use isoform_template::Value;
use serde_json::{Value as Json, json};

use crate::document::{differences, parse_document, parse_masked, split};
use crate::json::{as_text, entries, text};
use crate::{Error, install_order};

/// The kind of [`notes_object`].
pub const NOTES: &str = "NOTES.txt";

/// The notes as an object, so that their generated values are kept like an object's.
pub fn notes_object(notes: &str) -> Json {
    json!({"kind": NOTES, "text": notes})
}

/// The result of a render.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Rendered {
    /// The release's documents in install order, without hooks and CRDs.
    pub manifests: Vec<Manifest>,
    /// In the order of the release record; they run by weight, then name.
    pub hooks: Vec<Hook>,
    /// The root chart's `NOTES.txt`.
    pub notes: String,
    /// Whether any part of them is computed from a secret.
    pub notes_are_secret: bool,
    /// What the user should know, such as a part of a schema that could not be checked.
    pub warnings: Vec<String>,
    /// Each document that holds a secret, and the same with placeholders.
    pub(crate) masked: Vec<(Json, Json)>,
}

/// One rendered document.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Manifest {
    /// The template that wrote it.
    pub path: String,
    /// Its text, trimmed.
    pub text: String,
    /// Its content: a map, or null if it holds only comments.
    pub object: Json,
    /// JSON pointers to the parts of `object` that are computed from a secret value, a generated
    /// one or a Secret that was looked up.
    pub secret: Vec<String>,
    /// `text` with a mask for each secret, if it holds any.
    pub masked: Option<String>,
}

/// A document with the annotation `helm.sh/hook`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Hook {
    /// The document.
    pub manifest: Manifest,
    /// When it runs, such as `pre-install`.
    pub events: Vec<String>,
    /// Lower weights run first.
    pub weight: i64,
    /// As annotated; none means `before-hook-creation`.
    pub delete_policies: Vec<String>,
    /// As annotated.
    pub output_log_policies: Vec<String>,
}

impl Manifest {
    /// The object's kind, or nothing.
    pub fn kind(&self) -> &str {
        text(&self.object, "kind")
    }

    /// The object's name, or nothing.
    pub fn name(&self) -> &str {
        text(&self.object["metadata"], "name")
    }

    /// `masked` is the same text with placeholders.
    fn parse(path: &str, text: &str, masked: &str) -> Result<Self, Error> {
        let invalid = |problem: String| Error::output(path, &problem);
        let object = parse_document(text).map_err(|mut error| {
            // Some messages quote the text.
            if !parse_document(masked).is_err_and(|other| other.message == error.message) {
                error.message = "a secret breaks its YAML; the template may lack a `quote`".into();
            }
            invalid(error.to_string())
        })?;
        let is_shown = |key: &str| text == masked || masked.contains(key);
        check_header(&object, is_shown).map_err(invalid)?;
        let masked = (masked != text).then(|| show(masked));
        Ok(Self { path: path.into(), text: text.into(), object, secret: Vec::new(), masked })
    }

    fn annotation(&self, key: &str) -> Option<String> {
        as_text(self.object["metadata"]["annotations"].get(key)?)
    }

    fn annotation_list(&self, key: &str) -> Vec<String> {
        let Some(list) = self.annotation(key) else { return Vec::new() };
        list.split(',').map(|item| item.trim().to_ascii_lowercase()).collect()
    }

    fn listed(&self) -> [&str; 5] {
        ["---\n# Source: ", &self.path, "\n", &self.text, "\n"]
    }
}

fn is_hook_event(event: &str) -> bool {
    let action = event.strip_prefix("pre-").or(event.strip_prefix("post-"));
    event == "test" || matches!(action, Some("install" | "upgrade" | "rollback" | "delete"))
}

/// Checks the types of the fields that Helm reads. An annotation's key may be a secret, and is
/// then not shown.
fn check_header(object: &Json, is_shown: impl Fn(&str) -> bool) -> Result<(), String> {
    let (metadata, annotations) = (&object["metadata"], &object["metadata"]["annotations"]);
    let maps = [("it", object), ("metadata", metadata), ("metadata.annotations", annotations)];
    if let Some((name, _)) = maps.iter().find(|(_, it)| !it.is_null() && !it.is_object()) {
        return Err(format!("{name} is not a map"));
    }
    let (kind, api_version, name) = (&object["kind"], &object["apiVersion"], &metadata["name"]);
    let texts = [("kind", kind), ("apiVersion", api_version), ("metadata.name", name)];
    let mut texts = texts.into_iter().chain(entries(annotations));
    match texts.find(|(_, it)| it.is_array() || it.is_object()) {
        Some((key, _)) => {
            Err(format!("{} is not a string", if is_shown(key) { key } else { MASK }))
        }
        None => Ok(()),
    }
}

impl Rendered {
    pub(crate) fn add_files(&mut self, files: BTreeMap<String, Value>) -> Result<(), Error> {
        for (path, file) in files {
            let texts = split(file.str());
            let mut masks = if file.is_secret() { split(file.masked_str()) } else { texts.clone() };
            if masks.len() != texts.len() {
                // A secret holds whole documents, and there is no telling which.
                masks = vec![MASK; texts.len()];
            }
            for (text, masked) in texts.into_iter().zip(masks) {
                let mut manifest = Manifest::parse(&path, text, masked)?;
                if manifest.masked.is_some() {
                    let masked = parse_masked(masked);
                    differences(&manifest.object, &masked, "", &mut manifest.secret);
                    self.masked.push((manifest.object.clone(), masked));
                }
                self.add(manifest);
            }
        }
        let by_kind =
            |a: &Manifest, b: &Manifest| install_order(a.kind()).cmp(&install_order(b.kind()));
        self.manifests.sort_by(by_kind);
        self.hooks.sort_by(|a, b| by_kind(&a.manifest, &b.manifest));
        Ok(())
    }

    pub(crate) fn set_notes(&mut self, notes: &Value) {
        (self.notes, self.notes_are_secret) = (notes.str().into(), notes.is_secret());
        if notes.is_secret() {
            self.masked.push((notes_object(notes.str()), notes_object(notes.masked_str())));
        }
    }

    /// Adds a document to the manifests or, by its annotations, to the hooks.
    pub fn add(&mut self, manifest: Manifest) {
        let events = manifest.annotation_list("helm.sh/hook").into_iter();
        let events: Vec<_> = events.map(|event| event.replace("test-success", "test")).collect();
        if events.is_empty() {
            self.manifests.push(manifest);
        } else if let Some(unknown) = events.iter().find(|event| !is_hook_event(event)) {
            let is_shown = manifest.masked.as_ref().is_none_or(|masked| masked.contains(unknown));
            let (path, event) = (&manifest.path, if is_shown { unknown } else { MASK });
            self.warnings.push(format!("{path}: skipped a hook for the unknown event {event:?}"));
        } else {
            let weight = manifest.annotation("helm.sh/hook-weight").unwrap_or_default();
            self.hooks.push(Hook {
                events,
                weight: weight.parse().unwrap_or(0),
                delete_policies: manifest.annotation_list("helm.sh/hook-delete-policy"),
                output_log_policies: manifest.annotation_list("helm.sh/hook-output-log-policy"),
                manifest,
            });
        }
    }

    /// The `manifest` field of the release record.
    pub fn manifest(&self) -> String {
        self.manifests.iter().flat_map(Manifest::listed).collect()
    }

    /// What `helm template` prints.
    pub fn template_output(&self) -> String {
        let mut out = self.manifest();
        out.truncate(out.trim_end().len());
        out.push('\n');
        out.extend(self.hooks.iter().flat_map(|hook| hook.manifest.listed()));
        out
    }
}
