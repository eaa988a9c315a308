//! Requests to one API server: a cap on how many at once, and retries where they are safe.

use std::time::Duration;

use bytes::Bytes;
use http::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, USER_AGENT, WARNING};
use http::{HeaderMap, Request, Response};
use http_body_util::{BodyExt, Limited};
use isoform_net::{AGENT, Caller, Retries, jittered};
use isoform_system::{CapabilityError, Result, root_cause};
use kube::client::Body;
use tokio::time::{Instant, timeout};

use crate::auth::Credential;
use crate::client::ClusterClient;
use crate::request::{ClusterRequest, ClusterResponse};

/// A little longer than the API server's own limit on a request.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(70);

const LARGEST_BODY: usize = 256 << 20;

/// A request that got no whole answer.
struct Broken {
    cause: String,
    /// The server may have received it.
    sent: bool,
    timed_out: bool,
}

impl ClusterClient {
    /// Sends a request of the host's own. An interrupt does not stop its retries: the state must
    /// be written all the more then.
    pub async fn send(&self, request: ClusterRequest) -> Result<ClusterResponse> {
        self.send_for(request, &Caller::host(&self.auth.settings)).await
    }

    /// Sends a request within the time that `caller` has left, and again only if the server
    /// refused it outright or it changes nothing.
    pub async fn send_for(
        &self,
        mut request: ClusterRequest,
        caller: &Caller,
    ) -> Result<ClusterResponse> {
        let harmless = request.is_harmless();
        let body = Bytes::from(std::mem::take(&mut request.body));
        let (mut retries, mut refused) = (Retries::new(1..=20), None);
        let server = self.server();
        loop {
            let credential = self.auth.credential(refused.as_ref()).await;
            let credential = credential.map_err(CapabilityError::failed)?;
            let built = build(&request, body.clone(), &credential)?;
            let slot = self.slots.acquire().await;
            let started = Instant::now();
            let answer = exchange(&credential.client, built).await;
            drop(slot);
            let status = answer.as_ref().map(Response::status);
            caller.trace(|| {
                let result = status.map_or_else(|e| e.cause.clone(), |own| own.to_string());
                let time = started.elapsed().as_millis();
                format!("{} {server}{} -> {result} ({time} ms)", request.method, request.path)
            });
            let effective = !harmless && status.map_or_else(|e| e.sent, |own| own.is_success());
            if effective {
                caller.note_write();
            }
            let (head, body) = match answer {
                Ok(response) => response.into_parts(),
                Err(Broken { cause, sent, timed_out }) => {
                    let pause = retries.after_error(timed_out).map(jittered);
                    // The time must last for the attempt after the pause too.
                    let Some(pause) = pause.filter(|own| !effective && caller.can_wait(*own * 2))
                    else {
                        let what = if sent { "lost the connection to" } else { "cannot reach" };
                        let message = format!("{what} the cluster at {server}: {cause}");
                        return Err(CapabilityError::failed(message).effective(effective));
                    };
                    caller.wait(pause, &format!("the cluster at {server}")).await?;
                    continue;
                }
            };
            let status = head.status.as_u16();
            if status == 401 && refused.is_none() && self.auth.is_renewable() {
                refused = Some(credential);
                continue;
            }
            // A dry run's 500 is mostly a webhook that is down, which the provider judges.
            let safe = harmless && (status != 500 || request.method == "GET");
            let pause = retries.after(status, &head.headers, safe).map(jittered);
            let Some(pause) = pause.filter(|pause| caller.can_wait(*pause)) else {
                let warnings = warnings(&head.headers);
                return Ok(ClusterResponse { status, warnings, body: body.into() });
            };
            caller.wait(pause, &format!("the cluster, which answered {}", head.status)).await?;
        }
    }

    /// Starts a GET whose body goes on, outside the cap and with no retry.
    pub(crate) async fn stream(&self, path: &str, caller: &Caller) -> Option<Response<Body>> {
        let credential = self.auth.credential(None).await.ok()?;
        let request = build(&ClusterRequest::get(path), Bytes::new(), &credential).ok()?;
        let response =
            timeout(REQUEST_TIMEOUT, credential.client.send(request)).await.ok()?.ok()?;
        caller.trace(|| format!("GET {}{path} -> {}", self.server(), response.status()));
        Some(response)
    }
}

fn build(request: &ClusterRequest, body: Bytes, credential: &Credential) -> Result<Request<Body>> {
    let mut builder = Request::builder()
        .method(request.method.as_str())
        .uri(&request.path)
        .header(USER_AGENT, AGENT)
        .header(ACCEPT, request.accept.as_deref().unwrap_or("application/json, */*"));
    if !body.is_empty() {
        let content_type = request.content_type.as_deref().unwrap_or("application/json");
        builder = builder.header(CONTENT_TYPE, content_type);
    }
    if let Some(authorization) = &credential.authorization {
        builder = builder.header(AUTHORIZATION, authorization);
    }
    let invalid = |error| format!("the request for `{}` is not valid: {error}", request.path);
    builder.body(body.into()).map_err(|error| CapabilityError::failed(invalid(error)))
}

async fn exchange(
    client: &kube::Client,
    request: Request<Body>,
) -> Result<Response<Bytes>, Broken> {
    let cut_off = |cause, timed_out| Broken { cause, sent: true, timed_out };
    let whole = timeout(REQUEST_TIMEOUT, async {
        let (head, body) = client.send(request).await.map_err(broken)?.into_parts();
        let body = Limited::new(body, LARGEST_BODY).collect().await;
        let body = body.map_err(|error| cut_off(root_cause(&*error), false))?;
        Ok(Response::from_parts(head, body.to_bytes()))
    });
    whole.await.map_err(|_| cut_off("no answer in time".into(), true))?
}

fn broken(error: kube::Error) -> Broken {
    let first: &dyn std::error::Error = &error;
    let causes = || std::iter::successors(Some(first), |error| error.source());
    let unsent = causes()
        .filter_map(|error| error.downcast_ref::<hyper_util::client::legacy::Error>())
        .any(|error| error.is_connect());
    let timed_out = causes()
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
