//! Container registries and credentials for them.

use base64::prelude::{BASE64_STANDARD, Engine};
use isoform_sdk::host::http::Request;
use isoform_sdk::host::{report, system};
use isoform_sdk::rest::{
    Error, Job, Resource, Result, Step, boolean, encode, integer, items, str_of, text,
};
use isoform_sdk::{Json, json, serde_json};

use crate::api::{API, CREATED};

const SERVER: &str = "registry.digitalocean.com";
pub const REVOCATION_URL: &str = "https://cloud.digitalocean.com/v1/oauth/revoke";
const SUBSCRIPTION: &str = "/v2/registries/subscription";

pub const REGISTRY: Resource = Resource {
    description: "A private registry of container images.",
    path: "/v2/registries/{name}",
    one: "/registry",
    inputs: &[
        text("name", "A name that no other registry at DigitalOcean has.")
            .pattern("^[a-z0-9-]{1,63}$"),
        text("subscription_tier_slug", "The plan, which all the team's registries share.")
            .one_of(&["starter", "basic", "professional"])
            .by_steps(),
        text("region", "Where it keeps its data.")
            .one_of(&["nyc3", "sfo2", "sfo3", "ams3", "sgp1", "fra1", "blr1", "syd1"])
            .replaces(),
    ],
    outputs: &[text("endpoint", "What the names of its images start with.").stable(), CREATED],
    identity: &["name"],
    holds_data: true,
    fetch: Some(|job| {
        let Some(mut registry) = job.get()? else { return Ok(None) };
        registry["subscription_tier_slug"] =
            job.client.get(SUBSCRIPTION)?["subscription"]["tier"]["slug"].clone();
        registry["endpoint"] = format!("{SERVER}/{}", job.key()).into();
        Ok(Some(registry))
    }),
    steps: Some(|job, registry| {
        if !job.differs("subscription_tier_slug", registry)? || !job.first_time("tier") {
            return Ok(None);
        }
        let body = json!({"tier_slug": job.inputs["subscription_tier_slug"]});
        job.client.send("POST", SUBSCRIPTION, &body)?;
        Ok(Some("changing the plan".into()))
    }),
    ..Resource::DEFAULT
};

const DEFAULT_LIFETIME: u64 = 90 * 24 * 3600;

/// The API can neither list nor show these, so only the state knows them.
pub const CREDENTIALS: Resource = Resource {
    description: "Docker credentials for a registry. Once two thirds of their life have \
         passed, the next `up` issues new ones. Deleting the resource revokes all that it issued.",
    path: "/v2/registries/{registry_id}",
    inputs: &[
        text("registry_id", "The registry's name."),
        boolean("read_write", "Allow pushing as well as pulling.").unread(),
        integer("expiry_seconds", "How long they last; by default 90 days.")
            .between(60, 1_576_800_000)
            .unread(),
    ],
    outputs: &[
        text(
            "docker_config",
            "A Docker `config.json`, as a Secret's `.dockerconfigjson` takes it.",
        )
        .secret(),
        integer("expires_at", "When they expire, in seconds since 1970."),
    ],
    part_of_parent: true,
    unique: false,
    plan: |plan| {
        let due =
            plan.outputs["expires_at"].as_u64().unwrap_or(0).saturating_sub(lifetime(plan.old) / 3);
        if !plan.old.is_null() && system::now() / 1000 >= due {
            plan.update("expiry_seconds", "new credentials are due");
        }
        Ok(())
    },
    fetch: Some(|job| {
        let registry = job.client.find_at(&job.path(""), "/registry")?;
        Ok(registry.map(|_| json!({"expires_at": job.outputs["expires_at"]})))
    }),
    write: Some(issue),
    remove: Some(revoke),
    ..Resource::DEFAULT
};

fn lifetime(inputs: &Json) -> u64 {
    inputs["expiry_seconds"].as_u64().unwrap_or(DEFAULT_LIFETIME)
}

fn issue(job: &mut Job) -> Result<()> {
    let (seconds, write) = (lifetime(&job.inputs), job.inputs["read_write"] == true);
    let query = format!("/docker-credentials?expiry_seconds={seconds}&read_write={write}");
    let config = job.client.get(&job.path(&query))?;
    if str_of(&config["auths"][SERVER]["auth"]).is_empty() {
        return Err(Error::new("DigitalOcean's reply holds no credentials"));
    }
    // Their users change over only later in the run, so they are revoked with the resource.
    job.private["superseded"] = unexpired(job).into();
    job.outputs["docker_config"] = config.to_string().into();
    job.outputs["expires_at"] = (system::now() / 1000 + seconds).into();
    Ok(())
}

/// The credentials that it has issued and that are still valid.
fn unexpired(job: &Job) -> Vec<Json> {
    let outputs = &job.outputs;
    let current =
        json!({"docker_config": outputs["docker_config"], "expires_at": outputs["expires_at"]});
    let all = items(&job.private["superseded"]).iter().cloned().chain([current]);
    all.filter(|issued| issued["expires_at"].as_u64() > Some(system::now() / 1000)).collect()
}

/// The token in a Docker configuration, where it stands as the password.
fn token(docker_config: &Json) -> Option<String> {
    let config: Json = serde_json::from_slice(str_of(docker_config).as_bytes()).ok()?;
    let login = BASE64_STANDARD.decode(config["auths"][SERVER]["auth"].as_str()?).ok()?;
    Some(str::from_utf8(&login).ok()?.split_once(':')?.1.to_owned())
}

fn revoke(job: &mut Job) -> Step {
    let config = &job.client.config;
    // Tokens from another address are not DigitalOcean's to see.
    let is_usual =
        config["url"].as_str().is_none_or(|url| url.trim_end_matches('/') == API.default_url);
    let Some(url) = config["revocation_url"].as_str().or(is_usual.then_some(REVOCATION_URL)) else {
        report::warn("the credentials stay valid until they expire: `revocation_url` is not set");
        return Ok(None);
    };
    for token in unexpired(job).iter().filter_map(|issued| token(&issued["docker_config"])) {
        let mut request = Request::new("POST", url)
            .header("authorization", format!("Bearer {token}"))
            .header("content-type", "application/x-www-form-urlencoded");
        request.body = format!("token={}", encode(&token)).into_bytes();
        // A token that is turned away with 401 is revoked already.
        let status = request.send()?.status;
        if !matches!(status, 200..300 | 401) {
            return Err(Error::new(format!(
                "DigitalOcean answered their revocation with {status}"
            )));
        }
    }
    Ok(None)
}

#[cfg(test)]
mod tests {
    use isoform_sdk::{Action, Call, Resource as _, State};

    use super::*;

    #[test]
    fn credentials_are_renewed_in_the_last_third_of_their_life() {
        let (call, inputs) = (Call::default(), json!({"registry_id": "a", "expiry_seconds": 900}));
        for (left, action) in [(301, Action::Same), (300, Action::Update)] {
            let outputs = json!({"expires_at": system::now() / 1000 + left});
            let old = State::new(&call, "a", inputs.clone(), outputs);
            let difference = API.serve(&CREDENTIALS).diff(&call, Some(old), inputs.clone().into());
            assert_eq!(difference.unwrap().action, action);
        }
    }
}
