//! Objects in an S3-compatible store.
//!
//! Nothing here signs a request or fetches credentials: object_store does both, so `aws-sigv4` and
//! `aws-config` would replace no code. This file hands it the caller's variables, and refuses the
//! settings on which it would panic or ask the instance metadata service unbidden. The test
//! `bad_settings_are_refused_at_once` covers those refusals.

use std::error::Error as _;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use isoform_model::Diagnostic;
use object_store::aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey as Setting};
use object_store::path::Path;
use object_store::{
    Certificate, ClientOptions, Error, ObjectStore, ObjectStoreExt, PutMode, RetryConfig,
};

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
        let mut builder = from_variables(environment)?.with_bucket_name(bucket);
        if let Some(endpoint) = endpoint {
            builder = builder.with_config(Setting::S3Endpoint, endpoint);
        }
        if let Some(region) = region {
            builder = builder.with_region(region);
        }
        // This fails only if a provider is installed already.
        #[allow(
            deprecated,
            reason = "ring lacks post-quantum key exchange, but is the one TLS stack"
        )]
        let _ = rustls::crypto::ring::default_provider().install_default();
        // `Store` retries: it knows that a repeated create is safe, and this client does not.
        let retry = RetryConfig { max_retries: 0, ..RetryConfig::default() };
        let builder = with_credentials(checked(builder)?, environment)?.with_retry(retry);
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

fn from_variables(environment: &Environment) -> Result<AmazonS3Builder> {
    let mut options = ClientOptions::new().with_connect_timeout(Duration::from_secs(10));
    if let Some(path) = environment.get("AWS_CA_BUNDLE") {
        let bundle = std::fs::read(path)
            .map_err(|error| error.to_string())
            .and_then(|pem| Certificate::from_pem_bundle(&pem).map_err(|error| error.to_string()))
            .map_err(|why| Diagnostic::error(format!("cannot read AWS_CA_BUNDLE {path}: {why}")))?;
        options = bundle.into_iter().fold(options, ClientOptions::with_root_certificate);
    }
    let mut builder = AmazonS3Builder::new().with_client_options(options);
    for (name, value) in environment.variables.iter().filter(|(name, _)| name.starts_with("AWS_")) {
        let value = value.trim();
        match name.to_ascii_lowercase().parse() {
            Err(_) | Ok(Setting::ConditionalPut) => {}
            Ok(_) if value.is_empty() => {}
            Ok(_) if value.contains(char::is_control) => {
                return Err(Diagnostic::mistake(format!("{name} holds a control character")));
            }
            Ok(setting) => builder = builder.with_config(setting, value),
        }
    }
    Ok(builder)
}

/// The client panics on a server's address that is no URL.
fn checked(builder: AmazonS3Builder) -> Result<AmazonS3Builder> {
    let region = builder.get_config_value(&Setting::Region).unwrap_or_default();
    if !region.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c)) {
        return Err(Diagnostic::mistake(format!("`{region}` is not the name of an S3 region")));
    }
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

/// Left to itself, the client answers missing credentials by asking the instance metadata service.
fn with_credentials(builder: AmazonS3Builder, env: &Environment) -> Result<AmazonS3Builder> {
    let has = |setting| builder.get_config_value(&setting).is_some();
    if has(Setting::AccessKeyId)
        || has(Setting::SecretAccessKey)
        || (has(Setting::WebIdentityTokenFile) && has(Setting::RoleArn))
        || has(Setting::ContainerCredentialsRelativeUri)
        || (has(Setting::ContainerCredentialsFullUri)
            && has(Setting::ContainerAuthorizationTokenFile))
    {
        return Ok(builder);
    }
    let disabled = env.get("AWS_EC2_METADATA_DISABLED").map(|v| !v.eq_ignore_ascii_case("false"));
    match (disabled, env.get("AWS_EC2_METADATA_SERVICE_ENDPOINT")) {
        (Some(false) | None, Some(endpoint)) if url::Url::parse(endpoint).is_ok() => {
            Ok(builder.with_metadata_endpoint(endpoint.trim_end_matches('/')))
        }
        (Some(false), None) => Ok(builder),
        _ => Err(Diagnostic::error("there are no credentials for the S3 backend").with_help(
            "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY (`aws configure export-credentials \
             --format env` prints a profile's), or AWS_EC2_METADATA_DISABLED=false to use the \
             role of an EC2 instance",
        )),
    }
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
