//! A registry's challenge, and the token service that it names.

use std::collections::HashMap;

use http::header::{AUTHORIZATION, CONTENT_TYPE};
use http::{HeaderValue, Method};
use isoform_net::{Caller, Client, Hop, Reach, is_loopback};
use isoform_system::{CapabilityError, Result};
use serde_json::Value as Json;
use url::{Url, form_urlencoded};

use crate::address::RegistryAddress;
use crate::docker::{Login, TOKEN_USER};

const LONGEST_REPLY: usize = 1 << 20;

/// A `WWW-Authenticate` header.
pub(crate) struct Challenge {
    pub is_bearer: bool,
    parameters: HashMap<String, String>,
}

impl Challenge {
    /// Quoted values may hold commas.
    pub fn parse(header: &str) -> Self {
        let (scheme, mut rest) = header.trim().split_once(' ').unwrap_or((header, ""));
        let mut parameters = HashMap::new();
        while let Some((key, after)) = rest.split_once('=') {
            let (after, end) = after.strip_prefix('"').map_or((after, ','), |quoted| (quoted, '"'));
            let (value, after) = after.split_once(end).unwrap_or((after, ""));
            parameters.insert(key.trim_matches([',', ' ']).to_ascii_lowercase(), value.to_owned());
            rest = after;
        }
        Self { is_bearer: scheme.eq_ignore_ascii_case("bearer"), parameters }
    }

    fn get(&self, key: &str) -> Option<&str> {
        self.parameters.get(key).map(String::as_str)
    }

    /// Trades the login for a token at a service within the registry's `reach`. None if it refuses.
    pub async fn token(
        &self,
        client: &Client,
        (registry, reach): (&RegistryAddress, Reach),
        login: Option<&Login>,
        caller: &Caller,
    ) -> Result<Option<String>> {
        let host = registry.0.authority();
        let failed =
            |why: &str| CapabilityError::failed(format!("cannot sign in to {host}: {why}"));
        let realm = self.get("realm").and_then(|realm| Url::parse(realm).ok());
        let realm = realm.ok_or_else(|| failed("it names no token service"))?;
        let plain_is_fine = registry.0.scheme() == "http" || is_loopback(&realm);
        if !(realm.scheme() == "https" || realm.scheme() == "http" && plain_is_fine) {
            return Err(failed("its token service does not use HTTPS"));
        }
        let reach = if registry.admits(&realm) { Reach::Any } else { reach };
        let sent = client.send(&self.request(realm, login), reach, caller).await;
        let response = sent.map_err(|error| failed(&error.message))?;
        let reply: Json = match response.status {
            200 => {
                serde_json::from_slice(&response.bytes(LONGEST_REPLY).await?).unwrap_or_default()
            }
            400 | 401 | 403 => return Ok(None),
            status => return Err(failed(&format!("its token service answered {status}"))),
        };
        let field = |key: &str| reply[key].as_str().filter(|own| !own.is_empty());
        let token = field("token").or(field("access_token"));
        let token = token.ok_or_else(|| failed("its token service sent no token"))?;
        client.settings.scrubber.add(token);
        Ok(Some(token.to_owned()))
    }

    fn request(&self, realm: Url, login: Option<&Login>) -> Hop {
        let scopes = self.get("scope").unwrap_or_default();
        let service = self.get("service").map(|service| ("service", service));
        let mut hop = Hop::new(Method::GET, realm, "");
        if let Some(login) = login.filter(|login| login.username == TOKEN_USER) {
            let mut form = form_urlencoded::Serializer::new(String::new());
            form.extend_pairs([("grant_type", "refresh_token"), ("refresh_token", &login.secret)]);
            form.extend_pairs(service).extend_pairs([("client_id", "isoform"), ("scope", scopes)]);
            (hop.method, hop.body) = (Method::POST, form.finish().into());
            let form_type = HeaderValue::from_static("application/x-www-form-urlencoded");
            hop.headers.insert(CONTENT_TYPE, form_type);
        } else {
            let scopes = scopes.split_whitespace().map(|scope| ("scope", scope));
            hop.url.query_pairs_mut().extend_pairs(service).extend_pairs(scopes);
            let basic = login.and_then(|login| HeaderValue::try_from(login.basic()).ok());
            hop.headers.extend(basic.map(|basic| (AUTHORIZATION, basic)));
        }
        hop
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scope_keeps_its_commas() {
        let header = r#"Bearer realm="https://a.test/t?x=1", service=a.test,scope="repository:a/b:pull,push""#;
        let challenge = Challenge::parse(header);
        assert!(challenge.is_bearer);
        assert_eq!(challenge.get("realm"), Some("https://a.test/t?x=1"));
        assert_eq!(challenge.get("service"), Some("a.test"));
        assert_eq!(challenge.get("scope"), Some("repository:a/b:pull,push"));
    }
}
