//! A release's namespace, and the definitions in its chart's `crds/`.

use isoform_kube::{Meta, Object, Reference, api, dry_run, text};
use isoform_sdk::{Action, Difference, Json, MemberChange, Problem, Result, Value};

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
        if may_lack_namespace(release)? {
            let mut namespace = namespace_of(release);
            if members.iter().any(|own| own.id() == release.namespace_key()) {
                // The chart has it too, and must find it to be its own.
                namespace = release.owner().mark(namespace);
            }
            match inputs.get("/createNamespace") == true {
                true => all.missing.push(Object::new(namespace, Some(String::new()))),
                false => all.lacks_namespace = !offline,
            }
        }
        for definition in definitions {
            let reference = definition.reference();
            let live = match if offline { Ok(None) } else { api::fetch(&reference) } {
                Err(error) => {
                    release.access.skip(&release.options, &reference, error)?;
                    // Anyone may ask which kinds are served.
                    if is_served(&definition)? {
                        continue;
                    }
                    None
                }
                Ok(live) => live,
            };
            let Some(live) = live else {
                all.missing.push(definition);
                continue;
            };
            if inputs.get("/crds") == "upgrade" {
                // Policies must see what is written, and the plan may not have had the chart.
                if !release.options.applying || release.options.checks_members {
                    all.changes.extend(upgrade(release, &definition, live)?);
                }
                all.existing.push(definition);
            }
        }
        Ok(all)
    }
}

/// Says what becomes of the namespace of a release that cannot be rendered yet.
pub fn plan_namespace(
    release: &Release,
    inputs: &Value,
    difference: &mut Difference,
) -> Result<()> {
    let Difference { details, members, .. } = difference;
    if release.namespace.is_empty() {
        return Ok(());
    }
    details.can_ensure = true;
    details.uses.push(release.namespace_key());
    if inputs.get("/createNamespace") == true && may_lack_namespace(release)? {
        details.provides.push(release.namespace_key());
        details.ensures.push(release.namespace_key());
        let reason = format!("it creates the namespace `{}`", release.namespace);
        details.reasons.push(Problem::new(reason));
        // An earlier step may make it, so policies cannot wait for the chart.
        members.extend(release.options.checks_members.then(|| MemberChange {
            id: release.namespace_key(),
            name: release.namespace_key(),
            action: Action::Same,
            before: None,
            after: Some(namespace_of(release).into()),
        }));
    }
    Ok(())
}

fn is_served(definition: &Object) -> Result<bool> {
    let spec = definition.manifest.get("/spec");
    api::is_served(text(&spec["group"]), text(&spec["names"]["kind"]))
}

fn namespace_of(release: &Release) -> Json {
    let name = release.namespace.as_str();
    let mut namespace = Reference::new("v1", "Namespace", "", name).manifest();
    namespace["metadata"]["labels"]["name"] = name.into();
    namespace
}

fn may_lack_namespace(release: &Release) -> Result<bool> {
    let path = format!("/api/v1/namespaces/{}", api::escape(&release.namespace));
    // An account that may not read its namespace could not create it either.
    Ok(!release.namespace.is_empty()
        && (release.options.offline || api::get(&path)?.is_not_found()))
}

/// How writing a definition changes the live one, which may also lose versions and fields.
fn upgrade(release: &Release, definition: &Object, live: Json) -> Result<Option<MemberChange>> {
    let reference = definition.reference();
    let result = dry_run(&release.unowned_context(), definition, None)?;
    let before = Object::new(live, None).manifest;
    let after = result.map_or(definition.manifest.clone(), |json| Object::new(json, None).manifest);
    Ok((before != after).then(|| MemberChange {
        id: reference.id(),
        name: reference.short_name(),
        action: Action::Update,
        before: Some(before),
        after: Some(after),
    }))
}
