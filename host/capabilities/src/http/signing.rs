//! What a request to a granted service is signed with. No I/O.

use http::{HeaderMap, HeaderName, HeaderValue};
use isoform_model::description::Mark;
use isoform_model::grants::{Auth, HttpGrant};
use isoform_model::{Path, Step, Value};
use isoform_oci::Login;
use isoform_system::{CapabilityError, Result};

use super::address::Address;
use crate::context::CallContext;

/// A grant, at one of the addresses that it has in this call.
pub(super) struct Service<'a> {
    pub grant: &'a HttpGrant,
    pub address: Address,
    /// The value that named the address, and where in it.
    pub named_by: Option<(&'a Value, Path)>,
    /// What a grant with `sigv4` signs for.
    pub region: String,
}

impl CallContext {
    /// Where a grant's property may be: the inputs, the present ones first, then the configuration.
    pub(super) fn holders(&self, property: &Path, mark: Mark) -> Vec<&Value> {
        let manifest = &self.binding.manifest;
        let meant = self.inputs.iter().filter(|(own, _)| manifest.means_input(own, property, mark));
        meant.map(|(_, value)| value).chain([&self.binding.config]).collect()
    }

    /// A property to sign with. One resource's credential never serves another's address.
    pub(super) fn credential(&self, service: &Service<'_>, property: &str) -> Option<String> {
        let mut path: Path = property.parse().ok()?;
        let config = &self.binding.config;
        let holders = match &service.named_by {
            Some((value, place)) if !std::ptr::eq(*value, config) => {
                // `registries[*].password` is that of the item that holds the address.
                let pairs = path.0.iter_mut().zip(&place.0).filter(|(step, _)| **step == Step::Any);
                pairs.for_each(|(step, own)| *step = own.clone());
                vec![*value, config]
            }
            _ => self.holders(&path, Mark::Credential),
        };
        let text = |value: &Value| {
            // A run without the stack's key goes on unsigned, and sends no wrong password.
            let found = value.get(&path).filter(|found| !found.is_redacted())?;
            Some(found.as_str()?.trim_end_matches(['\r', '\n']).to_owned())
        };
        holders.into_iter().filter_map(text).find(|text| !text.is_empty())
    }

    fn secret(&self, service: &Service<'_>, property: &str) -> Option<String> {
        self.credential(service, property).inspect(|secret| self.settings().scrubber.add(secret))
    }

    /// The user's name and password, if the grant signs with those and the password is set.
    pub(super) fn login(&self, service: &Service<'_>) -> Option<Login> {
        let (username, password) = match service.grant.auth.as_ref()? {
            Auth::Basic { username, password } => (Some(username), password),
            Auth::Registry { username, password } => (username.as_ref(), password.as_ref()?),
            Auth::Bearer { .. } | Auth::Header { .. } | Auth::Sigv4(_) => return None,
        };
        let username = username.and_then(|own| self.credential(service, own)).unwrap_or_default();
        Some(Login { username, secret: self.secret(service, password)? })
    }

    /// The headers of every grant for this origin whose credential is set. It is an error if each
    /// of the grants needs a token and none has one.
    pub(super) fn signature(&self, services: &[Service<'_>], origin: &str) -> Result<HeaderMap> {
        let (mut headers, mut missing) = (HeaderMap::new(), Vec::new());
        for service in services {
            let (name, value) = match &service.grant.auth {
                Some(Auth::Bearer { token }) => {
                    let value = self.secret(service, token);
                    missing.extend(value.is_none().then_some(token));
                    ("authorization", value.map(|own| format!("Bearer {}", own.trim())))
                }
                Some(Auth::Header { name, token }) => {
                    let value = self.secret(service, token);
                    missing.extend(value.is_none().then_some(token));
                    (name.as_str(), value)
                }
                Some(Auth::Basic { .. }) => {
                    ("authorization", self.login(service).map(|login| login.basic()))
                }
                Some(Auth::Registry { .. } | Auth::Sigv4(_)) | None => continue,
            };
            let Some(value) = value else { continue };
            let header = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok());
            let (name, mut value) = header.ok_or_else(|| {
                let what = format!("the credential for {origin} cannot go in a header");
                CapabilityError::failed(format!("{what}; has it a line break?"))
            })?;
            value.set_sensitive(true);
            headers.entry(name).or_insert(value);
        }
        let Some(property) = missing.first().filter(|_| missing.len() == services.len()) else {
            return Ok(headers);
        };
        let config = &self.binding.manifest.config;
        let remedy = property.parse().ok().and_then(|path| config.how_to_set(&path));
        let (provider, remedy) = (self.provider(), remedy.unwrap_or(format!("`{property}`")));
        let message = format!("provider `{provider}` has no credential for {origin}: set {remedy}");
        Err(CapabilityError::failed(message))
    }
}
