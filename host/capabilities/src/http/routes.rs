//! Which grant a request falls under. No I/O.

use http::{HeaderMap, Method};
use isoform_model::Path;
use isoform_model::description::Mark;
use isoform_model::grants::HttpGrant;
use isoform_net::{Hop, Reach, http_url};
use isoform_oci::Registry;
use isoform_system::{Result, lock};
use url::Url;

use super::address::{Address, ends_with};
use super::signing::Service;
use super::sigv4::AwsSigner;
use crate::context::CallContext;
use crate::properties::{Mode, parts, strings};
use crate::refusal::Refusal;

/// Headers with which some servers take a GET for a write.
const OVERRIDES: [&str; 3] = ["x-http-method-override", "x-http-method", "x-method-override"];

/// How one hop is sent.
pub(super) enum Route {
    /// With these headers added, and then with AWS's signature if a grant asks for that.
    Signed(HeaderMap, Option<AwsSigner>),
    Registry(Box<Registry>),
    Anonymous(Reach),
}

impl CallContext {
    /// Decides one hop, and notes in it whether it is harmless.
    pub(super) fn route(&self, hop: &mut Hop) -> Result<Route> {
        let overridden = OVERRIDES.iter().any(|name| hop.headers.contains_key(*name));
        let reads = hop.is_read() && !overridden;
        let mut services = self.services_at(&hop.url);
        let granted = !services.is_empty();
        let only_reads = |service: &Service<'_>| {
            let is_listed = |pattern: &String| ends_with(hop.url.path(), pattern);
            let listed = service.grant.read_only_posts.iter().any(is_listed);
            reads || hop.method == Method::POST && !overridden && listed
        };
        let harmless = reads || services.iter().any(only_reads);
        services.retain(|service| only_reads(service) || !service.grant.read_only);
        let origin = hop.url.origin().ascii_serialization();
        let redirected = if hop.redirected { "follow a redirect and " } else { "" };
        let action = format!("{redirected}send {}", hop.shown());
        let onward = self.upload(&hop.url).or(hop.onward.filter(|_| reads));
        let route = match (services.first(), onward) {
            (Some(first @ Service { address: Address::Registry(address), .. }), _) => {
                let shared = &self.binding.shared;
                let mut registry = shared.registries.get(&shared.client, address.clone());
                registry.login = self.login(first);
                Route::Registry(registry.into())
            }
            (Some(_), _) => {
                let aws = services.iter().find_map(|own| self.aws_signer(own)).transpose()?;
                Route::Signed(self.signature(&services, &origin)?, aws)
            }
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

    /// Whether the URL property at `pattern`, with this text, would open no host that is closed.
    pub(crate) fn opens_no_host(&self, pattern: &Path, text: &str) -> bool {
        let names = |grant: &&HttpGrant| grant.property_path().as_ref() == Some(pattern);
        let within = |grant: &HttpGrant| {
            Address::of(grant, text)
                .is_none_or(|new| self.services(grant).iter().any(|own| own.address == new))
        };
        if self.grants().names(pattern) {
            self.grants().http.iter().filter(names).all(within)
        } else {
            http_url(text).is_none_or(|url| self.names_freely(&url))
        }
    }

    /// A property that is set takes the place of the grant's own address.
    fn services<'a>(&'a self, grant: &'a HttpGrant) -> Vec<Service<'a>> {
        let (mut services, mut moved) = (Vec::new(), false);
        let pattern = grant.property_path();
        for value in pattern.iter().flat_map(|pattern| self.holders(pattern, Mark::Url)) {
            for (path, part) in pattern.iter().flat_map(|pattern| parts(value, pattern)) {
                for text in strings(&part) {
                    moved |= !text.is_empty();
                    let Some(address) = Address::of(grant, &text) else { continue };
                    let named_by = Some((value, path.clone()));
                    let region = self.region(grant, Some(value));
                    services.push(Service { grant, address, named_by, region });
                }
            }
        }
        for region in self.regions(grant).into_iter().filter(|_| !moved) {
            let own = Address::own(grant, &region);
            services.extend(own.map(|address| Service { grant, address, named_by: None, region }));
        }
        services
    }

    fn services_at(&self, url: &Url) -> Vec<Service<'_>> {
        let in_api = url.path().starts_with("/v2/") || self.upload(url).is_some();
        let is_web = |service: &Service<'_>| matches!(service.address, Address::Web(_));
        let all = self.grants().http.iter().flat_map(|grant| self.services(grant));
        all.filter(|own| own.address.admits(url) && (in_api || is_web(own))).collect()
    }

    /// Whether a URL property that belongs to no grant names the origin of `url`.
    fn names_freely(&self, url: &Url) -> bool {
        let free = self.marked(Mark::Url).filter(|(pattern, _)| !self.grants().names(pattern));
        let mut texts = free.flat_map(|(_, part)| strings(&part));
        texts.any(|text| http_url(&text).is_some_and(|own| own.origin() == url.origin()))
    }

    /// Where this URL may lead, if a registry gave it for an upload. The query may differ.
    fn upload(&self, url: &Url) -> Option<Reach> {
        let same = |own: &Url| own.origin() == url.origin() && own.path() == url.path();
        lock(&self.uploads).iter().find(|(own, _)| same(own)).map(|(_, reach)| *reach)
    }
}

/// The grant that would open this URL.
pub(super) fn grant_for(url: &Url) -> String {
    format!(r#""http": [{{"url": "{}"}}]"#, url.origin().ascii_serialization())
}
