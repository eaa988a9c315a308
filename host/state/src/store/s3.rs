//! Objects in an S3-compatible store.

use std::error::Error as _;

use async_trait::async_trait;
use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use isoform_model::Diagnostic;
use object_store::aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey as Setting};
use object_store::path::Path;
use object_store::{Error, ObjectStore, ObjectStoreExt, PutMode, RetryConfig};

use super::{Driver, Failure, Folder, LOG_AREA};
use crate::Environment;
use crate::error::Result;

pub(crate) struct S3 {
    client: AmazonS3,
    bucket: String,
    prefix: Path,
}

impl S3 {
    /// Sends no request.
    pub(crate) fn new(
        bucket: &str,
        prefix: &str,
        endpoint: Option<&str>,
        region: Option<&str>,
        environment: &Environment,
    ) -> Result<Self> {
        let invalid = |error: &dyn std::error::Error| {
            Diagnostic::mistake(format!("invalid settings for the S3 backend: {error}"))
        };
        let mut builder = isoform_aws::builder(&environment.variables)?.with_bucket_name(bucket);
        if let Some(endpoint) = endpoint {
            builder = builder.with_config(Setting::S3Endpoint, endpoint);
        }
        if let Some(region) = region {
            builder = builder.with_region(region);
        }
        // `Store` retries: it knows that a repeated create is safe, and this client does not.
        let retry = RetryConfig { max_retries: 0, ..RetryConfig::default() };
        let builder = checked(builder)?.with_retry(retry);
        let builder =
            isoform_aws::with_credentials(builder, &environment.variables, "the S3 backend")?;
        Ok(Self {
            client: builder.build().map_err(|error| invalid(&error))?,
            bucket: bucket.into(),
            prefix: Path::parse(prefix).map_err(|error| invalid(&error))?,
        })
    }

    fn path(&self, folder: &Folder, key: &str) -> Path {
        let own = Path::from(format!("{}/{}/{key}", folder.project, folder.stack));
        self.prefix.parts().chain(own.parts()).collect()
    }
}

/// The client panics on a server's address that is no URL.
fn checked(builder: AmazonS3Builder) -> Result<AmazonS3Builder> {
    let endpoint = builder.get_config_value(&Setting::S3Endpoint);
    let Some(endpoint) = endpoint.or(builder.get_config_value(&Setting::Endpoint)) else {
        return Ok(builder);
    };
    let plain = |url: &url::Url| {
        ["http", "https"].contains(&url.scheme()) && !url.as_str().contains(['@', '?', '#', '{'])
    };
    let Some(url) = url::Url::parse(&endpoint).ok().filter(plain) else {
        return Err(Diagnostic::mistake("the S3 endpoint is not a plain http or https URL")
            .with_help("write it like `https://nyc3.digitaloceanspaces.com`"));
    };
    let builder = builder.with_allow_http(url.scheme() == "http");
    Ok(builder.with_config(Setting::S3Endpoint, url.as_str().trim_end_matches('/')))
}

#[async_trait]
impl Driver for S3 {
    async fn get(&self, folder: &Folder, key: &str) -> Result<Option<Bytes>, Failure> {
        match self.client.get(&self.path(folder, key)).await {
            Err(Error::NotFound { .. }) => Ok(None),
            reply => Ok(Some(reply?.bytes().await?)),
        }
    }

    async fn list(&self, folder: &Folder, area: Option<&str>) -> Result<Vec<String>, Failure> {
        let base = format!("{}/", self.path(folder, ""));
        let prefix = self.path(folder, area.unwrap_or_default());
        let objects = match area {
            Some(_) => self.client.list(Some(&prefix)),
            None => {
                // A letter sorts after the slash that each of the log's keys has here.
                let after_log = self.path(folder, &format!("{LOG_AREA}z"));
                self.client.list_with_offset(Some(&prefix), &after_log)
            }
        };
        let paths: Vec<_> = objects.map_ok(|object| object.location).try_collect().await?;
        Ok(paths
            .iter()
            .filter_map(|path| Some(path.as_ref().strip_prefix(&base)?.into()))
            .collect())
    }

