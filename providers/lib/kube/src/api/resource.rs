//! Kinds as the cluster serves them, and reading their objects.

use isoform_sdk::host::cluster;
use isoform_sdk::{Error, Json, Result};

use super::{escape, get, get_as, label_query, root};
use crate::object::{Meta, Reference};
use crate::{entries, items, json, text};

/// Small enough that a page of large objects fits in memory as a tree.
const PAGE: usize = 250;

/// Asks for a list whose items have only their metadata.
const METADATA_ONLY: &str =
    "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";

/// A kind as the cluster serves it.
#[derive(Clone, Debug)]
pub struct ApiResource {
    pub(crate) api_version: String,
    pub(crate) kind: String,
    plural: String,
    pub(crate) namespaced: bool,
    pub(crate) has_status: bool,
}

impl ApiResource {
    /// A built-in kind that needs no discovery: it lives in namespaces, and its plural adds an `s`.
    pub fn built_in(api_version: &str, kind: &str) -> Self {
        let plural = kind.to_ascii_lowercase() + "s";
        let (api_version, kind) = (api_version.into(), kind.into());
        Self { api_version, kind, plural, namespaced: true, has_status: false }
    }

    /// Looks the kind up in the host's cache.
    pub fn find(reference: &Reference) -> Result<Option<Self>> {
        Self::discover(&reference.api_version, &reference.kind, false)
    }

    /// Looks the kind up, and asks the cluster again if the cache lacks it.
    pub fn find_current(reference: &Reference) -> Result<Option<Self>> {
        match Self::find(reference)? {
            None => Self::discover(&reference.api_version, &reference.kind, true),
            served => Ok(served),
        }
    }

    /// Looks the kind up in any version, since objects outlive the version they were written in.
    pub(crate) fn find_any_version(reference: &Reference) -> Result<Option<Self>> {
        let served = Self::find_current(reference)?;
        if served.is_some() || reference.group().is_empty() {
            return Ok(served);
        }
        let group = get(&format!("/apis/{}", escape(reference.group())))?;
        if group.status == 404 {
            return Ok(None);
        }
        for version in items(&group.into_body()?["versions"]) {
            let served = Self::discover(text(&version["groupVersion"]), &reference.kind, false)?;
            if served.is_some() {
                return Ok(served);
            }
        }
        Ok(None)
    }

    /// Looks the kind up, in the host's cache unless `fresh`.
    pub(crate) fn discover(api_version: &str, kind: &str, fresh: bool) -> Result<Option<Self>> {
        let Some(entry) = cluster::discover(api_version, kind, fresh)? else { return Ok(None) };
        let entry = json::parse(&entry)?;
        Ok(Some(Self {
            plural: text(&entry["name"]).into(),
            namespaced: entry["namespaced"] == true,
            has_status: items(&entry["subresources"]).iter().any(|name| name == "status"),
            ..Self::built_in(api_version, kind)
        }))
    }

    /// The path of its objects in a namespace, or everywhere if that is empty.
    pub fn collection(&self, namespace: &str) -> String {
        let root = root(&self.api_version);
        if self.namespaced && !namespace.is_empty() {
            format!("{root}/namespaces/{}/{}", escape(namespace), self.plural)
        } else {
            format!("{root}/{}", self.plural)
        }
    }

    /// The path of one object.
    pub fn path(&self, reference: &Reference) -> String {
        format!("{}/{}", self.collection(&reference.namespace), escape(&reference.name))
    }

    /// The live object, or none if there is certainly no such object.
    pub fn get(&self, reference: &Reference) -> Result<Option<Json>> {
        let reply = get(&self.path(reference))?;
        // A kind that has just been removed gives a bare 404, as a stray proxy would.
        let rediscover = || Self::discover(&reference.api_version, &reference.kind, true);
        if reply.is_not_found() || (reply.status == 404 && rediscover()?.is_none()) {
            return Ok(None);
        }
        match reply.into_body()? {
            live if live["metadata"].is_object() => Ok(Some(live)),
            _ => Err(Error::new(format!("the cluster's answer for {reference} is no object"))),
        }
    }

    /// Gives an item of a list or a watch the `apiVersion` and `kind` that it may lack.
    pub(crate) fn typed(&self, mut object: Json) -> Json {
        object["apiVersion"] = self.api_version.as_str().into();
        object["kind"] = self.kind.as_str().into();
        object
    }

    /// The objects that match a query, in a namespace or else everywhere.
    pub fn list(&self, namespace: &str, query: &str) -> Result<Vec<Json>> {
        let mut found = Vec::new();
        self.for_each(namespace, query, &mut |object| found.push(object))?;
        Ok(found)
    }

    /// Hands those objects to `each`, a page at a time.
    pub fn for_each(&self, namespace: &str, query: &str, each: Each) -> Result<()> {
        self.pages(None, namespace, query, each)
    }

    /// The same, with only the metadata of each.
    pub(crate) fn for_each_metadata(&self, namespace: &str, query: &str, each: Each) -> Result<()> {
        self.pages(Some(METADATA_ONLY), namespace, query, each)
    }

    fn pages(&self, accept: Option<&str>, namespace: &str, query: &str, each: Each) -> Result<()> {
        let (collection, mut next) = (self.collection(namespace), String::new());
        loop {
            let mut page = get_as(&format!("{collection}?limit={PAGE}&{query}{next}"), accept)?;
            if let Some(Json::Array(found)) = page.get_mut("items").map(Json::take) {
                found.into_iter().filter(Json::is_object).for_each(|item| each(self.typed(item)));
            }
            match text(page.meta("continue")) {
                "" => return Ok(()),
                token => next = format!("&continue={}", escape(token)),
            }
        }
    }
}

type Each<'a> = &'a mut dyn FnMut(Json);

/// The live object, or none if neither it nor its kind exists.
pub fn fetch(reference: &Reference) -> Result<Option<Json>> {
    ApiResource::find_any_version(reference)?.map_or(Ok(None), |served| served.get(reference))
}

/// The objects of a [built-in](ApiResource::built_in) kind; none if they may not be listed.
pub(crate) fn readable(api_version: &str, kind: &str, namespace: &str, query: &str) -> Vec<Json> {
    ApiResource::built_in(api_version, kind).list(namespace, query).unwrap_or_default()
}

/// The query for what a workload's selector matches.
pub(crate) fn selector_query(selector: &Json) -> String {
    label_query(entries(&selector["matchLabels"]).map(|(key, value)| (&**key, text(value))))
}

/// The pods that a workload's selector matches, terminating ones included.
pub(crate) fn selected_pods(namespace: &str, selector: &Json) -> Vec<Json> {
    readable("v1", "Pod", namespace, &selector_query(selector))
}
