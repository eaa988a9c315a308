//! A state in Terraform's S3 backend. The host signs the request.

use std::io::{self, Read};

use isoform_sdk::host::http::{Request, Response};
use isoform_sdk::{Json, Problem, Value};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::failure::{Failure, unreadable};
use crate::state;

/// S3 checks the signature against the key in exactly this encoding.
const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~').remove(b'/');

/// The most bytes that are taken from the host at once, and that are read of an error.
const CHUNK: u32 = 64 << 10;

pub fn outputs(bucket: &str, inputs: &Value, config: &Json) -> Result<Value, Failure> {
    let object = Object::new(bucket, inputs, config)?;
    let response = Request::new("GET", object.url()).send();
    let response = response.map_err(|it| unreadable(&object.name(), Problem::new(it.message)))?;
    let mut body = Body { response, unread: io::Cursor::default() };
    if body.response.status != 200 {
        return Err(object.failure(body));
    }
    Ok(state::outputs(&mut body).map_err(|problem| unreadable(&object.name(), problem))?)
}

/// Where a state is.
struct Object<'a> {
    endpoint: String,
    region: &'a str,
    bucket: &'a str,
    /// With the workspace's prefix.
    key: String,
    /// None for `default`.
    workspace: Option<&'a str>,
}

impl<'a> Object<'a> {
    fn new(bucket: &'a str, inputs: &'a Value, config: &'a Json) -> Result<Self, Problem> {
        let setting = |name: &str| {
            inputs.json[name].as_str().or(config[name].as_str()).filter(|text| !text.is_empty())
        };
        let region = setting("region").unwrap_or("us-east-1");
        if !region.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c)) {
            return Err(
                Problem::new(format!("`{region}` is not the name of a region")).at("region")
            );
        }
        let aws = format!("https://s3.{region}.amazonaws.com");
        let endpoint = setting("endpoint").unwrap_or(&aws).trim_end_matches('/').to_owned();
        let is_http = ["https://", "http://"].iter().any(|scheme| endpoint.starts_with(scheme));
        if !is_http || endpoint.contains(['@', '?', '#']) {
            let problem = Problem::new("the S3 endpoint is not a plain http or https URL");
            return Err(problem.at("endpoint").help(
                "write `endpoint` or AWS_ENDPOINT_URL like `https://nyc3.digitaloceanspaces.com`",
            ));
        }
        let workspace = inputs.str("/workspace").filter(|name| *name != "default");
        let key = inputs.str("/key").unwrap_or_default();
        let key = match workspace {
            Some(workspace) => {
                // As Go's `path.Join` does, with which Terraform makes this key.
                let parts = [inputs.str("/workspace_key_prefix").unwrap_or("env:"), workspace, key];
                let segments = parts.iter().flat_map(|part| part.split('/'));
                segments.filter(|it| !matches!(*it, "" | ".")).collect::<Vec<_>>().join("/")
            }
            None => key.to_owned(),
        };
        // A URL drops such segments, and would lead to another object.
        if key.starts_with('/') || key.split('/').any(|segment| matches!(segment, "." | "..")) {
            let message = format!("the key `{key}` starts with `/`, or has a segment `.` or `..`");
            return Err(Problem::new(message).at("key"));
        }
        Ok(Self { endpoint, region, bucket, key, workspace })
    }

    /// With the bucket in the path, which every store serves.
    fn url(&self) -> String {
        format!("{}/{}/{}", self.endpoint, self.bucket, utf8_percent_encode(&self.key, ESCAPED))
    }

    fn name(&self) -> String {
        format!("s3://{}/{}", self.bucket, self.key)
    }

    /// Quotes only the code and the message of S3's error: its other parts echo the request.
    fn failure(&self, mut body: Body) -> Failure {
        let mut xml = Vec::new();
        // The status says enough if the body breaks off.
        let _ = body.by_ref().take(CHUNK.into()).read_to_end(&mut xml);
        let xml = String::from_utf8_lossy(&xml);
        let field = |name: &str| Some(xml.split_once(&format!("<{name}>"))?.1.split_once('<')?.0);
        let (status, code) = (body.response.status, field("Code").unwrap_or_default());
        let region = body.response.header("x-amz-bucket-region").or(field("Region"));
        let region = region.filter(|region| !region.is_empty() && *region != self.region);
        let (Self { endpoint, bucket, .. }, name) = (self, self.name());
        let answer = format!("{endpoint} answered {status} {code}");
        let answer = match field("Message") {
            Some(message) => format!("{answer}: {message}"),
            None => answer.trim_end().to_owned(),
        };
        Failure::Other(match (status, code, region) {
            (404, "NoSuchKey", _) => return Failure::Missing(self.missing()),
            (404, "NoSuchBucket", _) => {
                Problem::new(format!("there is no bucket `{bucket}` at {endpoint}")).at("bucket")
            }
            (301 | 400, _, Some(region)) => {
                let asked = self.region;
                Problem::new(format!("the bucket `{bucket}` is in `{region}`, not in `{asked}`"))
                    .at("region")
                    .help(format!("set `region: {region}`"))
            }
            (401 | 403, ..) | (_, "ExpiredToken" | "InvalidToken", _) => {
                Problem::new(format!("access to {name} is refused: {answer}")).help(
                    "check the AWS_* credentials, or `access_key` if it is set. They need \
                     `s3:GetObject`; without `s3:ListBucket`, a key that does not exist is refused too",
                )
            }
            _ => unreadable(&name, Problem::new(answer)),
        })
    }

    fn missing(&self) -> Problem {
        let absent = format!("there is no {} at {}", self.name(), self.endpoint);
        match self.workspace {
            Some(workspace) => {
                Problem::new(format!("workspace `{workspace}` has no state: {absent}"))
                    .at("workspace")
                    .help("check `workspace`, `workspace_key_prefix` and `key`")
            }
            None => Problem::new(absent)
                .at("key")
                .help("check `key`; for a workspace other than `default`, set `workspace`"),
        }
    }
}

