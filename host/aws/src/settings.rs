//! The `AWS_*` variables, as the settings of object_store's client.

use std::collections::BTreeMap;
use std::time::Duration;

use isoform_model::Diagnostic;
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as Setting};
use object_store::{Certificate, ClientOptions};
use url::Url;

pub(crate) type Variables = BTreeMap<String, String>;
pub(crate) type Result<T> = std::result::Result<T, Diagnostic>;

/// An empty variable counts as unset: that is what CI systems make of a withheld one.
fn variable<'a>(variables: &'a Variables, name: &str) -> Option<&'a str> {
    variables.get(name).map(String::as_str).filter(|value| !value.is_empty())
}

/// The PEM text of the further certificate authorities to trust; empty if there are none.
pub fn ca_bundle(variables: &Variables) -> Result<Vec<u8>> {
    let Some(path) = variable(variables, "AWS_CA_BUNDLE") else { return Ok(Vec::new()) };
    std::fs::read(path)
        .map_err(|why| Diagnostic::error(format!("cannot read AWS_CA_BUNDLE {path}: {why}")))
}

/// A builder with all that the variables say. Pass it through [`with_credentials`] last.
pub fn builder(variables: &Variables) -> Result<AmazonS3Builder> {
    // This fails only if a provider is installed already.
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but is the one TLS stack")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let authorities = Certificate::from_pem_bundle(&ca_bundle(variables)?)
        .map_err(|why| Diagnostic::error(format!("cannot read AWS_CA_BUNDLE: {why}")))?;
    let options = ClientOptions::new().with_connect_timeout(Duration::from_secs(10));
    let options = authorities.into_iter().fold(options, ClientOptions::with_root_certificate);
    let mut builder = AmazonS3Builder::new().with_client_options(options);
    for (name, value) in variables.iter().filter(|(name, _)| name.starts_with("AWS_")) {
        let value = value.trim();
        match name.to_ascii_lowercase().parse() {
            Err(_) | Ok(Setting::ConditionalPut) => {}
            Ok(_) if value.is_empty() => {}
            Ok(_) if value.contains(char::is_control) => {
                return Err(Diagnostic::mistake(format!("{name} holds a control character")));
            }
            Ok(Setting::StsEndpoint | Setting::ContainerCredentialsFullUri)
                if Url::parse(value).is_err() =>
            {
                return Err(Diagnostic::mistake(format!("{name} is not a URL")));
            }
            Ok(setting) => builder = builder.with_config(setting, value),
        }
    }
    Ok(builder)
}

/// Fails unless the region can stand in a host name as one label.
pub fn check_region(region: &str) -> Result<()> {
    if region.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c)) {
        return Ok(());
    }
    Err(Diagnostic::mistake(format!("`{region}` is not the name of an S3 region")))
}

/// Fails if the variables give no credentials for `purpose`. Left to itself, the client would then
/// ask the instance metadata service.
pub fn with_credentials(
    builder: AmazonS3Builder,
    variables: &Variables,
    purpose: &str,
) -> Result<AmazonS3Builder> {
    // It is part of the address at which a web identity gets its credentials.
    check_region(&builder.get_config_value(&Setting::Region).unwrap_or_default())?;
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
    let disabled = variable(variables, "AWS_EC2_METADATA_DISABLED");
    let disabled = disabled.map(|value| !value.eq_ignore_ascii_case("false"));
    match (disabled, variable(variables, "AWS_EC2_METADATA_SERVICE_ENDPOINT")) {
        (Some(false) | None, Some(endpoint)) if Url::parse(endpoint).is_ok() => {
            Ok(builder.with_metadata_endpoint(endpoint.trim_end_matches('/')))
        }
        (Some(false), None) => Ok(builder),
        _ => Err(Diagnostic::error(format!("there are no credentials for {purpose}")).with_help(
            "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY (`aws configure export-credentials \
             --format env` prints a profile's), or AWS_EC2_METADATA_DISABLED=false to use the \
             role of an EC2 instance",
        )),
    }
}
