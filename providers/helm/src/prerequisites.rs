//! A release's namespace, and the definitions in its chart's `crds/`.

use isoform_kube::{Inventory, Object, api};
use isoform_sdk::{Action, MemberChange, Result, Value, json};

use crate::release::Release;

/// What is written before a revision begins, and outlives the release.
#[derive(Default)]
pub struct Prerequisites {
    pub missing: Vec<Object>,
    /// Definitions to upgrade.
    pub existing: Vec<Object>,
    /// How they differ from what is live.
    pub changes: Vec<MemberChange>,
    /// The namespace is missing, and not the release's to create.
    pub lacks_namespace: bool,
}

impl Prerequisites {
    pub fn of(
        release: &Release,
        inputs: &Value,
        definitions: Vec<Object>,
        members: &[Object],
    ) -> Result<Self> {
        let (mut all, offline) = (Self::default(), release.options.offline);
        let path = format!("/api/v1/namespaces/{}", api::escape(&release.namespace));
        // An account that may not read its namespace could not create it either.
        if !release.namespace.is_empty() && (offline || api::get(&path)?.is_not_found()) {
            let mut metadata =
                json!({"name": release.namespace, "labels": {"name": release.namespace}});
            if members.iter().any(|own| own.reference().id() == release.namespace_key()) {
                // The chart has it too, and must find it to be its own.
                let owner = release.owner();
                for (field, marks) in [("labels", owner.labels), ("annotations", owner.annotations)]
                {
                    marks.into_iter().for_each(|(key, value)| metadata[field][key] = value.into());
                }
            }
            let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata});
            match inputs.get("/createNamespace") == true {
                true => all.missing.push(Object::new(namespace, Some(String::new()))),
                false => all.lacks_namespace = !offline,
            }
        }
        for definition in definitions {
            let (reference, mut live) =
                (definition.reference(), Inventory::of(vec![definition.clone()]));
            if !offline {
                live.refresh(&release.loose_session())?;
            }
            let Some(live) = live.0.pop().filter(|_| !offline) else {
                all.missing.push(definition);
                continue;
            };
            if inputs.get("/crds") != "upgrade" {
                continue;
            }
            if live.object.manifest.json != definition.manifest.json {
                let (before, after) =
                    (Some(live.object.manifest), Some(definition.manifest.clone()));
                let (id, name, action) = (reference.id(), live.name, Action::Update);
                all.changes.push(MemberChange { id, name, action, before, after });
            }
            all.existing.push(definition);
        }
        Ok(all)
    }
}
