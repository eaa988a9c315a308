//! The credentials of one context, renewed as they expire.

use std::sync::Arc;

use http::HeaderValue;
use isoform_net::basic_auth;
use isoform_system::Settings;
use jiff::{SignedDuration, Timestamp};
use kube::config::AuthInfo;
use secrecy::{ExposeSecret, SecretString};
use tokio::sync::Mutex;

use crate::endpoint::Endpoint;
use crate::oidc::Oidc;
use crate::selection::Selection;
use crate::{connector, plugin};

/// How long before its end a credential is renewed.
const MARGIN: SignedDuration = SignedDuration::from_secs(10);

/// How long a token file's content is trusted.
const TOKEN_FILE_AGE: SignedDuration = SignedDuration::from_secs(60);

/// What a request is sent with.
pub(crate) struct Credential {
    /// It presents `certificate`.
    pub client: kube::Client,
    pub authorization: Option<HeaderValue>,
    certificate: Option<String>,
    expires: Option<Timestamp>,
    /// With the tokens that were last issued.
    oidc: Option<Oidc>,
}

pub(crate) struct Authenticator {
    pub settings: Arc<Settings>,
    pub selection: Selection,
    pub endpoint: Endpoint,
    current: Mutex<Option<Arc<Credential>>>,
}

impl Authenticator {
    /// Checks the settings; sends nothing.
    pub fn new(settings: &Arc<Settings>, mut selection: Selection) -> Result<Self, String> {
        let context = selection.context.clone();
        let wrong = |what| format!("in the kubeconfig's context `{context}`, {what}");
        let endpoint = Endpoint::new(settings, &selection).map_err(wrong)?;
        // Like kubectl, send no credential over a network in the clear.
        if endpoint.is_exposed() {
            selection.user = AuthInfo::default();
        }
        let in_address =
            connector::userinfo(&endpoint.url).filter(|_| !selection.has_credentials());
        let user = &mut selection.user;
        if let Some((name, password)) = in_address {
            (user.username, user.password) = (Some(name), Some(password.into()));
        }
        if let Some(name) = user.auth_provider.iter().map(|own| &own.name).find(|n| *n != "oidc") {
            let retired = format!("the `auth-provider` `{name}` is retired; use its `exec` plugin");
            return Err(wrong(retired));
        }
        Ok(Self { settings: settings.clone(), selection, endpoint, current: Mutex::default() })
    }

    /// Whether asking again can give other credentials.
    pub fn is_renewable(&self) -> bool {
        self.selection.user.token_file.is_some() || self.selection.plugin().is_some()
    }

    /// A valid credential; a new one if the server has `refused` the one in hand. Parallel requests
    /// share one run of a plugin.
    pub async fn credential(
        &self,
        refused: Option<&Arc<Credential>>,
    ) -> Result<Arc<Credential>, String> {
        let mut current = self.current.lock().await;
        let needed_until = Timestamp::now() + MARGIN;
        if let Some(own) = &*current
            && own.expires.is_none_or(|end| end > needed_until)
            && !refused.is_some_and(|refused| Arc::ptr_eq(refused, own))
        {
            return Ok(own.clone());
        }
        let issued = self.issue(current.as_deref(), needed_until).await?;
        Ok(current.insert(Arc::new(issued)).clone())
    }

    async fn issue(
        &self,
        last: Option<&Credential>,
        until: Timestamp,
    ) -> Result<Credential, String> {
        let Selection { context, cluster, user, files, .. } = &self.selection;
        let plain =
            |secret: &Option<SecretString>| Some(secret.as_ref()?.expose_secret().to_owned());
        let (mut token, password) = (plain(&user.token), plain(&user.password));
        let mut certificate = user.client_certificate_data.clone();
        let (mut key, mut expires) = (plain(&user.client_key_data), None);
        if let Some(path) = &user.token_file {
            token = tokio::fs::read_to_string(path).await.ok().or(token);
            expires = Some(Timestamp::now() + TOKEN_FILE_AGE);
        }
        if let Some(exec) = self.selection.plugin() {
            plugin::Issued { token, certificate, key, expires } =
                plugin::run(&self.settings, exec, cluster).await?;
        }
        let declared = || Some(Oidc(user.auth_provider.as_ref()?.config.clone()));
        let mut oidc = last.and_then(|last| last.oidc.clone()).or_else(declared);
        if let Some(oidc) = oidc.as_mut().filter(|_| token.is_none()) {
            let (issued, end) = oidc.id_token(&self.settings, files, until).await?;
            (token, expires) = (Some(issued), end);
        }
        let own = [&token, &password, &key].into_iter().flatten();
        for secret in own.map(String::as_str).chain(oidc.iter().flat_map(Oidc::secrets)) {
            self.settings.scrubber.add(secret);
        }

        let basic = || Some(basic_auth(user.username.as_ref()?, &password.unwrap_or_default()));
        let bearer = token.map(|token| format!("Bearer {}", token.trim()));
        let authorization = bearer.or_else(basic).map(HeaderValue::try_from).transpose();
        let authorization =
            authorization.map_err(|_| "the cluster's token has a line break or control code")?;
        let identity = certificate.as_deref().map(|chain| (chain, key.as_deref().unwrap_or("")));
        let client = match last.filter(|last| last.certificate == certificate) {
            Some(last) => last.client.clone(),
            None => self.endpoint.client(identity).map_err(|why| {
                format!("cannot use the certificates or user of context `{context}`: {why}")
            })?,
        };
        Ok(Credential { client, authorization, certificate, expires, oidc })
    }
}
