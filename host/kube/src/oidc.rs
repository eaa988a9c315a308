//! The `oidc` auth-provider of a kubeconfig: an ID token, renewed with a refresh token.
//!
//! kube's own needs a client secret, and does not store the new tokens in the kubeconfig.

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use isoform_system::{Settings, root_cause};
use jiff::Timestamp;
use serde_json::Value as Json;

use crate::tls::{self, Trust};

const ID_TOKEN: &str = "id-token";
const REFRESH_TOKEN: &str = "refresh-token";
const TIMEOUT: Duration = Duration::from_secs(30);
/// A shorter token could be found in a file by chance.
const SHORTEST_UNIQUE: usize = 16;

/// The provider's `config`.
#[derive(Clone)]
pub(crate) struct Oidc(pub HashMap<String, String>);

impl Oidc {
    fn get(&self, key: &str) -> &str {
        self.0.get(key).map_or("", String::as_str)
    }

    pub fn secrets(&self) -> [&str; 3] {
        [ID_TOKEN, REFRESH_TOKEN, "client-secret"].map(|key| self.get(key))
    }

    /// The ID token and its end. It is renewed first if it ends before `until`.
    pub async fn id_token(
        &mut self,
        settings: &Settings,
        kubeconfigs: &[PathBuf],
        until: Timestamp,
    ) -> Result<(String, Option<Timestamp>), String> {
        if expiry(self.get(ID_TOKEN)).is_none_or(|end| end <= until) {
            let failed = |why| format!("cannot renew the kubeconfig's OIDC `id-token`: {why}");
            let issued = self.refresh(settings).await.map_err(failed)?;
            for (key, field) in [(ID_TOKEN, "id_token"), (REFRESH_TOKEN, "refresh_token")] {
                if let Some(new) = issued[field].as_str().filter(|new| !new.is_empty()) {
                    write_back(kubeconfigs, self.get(key), new);
                    self.0.insert(key.into(), new.into());
                }
            }
        }
        Ok((self.get(ID_TOKEN).into(), expiry(self.get(ID_TOKEN))))
    }

    async fn refresh(&self, settings: &Settings) -> Result<Json, String> {
        if self.get(REFRESH_TOKEN).is_empty() {
            return Err("there is no `refresh-token`; sign in again".into());
        }
        let http = self.client(settings)?;
        let issuer = self.get("idp-issuer-url").trim_end_matches('/');
        let metadata =
            answer(http.get(format!("{issuer}/.well-known/openid-configuration"))).await?;
        let endpoint = metadata["token_endpoint"].as_str().ok_or("the issuer names no endpoint")?;
        let (id, secret) = (self.get("client-id"), self.get("client-secret"));
        let mut form =
            vec![("grant_type", "refresh_token"), ("refresh_token", self.get(REFRESH_TOKEN))];
        // Issuers differ in where they want the client's credentials.
        let escape = |text: &str| url::form_urlencoded::byte_serialize(text.as_bytes()).collect();
        let (user, password): (String, String) = (escape(id), escape(secret));
        let mut issued =
            answer(http.post(endpoint).basic_auth(user, Some(password)).form(&form)).await;
        if issued.is_err() {
            form.push(("client_id", id));
            form.extend((!secret.is_empty()).then_some(("client_secret", secret)));
            issued = answer(http.post(endpoint).form(&form)).await;
        }
        let issued = issued?;
        issued["id_token"].is_string().then_some(issued).ok_or("the issuer gave no new one".into())
    }

    fn client(&self, settings: &Settings) -> Result<reqwest::Client, String> {
        let unreadable = |error| format!("cannot read `idp-certificate-authority`: {error}");
        let only = |data: &str| tls::certificates(data).ok_or("its authority is not PEM");
        let path = self.get("idp-certificate-authority");
        let trust = match self.get("idp-certificate-authority-data") {
            "" if path.is_empty() => Trust::System,
            "" => Trust::Only(only(&BASE64_STANDARD.encode(fs::read(path).map_err(unreadable)?))?),
            data => Trust::Only(only(data)?),
        };
        reqwest::Client::builder()
            .tls_backend_preconfigured(tls::config(&trust, None)?)
            .timeout(TIMEOUT)
            .no_proxy()
            .proxy(isoform_net::proxy_rule(settings))
            .build()
            .map_err(|error| root_cause(&error))
    }
}

async fn answer(request: reqwest::RequestBuilder) -> Result<Json, String> {
    let response = request.send().await.and_then(reqwest::Response::error_for_status);
    let response = response.map_err(|error| root_cause(&error))?;
    response.json().await.map_err(|_| "the issuer's answer is not JSON".into())
}

fn expiry(token: &str) -> Option<Timestamp> {
    let claims = BASE64_URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?.trim_end_matches('='));
    let claims: Json = serde_json::from_slice(&claims.ok()?).ok()?;
    Timestamp::from_second(claims["exp"].as_f64()? as i64).ok()
}

/// Stores a new token in place of the old one, as kubectl does: a refresh token may work only once.
/// A file that cannot be written costs the next run a sign-in, and this one nothing.
fn write_back(kubeconfigs: &[PathBuf], old: &str, new: &str) {
    let is_plain =
        new.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._~+/=".contains(&byte));
    for path in kubeconfigs.iter().filter(|_| is_plain && old.len() >= SHORTEST_UNIQUE) {
        if let Some(text) = fs::read_to_string(path).ok().filter(|text| text.contains(old)) {
            let _ = fs::write(path, text.replace(old, new));
        }
    }
}