/// A response's body, a chunk at a time.
struct Body {
    response: Response,
    unread: io::Cursor<Vec<u8>>,
}

impl Read for Body {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.unread.position() == self.unread.get_ref().len() as u64 {
            let chunk = self.response.chunk(CHUNK).map_err(|it| io::Error::other(it.message))?;
            self.unread = io::Cursor::new(chunk);
        }
        self.unread.read(buffer)
    }
}

#[cfg(test)]
mod tests {
    use isoform_sdk::json;

    use super::*;

    fn url(inputs: Json) -> Result<String, Problem> {
        Object::new("b", &inputs.into(), &json!({"region": "eu-west-1"})).map(|it| it.url())
    }

    #[test]
    fn properties_name_the_object_as_in_terraform() {
        for (inputs, expected) in [
            (json!({"key": "a b+é"}), "https://s3.eu-west-1.amazonaws.com/b/a%20b%2B%C3%A9"),
            (
                json!({"key": "k", "workspace": "default", "region": "us-west-2"}),
                "https://s3.us-west-2.amazonaws.com/b/k",
            ),
            (
                json!({"key": "k", "workspace": "w", "endpoint": "http://store/"}),
                "http://store/b/env%3A/w/k",
            ),
            (
                json!({"key": "k", "workspace": "w", "workspace_key_prefix": ""}),
                "https://s3.eu-west-1.amazonaws.com/b/w/k",
            ),
        ] {
            assert_eq!(url(inputs).unwrap(), expected);
        }
        for (name, value) in [("key", "../other/k"), ("region", "a.b"), ("endpoint", "store:9000")]
        {
            assert_eq!(url(json!({name: value})).unwrap_err().path.unwrap(), name);
        }
    }
}
