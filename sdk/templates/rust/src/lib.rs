//! An Isoform provider for a service that keeps notes.

mod api;
mod note;
#[cfg(test)]
mod tests;

use isoform_sdk::typed::{Credential, Data};
use isoform_sdk::{Catalog, Json, Options, Resource, Result, Target, Value, json};

isoform_sdk::data! {
    pub struct Config {
        /// The address of the service.
        #[schema("x-url": true, "x-env": ["ACME_URL"])]
        url: String,
        /// The host adds it to each request. The provider never sees it.
        #[schema("x-env": ["ACME_TOKEN"])]
        token: Credential,
    }
}

struct Service;

isoform_sdk::export!(Service);

impl Catalog for Service {
    const RESOURCES: &[(&str, &dyn Resource)] = &[("Note", &note::Note)];

    fn manifest() -> Json {
        let mut manifest = json!({
            "name": env!("CARGO_PKG_NAME"),
            "version": env!("CARGO_PKG_VERSION"),
            "description": "Notes",
            "grants": {
                "http": [{"property": "url", "auth": {"scheme": "bearer", "token": "token"}}],
            },
        });
        manifest["config"] = Config::schema();
        manifest
    }

    fn target(config: Value, _: &Options) -> Result<Target> {
        let account = Config::from_json(&config.json)?.expect("GET", "/account", None)?;
        Ok(Target::new(&String::from_json(&account["id"])?, &config))
    }
}
