//! Requests to one API server: a cap on how many at once, and retries where they are safe.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, USER_AGENT, WARNING};
use http::{HeaderMap, HeaderValue, StatusCode};
use http_body_util::{BodyExt, Limited};
use kube::client::Body;
use tokio::sync::Semaphore;
use tokio::time::{Instant, timeout};

use super::access::{Access, Pass};
use super::{ClusterRequest, ClusterResponse, rules};
use crate::CapabilityError;
use crate::caller::{Caller, backoff, jittered, retry_after};
use crate::error::root_cause;

/// Requests in flight, watches aside. Each takes a connection.
const PARALLEL: usize = 32;

/// A little longer than the API server's own limit on a request.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(70);

const LARGEST_BODY: usize = 256 << 20;

/// Retries after a reset or a 5xx.
const RETRIES: u32 = 3;

/// Retries after a 429.
const THROTTLED_RETRIES: u32 = 20;

pub(super) struct Transport {
    pub access: Access,
    slots: Semaphore,
}

/// A request that got no whole answer.
pub(super) struct Broken {
    pub cause: String,
    /// The server may have received it.
    sent: bool,
    timed_out: bool,
}

impl Transport {
    pub fn new(access: Access) -> Self {
        Self { access, slots: Semaphore::new(PARALLEL) }
    }

    /// Sends again only what the server refused outright, or what changes nothing.
    pub async fn send(
        &self,
        mut request: ClusterRequest,
        caller: &Caller,
    ) -> Result<ClusterResponse, CapabilityError> {
        let harmless = rules::is_harmless(&request);
        let body = Bytes::from(std::mem::take(&mut request.body));
        let (mut failures, mut throttles, mut refused) = (0, 0, None);
        let server = &self.access.server;
        loop {
            let pass = self.access.pass(refused.as_ref()).await.map_err(CapabilityError::failed)?;
            let built = build(&request, body.clone(), &pass)?;
            let slot = self.slots.acquire().await;
            let started = Instant::now();
            let answer =
                timeout(REQUEST_TIMEOUT, exchange(&pass, built)).await.unwrap_or_else(|_| {
                    Err(Broken { cause: "no answer in time".into(), sent: true, timed_out: true })
                });
            drop(slot);
            caller.trace(|| {
                let result = answer
                    .as_ref()
                    .map_or_else(|e| e.cause.clone(), |(head, _)| head.status.to_string());
                let (method, path) = (&request.method, &request.path);
                format!(
                    "{method} {server}{path} -> {result} ({} ms)",
                    started.elapsed().as_millis()
                )
            });
            if !harmless && answer.as_ref().map_or_else(|e| e.sent, |(h, _)| h.status.is_success())
            {
                caller.note_write();
            }
            let (head, body) = match answer {
                Ok(answer) => answer,
                Err(broken) => {
                    failures += if broken.timed_out { 2 } else { 1 };
                    let effective = broken.sent && !harmless;
                    if effective || failures > RETRIES || !caller.can_wait(backoff(failures + 1)) {
                        let what =
                            if broken.sent { "lost the connection to" } else { "cannot reach" };
                        let message = format!("{what} the cluster at {server}: {}", broken.cause);
                        return Err(CapabilityError::failed(message).effective(effective));
                    }
                    caller.wait(backoff(failures), &format!("the cluster at {server}")).await?;
                    continue;
                }
            };
            let pause = match head.status.as_u16() {
                401 if refused.is_none() && self.access.is_renewable() => {
                    refused = Some(pass);
                    continue;
                }
                429 if throttles < THROTTLED_RETRIES => {
                    throttles += 1;
                    Some(retry_after(&head.headers).map_or_else(|| backoff(throttles), jittered))
                }
                // A dry run's 500 is mostly a webhook that is down, which the provider judges.
                500 if request.method != "GET" => None,
                500 | 502 | 503 | 504 if harmless && failures < RETRIES => {
                    failures += 1;
                    Some(retry_after(&head.headers).map_or_else(|| backoff(failures), jittered))
                }
                _ => None,
            };
            let Some(pause) = pause.filter(|pause| caller.can_wait(*pause)) else {
                let (status, warnings) = (head.status.as_u16(), warnings(&head.headers));
                return Ok(ClusterResponse { status, warnings, body: body.into() });
            };
            caller.wait(pause, &format!("the cluster, which answered {}", head.status)).await?;
        }
    }

