//! The revision that a rollback returns to, from the state and what is left of Helm's record.

use isoform_chart::{Chart, Manifest, Memo, Rendered, parse_document};
use isoform_kube::{Inventory, Meta, Object, Scopes, items, json, take, text};
use isoform_sdk::{Error, Json, Problem, Result, State, Value, json};

use crate::digest::Digest;
use crate::draft::Draft;
use crate::history::History;
use crate::hooks::hook;
use crate::private::Private;
use crate::release::Release;
use crate::secrets::{Derived, Secrets};
use crate::{objects, record};

/// A release as it was.
pub struct Target {
    pub state: State,
    pub private: Private,
    members: Inventory,
    /// Its release record.
    pub record: Json,
    /// Helm's copy of the record is gone, so this one lacks the chart's files.
    is_rebuilt: bool,
}

impl Target {
    pub fn new(mut state: State, release: &Release, history: &History) -> Result<Self> {
        let (private, members) = (Private::of(&state)?, Inventory::take_from(&mut state));
        let mut target = Self { state, private, members, record: Json::Null, is_rebuilt: false };
        let stored = history.record(target.private.revision).ok();
        let stored = stored.filter(|record| target.is_recorded_in(record, release));
        target.is_rebuilt = stored.is_none();
        target.record = stored.unwrap_or_else(|| target.rebuild());
        if let Some(mut summary) = record::unpack(target.private.summary.as_bytes()) {
            for key in ["config", "hooks"] {
                target.record[key] = summary[key].take();
            }
            for key in ["metadata", "values"] {
                target.record["chart"][key] = summary["chart"][key].take();
            }
        }
        Ok(target)
    }

    /// Whether a record of its number is its own. An install starts the numbers anew.
    fn is_recorded_in(&self, record: &Json, release: &Release) -> bool {
        let (inputs, outputs) = (&self.state.inputs, &self.state.outputs);
        let objects = objects::recorded(release, record, &inputs.part("/restart"));
        record["chart"]["metadata"]["version"] == *outputs.get("/version")
            && record::is_within(inputs.get("/values"), &record["config"])
            && objects.and_then(|objects| release.has_members(&self.members, &objects)) == Ok(true)
    }

    /// As much of its record as the state gives without the summary.
    fn rebuild(&self) -> Json {
        let outputs = &self.state.outputs.json;
        let mut rendered = Rendered::default();
        for member in &self.members.0 {
            let path = format!("{}/{}", text(&outputs["chart"]), member.name);
            rendered.manifests.push(document(path, member.json().clone()));
        }
        let metadata = json!({
            "apiVersion": "v2",
            "name": outputs["chart"],
            "version": outputs["version"],
            "appVersion": outputs["appVersion"],
        });
        json!({
            "chart": {"metadata": metadata},
            "config": self.state.inputs.get("/values"),
            "manifest": rendered.manifest(),
            "hooks": recorded_hooks(&self.private),
        })
    }

    /// Says so if the new record lacks values that Helm would use.
    pub fn warning(&self) -> Option<Problem> {
        let message = format!(
            "Helm's record of revision {} is gone, so the new one has only the values in `values`",
            self.private.revision
        );
        let help = "do not use `helm upgrade --reuse-values` before the next upgrade";
        (self.is_rebuilt && self.private.summary.is_empty())
            .then(|| Problem::new(message).help(help))
    }

    /// The inputs, with what is unknown taken to be as it was.
    pub fn settled(&self, inputs: &Value) -> Value {
        let mut settled = inputs.clone();
        inputs.unknown.iter().for_each(|mark| settled.set(mark, self.state.inputs.part(mark)));
        settled
    }

