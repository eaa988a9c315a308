//! Signature Version 4, for requests that another client sends.

use std::sync::Arc;

use bytes::Bytes;
use http::{HeaderMap, Request};
use isoform_model::Diagnostic;
use object_store::RetryConfig;
use object_store::aws::{AwsAuthorizer, AwsCredential, AwsCredentialProvider};

use crate::settings::{Result, Variables, builder, check_region, with_credentials};

/// The source of the user's access key. It renews a temporary key before that expires.
pub struct Credentials(AwsCredentialProvider);

impl Credentials {
    /// Chooses the source, and sends no request. `purpose` names what needs it, for the error.
    pub fn new(variables: &Variables, purpose: &str) -> Result<Self> {
        // The library gives its credentials out only through a client, and that wants a bucket.
        let builder = with_credentials(builder(variables)?, variables, purpose)?
            .with_bucket_name("unused")
            .with_retry(RetryConfig { max_retries: 3, ..RetryConfig::default() });
        Ok(Self(builder.build().map_err(unavailable)?.credentials().clone()))
    }

    /// The key to sign with now.
    pub async fn key(&self) -> Result<Arc<AwsCredential>> {
        self.0.get_credential().await.map_err(unavailable)
    }
}

fn unavailable(error: object_store::Error) -> Diagnostic {
    let cause = std::error::Error::source(&error).unwrap_or(&error);
    Diagnostic::error(format!("cannot get AWS credentials: {cause}"))
}

/// The request's headers, with those of its signature. A body of `None` is left unsigned.
pub fn sign(
    request: Request<Option<Bytes>>,
    key: &AwsCredential,
    service: &str,
    region: &str,
) -> Result<HeaderMap> {
    check_region(region)?;
    let in_headers = [service, &key.key_id, key.token.as_deref().unwrap_or_default()];
    if in_headers.iter().any(|text| text.contains(char::is_control)) {
        return Err(Diagnostic::mistake("the AWS credentials hold a control character"));
    }
    let authorizer =
        AwsAuthorizer::new(key, service, region).with_sign_payload(request.body().is_some());
    let mut request = request.map(|body| body.unwrap_or_default().into());
    authorizer
        .try_authorize(&mut request, None)
        .map_err(|error| Diagnostic::error(format!("cannot sign the request: {error}")))?;
    let mut headers = request.into_parts().0.headers;
    for name in ["authorization", "x-amz-security-token"] {
        headers.get_mut(name).into_iter().for_each(|value| value.set_sensitive(true));
    }
    Ok(headers)
}
