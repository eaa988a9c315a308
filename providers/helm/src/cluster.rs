//! What templates can learn of the cluster.

use std::cell::RefCell;

use isoform_chart::Capabilities;
use isoform_kube::{ApiResource, Meta, Object, Reference, api, items, text};
use isoform_sdk::{Json, Result, json};

use crate::release::Release;
use crate::secrets::Secrets;
use crate::source;

const AGGREGATED: &str =
    "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,application/json";

/// What the cluster serves, and will serve once it has these definitions.
pub fn capabilities(definitions: &[Object]) -> Result<Capabilities> {
    let server = api::get("/version")?.into_body()?;
    let mut api_versions = Vec::new();
    let mut add = |group: &Json, version: &Json, kinds: Vec<&Json>| {
        let name = format!("{}/{}", text(group), text(version)).trim_start_matches('/').to_owned();
        api_versions.extend(kinds.iter().map(|kind| format!("{name}/{}", text(kind))));
        api_versions.push(name);
    };
    for root in ["/api", "/apis"] {
        let list = api::get_as(root, Some(AGGREGATED))?;
        for group in items(&list["items"]) {
            for version in items(&group["versions"]) {
                let resources = items(&version["resources"]).iter();
                let kinds = resources.map(|resource| &resource["responseKind"]["kind"]);
                add(group.meta("name"), &version["version"], kinds.collect());
            }
        }
        // Servers before 1.30 list only the versions.
        let groups = items(&list["groups"]).iter().flat_map(|group| items(&group["versions"]));
        for version in groups.map(|own| &own["groupVersion"]).chain(items(&list["versions"])) {
            let served = api::get(&api::root(text(version)))?.body;
            let kinds = items(&served["resources"]).iter().map(|resource| &resource["kind"]);
            add(&Json::Null, version, kinds.collect());
        }
    }
    for spec in definitions.iter().map(|definition| definition.manifest.get("/spec")) {
        for version in items(&spec["versions"]).iter().filter(|own| own["served"] == true) {
            add(&spec["group"], &version["name"], vec![&spec["names"]["kind"]]);
        }
    }
    let [version, major, minor] = ["gitVersion", "major", "minor"].map(|k| text(&server[k]).into());
    Ok(Capabilities { version, major, minor, api_versions })
}

/// What a render has asked of the cluster that another step could change: the objects that it has
/// looked up, and the APIs that it has missed.
#[derive(Default)]
pub struct Queries(RefCell<Vec<String>>);

impl Queries {
    fn add(&self, subject: &str) {
        let mut all = self.0.borrow_mut();
        if !all.iter().any(|known| known == subject) {
            all.push(subject.into());
        }
    }

    /// A list for people; none if nothing was asked.
    pub fn summary(&self) -> Option<String> {
        let all = self.0.borrow();
        (!all.is_empty()).then(|| source::listing(&all, 3))
    }
}

/// Answers `lookup`, and notes the secrets that it hands out.
pub struct Lookups<'a> {
    pub release: &'a Release,
    pub secrets: &'a mut Secrets,
    pub queries: Option<&'a Queries>,
}

impl Lookups<'_> {
    fn find(&mut self, reference: &Reference) -> Result<Option<Json>> {
        self.queries.inspect(|queries| queries.add(&reference.to_string()));
        // An earlier step of the run may have defined the kind.
        let Some(served) = ApiResource::find_current(reference)? else { return Ok(None) };
        let Release { access, options, .. } = self.release;
        let guess = |error| access.guess(options, reference, error);
        if reference.name.is_empty() {
            let found = served.list(&reference.namespace, "");
            let found = found.or_else(|error| guess(error).map(Vec::from_iter))?;
            found.iter().for_each(|object| self.secrets.add_data(object));
            let (version, kind) = (&reference.api_version, format!("{}List", reference.kind));
            return Ok(Some(json!({"apiVersion": version, "kind": kind, "items": found})));
        }
        Ok(served.get(reference).or_else(guess)?.inspect(|object| self.secrets.add_data(object)))
    }
}

impl isoform_chart::Cluster for Lookups<'_> {
    fn lookup(
        &mut self,
        api_version: &str,
        kind: &str,
        namespace: &str,
        name: &str,
    ) -> Result<Option<Json>, String> {
        self.find(&Reference::new(api_version, kind, namespace, name)).map_err(|e| e.to_string())
    }

    fn note_unserved(&mut self, api: &str) {
        self.queries.inspect(|queries| queries.add(api));
    }
}
