//! What kinds a cluster serves, fetched one group version at a time and kept for the run.

use std::collections::HashMap;

use isoform_net::Caller;
use isoform_system::{Result, lock};
use serde_json::Value as Json;
use tokio::time::Instant;

use crate::client::{ClusterClient, Discovered};
use crate::request::{ClusterRequest, ClusterResponse};

impl ClusterClient {
    /// The entry of `kind` in the group version at `path`, as JSON; none if it is not served.
    /// Concurrent misses share a request.
    pub async fn discover(
        &self,
        path: &str,
        kind: &str,
        fresh: bool,
        caller: &Caller,
    ) -> Result<Option<String>> {
        let asked = Instant::now();
        let slot = lock(&self.discovered).entry(path.to_owned()).or_default().clone();
        let mut slot = slot.lock().await;
        let serves = |own: &Discovered| match own.kinds {
            Ok(_) => !fresh || own.started > asked,
            Err(_) => own.ended > asked,
        };
        let fetched = match slot.as_ref().filter(|own| serves(own)) {
            Some(fetched) => fetched,
            None => {
                let started = Instant::now();
                let response = self.send_for(ClusterRequest::get(path), caller).await;
                let kinds = response.and_then(|response| kinds(&response, path));
                slot.insert(Discovered { started, ended: Instant::now(), kinds })
            }
        };
        fetched.kinds.as_ref().map(|kinds| kinds.get(kind).cloned()).map_err(Clone::clone)
    }
}

fn kinds(response: &ClusterResponse, path: &str) -> Result<HashMap<String, String>> {
    if response.is_not_found() {
        return Ok(HashMap::new());
    }
    let list =
        response.json().filter(|list| response.status == 200 && list["kind"] == "APIResourceList");
    let list = list.ok_or_else(|| response.failure(&format!("list the kinds of {path}")))?;
    let resources = list["resources"].as_array().map_or(&[][..], Vec::as_slice);
    let mut subresources = HashMap::<_, Vec<_>>::new();
    for (parent, own) in resources.iter().filter_map(|own| own["name"].as_str()?.split_once('/')) {
        subresources.entry(parent).or_default().push(own);
    }
    let entry = |resource: &Json| {
        let name = resource["name"].as_str().filter(|name| !name.contains('/'))?;
        let mut entry = resource.clone();
        entry["subresources"] = subresources.remove(name).unwrap_or_default().into();
        Some((resource["kind"].as_str()?.to_owned(), entry.to_string()))
    };
    // Reversed, so that of two resources of one kind the first wins.
    Ok(resources.iter().rev().filter_map(entry).collect())
}