    /// The first input that is known to call for another render.
    pub fn changed_input(&self, inputs: &Value) -> Option<&'static str> {
        let (then, now) = (&self.state.inputs, self.settled(inputs));
        let rendered = ["values", "valuesFiles", "chart", "version", "name", "namespace"];
        rendered.into_iter().find(|key| now.json[key] != then.json[key])
    }

    /// The [`Private::content`] of the revision that [`draft`](Self::draft) gives.
    pub fn content(&self, inputs: &Value) -> String {
        let (content, restart) = (&self.private.content, inputs.get("/restart"));
        // Without a digest, a later plan would compare the chart with the files in the record.
        let is_valid = !(content.is_empty() && self.is_rebuilt);
        if is_valid && restart == self.state.inputs.get("/restart") {
            return content.clone();
        }
        let mut digest = Digest::default();
        digest.add(content.as_bytes());
        digest.add_json(restart);
        digest.finish()
    }

    /// The same again, as the revision `number`.
    pub fn draft(
        &self,
        release: &Release,
        inputs: &Value,
        number: u32,
        memo: Memo,
    ) -> Result<Draft> {
        let mut record = self.record.clone();
        record["name"] = release.name.as_str().into();
        record["namespace"] = release.namespace.as_str().into();
        record["version"] = number.into();
        record["info"] = json!({"notes": self.state.outputs.get("/notes")});
        record["apply_method"] = "ssa".into();
        let mut outputs = record::outputs(&record);
        outputs.set("/notes", self.state.outputs.part("/notes"));

        let members = self.members.0.iter().map(|member| member.object.clone()).collect();
        let objects = objects::finish(members, &inputs.part("/restart"))?;
        let files = match text(inputs.get("/crds")) {
            "skip" => Vec::new(),
            _ => Chart::from_record(&record["chart"]).crds(&json!({})).unwrap_or_default(),
        };
        let definitions = objects::definitions(release, &files)?;
        let hooks = match self.private.hooks.as_slice() {
            [] => self.foreign_hooks(release, &definitions)?,
            hooks => hooks.iter().map(Into::into).collect(),
        };
        Ok(Draft { record, objects, hooks, definitions, outputs, memo, warnings: Vec::new() })
    }

    /// The hooks of a revision that Helm wrote. No render has marked their secrets.
    fn foreign_hooks(&self, release: &Release, definitions: &[Object]) -> Result<Vec<Object>> {
        let mut hooks = Vec::new();
        for entry in
            items(&self.record["hooks"]).iter().filter(|it| it["events"] != json!(["test"]))
        {
            let (path, document) = (text(&entry["path"]), parse_document(text(&entry["manifest"])));
            let document = document.map_err(|error| Error::new(format!("{path}: {error}")))?;
            hook::add(&mut hooks, document.into(), path, "")?;
        }
        release.place(&mut Scopes::of(definitions), &mut hooks)?;
        let mut secrets = Secrets::of(&self.state.inputs);
        let all = self.members.0.iter().map(Meta::json).chain(hooks.iter().map(Meta::json));
        all.for_each(|object| secrets.add_data(object));
        let derived = Derived::new(&self.state.inputs, &self.record);
        for hook in &mut hooks {
            secrets.conceal(&mut hook.manifest);
            derived.conceal(&mut hook.manifest);
        }
        Ok(hooks)
    }
}

/// The field `hooks` of a revision's record, from its summary or else from the hooks' objects.
pub fn recorded_hooks(private: &Private) -> Json {
    if let Some(mut summary) = record::unpack(private.summary.as_bytes()) {
        return summary["hooks"].take();
    }
    let mut rendered = Rendered::default();
    for Object { manifest, origin } in private.hooks.iter().map(Object::from) {
        let mut object = manifest.json;
        // Its prefix stood in for the name that it gets when it runs.
        if object.meta("name") == object.meta("generateName") {
            take(&mut object, "/metadata/name");
        }
        rendered.add(document(origin.unwrap_or_default(), object));
    }
    record::hooks(&rendered)
}

fn document(path: String, object: Json) -> Manifest {
    // Helm trims each document, which changes a block of text that ends with empty lines.
    let yaml = isoform_yaml::to_string(&object).trim_end().to_owned();
    let is_exact = parse_document(&yaml).is_ok_and(|read| read == object);
    let text = if is_exact { yaml } else { json::encode(&object) };
    Manifest { path, text, object, secret: Vec::new(), masked: None }
}
