//! What kinds a cluster serves, fetched one group version at a time and kept for the run.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use isoform_net::Caller;
use isoform_system::{Result, lock};
use serde_json::Value as Json;
use tokio::time::Instant;

use crate::request::ClusterRequest;
use crate::transport::Transport;

#[derive(Default)]
pub(crate) struct Discovery(Mutex<HashMap<String, Arc<tokio::sync::Mutex<Option<Fetched>>>>>);

struct Fetched {
    started: Instant,
    ended: Instant,
    /// Each kind's entry, as JSON.
    kinds: Result<HashMap<String, String>>,
}

impl Discovery {
    /// The entry of `kind` in the group version at `path`. Concurrent misses share a request.
    pub async fn find(
        &self,
        transport: &Transport,
        path: &str,
        kind: &str,
        fresh: bool,
        caller: &Caller,
    ) -> Result<Option<String>> {
        let asked = Instant::now();
        let slot = lock(&self.0).entry(path.to_owned()).or_default().clone();
        let mut slot = slot.lock().await;
        let serves = |own: &Fetched| match own.kinds {
            Ok(_) => !fresh || own.started > asked,
            Err(_) => own.ended > asked,
        };
        let fetched = match slot.as_ref().filter(|own| serves(own)) {
            Some(fetched) => fetched,
            None => {
                let started = Instant::now();
                let kinds = fetch(transport, path, caller).await;
                slot.insert(Fetched { started, ended: Instant::now(), kinds })
            }
        };
        fetched.kinds.as_ref().map(|kinds| kinds.get(kind).cloned()).map_err(Clone::clone)
    }
}

async fn fetch(
    transport: &Transport,
    path: &str,
    caller: &Caller,
) -> Result<HashMap<String, String>> {
    let response = transport.send(ClusterRequest::get(path), caller).await?;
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