    async fn create(&self, folder: &Folder, key: &str, bytes: Bytes) -> Result<bool, Failure> {
        let path = self.path(folder, key);
        match self.client.put_opts(&path, bytes.into(), PutMode::Create.into()).await {
            Err(Error::AlreadyExists { .. }) => Ok(false),
            reply => Ok(reply.map(|_| true)?),
        }
    }

    async fn delete(&self, folder: &Folder, keys: &[String]) -> Result<(), Failure> {
        let paths: Vec<_> = keys.iter().map(|key| Ok(self.path(folder, key))).collect();
        let mut results = self.client.delete_stream(stream::iter(paths).boxed());
        while let Some(result) = results.next().await {
            match result {
                Ok(_) | Err(Error::NotFound { .. }) => {}
                Err(error) => match failure_of_key(&error.to_string()) {
                    Some(("NoSuchKey", _)) => {}
                    Some((code, said)) => return Err(undeleted(code, said)),
                    None => return Err(error.into()),
                },
            }
        }
        Ok(())
    }

    fn describe(&self, folder: &Folder, key: &str) -> String {
        format!("s3://{}/{}", self.bucket, self.path(folder, key))
    }

    fn needs_probe(&self) -> bool {
        true
    }
}

/// The code and the message for one key of a DeleteObjects, which answers 200 even if all fail.
fn failure_of_key(text: &str) -> Option<(&str, &str)> {
    let (_, rest) = text.split_once("DeleteObjects request failed for key ")?;
    let (said, code) = rest.split_once(": ")?.1.rsplit_once(" (code: ")?;
    Some((code.trim_end_matches(')'), said))
}

fn undeleted(code: &str, said: &str) -> Failure {
    let message = format!("the server answered {code}: {said}");
    match code {
        "InternalError" | "ServiceUnavailable" | "SlowDown" | "OperationAborted" => {
            Failure::transient(message)
        }
        "AccessDenied" => Failure::permanent(format!("{message}; it needs `s3:DeleteObject`")),
        _ => Failure::permanent(message),
    }
}

/// The client keeps the status and the server's reply only in its message.
impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let text = error.to_string();
        let between = |start: &str, end: &str| Some(text.split_once(start)?.1.split_once(end)?.0);
        let status = between("status code: ", " ").and_then(|code| code.parse::<u16>().ok());
        let Some(status) = status else {
            if text.contains("redirect") {
                return Self::permanent("the bucket is in another region")
                    .with_help("set AWS_REGION to the bucket's region");
            }
            let cause = std::iter::successors(error.source(), |cause| (*cause).source()).last();
            let server = between("://", "/").unwrap_or("the server");
            let cause = cause.map_or_else(|| text.clone(), ToString::to_string);
            return Self::transient(format!("no answer from {server}: {cause}"));
        };
        let code = between("<Code>", "<").unwrap_or_default();
        let said = between("<Message>", "<").unwrap_or_default();
        let message = format!("the server answered {status} {code}: {said}");
        let message = message.trim_end_matches([' ', ':']);
        match status {
            401 | 403 => Self::permanent(message).with_help(
                "check the AWS_* credentials; they need `s3:ListBucket`, `s3:GetObject`, \
                 `s3:PutObject` and `s3:DeleteObject` there",
            ),
            404 => Self::permanent(message).with_help("create the bucket, or correct the address"),
            501 => Self::permanent(message)
                .with_help("the store must support conditional writes (`If-None-Match: *`)"),
            408 | 429 | 500.. => Self::transient(message),
            _ if code == "RequestTimeout" => Self::transient(message),
            _ => Self::permanent(message),
        }
    }
}
