//! What a user asked of the API server, from its audit log.

use std::collections::HashMap;
use std::fmt;
use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::path::PathBuf;

use anyhow::Result;
use serde_json::Value;

/// The harness and the controllers are left out: they would be nearly all of the log.
pub(crate) const POLICY: &str = "\
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [ResponseStarted]
rules:
  - {level: None, users: [admin, 'system:apiserver']}
  - {level: Metadata}
";

/// One request.
#[derive(Clone)]
pub struct Request {
    /// `get`, `list`, `watch`, `create`, `update`, `patch`, `delete` or `deletecollection`.
    pub verb: String,
    /// The path and query.
    pub uri: String,
    /// The plural, such as `configmaps`. Empty for discovery.
    pub resource: String,
    /// The object's name, if the request is about one.
    pub name: String,
    /// The reply's status, once there is one.
    pub status: Option<u64>,
}

impl Request {
    /// Whether it asks for a change. A dry run does not, nor does a question about access.
    pub fn is_write(&self) -> bool {
        !matches!(self.verb.as_str(), "get" | "list" | "watch")
            && !self.uri.contains("dryRun=All")
            && !self.resource.starts_with("selfsubject")
    }
}

impl fmt::Debug for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} ({})", self.verb, self.uri, self.name)?;
        self.status.map_or(Ok(()), |status| write!(f, " -> {status}"))
    }
}

/// A user's requests from some moment on.
pub struct Recording {
    pub(crate) log: PathBuf,
    /// The length of the log at that moment.
    pub(crate) offset: u64,
    pub(crate) user: String,
}

impl Recording {
    /// Every request so far, in order of arrival. The server logs a request before it handles it,
    /// so none that a client has sent is missed.
    pub fn requests(&self) -> Result<Vec<Request>> {
        let mut file = File::open(&self.log)?;
        file.seek(SeekFrom::Start(self.offset))?;
        let needle = format!(r#""user":{{"username":"{}""#, self.user);
        let mut requests = Vec::new();
        let mut by_id = HashMap::new();
        for line in BufReader::new(file).lines().map_while(Result::ok) {
            if !line.contains(&needle) {
                continue;
            }
            // The last line may be half written.
            let Ok(event) = serde_json::from_str::<Value>(&line) else { continue };
            let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
            let request = Request {
                verb: text(&event["verb"]),
                uri: text(&event["requestURI"]),
                resource: text(&event["objectRef"]["resource"]),
                name: text(&event["objectRef"]["name"]),
                status: event["responseStatus"]["code"].as_u64(),
            };
            if event["stage"] == "RequestReceived" {
                by_id.insert(text(&event["auditID"]), requests.len());
                requests.push(request);
            } else if let Some(&index) = by_id.get(&text(&event["auditID"])) {
                requests[index] = request;
            }
        }
        Ok(requests)
    }
}
