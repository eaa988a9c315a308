//! Requests that are signed for AWS, with credentials that the provider never sees.

use std::sync::Arc;

use http::Request;
use isoform_aws::{AccessKey, Credentials};
use isoform_model::grants::HttpGrant;
use isoform_model::{Diagnostic, Path, Value};
use isoform_net::{Client, Hop, HttpResponse, Reach};
use isoform_system::{CapabilityError, Result, blocking};

use super::address::DEFAULT_REGION;
use super::signing::Service;
use crate::context::CallContext;

/// What one request is signed for.
pub(super) struct AwsSigner {
    service: String,
    region: String,
    /// From the grant's properties. Without one, the user's AWS credentials sign.
    key: Option<Arc<AccessKey>>,
}

impl CallContext {
    /// The region that these inputs name, or else the configuration.
    pub(super) fn region(&self, grant: &HttpGrant, inputs: Option<&Value>) -> String {
        let config = &self.binding.config;
        // An address in the configuration serves the call's present inputs.
        let inputs = inputs.filter(|own| !std::ptr::eq(*own, config));
        let inputs = inputs.or(self.inputs.first().map(|(_, value)| value));
        let path = grant.sigv4().and_then(|own| own.region.as_ref()?.parse::<Path>().ok());
        let named = |value: &Value| Some(value.get(path.as_ref()?)?.as_str()?.to_owned());
        let mut regions = inputs.into_iter().chain([config]).filter_map(named);
        regions.find(|region| !region.is_empty()).unwrap_or_else(|| DEFAULT_REGION.into())
    }

    /// Each region of the call, which may be about several resources.
    pub(super) fn regions(&self, grant: &HttpGrant) -> Vec<String> {
        let mut regions = vec![self.region(grant, None)];
        for (_, inputs) in grant.sigv4().iter().flat_map(|_| &self.inputs) {
            let region = self.region(grant, Some(inputs));
            if !regions.contains(&region) {
                regions.push(region);
            }
        }
        regions
    }

    /// None unless the service's grant has `sigv4`.
    pub(super) fn aws_signer(&self, service: &Service<'_>) -> Option<Result<AwsSigner>> {
        let auth = service.grant.sigv4()?;
        let read = |property: &Option<String>| self.credential(service, property.as_ref()?);
        let key = match (read(&auth.access_key_id), read(&auth.secret_access_key)) {
            (Some(key_id), Some(secret_key)) => {
                Some(Arc::new(AccessKey { key_id, secret_key, token: read(&auth.session_token) }))
            }
            (None, None) => None,
            // Falling back on the user's credentials would act as somebody else.
            _ => {
                let what = format!("provider `{}` has half of an AWS access key", self.provider());
                let message = format!("{what}: set both its id and its secret, or neither");
                return Some(Err(CapabilityError::failed(message)));
            }
        };
        Some(Ok(AwsSigner { service: auth.service.clone(), region: service.region.clone(), key }))
    }

    /// Signs and sends a hop. After a redirect it is not signed, since a server chose its URL.
    pub(super) async fn send_to_aws(
        &self,
        mut hop: Hop,
        signer: AwsSigner,
    ) -> Result<HttpResponse> {
        let (shared, settings) = (&self.binding.shared, self.settings());
        if !hop.redirected {
            let key = match signer.key {
                Some(key) => key,
                None => self.users_key(hop.url.origin().ascii_serialization()).await?,
            };
            key.token.iter().chain([&key.secret_key]).for_each(|own| settings.scrubber.add(own));
            let request = Request::builder().method(&hop.method).uri(hop.url.as_str());
            let mut request =
                request.body(hop.spool.is_none().then(|| hop.body.clone())).map_err(|why| {
                    CapabilityError::failed(format!("cannot sign the request: {why}"))
                })?;
            *request.headers_mut() = hop.headers;
            hop.headers = isoform_aws::sign(request, &key, &signer.service, &signer.region)
                .map_err(failed)?;
        }
        let open = || {
            let settings = settings.clone();
            blocking(move || {
                let bundle = isoform_aws::ca_bundle(&settings.environment).map_err(failed)?;
                Client::trusting(settings, &bundle)
            })
        };
        shared.aws_client.get_or_try_init(open).await?.send(&hop, Reach::Any, &self.caller).await
    }

    async fn users_key(&self, origin: String) -> Result<Arc<AccessKey>> {
        let settings = self.settings().clone();
        let choose =
            || blocking(move || Credentials::new(&settings.environment, &origin).map_err(failed));
        let credentials = self.binding.shared.aws_credentials.get_or_try_init(choose).await?;
        credentials.key().await.map_err(failed)
    }
}

fn failed(Diagnostic { message, help, .. }: Diagnostic) -> CapabilityError {
    CapabilityError::failed(match help {
        Some(help) => format!("{message}: {help}"),
        None => message,
    })
}
