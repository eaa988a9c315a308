//! Container images: built only when the registry lacks them, looked up, and promoted.

mod builder;
mod context;
mod copy;
mod description;
mod dockerfile;
mod ignore;
mod image;
mod lookup;
mod promotion;
mod reference;
mod registry;
mod removal;
mod scratch;

use isoform_sdk::{Catalog, Json, Lookup, Options, Problem, Resource, Result, Target, Value, json};

struct Oci;

impl Catalog for Oci {
    const RESOURCES: &[(&str, &dyn Resource)] =
        &[("Image", &image::Image), ("Promotion", &promotion::Promotion)];
    const LOOKUPS: &[(&str, &dyn Lookup)] = &[("Image", &lookup::ImageLookup)];

    fn manifest() -> Json {
        let mut manifest = description::described("provider");
        manifest["version"] = env!("CARGO_PKG_VERSION").into();
        manifest
    }

    fn target(config: Value, _: &Options) -> Result<Target> {
        let keys = ["registry", "username", "password"];
        let missing = keys.into_iter().find(|key| config.json[key].is_null());
        if let Some(key) = missing.filter(|_| config.json != json!({})) {
            let problem = Problem::new(format!("the sign-in of provider `oci` has no `{key}`"));
            return Err(problem.help("set all of `registry`, `username` and `password`").into());
        }
        if let Some(registry) = config.str("/registry") {
            reference::registry_host(registry).map_err(|problem| problem.at("registry"))?;
        }
        Ok(Target::new("", &config))
    }
}

isoform_sdk::export!(Oci);