    /// Starts a GET whose body goes on, outside the cap and with no retry.
    pub async fn stream(
        &self,
        path: &str,
        caller: &Caller,
    ) -> Result<(StatusCode, Body), CapabilityError> {
        let pass = self.access.pass(None).await.map_err(CapabilityError::failed)?;
        let request = build(&ClusterRequest::get(path), Bytes::new(), &pass)?;
        let response = timeout(REQUEST_TIMEOUT, pass.client.send(request)).await;
        let response = response.map_err(|_| CapabilityError::failed("no answer in time"))?;
        let response = response.map_err(|error| CapabilityError::failed(root_cause(&error)))?;
        caller.trace(|| format!("GET {}{path} -> {}", self.access.server, response.status()));
        Ok((response.status(), response.into_body()))
    }
}

fn build(
    request: &ClusterRequest,
    body: Bytes,
    pass: &Arc<Pass>,
) -> Result<http::Request<Body>, CapabilityError> {
    let mut builder = http::Request::builder()
        .method(request.method.as_str())
        .uri(&request.path)
        .header(USER_AGENT, HeaderValue::from_static(crate::web::AGENT))
        .header(ACCEPT, request.accept.as_deref().unwrap_or("application/json, */*"));
    if !body.is_empty() {
        builder = builder
            .header(CONTENT_TYPE, request.content_type.as_deref().unwrap_or("application/json"));
    }
    if let Some(authorization) = &pass.authorization {
        builder = builder.header(AUTHORIZATION, authorization);
    }
    let invalid = |error| format!("the request for `{}` is not valid: {error}", request.path);
    builder.body(body.into()).map_err(|error| CapabilityError::failed(invalid(error)))
}

async fn exchange(
    pass: &Pass,
    request: http::Request<Body>,
) -> Result<(http::response::Parts, Bytes), Broken> {
    let (head, body) = pass.client.send(request).await.map_err(broken)?.into_parts();
    let body = Limited::new(body, LARGEST_BODY).collect().await;
    let body =
        body.map_err(|error| Broken { cause: root_cause(&*error), sent: true, timed_out: false })?;
    Ok((head, body.to_bytes()))
}

fn broken(error: kube::Error) -> Broken {
    let unsent = match &error {
        kube::Error::Service(inner) => inner
            .downcast_ref::<hyper_util::client::legacy::Error>()
            .is_some_and(hyper_util::client::legacy::Error::is_connect),
        _ => false,
    };
    let first: &dyn std::error::Error = &error;
    let timed_out = std::iter::successors(Some(first), |error| error.source())
        .filter_map(|error| error.downcast_ref::<std::io::Error>())
        .any(|error| error.kind() == std::io::ErrorKind::TimedOut);
    let cause = if timed_out { "timed out".into() } else { root_cause(&error) };
    Broken { cause, sent: !unsent, timed_out }
}

/// The texts of headers like `299 - "text"`, of which a proxy may join several.
fn warnings(headers: &HeaderMap) -> Vec<String> {
    let mut texts = Vec::new();
    for header in headers.get_all(WARNING) {
        let header = String::from_utf8_lossy(header.as_bytes());
        let mut characters = header.chars();
        while characters.any(|c| c == '"') {
            let mut text = String::new();
            while let Some(c) = characters.next().filter(|c| *c != '"') {
                text.extend(if c == '\\' { characters.next() } else { Some(c) });
            }
            texts.push(text);
        }
    }
    texts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn warnings_are_unquoted() {
        let header = r#"299 - "unknown field \"spec.x\"", 299 - "deprecated""#;
        let headers = [(WARNING, header.parse().unwrap())].into_iter().collect();
        assert_eq!(warnings(&headers), ["unknown field \"spec.x\"", "deprecated"]);
    }
}
