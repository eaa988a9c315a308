//! Which grant a request falls under, and what it is signed with.

use http::header::AUTHORIZATION;
use http::{HeaderMap, HeaderName, HeaderValue, Method};
use isoform_model::description::Mark;
use isoform_model::grants::{Auth, HttpGrant};
use isoform_model::{Path, Step, Value};
use url::Url;

use super::address::{Address, ends_with};
use super::client::{Hop, Reach};
use super::docker::Login;
use super::{Registry, Route};
use crate::error::Refusal;
use crate::properties::strings;
use crate::{CallContext, CapabilityError, Mode, lock};

/// Headers with which some servers take a GET for a write.
const OVERRIDES: [&str; 3] = ["x-http-method-override", "x-http-method", "x-method-override"];

/// A grant, at one of the addresses that it has in this call.
struct Service<'a> {
    grant: &'a HttpGrant,
    address: Address,
    /// The value that named the address, and where in it.
    named_by: Option<(&'a Value, Path)>,
}

impl CallContext {
    /// Decides one hop. `onward` says where it may go because a registry redirected it.
    pub(super) fn route(
        &self,
        hop: &mut Hop,
        onward: Option<Reach>,
    ) -> Result<Route, CapabilityError> {
        let overridden = OVERRIDES.iter().any(|name| hop.headers.contains_key(*name));
        let reads = hop.is_read() && !overridden;
        let mut services = self.services_at(&hop.url);
        let granted = !services.is_empty();
        let only_reads = |service: &Service<'_>| {
            let listed =
                service.grant.read_only_posts.iter().any(|own| ends_with(hop.url.path(), own));
            reads || hop.method == Method::POST && !overridden && listed
        };
        let harmless = reads || services.iter().any(only_reads);
        services.retain(|service| only_reads(service) || !service.grant.read_only);
        let origin = hop.url.origin().ascii_serialization();
        let redirected = if hop.redirected { "follow a redirect and " } else { "" };
        let action = format!("{redirected}send {}", hop.shown());
        let route = match (services.first(), self.upload(&hop.url).or(onward.filter(|_| reads))) {
            (Some(first), _) => match &first.grant.auth {
                Some(Auth::Registry { username, password }) => {
                    let login = self.login(first, username.as_deref(), password.as_deref());
                    Route::Registry(Registry::new(
                        &self.binding.doors.web,
                        first.address.clone(),
                        login,
                    ))
                }
                _ => Route::Signed(self.signature(&services, &origin)?),
            },
            _ if self.names_freely(&hop.url) => Route::Anonymous(Reach::Any),
            (None, Some(reach)) => Route::Anonymous(reach),
            _ if reads && self.grants().download => Route::Anonymous(Reach::Public),
            _ if granted => {
                let reason = format!("its `http` grant for {origin} is `readOnly`");
                return Err(self.refuse(Refusal::new(action, reason)));
            }
            _ => return Err(self.refuse(Refusal::needs(action, &grant_for(&hop.url)))),
        };
        if !harmless && self.mode != Mode::Write {
            return Err(self.refuse(Refusal::outside_write(action)));
        }
        hop.harmless = harmless;
        Ok(route)
    }

    /// Whether the URL property at `pattern`, with this text, would open no host that is shut now.
    pub(crate) fn opens_no_host(&self, pattern: &Path, text: &str) -> bool {
        let names = |grant: &&HttpGrant| grant.property_path().as_ref() == Some(pattern);
        let within = |grant: &HttpGrant| {
            Address::of(grant, text)
                .is_none_or(|new| self.services(grant).iter().any(|own| own.address == new))
        };
        if self.grants().names(pattern) {
            self.grants().http.iter().filter(names).all(within)
        } else {
            Address::web(text).is_none_or(|address| self.names_freely(&address.url))
        }
    }

    /// Where a grant's property may be: the inputs, the present ones first, then the configuration.
    fn holders(&self, property: &Path, mark: Mark) -> Vec<&Value> {
        let meant = self
            .inputs
            .iter()
            .filter(|(own, _)| self.binding.manifest.means_input(own, property, mark));
        meant.map(|(_, value)| value).chain([&self.binding.config]).collect()
    }

    /// A property that is set takes the place of the grant's own address.
    fn services<'a>(&'a self, grant: &'a HttpGrant) -> Vec<Service<'a>> {
        let (mut services, mut moved) = (Vec::new(), false);
        let pattern = grant.property_path();
        for value in pattern.iter().flat_map(|pattern| self.holders(pattern, Mark::Url)) {
            for path in pattern.iter().flat_map(|pattern| value.expand(pattern)) {
                for text in strings(&value.get(&path).unwrap_or_default()) {
                    moved |= !text.is_empty();
                    let named_by = Some((value, path.clone()));
                    services.extend(Address::of(grant, &text).map(|address| Service {
                        grant,
                        address,
                        named_by,
                    }));
                }
            }
        }
        let own = grant.url.as_ref().filter(|_| !moved).and_then(|url| Address::of(grant, url));
        services.extend(own.map(|address| Service { grant, address, named_by: None }));
        services
    }

    fn services_at(&self, url: &Url) -> Vec<Service<'_>> {
        let is_registry =
            |service: &Service<'_>| matches!(service.grant.auth, Some(Auth::Registry { .. }));
        let in_api = url.path().starts_with("/v2/") || self.upload(url).is_some();
        let all = self.grants().http.iter().flat_map(|grant| self.services(grant));
        all.filter(|own| own.address.admits(url) && (in_api || !is_registry(own))).collect()
    }

    /// Whether a URL property that belongs to no grant names this origin.
    fn names_freely(&self, url: &Url) -> bool {
        let config = (&self.binding.manifest.config, &self.binding.config);
        self.inputs.iter().map(|(own, value)| (own, value)).chain([config]).any(|(own, value)| {
            let patterns = own.schema.marked(Mark::Url).filter(|path| !self.grants().names(path));
            let parts = patterns
                .flat_map(|pattern| value.expand(pattern))
                .filter_map(|path| value.get(&path));
            parts
                .flat_map(|part| strings(&part))
                .filter_map(|text| Address::web(&text))
                .any(|own| own.admits(url))
        })
    }

    /// Where this URL may lead, if a registry gave it for an upload. The query may differ.
    fn upload(&self, url: &Url) -> Option<Reach> {
        let same = |own: &Url| own.origin() == url.origin() && own.path() == url.path();
        lock(&self.uploads).iter().find(|(own, _)| same(own)).map(|(_, reach)| *reach)
    }

    /// A property to sign with. One resource's credential never serves another's address.
    fn credential(&self, service: &Service<'_>, property: &str) -> Option<String> {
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
            Some(value.get(&path)?.as_str()?.trim_end_matches(['\r', '\n']).to_owned())
        };
        holders.into_iter().filter_map(text).find(|text| !text.is_empty())
    }

    fn login(
        &self,
        service: &Service<'_>,
        username: Option<&str>,
        password: Option<&str>,
    ) -> Option<Login> {
        let secret = self.credential(service, password?)?;
        self.settings().scrubber.add(&secret);
        let username = username.and_then(|own| self.credential(service, own)).unwrap_or_default();
        Some(Login { username, secret })
    }

    /// The headers of every grant for this origin whose credential is set.
    fn signature(
        &self,
        services: &[Service<'_>],
        origin: &str,
    ) -> Result<HeaderMap, CapabilityError> {
        let (mut headers, mut missing, mut optional) = (HeaderMap::new(), None, false);
        for service in services {
            let mut required = |property: &str| {
                let token = self.credential(service, property);
                missing = missing.take().or_else(|| token.is_none().then(|| property.to_owned()));
                token.inspect(|token| self.settings().scrubber.add(token))
            };
            let (name, value) = match &service.grant.auth {
                Some(Auth::Bearer { token }) => (
                    AUTHORIZATION.as_str(),
                    required(token).map(|own| format!("Bearer {}", own.trim())),
                ),
                Some(Auth::Header { name, token }) => (name.as_str(), required(token)),
                Some(Auth::Basic { username, password }) => {
                    optional = true;
                    (
                        AUTHORIZATION.as_str(),
                        self.login(service, Some(username), Some(password)).map(|own| own.basic()),
                    )
                }
                Some(Auth::Registry { .. }) | None => {
                    optional = true;
                    continue;
                }
            };
            let Some(value) = value else { continue };
            let (Ok(name), Ok(mut value)) =
                (HeaderName::try_from(name), HeaderValue::try_from(value))
            else {
                let message = format!(
                    "the credential for {origin} cannot go in a header; has it a line break?"
                );
                return Err(CapabilityError::failed(message));
            };
            value.set_sensitive(true);
            headers.entry(name).or_insert(value);
        }
        match missing.filter(|_| headers.is_empty() && !optional) {
            Some(property) => Err(self.missing_credential(&property, origin)),
            None => Ok(headers),
        }
    }

    fn missing_credential(&self, property: &str, origin: &str) -> CapabilityError {
        let mut fallbacks = self.binding.manifest.config.fallbacks.iter();
        let fix = match fallbacks
            .find(|own| own.path.to_string() == property && !own.variables.is_empty())
        {
            Some(own) => format!(
                "{} in the environment, or `{property}` in its config",
                own.variables.join(" or ")
            ),
            None => format!("`{property}`"),
        };
        CapabilityError::failed(format!(
            "provider `{}` has no credential for {origin}: set {fix}",
            self.provider()
        ))
    }
}

/// The grant that would open this URL.
pub(super) fn grant_for(url: &Url) -> String {
    format!(r#""http": [{{"url": "{}"}}]"#, url.origin().ascii_serialization())
}
