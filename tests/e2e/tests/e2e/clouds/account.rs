//! A vendor's account as the lifecycle tests see it: a stand-in, or the real one by choice.
//!
//! `ISOFORM_TEST_LIVE=digitalocean,cloudflare` opts in, with the providers' usual variables and
//! `ISOFORM_TEST_LIVE_ZONE`, a Cloudflare zone to play in. That makes objects which cost money.

use std::ops::Deref;
use std::sync::Arc;

use ureq::http::Request;
use ureq::tls::TlsConfig;

use super::*;

type AnyStandIn = Box<dyn Deref<Target = StandIn>>;

pub struct Account {
    pub env: Vec<(&'static str, String)>,
    /// The name of a zone that exists, at Cloudflare.
    pub zone: String,
    url: String,
    token: String,
    stand_in: Option<AnyStandIn>,
}

fn is_live(vendor: &str) -> bool {
    std::env::var("ISOFORM_TEST_LIVE").is_ok_and(|list| list.split(',').any(|one| one == vendor))
}

fn variable(name: &'static str) -> (&'static str, String) {
    (name, std::env::var(name).unwrap_or_else(|_| panic!("a live test needs {name}")))
}

impl Account {
    pub fn digitalocean() -> Self {
        if is_live("digitalocean") {
            let needed = ["DIGITALOCEAN_TOKEN"];
            return Self::live("https://api.digitalocean.com", "DIGITALOCEAN_API_URL", &needed);
        }
        let cloud = DigitalOcean::start("kind: Config");
        Self::simulated(cloud.env(), Box::new(cloud))
    }

    pub fn cloudflare() -> Self {
        if is_live("cloudflare") {
            let needed = ["CLOUDFLARE_API_TOKEN", "CLOUDFLARE_ACCOUNT_ID"];
            let account =
                Self::live("https://api.cloudflare.com/client/v4", "CLOUDFLARE_BASE_URL", &needed);
            return Self { zone: variable("ISOFORM_TEST_LIVE_ZONE").1, ..account };
        }
        let cloud = Cloudflare::start();
        cloud.add_zone("example.com");
        Self::simulated(cloud.env(), Box::new(cloud))
    }

    /// The first of `needed` is the token.
    fn live(default_url: &str, url_variable: &'static str, needed: &[&'static str]) -> Self {
        let mut env: Vec<_> = needed.iter().copied().map(variable).collect();
        for name in [url_variable, "HTTPS_PROXY", "NO_PROXY", "SSL_CERT_FILE"] {
            env.extend(std::env::var(name).map(|value| (name, value)));
        }
        let url = std::env::var(url_variable).unwrap_or_else(|_| default_url.to_owned());
        Self { url, token: env[0].1.clone(), env, zone: String::new(), stand_in: None }
    }

    fn simulated(env: Vec<(&'static str, String)>, cloud: AnyStandIn) -> Self {
        // A lifecycle packs more requests into a minute than a vendor allows.
        cloud.set_rate_limit(100_000, Duration::from_secs(60));
        let (url, token) = (cloud.url(), cloud.token().to_owned());
        Self { env, zone: "example.com".into(), url, token, stand_in: Some(cloud) }
    }

    pub fn stand_in(&self) -> Option<&StandIn> {
        self.stand_in.as_ref().map(|cloud| &***cloud)
    }

    /// Calls the API behind the program's back. Gives none for an object that is gone.
    pub fn call(&self, method: &str, path: &str, body: &str) -> Option<Value> {
        #[expect(deprecated, reason = "ring has no post-quantum key exchange, but builds anywhere")]
        let crypto = Arc::new(rustls::crypto::ring::default_provider());
        let tls = TlsConfig::builder().unversioned_rustls_crypto_provider(crypto).build();
        let mut config = ureq::Agent::config_builder().http_status_as_error(false).tls_config(tls);
        if self.stand_in.is_some() {
            config = config.proxy(None);
        }
        let request = Request::builder()
            .method(method)
            .uri(format!("{}{path}", self.url))
            .header("authorization", format!("Bearer {}", self.token))
            .header("content-type", "application/json");
        let agent = config.build().new_agent();
        let mut reply = match body {
            "" => agent.run(request.body(()).unwrap()),
            body => agent.run(request.body(body).unwrap()),
        }
        .unwrap();
        let text = reply.body_mut().read_to_string().unwrap();
        if reply.status() == 404 || text.contains("Invalid zone identifier") {
            return None;
        }
        assert!(reply.status().is_success(), "{method} {path}: {text}");
        let json: Value = serde_json::from_str(&text).unwrap_or_default();
        let deleted = ["deleted_at", "revoked_at"].iter().any(|at| json["result"][at].is_string());
        (!deleted).then_some(json)
    }
}

/// Runs a lifecycle test of each vendor as someone who opts in would, with a stand-in for the API.
#[test]
fn opting_in_uses_the_account_that_the_variables_name() {
    let (digitalocean, cloudflare) = (DigitalOcean::start("kind: Config"), Cloudflare::start());
    let records = format!("/zones/{}/dns_records", cloudflare.add_zone("example.org"));
    let tests = ["clouds::digitalocean_types::domain", "clouds::cloudflare_types::dns_record"];
    let run = Invocation::new(std::env::current_exe().unwrap(), &["--exact", tests[0], tests[1]])
        .env("ISOFORM_TEST_BINARY", binary())
        .env("ISOFORM_TEST_LIVE", "digitalocean,cloudflare")
        .env("ISOFORM_TEST_LIVE_ZONE", "example.org");
    run.envs(digitalocean.env()).envs(cloudflare.env()).run().succeeds().says("2 passed");
    for (cloud, collection) in [(&*digitalocean, "/v2/domains"), (&*cloudflare, &records)] {
        assert!(cloud.writes().contains(&format!("POST {collection}")));
        assert_eq!(cloud.objects(collection), [Value::Null; 0]);
    }
}
