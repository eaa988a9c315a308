//! Keeping one collection's watch going.

use std::time::Duration;

use http_body_util::BodyExt;
use isoform_net::{Caller, backoff, jittered};
use kube::client::Body;
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use crate::client::ClusterClient;
use crate::collection::{Collection, Coverage, Head, Observation};
use crate::request::{ClusterRequest, escaped};

const METADATA_ONLY: &str =
    "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1, application/json";

/// The server is asked to end each stream after a minute, so a longer silence is a dead link.
const SILENCE: Duration = Duration::from_secs(75);

/// How long waiters poll before a forbidden watch is tried again.
const FORBIDDEN_PAUSE: Duration = Duration::from_secs(120);

/// Keeps a server that ends every stream at once from being flooded.
const SHORTEST_ROUND: Duration = Duration::from_millis(250);

const LONGEST_EVENT: usize = 32 << 20;

/// Why a watch cannot go on from where it was.
enum Stop {
    /// The server has forgotten that version: 410.
    Expired,
    Forbidden,
    Broken,
}

impl Stop {
    fn unless_ok(status: u16) -> Result<(), Self> {
        match status {
            200 => Ok(()),
            410 => Err(Self::Expired),
            403 | 405 => Err(Self::Forbidden),
            _ => Err(Self::Broken),
        }
    }
}

#[derive(Deserialize)]
struct Event<'a> {
    #[serde(rename = "type")]
    kind: &'a str,
    #[serde(borrow)]
    object: &'a RawValue,
}

/// Never ends. While there is no watch, waiters poll, and so meet the cause themselves.
pub(crate) async fn run(client: &ClusterClient, collection: &Collection, caller: &Caller) {
    let mut failures = 0;
    for round in 0.. {
        let started = Instant::now();
        let Err(stop) = follow(client, collection, Coverage::Live(round), caller).await;
        collection.coverage.send_replace(Coverage::Polling);
        failures = if started.elapsed() > SILENCE { 1 } else { failures + 1 };
        match stop {
            Stop::Expired if failures == 1 => {}
            Stop::Forbidden => sleep(FORBIDDEN_PAUSE).await,
            Stop::Expired | Stop::Broken => sleep(jittered(backoff(failures))).await,
        }
    }
}

/// Watches from the present on, resuming whenever a stream ends.
async fn follow(
    client: &ClusterClient,
    collection: &Collection,
    live: Coverage,
    caller: &Caller,
) -> Result<std::convert::Infallible, Stop> {
    let path = &collection.path;
    let mut list = ClusterRequest::get(&format!("{path}?limit=1"));
    list.accept = Some(METADATA_ONLY.into());
    let list = client.send_for(list, caller).await.map_err(|_| Stop::Broken)?;
    Stop::unless_ok(list.status)?;
    let head = serde_json::from_slice::<Head>(&list.body).map_err(|_| Stop::Broken)?;
    let mut version = head.metadata.resource_version;
    loop {
        let next = Instant::now() + SHORTEST_ROUND;
        let query = "watch=true&allowWatchBookmarks=true&timeoutSeconds=60";
        let target = format!("{path}?{query}&resourceVersion={}", escaped(&version));
        let opened = client.stream(&target, caller).await;
        let (head, body) = opened.ok_or(Stop::Broken)?.into_parts();
        Stop::unless_ok(head.status.as_u16())?;
        collection.coverage.send_if_modified(|now| std::mem::replace(now, live) != live);
        lines(body, |line| apply(collection, live, line).map(|newest| version = newest)).await?;
        sleep_until(next).await;
    }
}

/// Hands over each whole line, until the stream ends or breaks.
async fn lines(
    mut body: Body,
    mut take: impl FnMut(&[u8]) -> Result<(), Stop>,
) -> Result<(), Stop> {
    let mut partial = Vec::new();
    while let Ok(Some(Ok(frame))) = timeout(SILENCE, body.frame()).await {
        let data = frame.into_data().unwrap_or_default();
        for piece in data.split_inclusive(|byte| *byte == b'\n') {
            partial.extend_from_slice(piece);
            if partial.len() > LONGEST_EVENT {
                return Err(Stop::Broken);
            }
            if piece.ends_with(b"\n") {
                if !partial.trim_ascii().is_empty() {
                    take(&partial)?;
                }
                partial.clear();
            }
        }
    }
    Ok(())
}

/// Records an event and gives the version to resume from.
fn apply(collection: &Collection, coverage: Coverage, line: &[u8]) -> Result<String, Stop> {
    let event = serde_json::from_slice::<Event<'_>>(line).map_err(|_| Stop::Broken)?;
    let json = event.object.get();
    if event.kind == "ERROR" {
        let status = serde_json::from_str::<serde_json::Value>(json).unwrap_or_default();
        return Err(if status["code"] == 410 { Stop::Expired } else { Stop::Broken });
    }
    let metadata = serde_json::from_str::<Head>(json).map_err(|_| Stop::Broken)?.metadata;
    if event.kind != "BOOKMARK" {
        let (version, gone) = (metadata.resource_version.clone(), event.kind == "DELETED");
        let observation = Observation { version, json: json.into(), gone, coverage };
        collection.record(&metadata.name, observation);
    }
    Ok(metadata.resource_version)
}
